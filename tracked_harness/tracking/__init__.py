"""Publishes a study's runs, and compares a store with them. Other packages know only `protocol`, and `open_tracker`."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from tracked_harness.tracking.protocol import Tracker


@contextmanager
def open_tracker(uri: str | None) -> Iterator[Tracker]:
    # Imported here because MLflow takes a second to load, and exports and untracked studies do without it.
    from tracked_harness.tracking.store.connection import Store
    from tracked_harness.tracking.tracker import MlflowTracker

    with Store(uri) as store:
        yield MlflowTracker(store)


def without_autologging() -> AbstractContextManager[None]:
    """Autologging can only be on where the caller has imported MLflow."""
    if "mlflow" not in sys.modules:
        return nullcontext()
    from tracked_harness.tracking.store.caller_state import autologging_paused

    return autologging_paused
