"""Where a new study belongs, given what the caller or `mlflow run` has set up."""

import os

import mlflow

from tracked_harness.errors import InputError
from tracked_harness.record import index
from tracked_harness.record.journal import Destination
from tracked_harness.text import quoted
from tracked_harness.tracking.store import NotFound, Store, Unavailable, resolve_uri

DEFAULT_EXPERIMENT = "tracked-harness"


def find_destination(store: Store, experiment: str | None, may_adopt: bool) -> Destination:
    """Reads the store, and writes nothing. `may_adopt`: the run of `mlflow run` can become the study itself."""
    callers_store = resolve_uri(None) == store.uri and store.exists
    active = mlflow.active_run()
    outer_id = active.info.run_id if active else os.environ.get("MLFLOW_RUN_ID")
    try:
        if outer_id and callers_store:
            outer = store.get_run(outer_id)
            if index.ROLE not in outer.data.tags:
                experiment_id = outer.info.experiment_id
                if experiment is None or experiment == store.experiments().get(experiment_id):
                    if may_adopt and not active:
                        return Destination(store.name, experiment_id=experiment_id, adopted_run_id=outer_id)
                    return Destination(store.name, experiment_id=experiment_id, parent_run_id=outer_id)
        name = experiment or os.environ.get("MLFLOW_EXPERIMENT_NAME")
        if not name and callers_store and (current := os.environ.get("MLFLOW_EXPERIMENT_ID")):
            with store.errors():
                name = store.client.get_experiment(current).name
    except NotFound as error:
        raise InputError(f"{error} Unset MLFLOW_RUN_ID and MLFLOW_EXPERIMENT_ID, or pass --experiment.") from None
    destination = Destination(store.name, experiment_name=name or DEFAULT_EXPERIMENT)
    if store.exists:
        _existing_experiment(store, destination)
    return destination


def _existing_experiment(store: Store, destination: Destination) -> str | None:
    with store.errors():
        found = store.client.get_experiment_by_name(destination.experiment_name or "")
    if found and found.lifecycle_stage != "active":
        raise InputError(
            f"The experiment {quoted(found.name)} is deleted, which blocks its name. Pass another --experiment, "
            f"or run: mlflow experiments restore -x {found.experiment_id}"
        )
    return found.experiment_id if found else None


def ensure_experiment(store: Store, destination: Destination) -> str:
    if found := destination.experiment_id or _existing_experiment(store, destination):
        return found
    try:
        with store.errors():
            kind = {"mlflow.experimentKind": "custom_model_development"}
            return store.client.create_experiment(destination.experiment_name or "", store.artifact_root, kind)
    except Unavailable:  # another study may have just made it
        if found := _existing_experiment(store, destination):
            return found
        raise
