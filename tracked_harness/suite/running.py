"""Stores the plans of a suite's studies, carries them out one after another, and seals the verdict over them."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tracked_harness.algorithms.catalogue.named import BASELINE
from tracked_harness.errors import InputError, RecordError, StoreError
from tracked_harness.execution.pool import shared_workers
from tracked_harness.record import index
from tracked_harness.record.index import Index, RunEntry
from tracked_harness.record.record import DESCRIPTION, INDEX, SUITE, seal_folder
from tracked_harness.record.storage.files import as_plain, to_json
from tracked_harness.record.storage.journal import Destination, Journal
from tracked_harness.report.runs.entries import planned_study
from tracked_harness.study.design import Design
from tracked_harness.study.environment import current_user
from tracked_harness.study.load import load, related_studies
from tracked_harness.study.reopening.recorded_data import restore_dataset
from tracked_harness.study.running.observer import Observer
from tracked_harness.study.running.start import begin_journal, carry_out
from tracked_harness.study.running.stopping import Interrupted
from tracked_harness.study.study import Study
from tracked_harness.suite import pages
from tracked_harness.suite.planning import UNREAD, Requests, plan_tables
from tracked_harness.suite.suite import RESULT_FILE, Suite, SuitePlan
from tracked_harness.suite.verdict import infer_suite
from tracked_harness.text import key, printable, quoted, without_secrets
from tracked_harness.tracking import Tracker, open_tracker
from tracked_harness.tracking.records import StudyRun


def start_suite(requests: Requests, uri: str | None, observer: Observer) -> Suite:
    designs, errors = plan_tables(requests, uri, observer)
    shared = next(iter(requests.values()))[0]
    title = f"{shared.name or 'suite'} · {len(requests)} tables"
    with open_tracker(uri) as tracker:
        destination = tracker.destination(shared.experiment, True, is_named=bool(shared.experiment))
        run = tracker.begin_suite(destination, current_user(), printable(title))
        below, run_ids = Destination(tracker.name, experiment_id=run.experiment_id, parent_run_id=run.run_id), {}
        for name, design in designs.items():
            designs[name] = design.with_info(earlier=related_studies(tracker, design.plan, None))
            run_ids[name] = _schedule(designs[name], tracker, below, observer)

        def study_of(name: str) -> Study:
            (spec, inputs), design = requests[name], designs.pop(name)
            if design.dataset is UNREAD:
                design = replace(design, dataset=restore_dataset(design.plan, inputs))
            with (journal := Journal(design.plan.info.token)).locked(), design.executor(spec) as executor:
                (own := tracker.find(run_ids[name], "")).require_active()
                if own.is_finished:  # someone has resumed it meanwhile
                    return load(own.run_id, tracker.uri)
                return carry_out(design, executor, tracker, journal, own, observer)

        return finish_suite(SuitePlan(run.name, run_ids, errors), tracker, run, study_of)


def _schedule(design: Design, tracker: Tracker, destination: Destination, observer: Observer) -> str:
    """Leaves it as a study that was stopped before its first fit, which any machine can resume."""
    with (journal := Journal(design.plan.info.token)).locked():
        begin_journal(journal, design.plan, destination)
        writer = tracker.writer(design.plan, journal, observer.notice)
        writer.begin(planned_study(design.plan), None)
        writer.abandon("SCHEDULED")
    assert writer.run
    return writer.run.run_id


def finish_suite(plan: SuitePlan, tracker: Tracker, run: StudyRun, study_of: Callable[[str], Study]) -> Suite:
    """A table whose data or code is not at hand keeps the suite open: hiding a file must not change the verdict."""
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, SUITE)).write_bytes(to_json(as_plain(plan)))
        tracker.write_suite(run, [path], RunEntry("suite", run.name, {}, status="RUNNING"))
    studies, errors, waiting = {}, dict(plan.errors), []
    try:
        with shared_workers():
            for name in plan.run_ids:
                try:
                    studies[name] = study_of(name)
                except (InputError, RecordError) as error:
                    waiting.append(f"Table {quoted(name)}: {error}")
                except StoreError:
                    raise
                except Exception as error:
                    errors[name] = without_secrets(f"{type(error).__name__}: {error}")
        if waiting:
            raise StoreError(f"{waiting[0]} The suite is unfinished.")
    except (KeyboardInterrupt, StoreError) as error:
        is_fault = isinstance(error, StoreError)
        tracker.stop_suite(run, "FAILED" if is_fault else "KILLED")
        resume = tracker.command("resume", run.run_id)
        message = f"{str(error).partition(' To go on: ')[0] or 'Stopped.'} To go on: {resume}"
        raise StoreError(message) if is_fault else Interrupted(message, getattr(error, "signal_number", 2)) from None
    plan = replace(plan, errors=errors, seals={name: study.seal for name, study in studies.items()})
    result = infer_suite({name: study.record for name, study in studies.items()})
    suite = Suite(plan, studies, result, run.run_id, run=run)
    verdict = replace(suite.verdict, text=" ".join(pages.sentences(suite)))
    return _sealed(replace(suite, result=replace(result, verdict=verdict)), tracker, run)


def _sealed(suite: Suite, tracker: Tracker, run: StudyRun) -> Suite:
    texts, result, recommended = pages.pages(suite, run.experiment_id), suite.result, suite.verdict.recommended
    numbers = {f"gap_to_baseline/{key(gap.first)}": gap.gap for gap in result.gaps if gap.second == BASELINE}
    numbers |= {f"mean_rank/{key(name)}": rank for name, rank in (result.ranks.means if result.ranks else {}).items()}
    tags = {index.ROLE: index.SUITE, index.RECOMMENDED: recommended and printable(recommended)}
    tags["harness.n_algorithms"] = str(len(result.failures))
    entry = RunEntry("suite", run.name, tags, metrics={name: {0: value} for name, value in numbers.items()})
    facts = {SUITE: suite.plan, RESULT_FILE: result, INDEX: Index(entry, (), texts[DESCRIPTION])}
    with tempfile.TemporaryDirectory() as scratch:
        for name, one in (facts | texts).items():
            Path(scratch, name).write_bytes(one.encode() if isinstance(one, str) else to_json(as_plain(one)))
        seal = seal_folder(run.run_id, Path(scratch))
        tags |= {index.SEAL: seal, index.NOTE: f"{texts[DESCRIPTION]}\n\nSeal: {seal}"}
        tracker.write_suite(run, Path(scratch).iterdir(), replace(entry, tags=tags))
    return replace(suite, seal=seal)
