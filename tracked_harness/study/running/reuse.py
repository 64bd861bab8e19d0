"""Finds the fits in a store that a study would otherwise make again."""

from contextlib import suppress
from dataclasses import replace

from tracked_harness.errors import HarnessError
from tracked_harness.execution.executor import Executor
from tracked_harness.execution.fingerprints import fingerprints
from tracked_harness.execution.reusable import Reusable
from tracked_harness.study.design import Design
from tracked_harness.study.reopening.stored import open_study
from tracked_harness.tracking import Tracker


def find_reusable(design: Design, executor: Executor, tracker: Tracker) -> Reusable:
    """A tag only says where to look. What counts is each fit's own fingerprint, in a record that matches its seal."""
    plan = design.plan
    found = Reusable({} if executor.is_remote else fingerprints(design.trainer, design.dataset.summary))
    if plan.info.spec.reuse is False:
        return found
    wanted, opened = {step: found.fingerprints(plan.split(step)) for step in plan.steps_and_final}, set()

    def take_from(run_id: str) -> None:
        with suppress(HarnessError), open_study(run_id, tracker.uri) as stored:  # unfinished, damaged or forbidden
            for (name, step), fit in stored.record.fits.items():
                is_same = fit.fingerprint and fit.fingerprint == wanted.get(step, {}).get(name)
                is_whole = is_same and not fit.error and {*fit.weights} == {*plan.algorithms[name].members}
                if is_whole and fit.seconds < (executor.timeout or float("inf")):
                    found.fits.setdefault((name, step), replace(fit, reused_from=run_id))

    def lacks_fits(name: str) -> bool:
        return any((name, step) not in found.fits and (name, step) not in design.done for step in plan.steps)

    with suppress(HarnessError):  # the fits can be made while the store is away
        for name in filter(lacks_fits, found.algorithms):
            for run_id in tracker.holding(wanted[0][name]):
                if run_id not in opened and lacks_fits(name):
                    opened.add(run_id)
                    take_from(run_id)
    return found
