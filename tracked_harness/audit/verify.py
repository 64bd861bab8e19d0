"""Checks a study against its own predictions. It needs no data, and runs no code that the record names."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from tracked_harness.audit import facts, published
from tracked_harness.audit.conclusions import conclusion_problems, todays_result
from tracked_harness.errors import InputError, RecordError
from tracked_harness.inference import METHOD
from tracked_harness.record.archive import HISTORY
from tracked_harness.record.decisions import read_decisions
from tracked_harness.record.record import MANIFEST, Record, file_hash, read_index, read_manifest, read_record, reading
from tracked_harness.record.result import Verdict
from tracked_harness.report.wording import worded
from tracked_harness.study.inputs import Inputs
from tracked_harness.study.recorded_data import data_differences, read_again
from tracked_harness.study.stored import Stored, open_study
from tracked_harness.text import printable, quoted


@dataclass
class Verification:
    run_id: str | None = None
    seal: str | None = None
    problems: tuple[str, ...] = ()
    checked: tuple[str, ...] = ()
    recomputed: tuple[str, ...] = ()
    on_the_seal: tuple[str, ...] = ()  # unchanged since they were sealed, but not worked out again
    not_checked: tuple[str, ...] = ()
    stored_verdict: Verdict | None = field(default=None, repr=False)  # these two only if the methods differ
    todays_verdict: Verdict | None = field(default=None, repr=False)

    @property
    def ok(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        if self.ok:
            lines = [f"Verified: {'; '.join(self.checked)}."]
            lines.append(f"Recomputed from the predictions: {'; '.join(self.recomputed) or 'nothing'}.")
            lines.append(f"Resting on the seal: {'; '.join(self.on_the_seal)}.")
        else:
            lines = ["NOT VERIFIED. These things differ:", *(f"- {problem}" for problem in self.problems)]
        if self.ok and self.todays_verdict:
            lines += [f"The stored verdict: {self.stored_verdict}", f"By today's method: {self.todays_verdict}"]
        lines += [f"Not checked: {gap}" for gap in self.not_checked]
        if self.seal:
            lines.append(f"Seal: {self.seal}")
        return "\n".join(map(printable, lines))


def verify_study(wanted: str | Path, inputs: Inputs, seal: str | None, tracking_uri: str | None) -> Verification:
    try:
        with open_study(wanted, tracking_uri) as stored:
            return verify_stored(stored, inputs, seal)
    except RecordError as error:
        return Verification(problems=(str(error),))


def verify_stored(stored: Stored, inputs: Inputs, kept_seal: str | None) -> Verification:
    outcome = Verification(stored.run.run_id if stored.run else None, problems=tuple(stored.seal_problems()))
    if not (stored.folder / MANIFEST).exists():
        return outcome
    _check_seal(outcome, stored.folder, kept_seal)
    try:
        record = read_record(stored.folder)
        with reading("The record"):
            record = replace(record, fits=record.plan.all_scored(record.fits))
            _check_facts(outcome, record, stored.folder)
            _check_conclusions(outcome, record)
            _check_published(outcome, record, stored)
    except RecordError as error:
        return replace(
            outcome, problems=(*outcome.problems, str(error)), not_checked=("all that depends on that file.",)
        )
    _check_data(outcome, record, inputs)
    return outcome


def _check_seal(outcome: Verification, folder: Path, kept_seal: str | None) -> None:
    manifest = read_manifest(folder)
    outcome.run_id, outcome.seal = manifest.run_id, file_hash(folder / MANIFEST)
    outcome.checked += (f"the hashes of {len(manifest.files)} files",)
    if kept_seal is None:
        outcome.not_checked += (
            "a rewrite of the whole record, which only --seal, with a seal kept elsewhere, can show.",
        )
    elif kept_seal.strip().casefold() != outcome.seal:
        outcome.problems += (f"The seal is {outcome.seal}, not the {quoted(kept_seal)} that you kept.",)
    else:
        outcome.checked += ("the seal that you kept",)
    unlisted = {path.name for path in folder.iterdir() if path.is_file()} - {*manifest.files, MANIFEST, HISTORY}
    outcome.problems += tuple(f"The file {name} is not in the manifest." for name in sorted(unlisted))


def _check_facts(outcome: Verification, record: Record, folder: Path) -> None:
    outcome.problems += (*facts.plan_problems(record), *facts.score_problems(record, folder))
    outcome.checked += ("the splits' promises", "the seeds")
    if record.plan.computable_metrics:
        outcome.recomputed += ("the score on every split, and the means",)
    for metric in record.plan.metrics:
        if not metric.is_computable:
            verdict = ", or the verdict that rests on it" if metric is record.plan.metric else ""
            outcome.not_checked += (
                f"the metric {quoted(metric.name)}{verdict}: it is its author's own code, so it cannot be recomputed.",
            )


def _check_conclusions(outcome: Verification, record: Record) -> None:
    plan, stored, today = record.plan, record.result, todays_result(record)
    if today and stored.method == METHOD:
        outcome.problems += tuple(conclusion_problems(record, today))
        outcome.recomputed += ("intervals, gaps and the verdict" if plan.metric.is_computable else "their intervals",)
    elif today:
        outcome.on_the_seal += (
            f"intervals, gaps and the verdict, since they are from method {stored.method} and today's is {METHOD}",
        )
        if plan.metric.is_computable:
            outcome.stored_verdict = stored.verdict
            today = replace(today, final_test=None, findings=stored.findings)
            outcome.todays_verdict = worded(plan, record.fits, today).verdict
    outcome.on_the_seal += ("the wording, the findings and the pages",)


def _check_published(outcome: Verification, record: Record, stored: Stored) -> None:
    decisions, damaged = read_decisions(stored.folder)
    sealed = read_index(stored.folder)
    outcome.problems += (*damaged, *published.decision_problems(record, decisions, stored.run))
    if sealed:
        outcome.problems += tuple(published.index_problems(record, sealed))
    if stored.tracker and stored.run:
        expected = published.expected_runs(record, sealed, stored.folder, stored.run)
        outcome.problems += tuple(stored.tracker.differences(stored.run, expected))
        extent = "every run, param and metric" if sealed else "the runs, params and scores"
        outcome.checked += (f"{extent} in MLflow, and the description",)
        if stored.run.is_deleted:
            outcome.problems += (f"The study is deleted. To bring it back: tracked-harness restore {record.run_id}",)
    if decisions:
        outcome.checked += (f"the decisions ({len(decisions)})",)


def _check_data(outcome: Verification, record: Record, inputs: Inputs) -> None:
    if inputs.data is None:
        outcome.not_checked += ("the table itself. Pass it with --data.",)
        return
    outcome.checked += ("the data",)
    try:
        outcome.problems += tuple(data_differences(record.plan, read_again(record.plan, inputs, with_final=False)))
    except InputError as error:
        outcome.problems += (f"The data cannot be read as the study read it: {error}",)
