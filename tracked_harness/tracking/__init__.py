"""The way into a store.

MLflow takes a second to load, and exports and untracked studies do without it. So it is imported on first use.
"""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tracked_harness.tracking.tracker import Tracker as Tracker
else:
    Tracker = Any


@contextmanager
def open_tracker(uri: str | None) -> Iterator[Tracker]:
    from tracked_harness.tracking import tracker
    from tracked_harness.tracking.store.connection import Store

    with Store(uri) as store:
        yield tracker.Tracker(store)


def without_autologging() -> AbstractContextManager[None]:
    """Autologging can only be on where the caller has imported MLflow."""
    if "mlflow" not in sys.modules:
        return nullcontext()
    from tracked_harness.tracking.store.caller_state import autologging_paused

    return autologging_paused
