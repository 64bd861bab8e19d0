"""Logs a fitted model, registers it, and loads one."""

import re
import tempfile
from contextlib import suppress
from pathlib import Path

import mlflow.pyfunc
from mlflow.artifacts import download_artifacts
from mlflow.entities import LoggedModelOutput

from tracked_harness.errors import HarnessError, InputError
from tracked_harness.models.loaded import LoadedModel
from tracked_harness.models.shipment import SavedModel, Shipment
from tracked_harness.record import index
from tracked_harness.record.index import RunEntry
from tracked_harness.record.record import Record
from tracked_harness.shared_state import caught_warnings
from tracked_harness.text import key, quoted, shorten
from tracked_harness.tracking.model_files import save_model
from tracked_harness.tracking.protocol import StudyRun
from tracked_harness.tracking.runs import children_of, create_child, log_entry, now_ms, retire
from tracked_harness.tracking.store import NotFound, Store, Unavailable

_MODEL_URI = re.compile(r"models:/(?P<name>[^/@]+)(?:/(?P<version>\d+)|@(?P<alias>[\w-]+))?")


def has_model(store: Store, study: StudyRun) -> bool:
    return any(
        run.data.tags.get(index.ROLE) == "model" and run.info.status == "FINISHED" for run in children_of(store, study)
    )


def find_model(store: Store, study: StudyRun, algorithm: str, entry: RunEntry) -> SavedModel | None:
    for child in children_of(store, study):
        if child.data.tags.get(index.KEY) == entry.key and child.info.status == "FINISHED":
            outputs = store.get_run(child.info.run_id).outputs
            for output in outputs.model_outputs if outputs else ():
                return SavedModel(algorithm, f"models:/{output.model_id}", child.info.run_id)
    return None


def load_model(store: Store, uri: str) -> LoadedModel:
    try:
        with store.errors():
            uri = _pinned(store, uri)
            folder = download_artifacts(store.located(_location(store, uri)), tracking_uri=store.uri)
    except NotFound as error:
        raise InputError(f"There is no model {quoted(uri)}. {error}") from None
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
    return LoadedModel(model.predict, estimator, model.metadata.metadata or {}, uri, list(map(str, names)))


def _pinned(store: Store, uri: str) -> str:
    if not (found := _MODEL_URI.fullmatch(uri)) or not (alias := found["alias"]):
        return uri
    name = found["name"]
    if not (version := store.registry.get_registered_model(name).aliases.get(alias)):
        raise InputError(f"The model {quoted(name)} has no alias {quoted(alias)}. Give a version: models:/NAME/1")
    return f"models:/{name}/{version}"


def _location(store: Store, uri: str) -> str:
    """Looked up in this store: MLflow would ask the caller's current one, and trust the paths of a moved one."""
    if not (found := _MODEL_URI.fullmatch(uri)):
        raise InputError(
            f"A model is written models:/NAME/VERSION, models:/NAME@ALIAS or models:/ID, not {quoted(uri)}."
        )
    name, version = found["name"], found["version"]
    if not version:
        return store.client.get_logged_model(name).artifact_location
    location = store.registry.get_model_version_download_uri(name, version)
    return _location(store, location) if _MODEL_URI.fullmatch(location) else location


def log_model(
    store: Store, study: StudyRun, record: Record, shipment: Shipment, entry: RunEntry, user: str, register: str | None
) -> SavedModel:
    """The model gets a run of its own, so that the only scores attached to it are the study's overall ones."""
    store.prepare_to_write()
    client = store.registry if register else store.client
    tags = {index.STUDY: study.run_id, index.SEAL: record.seal or ""}
    with tempfile.TemporaryDirectory() as scratch:
        folder = save_model(shipment, record, Path(scratch))
        with store.errors():
            for run in children_of(store, study):
                if run.data.tags.get(index.KEY) == entry.key and run.info.status != "FINISHED":
                    retire(store, run)
            run = create_child(store, study, entry, now_ms(), user)
            model = client.create_logged_model(study.experiment_id, key(shipment.algorithm), run.info.run_id, tags)
            client.log_model_artifacts(model.model_id, str(folder))
            client.finalize_logged_model(model.model_id, "READY")
            client.log_outputs(run.info.run_id, [LoggedModelOutput(model.model_id, 0)])
    log_entry(store, run, entry, model.model_id)
    registered = None
    with store.errors():
        client.set_terminated(run.info.run_id)
    if register:
        with suppress(Unavailable), store.errors():  # it exists already, or the next call fails too
            client.create_registered_model(register)
        with store.errors():
            version = client.create_model_version(
                register, model.model_uri, run.info.run_id, tags, model_id=model.model_id
            )
        registered = f"models:/{register}/{version.version}"
    return SavedModel(shipment.algorithm, model.model_uri, run.info.run_id, registered)
