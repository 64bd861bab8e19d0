"""The one path from a plan to its result, whether the study is new, resumed or replayed."""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from itertools import pairwise

from tracked_harness import findings
from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.execution.executor import Executor
from tracked_harness.execution.trainer import Assignment
from tracked_harness.inference.comparing.race import after_look
from tracked_harness.inference.verdict.final_test import finalists, score_final_test
from tracked_harness.inference.verdict.infer import infer
from tracked_harness.record.finding import Finding
from tracked_harness.record.plan import FINAL, Fits, Plan
from tracked_harness.record.record import Record
from tracked_harness.record.result import Result
from tracked_harness.report.text.wording import worded
from tracked_harness.study.design import Design
from tracked_harness.study.running.observer import Observer

Keep = Callable[[Fit], None]
SplitDone = Callable[[Plan, int], None]


def _ignore(plan: Plan, step: int) -> None: ...


def fit_all(design: Design, executor: Executor, fits: Fits, keep: Keep, split_done: SplitDone = _ignore) -> Design:
    """Adds to `fits` those that the plan calls for and it lacks. In a race, the plan that comes back has its drops."""
    plan = design.plan
    looks = plan.info.race.looks if plan.info.race else ()
    for start, end in pairwise([0, *looks, None]):
        plan = after_look(plan, fits, start) if start else plan
        _fit_steps(plan, plan.steps[start:end], executor, fits, keep, split_done)
    return replace(design, plan=plan)


def _fit_steps(plan: Plan, steps: list[int], executor: Executor, fits: Fits, keep: Keep, split_done: SplitDone) -> None:
    wanted = {step: plan.algorithms_on(step) for step in steps}

    def tell_if_done(step: int) -> None:
        if step >= 0 and all((name, step) in fits for name in wanted[step]):
            split_done(plan, step)

    def keep_and_tell(fit: Fit) -> None:
        keep(fit)
        tell_if_done(fit.split)

    for step in steps:
        tell_if_done(step)
    _fit_lacking(plan, wanted, executor, fits, keep_and_tell)


def fit_final(design: Design, executor: Executor, fits: Fits, keep: Keep, names: Iterable[str]) -> None:
    _fit_lacking(design.plan, {FINAL: tuple(names)}, executor, fits, keep)


def _fit_lacking(plan: Plan, wanted: dict[int, tuple[str, ...]], executor: Executor, fits: Fits, keep: Keep) -> None:
    lacking = {step: tuple(name for name in names if (name, step) not in fits) for step, names in wanted.items()}
    if assignments := [
        Assignment(plan.split(step), names, plan.given_to(names, step, fits))
        for step, names in lacking.items()
        if names
    ]:
        with closing(executor.run(assignments)) as made:
            for fit in map(plan.scored, made):
                fits[fit.algorithm, fit.split] = fit
                keep(fit)


def conclude(design: Design, executor: Executor, fits: Fits, keep: Keep) -> Record:
    """The verdict, and only then the final test."""
    plan = design.plan
    result = infer(plan, fits)
    fit_final(design, executor, fits, keep, [name for name in finalists(plan, result) if name in design.algorithms])
    return recorded(plan, fits, result, findings.find("scores", findings.Evidence(plan, design.dataset, fits)))


def recorded(plan: Plan, fits: Fits, result: Result, found: Iterable[Finding] = ()) -> Record:
    """With the final test, the findings and the words, and only the fits that the result rests on."""
    tested = finalists(plan, result)
    fits = {
        (name, step): fit
        for (name, step), fit in fits.items()
        if (name in tested if step == FINAL else plan.calls_for(name, step))
    }
    known = {(finding.code, finding.columns) for finding in plan.info.findings}
    new = [finding for finding in found if (finding.code, finding.columns) not in known]
    result = replace(result, findings=(*new, *plan.info.findings), final_test=score_final_test(plan, fits, result))
    return Record(plan, fits, worded(plan, fits, result))


def run_untracked(design: Design, executor: Executor, observer: Observer) -> Record:
    fits = design.plan.all_scored(design.done)
    observer.started(design.plan, None, len(design.plan.steps) * len(design.plan.algorithms), len(fits))
    design = fit_all(design, executor, fits, lambda fit: observer.fitted())
    return conclude(design, executor, fits, lambda fit: None)
