"""Where a new study belongs, given what the caller or `mlflow run` has set up."""

import os
from contextlib import suppress

import mlflow
from mlflow.entities import Run

from tracked_harness.errors import InputError
from tracked_harness.record import index
from tracked_harness.record.storage.journal import Destination
from tracked_harness.text import quoted
from tracked_harness.tracking.layout.runs import now_ms
from tracked_harness.tracking.store.connection import Store, resolve_uri
from tracked_harness.tracking.store.faults import Fault, Forbidden, NotFound, notice

DEFAULT_EXPERIMENT = "tracked-harness"


def find_destination(store: Store, experiment: str | None, may_adopt: bool, is_named: bool) -> Destination:
    """Writes nothing.

    `may_adopt`: the run of `mlflow run` can become the study itself. `is_named`: the user asked for `experiment`.
    """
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
            name = store.ask(store.client.get_experiment, current).name
    except NotFound as error:
        raise InputError(f"{error} Unset MLFLOW_RUN_ID and MLFLOW_EXPERIMENT_ID, or pass --experiment.") from None
    may_move = not is_named if experiment else not name
    destination = Destination(store.name, experiment_name=name or DEFAULT_EXPERIMENT, may_move=may_move)
    if store.exists:
        with suppress(Forbidden):  # `create_study_run` deals with that
            _existing_experiment(store, name or DEFAULT_EXPERIMENT)
    return destination


def _existing_experiment(store: Store, name: str) -> str | None:
    found = store.ask(store.client.get_experiment_by_name, name)
    if found and found.lifecycle_stage != "active":
        raise InputError(
            f"The experiment {quoted(found.name)} is deleted, which blocks its name. Pass another --experiment, "
            f"or run: mlflow experiments restore -x {found.experiment_id}"
        )
    return found.experiment_id if found else None


def _ensure_experiment(store: Store, name: str) -> str:
    if found := _existing_experiment(store, name):
        return found
    try:
        with store.errors():
            kind = {"mlflow.experimentKind": "custom_model_development"}
            return store.client.create_experiment(name, store.artifact_root, kind)
    except Fault as fault:  # another study may have just made it
        if found := _existing_experiment(store, name):
            return found
        if fault.status == 400 and "absolute path" in str(fault):
            raise InputError(
                f"The experiments of {store.name} are paths in a workspace, which {quoted(name)} is not. "
                f"Pass --experiment /Users/YOUR_LOGIN/{DEFAULT_EXPERIMENT}, or set MLFLOW_EXPERIMENT_NAME."
            ) from None
        raise


def create_study_run(store: Store, destination: Destination, user: str, name: str, tags: dict[str, str]) -> Run:
    """Where logins are on, an experiment is its creator's. Unless one was asked for, the user then gets their own."""

    def create(experiment_id: str) -> Run:
        with store.errors():
            return store.client.create_run(experiment_id, now_ms(), tags, name)

    if destination.experiment_id:
        with store.needing("EDIT", destination.experiment_id):
            return create(destination.experiment_id)
    wanted = destination.experiment_name or DEFAULT_EXPERIMENT
    with suppress(Forbidden):
        return create(_ensure_experiment(store, wanted))
    if destination.may_move:
        with suppress(Forbidden):
            run = create(_ensure_experiment(store, own := f"{wanted} ({user})"))
            notice(f"You may not write in the experiment {quoted(wanted)}, so this study goes to {quoted(own)}.")
            return run
    raise InputError(
        f"You may not write in the experiment {quoted(wanted)} of {store.name}. Ask its owner or an admin for EDIT "
        "on it, or pass an --experiment of your own."
    )
