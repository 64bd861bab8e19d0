"""Stores a saved model under its study: a run, the files, a version in the registry, and the model's record."""

import json
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import mlflow
from mlflow.entities import LoggedModel, LoggedModelOutput, Run

from tracked_harness.errors import StoreError
from tracked_harness.models.bundle import SavedModel
from tracked_harness.record import index
from tracked_harness.record.additions.hashed_files import write_addition
from tracked_harness.record.additions.model_records import (
    MODELS,
    ModelRecord,
    folder_hashes,
    name_and_version,
    read_model_records,
)
from tracked_harness.record.index import RunEntry
from tracked_harness.report.runs import captions
from tracked_harness.report.runs.notes import model_note
from tracked_harness.text import key, quoted
from tracked_harness.tracking.layout.runs import (
    as_study_run,
    create_child,
    is_long_ago,
    iso_time,
    log_entry,
    now_ms,
    retire,
    with_author,
)
from tracked_harness.tracking.models import held_models
from tracked_harness.tracking.records import StudyRun
from tracked_harness.tracking.store import database
from tracked_harness.tracking.store.connection import Store, resolve_uri, without_retries
from tracked_harness.tracking.store.faults import Fault, Forbidden, NotFound, Unavailable, notice

_VERSIONS = "mlflow.modelVersions"  # from which a logged model's page links to the registry


def store_model(
    store: Store, study: StudyRun, algorithm: str, files: Path, entry: RunEntry, user: str, register: str | None
) -> SavedModel:
    """The model gets a run of its own, so that the only scores attached to it are the study's overall ones."""
    if register:
        store.require_registry()
    study = as_study_run(store.get_run(study.run_id))  # with its seal, if it has only just finished
    with store.needing("EDIT", study.experiment_id):
        _clear_unfinished(store, study, entry.key)
        run = create_child(store, study, entry, now_ms(), user)
    try:
        return _fill_run(store, study, run, algorithm, files, entry, user, register)
    except BaseException:
        with suppress(Exception), without_retries():  # so that the next save knows that this one is over
            if store.get_run(run.info.run_id).info.status == "RUNNING":
                store.ask(store.client.set_terminated, run.info.run_id, "FAILED")
        raise


def _fill_run(
    store: Store,
    study: StudyRun,
    run: Run,
    algorithm: str,
    files: Path,
    entry: RunEntry,
    user: str,
    register: str | None,
) -> SavedModel:
    logged = _upload(store, study, run, algorithm, files)
    record = ModelRecord(
        seal=study.seal or "",
        algorithm=algorithm,
        user=user,
        time=iso_time(now_ms()),
        uri=logged.model_uri if logged else held_models.in_run_uri(run),
        registered=None,
        run_id=run.info.run_id,
        run=with_author(log_entry(store, run, entry, logged.model_id if logged else None), run),
        files=folder_hashes(files),
    )
    try:
        if register:
            record = replace(record, registered=_register(store, study, run, entry, logged, register))
    except StoreError as error:
        raise StoreError(f"The model is saved as {record.uri}, but not registered. {error}") from None
    finally:
        _finish(store, study, replace(record, note=model_note(record)))
        if logged:
            _link(store, study, logged, record.registered)
    return SavedModel(algorithm, record.uri, record.run_id, record.registered)


def _study_tags(study: StudyRun) -> dict[str, str]:
    return {index.STUDY: study.run_id, index.SEAL: study.seal or ""}


def _upload(store: Store, study: StudyRun, run: Run, algorithm: str, files: Path) -> LoggedModel | None:
    client, run_id = store.client, run.info.run_id
    try:
        with store.errors():
            model = client.create_logged_model(study.experiment_id, key(algorithm), run_id, _study_tags(study))
    except NotFound:
        notice("This server has no logged models (MLflow 3 has), so the model is kept among its run's files.")
        store.upload(run, files, held_models.IN_RUN)
        return None
    store.ask(client.log_model_artifacts, model.model_id, str(files))
    store.ask(client.finalize_logged_model, model.model_id, "READY")
    with store.errors():
        client.log_outputs(run_id, [LoggedModelOutput(model.model_id, 0)])
    return model


def _register(store: Store, study: StudyRun, run: Run, entry: RunEntry, logged: LoggedModel | None, name: str) -> str:
    source = logged.model_uri if logged else f"{run.info.artifact_uri}/{held_models.IN_RUN}"
    # A registry in a database looks a logged model up in MLflow's global store, whichever store the client has.
    is_elsewhere = resolve_uri(mlflow.get_tracking_uri()) != store.uri
    if logged and is_elsewhere and database.is_database(store.registry_uri or ""):
        source = logged.artifact_location
    with suppress(Unavailable), store.errors():  # it exists already, or the next call fails too
        store.registry.create_registered_model(name)
    tags = _study_tags(study) | {tag: entry.present_tags[tag] for tag in captions.VERSION_TAGS}
    with store.errors(lacking=f"EDIT on the registered model {quoted(name)}"):
        version = store.registry.create_model_version(
            name,
            source,
            run.info.run_id,
            tags,
            description=entry.tags[index.NOTE],
            model_id=logged.model_id if logged else None,
        )
    return held_models.version_uri(version)


def _link(store: Store, study: StudyRun, logged: LoggedModel, registered: str | None) -> None:
    """The model is saved by now, so a store that takes no such link only shows less."""
    with suppress(Fault), store.errors():
        if registered:
            name, version = name_and_version(registered)
            versions = json.dumps([{"name": name, "version": int(version)}])
            store.client.set_logged_model_tags(logged.model_id, {_VERSIONS: versions})
        store.client.log_outputs(study.run_id, [LoggedModelOutput(logged.model_id, 0)])


def _finish(store: Store, study: StudyRun, record: ModelRecord) -> None:
    """The status is set last, so a finished model's run has a record."""
    with tempfile.TemporaryDirectory() as folder:
        store.upload(store.get_run(study.run_id), write_addition(record, Path(folder, MODELS)), MODELS)
    store.ask(store.client.set_terminated, record.run_id)


def _clear_unfinished(store: Store, study: StudyRun, run_key: str) -> None:
    """What an interrupted save left behind. One that is still running may be a colleague's, and at work."""
    runs = held_models.model_runs(store, study)
    unfinished = [
        run
        for run in runs
        if run.data.tags.get(index.KEY) == run_key
        and (run.info.status == "FAILED" or (run.info.status == "RUNNING" and is_long_ago(run.info.start_time)))
    ]
    if not unfinished:
        return
    with tempfile.TemporaryDirectory() as folder:
        store.download(store.get_run(study.run_id), [MODELS], Path(folder))
        recorded = {record.run_id for record in read_model_records(Path(folder))[0]}
    for run in unfinished:
        if run.info.run_id not in recorded and held_models.registered_versions(store, run) == []:
            with suppress(Forbidden):  # `delete` sees to it then
                held_models.move_into_run(store, run)
            retire(store, run)
