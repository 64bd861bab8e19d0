"""Saves the chosen algorithm as an MLflow model."""

import math
from dataclasses import dataclass, replace

from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.algorithms.recipes.packages import has_own_code
from tracked_harness.errors import InputError
from tracked_harness.execution.trainer import Assignment
from tracked_harness.models.bundle import SavedModel, fit_bundle, require_savable
from tracked_harness.outcome.outcome import WEAK_CHAMPION, Claim, Outcome
from tracked_harness.record.record import Record
from tracked_harness.report.runs import captions
from tracked_harness.report.runs.entries import model_run
from tracked_harness.report.text.answer import gate_reason
from tracked_harness.spec import Spec, parse_spec
from tracked_harness.study.describe import changing
from tracked_harness.study.design import Design
from tracked_harness.study.environment import current_user
from tracked_harness.study.reopening.recorded_code import Supplied
from tracked_harness.study.reopening.reopen import reopen
from tracked_harness.study.reopening.stored import StoredStudy, StudyId, open_study
from tracked_harness.text import number, quoted
from tracked_harness.tracking import without_autologging

_NOTABLE = 0.02  # of its gain on the baseline, which another machine's rounding does not move


def save_model(design: Design, stored: StoredStudy, outcome: Outcome, spec: Spec, all_rows: bool = False) -> SavedModel:
    """Of the algorithm that the outcome lets ship."""
    (tracker, run), record, name = stored.in_store("save a model"), stored.record, outcome.ships or ""
    with without_autologging():
        if has_own_code(design.algorithms[name].info):
            _require_as_scored(design, record, name)
        plan = design.plan.with_final_rows_selected if all_rows else design.plan
        bundle = fit_bundle(plan, record.fits, design.trainer, design.dataset, name, spec.allow_pickle)
    entry = model_run(record, name, getattr(bundle.model["model"], "threshold", None))
    decision = next(reversed(stored.decisions()), None)
    entry = captions.of_model(entry, record, outcome, decision, all_rows, run.experiment_id)
    with changing(tracker, run):
        return tracker.add_model(run, record, bundle, entry, current_user(), spec.register_as)


def _require_as_scored(design: Design, record: Record, name: str) -> None:
    """Hashes miss what code reads as it runs, so one split is fitted again. Random code never repeats, and passes."""
    plan, trainer, gain = design.plan, replace(design.trainer, on_fit=None), record.result.entry(name).vs_baseline

    def score(fit: Fit) -> float:
        return plan.scored(fit).scores.get(plan.metric.name, math.nan)

    # A member that failed there is not tried again, since it may have killed its process.
    failed = tuple(fit for fit in plan.given_to([name], 0, record.fits) if fit.error)
    again = map(score, trainer.run([Assignment(plan.splits[0], (name,), failed)] * 2))
    then, now = score(record.fits[name, 0]), next(again)
    if gain and abs(now - then) > max(_NOTABLE * abs(gain.gap), 1e-9) and now == next(again):
        raise InputError(
            f"{quoted(name)} is not what the study ran: on the first split, its {plan.metric.name} was {number(then)} "
            f"and is now {number(now)}. Restore the files and modules that it uses, or run a new study."
        )


def why_nothing_ships(record: Record, outcome: Outcome) -> str:
    if outcome.status == "keep":
        return "The champion stays, and needs no new model. To replace it all the same, first run 'decide'."
    if outcome.algorithm and record.plan.algorithms[outcome.algorithm].source.is_fitted_elsewhere:
        return (
            f"{quoted(outcome.algorithm)} was fitted elsewhere, so it cannot be refitted here. If the gate passes, "
            "train it where it was made. To save another algorithm, first run 'decide' with a reason."
        )
    remedy = "To ship an algorithm all the same, first run 'decide' with a reason."
    if {"inflated", WEAK_CHAMPION} & set(outcome.reasons):
        remedy = f"If that is wrong here, say why with 'decide --accept CODE=REASON'. {remedy}"
    return f"The outcome is {outcome.status}, so no model is saved: {gate_reason(record, outcome)} {remedy}"


@dataclass(frozen=True)
class SaveOptions:
    register: str | None = None
    allow_pickle: bool = False
    all_rows: bool = False


def refit(
    wanted: StudyId, supplied: Supplied, saving: SaveOptions, claim: Claim, tracking_uri: str | None
) -> SavedModel:
    with open_study(wanted, tracking_uri) as stored:
        stored.in_store("save a model")
        return refit_stored(stored, stored.outcome(claim), supplied, saving)


def refit_stored(stored: StoredStudy, outcome: Outcome, supplied: Supplied, saving: SaveOptions) -> SavedModel:
    plan, name = stored.record.plan, outcome.ships
    may_pickle = saving.allow_pickle or plan.info.spec.allow_pickle
    spec = parse_spec({"refit": True, "register": saving.register, "allow_pickle": may_pickle})
    if saving.all_rows and not len(plan.rows.final_test):
        raise InputError("--all-rows adds the final test's rows, and this study set none aside. Leave it out.")
    if name is None:
        raise InputError(why_nothing_ships(stored.record, outcome))
    if plan.algorithms[name].source.kind == "function":
        raise InputError(f"{quoted(name)} is a plain function, so it has no model to save. Write it as an estimator.")
    design = reopen(plan, supplied, [name]).whole()
    require_savable(design.algorithms.values(), spec)
    return save_model(design, stored, outcome, spec, saving.all_rows)
