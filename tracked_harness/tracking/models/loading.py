"""Saves a fitted model, and loads one."""

import tempfile
from pathlib import Path

import mlflow.pyfunc
from mlflow.artifacts import download_artifacts

from tracked_harness.errors import HarnessError
from tracked_harness.models.loaded import LoadedModel
from tracked_harness.models.shipment import SavedModel, Shipment
from tracked_harness.record.index import RunEntry
from tracked_harness.record.record import Record
from tracked_harness.shared_state import caught_warnings
from tracked_harness.text import quoted, shorten
from tracked_harness.tracking.models.held_models import locate_model
from tracked_harness.tracking.models.model_files import save_model
from tracked_harness.tracking.models.model_runs import store_model
from tracked_harness.tracking.records import StudyRun
from tracked_harness.tracking.store.connection import Store


def load_model(store: Store, uri: str) -> LoadedModel:
    location, uri = locate_model(store, uri)
    folder = store.ask(download_artifacts, location, tracking_uri=store.uri)
    try:
        with caught_warnings():
            model = mlflow.pyfunc.load_model(folder)
    except Exception as error:
        raise HarnessError(
            f"The model {quoted(uri)} does not load here ({type(error).__name__}: {shorten(str(error), 300)}). "
            "Install the packages in its requirements.txt."
        ) from error
    try:
        estimator = model.get_raw_model()
    except NotImplementedError:
        estimator = None
    schema = model.metadata.get_input_schema()
    names = schema.input_names() if schema and schema.has_input_names() else getattr(estimator, "feature_names_in_", ())
    version = model.metadata.flavors.get("sklearn", {}).get("sklearn_version")
    return LoadedModel(model.predict, estimator, model.metadata.metadata or {}, uri, list(map(str, names)), version)


def log_model(
    store: Store, study: StudyRun, record: Record, shipment: Shipment, entry: RunEntry, user: str, register: str | None
) -> SavedModel:
    with tempfile.TemporaryDirectory() as scratch:
        files = save_model(shipment, record, entry, Path(scratch))
        return store_model(store, study, shipment.algorithm, files, entry, user, register)
