"""Saves a fitted model, and loads one."""

import tempfile
from pathlib import Path

import mlflow.pyfunc
from mlflow.artifacts import download_artifacts
from mlflow.types import DataType, Schema, TensorSpec

from tracked_harness.errors import HarnessError
from tracked_harness.models.bundle import ModelBundle, SavedModel
from tracked_harness.models.loaded import LoadedModel
from tracked_harness.models.own_modules import OwnModules
from tracked_harness.models.training_rows import TRAINING_ROWS
from tracked_harness.record.index import RunEntry
from tracked_harness.record.record import Record
from tracked_harness.text import quoted, shorten
from tracked_harness.tracking.models.held_models import locate_model
from tracked_harness.tracking.models.model_files import save_model
from tracked_harness.tracking.models.model_runs import store_model
from tracked_harness.tracking.records import StudyRun
from tracked_harness.tracking.store.connection import Store


def load_model(store: Store, uri: str) -> LoadedModel:
    location, uri = locate_model(store, uri)
    folder = store.ask(download_artifacts, location, tracking_uri=store.uri)
    running = OwnModules(Path(folder)).in_use
    try:
        with running():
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
    signature, rows = _signature(model.metadata.get_input_schema()), Path(folder, TRAINING_ROWS)
    version = model.metadata.flavors.get("sklearn", {}).get("sklearn_version")
    trained = rows.read_bytes() if rows.is_file() else None
    metadata = model.metadata.metadata or {}
    return LoadedModel(model.predict, estimator, metadata, uri, signature, version, trained, running)


def _signature(schema: Schema | None) -> dict[str | int, str | None]:
    """One array has one type for all its columns."""
    if schema is None:
        return {}
    if isinstance(array := schema.inputs[0], TensorSpec) and not schema.has_input_names():
        return dict.fromkeys(range(array.shape[-1]), array.type.name)
    types = (one.type.to_numpy().name if isinstance(one.type, DataType) else None for one in schema.inputs)
    return dict(zip(schema.input_names(), types, strict=True))


def log_model(
    store: Store, study: StudyRun, record: Record, bundle: ModelBundle, entry: RunEntry, user: str, register: str | None
) -> SavedModel:
    with tempfile.TemporaryDirectory() as scratch:
        files = save_model(bundle, record, entry, Path(scratch))
        return store_model(store, study, bundle.algorithm, files, entry, user, register)
