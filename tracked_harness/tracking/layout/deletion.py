"""Deletes a study or a suite so that `mlflow gc` purges all of it, and restores it."""

from contextlib import suppress

from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion

from tracked_harness.errors import InputError
from tracked_harness.record import index
from tracked_harness.text import quoted
from tracked_harness.tracking.layout import views
from tracked_harness.tracking.layout.runs import as_study_run, children_of
from tracked_harness.tracking.models import held_models
from tracked_harness.tracking.records import SILENCE_SECONDS, Change, StudyRun
from tracked_harness.tracking.store.connection import Store
from tracked_harness.tracking.store.faults import NotFound


def _is_active(run: Run) -> bool:
    return bool(run.info.lifecycle_stage == "active")


def _may_hold_a_model(run: Run) -> bool:
    return run.data.tags.get(index.ROLE) in ("model", index.ABANDONED)


def _with_its_studies(store: Store, run: StudyRun) -> list[StudyRun]:
    """A suite goes and comes back whole."""
    return [run, *map(as_study_run, children_of(store, run, True, role="study") if run.is_suite else ())]


def _runs_below(store: Store, run: StudyRun) -> list[Run]:
    return [child for one in _with_its_studies(store, run) for child in children_of(store, one, deleted_too=True)]


def delete_study(store: Store, study: StudyRun, registered_too: bool) -> Change:
    studies, children = _with_its_studies(store, study), _runs_below(store, study)
    for running in (one for one in studies if one.seconds_silent < SILENCE_SECONDS):
        raise InputError(
            f"The study {quoted(running.name)} is running. Stop it first, or wait a minute if it has died."
        )
    store.prepare_to_write()
    models = [(run, held_models.registered_versions(store, run)) for run in filter(_may_hold_a_model, children)]
    for run, versions in models:
        if versions != [] and not registered_too:
            names = ", ".join(map(held_models.version_uri, versions or ())) or quoted(run.info.run_name)
            raise InputError(
                f"{names} may be in use, and could not be verified without its study, so nothing was deleted. To "
                f"delete both: tracked-harness delete {study.run_id} --registered"
            )
    going, notes = list(filter(_is_active, children)), []
    with store.needing("MANAGE", study.experiment_id):
        # The study goes first, so that a user who may not delete it has changed nothing.
        if not study.is_deleted:
            store.ask(store.client.delete_run, study.run_id)
        for one in studies:
            views.remove_view(store, one)
        for run, versions in models:
            notes += [_unregister(store, version) for version in versions or ()]
            held_models.move_into_run(store, run)
        for run in going:
            store.ask(store.client.delete_run, run.info.run_id)
        if _is_active(store.get_run(study.run_id)):  # restored meanwhile, and now without some of its runs
            store.ask(store.client.delete_run, study.run_id)
    return Change(len(going) + (not study.is_deleted), tuple(notes))


def _unregister(store: Store, version: ModelVersion) -> str:
    with suppress(NotFound), store.errors(lacking=f"MANAGE on the registered model {quoted(version.name)}"):
        store.registry.delete_model_version(version.name, version.version)
    return f"{held_models.version_uri(version)} is deleted from the registry, for good."


def _restore_children(store: Store, study: StudyRun) -> list[Run]:
    """A KILLED run that is no study is one that a fault left over, and stays deleted."""
    deleted = [run for run in reversed(_runs_below(store, study)) if not _is_active(run)]
    coming = [run for run in deleted if run.info.status != "KILLED" or run.data.tags.get(index.ROLE) == "study"]
    for run in coming:
        store.ask(store.client.restore_run, run.info.run_id)
    return coming


def restore_study(store: Store, study: StudyRun) -> Change:
    with store.needing("MANAGE", study.experiment_id):
        # The study comes last, so that it is whole once it is seen.
        coming = _restore_children(store, study)
        if study.is_deleted:
            store.ask(store.client.restore_run, study.run_id)
            coming += _restore_children(store, study)  # those that a delete took meanwhile
    for one in _with_its_studies(store, study):
        if one.is_finished and not one.is_suite:
            views.save_view(store, one.run_id)
    notes = [
        f"Its model is back as {held_models.in_run_uri(run)}. MLflow cannot restore a models:/ address."
        for run in filter(_may_hold_a_model, coming)
        if held_models.IN_RUN in store.file_names(run)
    ]
    return Change(len(coming) + study.is_deleted, tuple(notes))
