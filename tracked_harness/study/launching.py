"""Starts new studies."""

import sys
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tracked_harness.errors import InputError, StoreError
from tracked_harness.execution.executor import Executor
from tracked_harness.plan import Plan
from tracked_harness.record.journal import Destination, Journal
from tracked_harness.spec import Spec
from tracked_harness.study.extending import plan_extension
from tracked_harness.study.inputs import Inputs
from tracked_harness.study.loading import as_study
from tracked_harness.study.planning import Work, plan_studies
from tracked_harness.study.refitting import ship
from tracked_harness.study.running import Observer, explain_disk, run_tracked, run_untracked
from tracked_harness.study.stored import open_study
from tracked_harness.study.view import Study

if TYPE_CHECKING:
    from tracked_harness.tracking.store import Store


def make_plans(spec: Spec, inputs: Inputs, tracking_uri: str | None) -> list[Work]:
    with without_autologging():
        if spec.extend is None:
            return plan_studies(spec, inputs)
        with open_study(spec.extend, tracking_uri) as source:
            work = plan_extension(spec, inputs, source.record)
            # A resume must find the same study again, whatever "last" means by then.
            where = source.record.run_id if source.run else str(Path(spec.extend).resolve())
            home = source.store.experiments().get(source.run.info.experiment_id) if source.store else None
        recorded = work.plan.info.spec | {"extend": where, "experiment": spec.experiment or home}
        return [replace(work, plan=replace(work.plan, info=replace(work.plan.info, spec=recorded)))]


def without_autologging() -> AbstractContextManager[None]:
    """Autologging can only be on where the caller has imported MLflow."""
    if "mlflow" not in sys.modules:
        return nullcontext()
    from tracked_harness.tracking.caller import no_autologging

    return no_autologging()


def executor_for(work: Work, spec: Spec) -> Executor:
    return Executor(work.job, len(work.plan.steps), spec.jobs, spec.timeout, spec.scheduler)


def run_without_store(work: Work, spec: Spec, observer: Observer) -> Study:
    if work.plan.saves_model:
        raise InputError("A model is saved in MLflow, so refit needs tracking. Leave out track=False.")
    with executor_for(work, spec) as executor, without_autologging():
        return Study(run_untracked(work, executor, observer))


def launch(work: Work, spec: Spec, tracking_uri: str | None, observer: Observer, may_adopt: bool = False) -> Study:
    # The workers start first, and import their libraries while this process imports MLflow.
    with executor_for(work, spec) as executor, ExitStack() as stack:
        from tracked_harness.tracking.caller import find_destination
        from tracked_harness.tracking.store import Store
        from tracked_harness.tracking.studies import related_studies

        store = stack.enter_context(Store(tracking_uri))
        destination = find_destination(store, work.plan.info.spec["experiment"], may_adopt)
        plan = replace(work.plan, info=replace(work.plan.info, earlier=related_studies(store, work.plan)))
        journal = Journal(plan.info.token)
        stack.callback(journal.unlock)
        _begin(journal, plan, destination)
        return carry_out(replace(work, plan=plan), executor, store, journal, None, observer)


def _begin(journal: Journal, plan: Plan, destination: Destination) -> None:
    try:
        journal.lock()
        journal.begin(plan, destination)
    except OSError as error:
        journal.discard()
        raise StoreError(explain_disk(error)) from error


def carry_out(work: Work, executor: Executor, store: "Store", journal: Journal, run: Any, observer: Observer) -> Study:
    with without_autologging():
        record, run = run_tracked(work, executor, store, journal, run, observer)
        study, spec, chosen = as_study(record, store, run), work.plan.info.spec, record.result.verdict.recommended
        if not work.plan.saves_model:
            return study
        if chosen is None:
            observer.notice(
                "Nothing was recommended, so no model was saved. To choose one anyway: 'decide', then 'refit'."
            )
            return study
        return replace(study, model=ship(work, record, chosen, store, run, spec["register"], spec["allow_pickle"]))
