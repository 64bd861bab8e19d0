"""Saves the chosen algorithm as an MLflow model."""

from tracked_harness.errors import InputError
from tracked_harness.models.shipment import SavedModel, fit_shipment, require_shippable
from tracked_harness.record.record import Record
from tracked_harness.report.runs import captions
from tracked_harness.report.runs.entries import model_run
from tracked_harness.spec import Spec, parse_spec
from tracked_harness.study.describe import describe_again
from tracked_harness.study.environment import current_user
from tracked_harness.study.reopening.recorded_code import Supplied, require_unchanged, with_own_metrics
from tracked_harness.study.reopening.recorded_data import restore_dataset
from tracked_harness.study.reopening.stored import Stored, open_study
from tracked_harness.study.work import Work
from tracked_harness.text import quoted
from tracked_harness.tracking import Tracker, without_autologging
from tracked_harness.tracking.records import StudyRun


def save_model(work: Work, record: Record, name: str, tracker: Tracker, run: StudyRun, spec: Spec) -> SavedModel:
    with without_autologging():
        shipment = fit_shipment(work.plan, work.job, work.dataset, name, spec.allow_pickle)
    entry = captions.of_model(model_run(record, name), record, name, run.experiment_id)
    try:
        return tracker.add_model(run, record, shipment, entry, current_user(), spec.register_as)
    finally:  # a model that the registry refused is saved all the same
        describe_again(tracker, run)


def chosen_algorithm(stored: Stored) -> str:
    """The latest decision's choice, or else the recommendation."""
    decisions = stored.decisions()
    name = decisions[-1].chosen if decisions else stored.record.result.verdict.recommended
    if name is None:
        raise InputError("The study recommends nothing. Record a choice first: tracked-harness decide ID --choose NAME")
    return name


def refit(
    wanted: str, supplied: Supplied, register: str | None, allow_pickle: bool, tracking_uri: str | None
) -> SavedModel:
    spec = parse_spec({"refit": True, "register": register, "allow_pickle": allow_pickle})
    with open_study(wanted, tracking_uri) as stored:
        tracker, run = stored.in_store("save a model")
        record, name = stored.record, chosen_algorithm(stored)
        if (origin := record.plan.algorithms[name].reused_from) and origin.name:
            raise InputError(
                f"{quoted(name)} is only ranked here. Decide on {quoted(origin.name)} in study {origin.run_id}, "
                "and refit that one."
            )
        plan = with_own_metrics(record.plan, supplied)
        spec = spec.model_copy(update={"allow_pickle": allow_pickle or plan.info.spec.allow_pickle})
        if plan.algorithms[name].is_fixed_champion:
            raise InputError("The choice is the champion, which needs no new model. To replace it, first run 'decide'.")
        if plan.algorithms[name].source.kind == "function":
            raise InputError(
                f"{quoted(name)} is a plain function, so it has no model to save. Write it as an estimator."
            )
        if plan.algorithms[name].inner_fits and not plan.metric.is_computable:
            raise InputError(
                f"{quoted(name)} is tuned on {quoted(plan.metric.name)}. Supply it with --metric module:name."
            )
        dataset = restore_dataset(plan, supplied.inputs)
        algorithms = require_unchanged(plan, dataset, supplied, [name])
        require_shippable(algorithms.values(), spec)
        return save_model(Work(plan, dataset, algorithms), record, name, tracker, run, spec)
