"""Runs a plan while a writer stores it fold by fold, and seals the record."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.execution.executor import Executor
from tracked_harness.outcome.judging import judge
from tracked_harness.record.index import Index
from tracked_harness.record.plan import FINAL, Fits, Plan
from tracked_harness.record.record import DESCRIPTION, Record, reading, seal_record
from tracked_harness.record.storage.fit_files import unpack, write_fits
from tracked_harness.record.storage.fold_files import FITS_FILE, FOLD_FILES, fold_files
from tracked_harness.record.storage.journal import Journal
from tracked_harness.report.html.page import pages
from tracked_harness.report.runs import captions
from tracked_harness.report.runs import entries as runs
from tracked_harness.report.runs.notes import opening_lines
from tracked_harness.study.design import Design
from tracked_harness.study.running.fit import conclude, fit_all
from tracked_harness.study.running.observer import Observer
from tracked_harness.study.running.reuse import find_reusable
from tracked_harness.study.running.stopping import explained_stop
from tracked_harness.tracking import Tracker
from tracked_harness.tracking.records import StudyRun

if TYPE_CHECKING:
    from tracked_harness.tracking.writing.writer import StudyWriter


def run_tracked(
    design: Design,
    executor: Executor,
    tracker: Tracker,
    journal: Journal,
    existing: StudyRun | None,
    observer: Observer,
) -> tuple[Record, StudyRun]:
    """`journal` is locked and holds the plan. `existing` is the study's run, if it has one."""
    plan = design.plan
    writer = tracker.writer(plan, journal, observer.notice)
    with explained_stop(tracker, writer):
        writer.begin(runs.planned_study(plan), existing)
        run = writer.run
        assert run
        made_before = [*journal.fits(), *(_stored_fits(plan, writer) if existing else ())]
        fits = plan.all_scored(design.done | {(fit.algorithm, fit.split): fit for fit in made_before})

        def keep(fit: Fit) -> None:
            journal.add(fit)
            writer.require_held()
            if not fit.reused_from:
                observer.fitted()

        executor.reusable = find_reusable(design, executor, tracker)
        at_hand = {*fits, *(key for key in executor.reusable.fits if key[1] != FINAL)}
        observer.started(plan, run.run_id, len(plan.steps) * len(plan.algorithms), len(at_hand))
        design = fit_all(design, executor, fits, keep, partial(_add_fold, writer, fits))
        record = replace(conclude(design, executor, fits, journal.add), run_id=run.run_id)
        record = _seal_and_finish(record, run, writer, journal.record)
    journal.discard()
    return record, run


def publish_finished(record: Record, tracker: Tracker, journal: Journal) -> tuple[Record, StudyRun]:
    """For a record that has all its fits and its result."""
    plan = record.plan
    writer = tracker.writer(plan, journal, Observer().notice)
    try:
        writer.begin(runs.planned_study(plan), None)
        run = writer.run
        assert run
        for split in plan.splits:
            _add_fold(writer, record.fits, plan, split.index)
        return _seal_and_finish(replace(record, run_id=run.run_id), run, writer, journal.record), run
    except BaseException:
        writer.abandon("FAILED")
        raise


def _stored_fits(plan: Plan, writer: "StudyWriter") -> list[Fit]:
    """Those of the folds that the store already has, whichever machine made them."""
    fits = []
    for split in plan.splits:
        with tempfile.TemporaryDirectory() as folder, reading(f"The stored fold {split.index + 1}"):
            if writer.fetch_child(runs.fold_key(split), FOLD_FILES, Path(folder)):
                fits += unpack(Path(folder, FITS_FILE).read_bytes())
    return fits


def _add_fold(writer: "StudyWriter", fits: Fits, plan: Plan, step: int) -> None:
    split, made = plan.splits[step], plan.fits_on(step, fits)
    seconds = sum(fit.seconds for fit in made)
    entry = captions.of_fold(runs.fold_run(plan, split, made), plan, split, made)
    writer.add(entry, step, seconds, partial(fold_files, split, made))


def _seal_and_finish(record: Record, run: StudyRun, writer: "StudyWriter", folder: Path) -> Record:
    n_splits, outcome = len(record.plan.splits), judge(record)
    for place, entry in enumerate(reversed(record.result.leaderboard), n_splits):
        shown = captions.of_algorithm(runs.algorithm_run(record, entry), record, outcome, entry, run.experiment_id)
        writer.add(shown, place, entry.fit_seconds * n_splits, dict)
    with ThreadPoolExecutor(1) as beside:  # all while the writer catches up
        writing = beside.submit(write_fits, record.plan, record.fits, folder)
        rendered = pages(record, outcome)
        writing.result()
    children = writer.written()
    run_ids = {entry.key: run_id for run_id, entry in children.items()}
    index = Index(
        writer.with_found(captions.of_study(runs.finished_study(record), record, outcome)),
        tuple(children.values()),
        runs.linked_description(rendered[DESCRIPTION], record, run.experiment_id, run_ids),
        "\n".join(opening_lines(record, outcome)),
    )
    record = replace(record, seal=seal_record(record, rendered, index, folder))
    writer.finish(record, index)
    return record
