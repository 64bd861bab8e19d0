"""The one path that runs a plan, whether it is new, resumed or replayed."""

import errno
import signal
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tracked_harness.algorithms.algorithm import fit_seed
from tracked_harness.algorithms.catalogue import BASELINE
from tracked_harness.algorithms.fitting import Fit
from tracked_harness.analysis.analyse import analyse
from tracked_harness.analysis.final_test import score_final_test
from tracked_harness.analysis.findings import score_findings
from tracked_harness.errors import HarnessError, InputError, StoreError
from tracked_harness.execution.executor import Executor
from tracked_harness.execution.job import Task
from tracked_harness.plan import FINAL, Fits, Plan
from tracked_harness.record.journal import Journal
from tracked_harness.record.record import Record, seal_record
from tracked_harness.report.content import command
from tracked_harness.report.html import pages
from tracked_harness.study.planning import Work

if TYPE_CHECKING:
    from tracked_harness.tracking.store import Store


class Observer:
    """Hears how a study is going. The command line shows it; a library stays silent."""

    def started(self, plan: Plan, run_id: str | None, total: int, done: int) -> None: ...

    def fitted(self) -> None: ...

    def notice(self, text: str) -> None: ...


class Interrupted(KeyboardInterrupt):
    def __init__(self, message: str = "", signal_number: int = signal.SIGINT) -> None:
        super().__init__(message)
        self.signal_number = signal_number


def fit_all(work: Work, executor: Executor, fits: Fits, keep: Callable[[Fit], None]) -> None:
    """Adds to `fits` those that the plan calls for and it lacks."""
    plan = work.plan
    lacking = {index: tuple(name for name in plan.algorithms if (name, index) not in fits) for index in plan.steps}
    run_tasks([Task(plan.split(index), names) for index, names in lacking.items() if names], executor, fits, keep)


def run_tasks(tasks: list[Task], executor: Executor, fits: Fits, keep: Callable[[Fit], None]) -> None:
    with closing(executor.run(tasks)) as made:
        for fit in made:
            fits[fit.algorithm, fit.split] = fit
            keep(fit)


def conclude(work: Work, executor: Executor, fits: Fits, keep: Callable[[Fit], None]) -> Record:
    """The verdict, and only then the final test."""
    plan = work.plan
    result = analyse(plan, fits)
    chosen = result.verdict.recommended
    tested = (chosen, BASELINE) if chosen and len(plan.rows.final_test) else ()
    fits = {key: fit for key, fit in fits.items() if key[1] != FINAL or key[0] in tested}
    for name in tested:
        if name not in work.algorithms:
            seed = fit_seed(plan.info.seed, name, FINAL)
            fits.setdefault((name, FINAL), Fit(name, FINAL, seed, error="its code is not available here"))
    if lacking := tuple(name for name in tested if (name, FINAL) not in fits):
        run_tasks([Task(plan.split(FINAL), lacking)], executor, fits, keep)
    findings = (*score_findings(plan, fits, work.dataset), *result.findings)
    return Record(plan, fits, replace(result, findings=findings, final_test=score_final_test(plan, fits, chosen)))


def run_untracked(work: Work, executor: Executor, observer: Observer) -> Record:
    fits = dict(work.done)
    observer.started(work.plan, None, len(work.plan.steps) * len(work.plan.algorithms), len(fits))
    fit_all(work, executor, fits, lambda fit: observer.fitted())
    return conclude(work, executor, fits, lambda fit: None)


def run_tracked(
    work: Work, executor: Executor, store: "Store", journal: Journal, existing: Any, observer: Observer
) -> tuple[Record, Any]:
    """`journal` is locked and holds the plan. `existing` is the study's run, if it has one. Returns the run too."""
    from tracked_harness.tracking.writer import StudyWriter

    plan = work.plan
    writer = StudyWriter(store, plan, journal, observer.notice)
    try:
        with _terminate_as_interrupt():
            writer.begin(existing)
            fits = work.done | {(fit.algorithm, fit.split): fit for fit in journal.fits()}
            fits |= {(fit.algorithm, fit.split): fit for fit in writer.stored_fits()}
            counts = Counter(index for _, index in fits)

            def write_if_complete(index: int) -> None:
                if index >= 0 and counts[index] == len(plan.algorithms):
                    writer.add_fold(plan.splits[index], [fits[name, index] for name in plan.algorithms])

            def keep(fit: Fit) -> None:
                journal.add(fit)
                counts[fit.split] += 1
                write_if_complete(fit.split)
                observer.fitted()

            observer.started(plan, writer.run_id, len(plan.steps) * len(plan.algorithms), len(fits))
            for index in sorted(counts):
                write_if_complete(index)
            fit_all(work, executor, fits, keep)
            record = replace(conclude(work, executor, fits, journal.add), run_id=writer.run_id)
            writer.add_algorithms(record)
            record = replace(record, seal=seal_record(record, pages(record), writer.project_params, journal.record))
            writer.finish(record)
    except BaseException as error:
        writer.abandon("KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED")
        resume = command(
            "resume", writer.run_id or "last", *(() if store.is_default else ("--tracking-uri", store.name))
        )
        if isinstance(error, KeyboardInterrupt):
            number = getattr(error, "signal_number", signal.SIGINT)
            raise Interrupted(f"Stopped. Finished fits are kept. To go on: {resume}", number) from None
        if isinstance(error, OSError | HarnessError) and not isinstance(error, InputError):
            raise StoreError(
                f"{explain_disk(error)} The study is unfinished, and its fits are kept. To go on: {resume}"
            ) from error
        raise
    journal.discard()
    return record, writer.run


def explain_disk(error: Exception) -> str:
    if isinstance(error, OSError):
        if error.errno in (errno.ENOSPC, errno.EDQUOT) or "No space left" in str(error):
            return "The disk is full. Free some space, or set TRACKED_HARNESS_JOURNAL to a folder on another disk."
        return f"A file cannot be written ({error}). TRACKED_HARNESS_JOURNAL sets where unfinished studies are kept."
    return str(error)


@contextmanager
def _terminate_as_interrupt() -> Iterator[None]:
    def interrupt(number: int, frame: object) -> None:
        raise Interrupted(signal_number=number)

    ours = threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    if ours:
        signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        if ours:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
