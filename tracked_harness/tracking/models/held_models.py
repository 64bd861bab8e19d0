"""Where a study's saved models are: as logged models, in their runs' own files, and in the registry."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mlflow.entities import LoggedModel, Run
from mlflow.entities.model_registry import ModelVersion

from tracked_harness.errors import InputError
from tracked_harness.record import index
from tracked_harness.text import quoted
from tracked_harness.tracking.layout.runs import children_of
from tracked_harness.tracking.records import ModelRun, NoSuchModel, StudyRun
from tracked_harness.tracking.store.connection import Store
from tracked_harness.tracking.store.faults import Fault, NotFound

IN_RUN = "model"  # the folder of a run's files that holds its model where there is no logged model
_LOGGED = re.compile(r"models:/([^/@]+)/?")
_REGISTERED = re.compile(r"models:/(?P<name>[^/]+?)(@(?P<alias>[^/@]+)|/(?P<version>[^/]+))/?")
_IN_A_RUN = re.compile(r"runs:/([\w-]+)/(.+)")


def model_runs(store: Store, study: StudyRun, deleted_too: bool = False) -> list[Run]:
    return list(children_of(store, study, deleted_too, role="model"))


def logged_models(store: Store, run: Run) -> list[LoggedModel]:
    query = f"source_run_id = '{run.info.run_id}'"
    with suppress(NotFound):  # a server before MLflow 3 has none
        return list(store.ask(store.client.search_logged_models, [run.info.experiment_id], query))
    return []


def in_run_uri(run: Run) -> str:
    return f"runs:/{run.info.run_id}/{IN_RUN}"


def model_uris(store: Store, run: Run) -> tuple[str, ...]:
    """A copy in the run is whole only once the logged model has gone."""
    logged = tuple(model.model_uri for model in logged_models(store, run))
    return logged or ((in_run_uri(run),) if IN_RUN in store.file_names(run) else ())


def describe_models(store: Store, study: StudyRun) -> Iterator[ModelRun]:
    """Newest first."""
    for run in model_runs(store, study, deleted_too=study.is_deleted):
        name, run_key = run.info.run_name or "", run.data.tags.get(index.KEY)
        yield ModelRun(run.info.run_id, name, run_key, run.info.status == "FINISHED", model_uris(store, run))


def fetch_model(store: Store, uri: str, folder: Path) -> tuple[Path, str]:
    """Download into an empty folder. Returns the files' folder, and the URI with a number in place of any alias."""
    location, name = locate_model(store, uri)
    return store.download_folder(location, folder), name


def locate_model(store: Store, uri: str) -> tuple[str, str]:
    """Where its files are, and the URI with a version's number in place of any alias.

    MLflow would ask the caller's current store, and trust the paths of a moved one.
    """
    try:
        if wanted := _REGISTERED.fullmatch(uri):
            version = _find_version(store, wanted["name"], wanted["alias"], wanted["version"])
            uri = version_uri(version)
            # A managed registry keeps a copy of its own, to which only its own URI gives access.
            if store.is_managed:
                return uri, uri
            source = store.ask(store.registry.get_model_version_download_uri, version.name, version.version)
            location = _location(store, source)
        elif _LOGGED.fullmatch(uri) or _IN_A_RUN.fullmatch(uri):
            location = _location(store, uri)
        else:
            raise InputError(
                f"{quoted(uri)} is not a model's address. Write models:/NAME/VERSION or models:/NAME@ALIAS."
            )
    except Fault as fault:
        if fault.status not in (400, 404):  # an unknown alias is a 400
            raise
        raise NoSuchModel(f"There is no model {quoted(uri)} in {store.name}. Check its name and version.") from None
    return location, uri


def version_uri(version: ModelVersion) -> str:
    return f"models:/{version.name}/{version.version}"


def _find_version(store: Store, name: str, alias: str | None, version: str) -> ModelVersion:
    if alias:
        return store.ask(store.registry.get_model_version_by_alias, name, alias)
    if version.isdecimal():
        return store.ask(store.registry.get_model_version, name, version)
    latest = store.ask(store.registry.get_registered_model, name).latest_versions or []  # one for each stage
    matching = [one for one in latest if version.casefold() in ("latest", (one.current_stage or "").casefold())]
    if not matching:
        raise NoSuchModel(f"The registered model {quoted(name)} has no version {quoted(version)}. Give its number.")
    return max(matching, key=lambda one: int(one.version))


def _location(store: Store, uri: str) -> str:
    if logged := _LOGGED.fullmatch(uri):
        uri = store.ask(store.client.get_logged_model, logged[1]).artifact_location
    elif in_run := _IN_A_RUN.fullmatch(uri):
        uri = f"{store.get_run(in_run[1]).info.artifact_uri}/{in_run[2]}"
    return store.located(uri)


def registered_versions(store: Store, run: Run) -> list[ModelVersion] | None:
    """None where the registry cannot be searched by run, as Unity Catalog cannot."""
    try:
        return list(store.ask(store.registry.search_model_versions, f"run_id = '{run.info.run_id}'"))
    except Fault as fault:
        if fault.status not in (400, 404):
            raise
        return None


def move_into_run(store: Store, run: Run) -> None:
    """A logged model outlives its run, and cannot be restored. A run's own files go and come back with the run."""
    for model in logged_models(store, run):
        with tempfile.TemporaryDirectory() as scratch:
            files = store.download_folder(store.located(model.artifact_location), Path(scratch))
            if any(files.iterdir()):
                store.upload(run, files, IN_RUN)
        with suppress(NotFound):  # another process got there first
            store.ask(store.client.delete_logged_model, model.model_id)
