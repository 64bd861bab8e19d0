"""Checks a study against its own predictions. It needs no data, and runs no code that the record names."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from markupsafe import escape

from tracked_harness.algorithms.algorithm import fit_seed
from tracked_harness.algorithms.catalogue import BASELINE
from tracked_harness.analysis.analyse import analyse
from tracked_harness.analysis.final_test import score_final_test
from tracked_harness.errors import InputError, RecordError
from tracked_harness.plan import FINAL
from tracked_harness.record import record as files
from tracked_harness.record.archive import HISTORY
from tracked_harness.record.decisions import Decision, read_decisions
from tracked_harness.record.files import as_plain
from tracked_harness.record.record import Record, read_manifest, read_record, reading
from tracked_harness.resampling.splits import broken_promises, coverage, fingerprint
from tracked_harness.study.inputs import Inputs
from tracked_harness.study.restoring import data_differences, read_again
from tracked_harness.study.stored import Stored, open_study
from tracked_harness.text import markdown, printable, quoted, shorten


@dataclass(frozen=True)
class Verification:
    run_id: str | None
    seal: str | None
    problems: tuple[str, ...]
    checked: tuple[str, ...] = ()
    not_checked: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        outcome = f"Verified: {'; '.join(self.checked)}." if self.ok else "NOT VERIFIED. These things differ:"
        lines = [
            outcome,
            *(f"- {problem}" for problem in self.problems),
            *(f"Not checked: {gap}" for gap in self.not_checked),
        ]
        return "\n".join(map(printable, [*lines, *([f"Seal: {self.seal}"] if self.seal else [])]))


def verify_study(wanted: str | Path, inputs: Inputs, seal: str | None, tracking_uri: str | None) -> Verification:
    try:
        with open_study(wanted, tracking_uri) as stored:
            return _verify(stored, inputs, seal)
    except RecordError as error:
        return Verification(None, None, (str(error),))


def _verify(stored: Stored, inputs: Inputs, kept_seal: str | None) -> Verification:
    problems, folder = stored.seal_problems(), stored.folder
    if not (folder / files.MANIFEST).exists():
        return Verification(stored.run.info.run_id, None, tuple(problems))
    manifest, seal = read_manifest(folder), files.file_hash(folder / files.MANIFEST)
    checked = [f"the hashes of {len(manifest.files)} files", "the splits' promises"]
    unchecked = []
    if kept_seal is None:
        unchecked.append("a rewrite of the whole record, which only --seal, with a seal kept elsewhere, can show.")
    elif kept_seal.strip().casefold() != seal:
        problems.append(f"The seal is {seal}, not the {quoted(kept_seal)} that you kept.")
    else:
        checked.append("the seal that you kept")
    listed = {*manifest.files, files.MANIFEST, HISTORY}
    problems += [
        f"The file {path.name} is not in the manifest."
        for path in folder.iterdir()
        if path.is_file() and path.name not in listed
    ]
    try:
        record = read_record(folder)
        with reading("The record"):
            decisions, damaged = read_decisions(folder)
            problems += [
                *damaged,
                *_decision_problems(record, decisions),
                *_plan_problems(record),
                *_result_problems(record),
            ]
            problems += _page_problems(record, folder)
            if stored.store:
                from tracked_harness.tracking.inspection import differences

                description = _text(folder / files.DESCRIPTION)
                problems += differences(
                    stored.store, stored.run, record, description, manifest.project_params, decisions
                )
    except RecordError as error:
        return Verification(
            manifest.run_id, seal, (*problems, str(error)), not_checked=("all that depends on that file.",)
        )
    plan = record.plan
    checked.append("scores, intervals" + (" and the verdict" if plan.metric.is_computable else "") + ", recomputed")
    checked += ["every run, param and metric in MLflow, and the description"] if stored.store else []
    checked += [f"the decisions ({len(decisions)})"] if decisions else []
    for metric in plan.metrics:
        if not metric.is_computable:
            verdict = ", or the verdict that rests on it" if metric is plan.metric else ""
            unchecked.append(
                f"the metric {quoted(metric.name)}{verdict}: it is its author's own code, so it cannot be recomputed."
            )
    if stored.run and stored.run.info.lifecycle_stage != "active":
        problems.append(f"The study is deleted. To bring it back: tracked-harness restore {manifest.run_id}")
    if inputs.data is None:
        unchecked.append("the table itself. Pass it with --data.")
    else:
        checked.append("the data")
        try:
            problems += data_differences(plan, read_again(plan, inputs, with_final=False))
        except InputError as error:
            problems.append(f"The data cannot be read as the study read it: {error}")
    return Verification(manifest.run_id, seal, tuple(problems), tuple(checked), tuple(unchecked))


def _text(path: Path) -> str:
    return path.read_bytes().decode(errors="replace") if path.exists() else ""


def _decision_problems(record: Record, decisions: list[Decision]) -> Iterator[str]:
    recommended = record.result.verdict.recommended
    for decision in decisions:
        if decision.seal != record.seal:
            yield f"The decision of {decision.time} was made on another seal, {decision.seal}."
        if (decision.recommended, decision.against_recommendation) != (recommended, decision.chosen != recommended):
            yield f"The decision of {decision.time} misstates the recommendation."


def _plan_problems(record: Record) -> Iterator[str]:
    plan, scheme = record.plan, record.plan.info.scheme
    yield from (f"{problem}." for problem in broken_promises(plan.splits, plan.rows, scheme.strategy))
    if (fingerprint(plan.splits), coverage(plan.splits)) != (scheme.sha256, scheme.coverage):
        yield "The splits are not those that the plan describes."
    for (name, index), fit in record.fits.items():
        if fit.seed != fit_seed(plan.info.seed, name, index):
            yield f"The seed of {quoted(name)} on split {index + 1} does not follow from the study's seed."
        if index == FINAL and name not in (record.result.verdict.recommended, BASELINE):
            yield f"{quoted(name)} was scored on the final test rows, though it was not recommended."


def _result_problems(record: Record) -> Iterator[str]:
    plan, stored = record.plan, record.result
    metrics = tuple(metric for metric in plan.metrics if metric.is_computable)
    if not set(plan.info.findings).issubset(stored.findings):
        yield f"{files.RESULT} lacks a finding that the plan has."
    if not metrics:
        return
    known = replace(plan, metrics=metrics)
    result = analyse(known, record.fits)
    final = score_final_test(known, record.fits, stored.verdict.recommended)
    found, expected = (as_plain(one) for one in (stored, replace(result, final_test=final)))
    for plain in (found, expected):
        del plain["findings"]
        plain["leaderboard"] = {entry["algorithm"]: entry for entry in plain["leaderboard"]}
        plain["order"] = list(plain["leaderboard"])
    if not plan.metric.is_computable:
        expected = {
            "leaderboard": {name: {"estimates": entry["estimates"]} for name, entry in expected["leaderboard"].items()},
            "final_test": final and {"estimates": expected["final_test"]["estimates"]},
        }
    yield from _compare(found, expected, "")


def _compare(found: Any, expected: Any, path: str) -> Iterator[str]:
    """Only what `expected` has is compared, since it lacks what cannot be recomputed."""
    if isinstance(found, dict) and isinstance(expected, dict):
        for name, part in expected.items():
            yield from _compare(found.get(name), part, f"{path} › {name}" if path else name)
    elif isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        for place, pair in enumerate(zip(found, expected, strict=True)):
            yield from _compare(*pair, f"{path} › {place}")
    else:
        numbers = isinstance(found, float) and isinstance(expected, float)
        if not (math.isclose(found, expected, rel_tol=1e-7, abs_tol=1e-10) if numbers else found == expected):
            shown = (shorten(repr(value), 160) for value in (found, expected))
            yield "In {}, {} is {}; the predictions give {}.".format(files.RESULT, path, *shown)


def _page_problems(record: Record, folder: Path) -> Iterator[str]:
    verdict = record.result.verdict.text
    agreements = {
        files.SCORES: _text(folder / files.SCORES) == files.scores_csv(record.plan, record.result).decode(),
        files.DESCRIPTION: _text(folder / files.DESCRIPTION).startswith(markdown(verdict)),
        files.REPORT: str(escape(verdict)) in _text(folder / files.REPORT),
    }
    for name, agrees in agreements.items():
        if not agrees:
            yield f"The file {name} does not agree with {files.RESULT}."
