"""The one path from a plan to its result, whether the study is new, resumed or replayed."""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace

from tracked_harness import findings
from tracked_harness.algorithms.algorithm import fit_seed
from tracked_harness.algorithms.fitting import Fit
from tracked_harness.execution.executor import Executor
from tracked_harness.execution.job import Assignment
from tracked_harness.inference.final_test import score_final_test
from tracked_harness.inference.infer import infer
from tracked_harness.record.plan import FINAL, Fits
from tracked_harness.record.record import Record
from tracked_harness.report.wording import worded
from tracked_harness.study.observer import Observer
from tracked_harness.study.work import Work

Keep = Callable[[Fit], None]


def fit_all(work: Work, executor: Executor, fits: Fits, keep: Keep) -> None:
    """Adds to `fits` those that the plan calls for and it lacks."""
    plan = work.plan
    _fit_lacking(work, executor, fits, keep, {step: plan.algorithms_on(step) for step in plan.steps})


def fit_final(work: Work, executor: Executor, fits: Fits, keep: Keep, names: Iterable[str]) -> None:
    _fit_lacking(work, executor, fits, keep, {FINAL: tuple(names)})


def _fit_lacking(work: Work, executor: Executor, fits: Fits, keep: Keep, wanted: dict[int, tuple[str, ...]]) -> None:
    lacking = {step: tuple(name for name in names if (name, step) not in fits) for step, names in wanted.items()}
    assignments = [Assignment(work.plan.split(step), names) for step, names in lacking.items() if names]
    if not assignments:
        return
    with closing(executor.run(assignments)) as made:
        for fit in map(work.plan.scored, made):
            fits[fit.algorithm, fit.split] = fit
            keep(fit)


def conclude(work: Work, executor: Executor, fits: Fits, keep: Keep) -> Record:
    """The verdict, and only then the final test."""
    plan = work.plan
    result = infer(plan, fits)
    finalists = plan.finalists(result.verdict.recommended)
    fits = {key: fit for key, fit in fits.items() if fit.split != FINAL or fit.algorithm in finalists}
    for name in finalists:
        if name not in work.algorithms:
            seed = fit_seed(plan.info.seed, name, FINAL)
            fits.setdefault((name, FINAL), Fit(name, FINAL, seed, error="its code is not available here"))
    fit_final(work, executor, fits, keep, finalists)
    result = replace(
        result,
        findings=(*findings.find("scores", findings.Evidence(plan, work.dataset, fits)), *plan.info.findings),
        final_test=score_final_test(plan, fits, result.verdict.recommended),
    )
    return Record(plan, fits, worded(plan, fits, result))


def run_untracked(work: Work, executor: Executor, observer: Observer) -> Record:
    fits = work.plan.all_scored(work.done)
    observer.started(work.plan, None, len(work.plan.steps) * len(work.plan.algorithms), len(fits))
    fit_all(work, executor, fits, lambda fit: observer.fitted())
    return conclude(work, executor, fits, lambda fit: None)
