"""Starts new studies."""

import logging
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from tracked_harness.errors import StoreError
from tracked_harness.execution.executor import Executor
from tracked_harness.outcome.inheritance import with_inheritance
from tracked_harness.record.plan import Plan
from tracked_harness.record.storage.journal import Destination, Journal
from tracked_harness.spec import Spec
from tracked_harness.study.design import Design
from tracked_harness.study.load import as_study, load, related_studies
from tracked_harness.study.planning.hook import with_hook
from tracked_harness.study.planning.inputs import Inputs
from tracked_harness.study.planning.outside import with_outside_fits
from tracked_harness.study.planning.plan import plan_studies
from tracked_harness.study.planning.splits.race import would_gain_from_a_race
from tracked_harness.study.planning.trial import after_trial
from tracked_harness.study.refit import save_model, why_nothing_ships
from tracked_harness.study.reopening.extend import plan_extension
from tracked_harness.study.reopening.stored import open_study
from tracked_harness.study.running.fit import run_untracked
from tracked_harness.study.running.observer import Observer
from tracked_harness.study.running.publish import run_tracked
from tracked_harness.study.running.stopping import explain_disk
from tracked_harness.study.study import Study
from tracked_harness.text import printable
from tracked_harness.tracking import Tracker, open_tracker, without_autologging
from tracked_harness.tracking.records import StudyRun


def make_plans(spec: Spec, inputs: Inputs, tracking_uri: str | None) -> list[Design]:
    def completed(design: Design) -> Design:
        design = with_outside_fits(after_trial(design, spec), spec.predictions | inputs.predictions)
        return with_hook(design, inputs.on_fit or spec.on_fit)

    with without_autologging():
        if spec.extend is None:
            return list(map(completed, plan_studies(spec, inputs, tracking_uri)))
        with open_study(spec.extend, tracking_uri) as source:
            # A resume must find the same study again, whatever "last" means by then.
            where = source.run.run_id if source.run else str(Path(spec.extend).resolve())
            home = source.run.experiment if source.run else None
            parent = source.as_parent()
        request = spec.model_copy(update={"extend": where, "experiment": spec.experiment or home})
        design = completed(plan_extension(request, inputs, parent.record, tracking_uri))
        # Last, since only now is each newcomer what it will be, and an earlier algorithm can be known in it.
        return [replace(design, plan=with_inheritance(design.plan, "extends", [parent]))]


def start_untracked(design: Design, spec: Spec, observer: Observer) -> Study:
    with design.executor(spec) as executor, without_autologging():
        return Study(run_untracked(design, executor, observer))


def start(design: Design, spec: Spec, tracking_uri: str | None, observer: Observer, may_adopt: bool = False) -> Study:
    # The workers start first, and import their libraries while this process imports MLflow.
    with design.executor(spec) as executor, open_tracker(tracking_uri) as tracker, ExitStack() as stack:
        destination = tracker.destination(design.plan.info.spec.experiment, may_adopt, is_named=bool(spec.experiment))
        if would_gain_from_a_race(design.plan):
            observer.notice("With this many algorithms, --race would save most of the time.")
        design = design.with_info(earlier=related_studies(tracker, design.plan, None))
        journal = Journal(design.plan.info.token)
        stack.callback(journal.unlock)
        begin_journal(journal, design.plan, destination)
        return carry_out(design, executor, tracker, journal, None, observer)


def begin_journal(journal: Journal, plan: Plan, destination: Destination) -> None:
    try:
        journal.lock()
        journal.begin(plan, destination)
    except OSError as error:
        journal.discard()
        raise StoreError(explain_disk(error)) from error


def carry_out(
    design: Design,
    executor: Executor,
    tracker: Tracker,
    journal: Journal,
    existing: StudyRun | None,
    observer: Observer,
) -> Study:
    """The study, and then the model if the plan calls for one."""
    with without_autologging():
        record, run = run_tracked(design, executor, tracker, journal, existing, observer)
    if not (spec := design.plan.info.spec).saves_model:
        return as_study(record, tracker, run)
    with open_study(run.run_id, tracker.uri) as stored:
        if not (outcome := stored.outcome()).passed or not outcome.ships:
            # A Python caller's observer is silent, and must still learn that a model was held back.
            say = (
                logging.getLogger("tracked_harness").warning
                if outcome.is_blocked or outcome.passed
                else observer.notice
            )
            say(printable(why_nothing_ships(record, outcome)))
            return as_study(record, tracker, run)
        model = save_model(design, stored, outcome, spec)
    return replace(load(run.run_id, tracker.uri), model=model)
