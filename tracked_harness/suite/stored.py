"""What can be asked of a study or a suite alike: to load, resume, verify, export or report it."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from tracked_harness.audit import export as exporting
from tracked_harness.audit import validation
from tracked_harness.audit import verify as verifying
from tracked_harness.errors import InputError, RecordError
from tracked_harness.inference import METHOD
from tracked_harness.record.additions.signatures import Signers
from tracked_harness.record.record import MANIFEST, REPORT, SUITE, file_hash, read_index, read_manifest, reading
from tracked_harness.record.storage.archive import write_archive
from tracked_harness.record.storage.files import as_plain, read_json
from tracked_harness.report.html.page import save_page
from tracked_harness.study import load as loading
from tracked_harness.study.planning.inputs import Inputs
from tracked_harness.study.reopening import resume as resuming
from tracked_harness.study.reopening.probe import Questions
from tracked_harness.study.reopening.recorded_code import Supplied
from tracked_harness.study.reopening.stored import StoredStudy, open_study
from tracked_harness.study.running.observer import Observer
from tracked_harness.study.study import Study
from tracked_harness.suite.planning import inputs_by_table
from tracked_harness.suite.running import finish_suite
from tracked_harness.suite.suite import RESULT_FILE, Suite, SuitePlan
from tracked_harness.suite.verdict import SuiteResult, infer_suite
from tracked_harness.text import counted, key, quoted
from tracked_harness.tracking.records import IsSuite

Value = TypeVar("Value")
Arguments = ParamSpec("Arguments")


def _read(stored: StoredStudy, name: str, kind: type[Value]) -> Value:
    with reading(name):
        return read_json(kind, stored.folder / name)


def _zip_of(stored: StoredStudy, run_id: str) -> Path:
    return stored.folder / f"study-{key(run_id)}.zip"


def _address(stored: StoredStudy, run_id: str) -> tuple[str | Path, str | None]:
    return (run_id, stored.tracker.uri) if stored.tracker else (_zip_of(stored, run_id), None)


def _loaded(stored: StoredStudy) -> Suite:
    for problem in stored.seal_problems():
        raise RecordError(problem)
    plan, studies = _read(stored, SUITE, SuitePlan), {}
    for name, seal in plan.seals.items():
        study = loading.load(*_address(stored, plan.run_ids[name]))
        if study.seal != seal:
            raise RecordError(f"The study of the table {quoted(name)} is not the one that the suite sealed.")
        studies[name] = study if stored.run else replace(study, location=None)
    result, seal = _read(stored, RESULT_FILE, SuiteResult), file_hash(stored.folder / MANIFEST)
    return Suite(plan, studies, result, read_manifest(stored.folder).run_id, seal, stored.run)


def _load(run_id: str | Path, tracking_uri: str | None = None) -> Suite:
    with open_study(run_id, tracking_uri, or_suite=True) as stored:
        return _loaded(stored)


def _resume(wanted: str, supplied: Supplied, settings: dict[str, Any], uri: str | None, observer: Observer) -> Suite:
    with open_study(wanted, uri, or_suite=True) as stored:
        tracker, run = stored.in_store("resume it")
        if run.is_finished:
            observer.notice("This suite had already finished.")
            return _load(run.run_id, tracker.uri)
        tracker.fetch(run, [SUITE], stored.folder)
        if not (stored.folder / SUITE).exists():
            raise InputError("This suite was stopped before its first fit, so there is nothing to keep. Run it again.")
        plan, inputs = _read(stored, SUITE, SuitePlan), inputs_by_table(supplied.inputs.data)

        def study_of(name: str) -> Study:
            own = replace(supplied, inputs=inputs.get(name, Inputs()))
            return resuming.resume(plan.run_ids[name], own, settings, tracker.uri, observer)

        return finish_suite(plan, tracker, run, study_of)


def _rounded(result: SuiteResult) -> Any:
    """Without its words, and without the last digits, which differ between machines."""
    plain = as_plain(replace(result, verdict=replace(result.verdict, text="")))
    return json.loads(json.dumps(plain), parse_float=lambda text: f"{float(text):.6g}")


def _verify(
    wanted: str | Path, inputs: Inputs, seal: str | None, uri: str | None, signers: Signers | None = None
) -> verifying.Verification:
    verification, tables = verifying.Verification(), inputs_by_table(inputs.data)
    try:
        with open_study(wanted, uri, or_suite=True) as stored:
            suite = _loaded(stored)
            verifying.check_seal(verification, stored, seal, is_signed=False)
            if stored.tracker and stored.run and (index := read_index(stored.folder)):
                verification.problems += tuple(stored.tracker.suite_differences(stored.run, index))
            for name, study in suite.studies.items():
                where, store = _address(stored, suite.plan.run_ids[name])
                own = verifying.verify_study(where, tables.get(name, Inputs()), study.seal, store, signers)
                verification.problems += tuple(f"Table {quoted(name)}: {problem}" for problem in own.problems)
                verification.not_checked = tuple(dict.fromkeys((*verification.not_checked, *own.not_checked)))
    except (RecordError, InputError) as error:
        return replace(verification, problems=(*verification.problems, str(error)))
    verification.checked += (f"{counted(len(suite.studies), 'study', 'studies')}, each in full and against its seal",)
    verification.on_the_seal += ("the wording and the pages",)
    if suite.result.method != METHOD:
        verification.on_the_seal += (f"the verdict over the tables, which is from method {suite.result.method}",)
    else:
        verification.recomputed += ("the gaps, ranks and verdict over the tables",)
        if _rounded(suite.result) != _rounded(infer_suite({name: one.record for name, one in suite.studies.items()})):
            verification.problems += ("The verdict over the tables does not follow from their studies.",)
    return verification


def _write_export(run_id: str, path: str | Path | None, tracking_uri: str | None) -> tuple[Path, str]:
    with open_study(run_id, tracking_uri, or_suite=True) as stored:
        suite = _loaded(stored)
        for study in suite.studies.values() if stored.run else ():
            exporting.write_export(study.run_id or "", _zip_of(stored, study.run_id or ""), str(study.location))
        target = Path(path or f"suite-{key(suite.run_id or '')[:12]}.zip")
        return target, write_archive(stored.folder, target)


def _write_report(wanted: Any, path: Any, asked: Questions, seal: Any, signers: Any, uri: Any, _: Observer) -> Any:
    """The sealed one, since nothing is added to a suite."""
    if asked.need_fits:
        raise IsSuite
    if not (verification := _verify(wanted, asked.supplied.inputs, seal, uri, signers)):
        raise RecordError(f"The suite does not verify, so it gets no report. {verification.problems[0]}")
    with open_study(wanted, uri, or_suite=True) as stored:
        return save_page((stored.folder / REPORT).read_bytes(), path, verification.run_id), verification


def _either(of_study: Callable[Arguments, Value], of_suite: Callable[Arguments, Any]) -> Callable[Arguments, Value]:
    @wraps(of_study)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Any:
        with suppress(IsSuite):
            return of_study(*arguments, **keywords)
        return of_suite(*arguments, **keywords)

    return call


load, resume = _either(loading.load, _load), _either(resuming.resume, _resume)
verify, write_export = _either(verifying.verify_study, _verify), _either(exporting.write_export, _write_export)
write_validation = _either(validation.write_validation, _write_report)


def export(run_id: str, path: str | Path | None = None, *, tracking_uri: str | None = None) -> Path:
    """Write a study or a suite as one zip file that needs no store. It never overwrites a file."""
    return write_export(run_id, path, tracking_uri)[0]
