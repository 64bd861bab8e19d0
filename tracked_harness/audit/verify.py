"""Checks a study against its own predictions. It needs no data, and runs no code that the record names."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from tracked_harness.audit.checks import facts, published, saved_models
from tracked_harness.audit.checks.approval import check_approval
from tracked_harness.audit.checks.conclusions import conclusion_problems
from tracked_harness.audit.checks.saved_models import Deployed
from tracked_harness.errors import InputError, RecordError
from tracked_harness.inference import METHOD
from tracked_harness.inference.verdict.today import todays_result
from tracked_harness.record.additions.decisions import DECISIONS, Decision, read_decisions
from tracked_harness.record.additions.model_records import MODELS, ModelRecord, read_model_records
from tracked_harness.record.additions.signatures import Signers, signature_of
from tracked_harness.record.record import MANIFEST, Record, file_hash, read_index, read_manifest, read_record, reading
from tracked_harness.record.result import Verdict
from tracked_harness.record.storage.archive import CONTENTS, HISTORY
from tracked_harness.report.text.wording import worded
from tracked_harness.study.planning.inputs import Inputs
from tracked_harness.study.reopening.recorded_data import data_differences, read_again
from tracked_harness.study.reopening.stored import StoredStudy, open_study
from tracked_harness.text import printable, quoted

_NEVER_SEALED = "MLflow's times and other tags of its own, and the registry's aliases, tags and descriptions"


@dataclass
class Verification:
    """True if all holds. Otherwise `problems` names what differs."""

    run_id: str | None = None
    seal: str | None = None
    problems: tuple[str, ...] = ()
    checked: tuple[str, ...] = ()
    recomputed: tuple[str, ...] = ()
    on_the_seal: tuple[str, ...] = ()  # unchanged since they were sealed, but not worked out again
    outside_the_seal: tuple[str, ...] = ()  # what is there, and anyone may have put there
    not_checked: tuple[str, ...] = ()
    models: tuple[str, ...] = ()  # a sentence for each, or for the one that was asked about
    decisions: tuple[str, ...] = ()
    signers: tuple[str, ...] = ()  # the allowed signers who stand by the latest choice
    export_hash: str | None = None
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
            lines.append(f"Unchanged since it was sealed, but not recomputed: {'; '.join(self.on_the_seal)}.")
        else:
            lines = ["NOT VERIFIED. These things differ:", *(f"- {problem}" for problem in self.problems)]
        if self.ok and self.todays_verdict:
            lines += [f"The stored verdict: {self.stored_verdict}", f"By today's method: {self.todays_verdict}"]
        lines += [f"Model: {model}" for model in self.models]
        lines += [f"Decision: {decision}" for decision in self.decisions]
        if self.outside_the_seal:
            lines.append(f"Outside the seal: {'; '.join(self.outside_the_seal)}.")
        lines += [f"Not checked: {gap}" for gap in self.not_checked]
        names = {"Study": self.run_id, "Seal": self.seal, "Export hash": self.export_hash}
        lines += [f"{name}: {value}" for name, value in names.items() if value]
        return "\n".join(map(printable, lines))


def verify_study(
    wanted: str | Path, inputs: Inputs, seal: str | None, tracking_uri: str | None, signers: Signers | None = None
) -> Verification:
    """`wanted` may also be a model, which names its study."""
    try:
        deployed = saved_models.find_deployed(wanted, tracking_uri)
        with open_study(deployed.study if deployed else wanted, tracking_uri) as stored:
            return verify_stored(stored, inputs, seal, signers, deployed)
    except RecordError as error:
        return Verification(problems=(str(error),))


def verify_stored(
    stored: StoredStudy,
    inputs: Inputs,
    kept_seal: str | None,
    signers: Signers | None = None,
    deployed: Deployed | None = None,
) -> Verification:
    verification = Verification(stored.run.run_id if stored.run else None, problems=tuple(stored.seal_problems()))
    if not (stored.folder / MANIFEST).exists():
        return verification
    check_seal(verification, stored, kept_seal, is_signed=signers is not None)
    try:
        record = read_record(stored.folder)
        with reading("The record"):
            record = replace(record, fits=record.plan.all_scored(record.fits))
            _check_facts(verification, record, stored.folder)
            _check_conclusions(verification, record)
            _check_additions(verification, record, stored, signers, deployed)
    except RecordError as error:
        return replace(
            verification, problems=(*verification.problems, str(error)), not_checked=("all that depends on that file.",)
        )
    _check_data(verification, record, inputs)
    return verification


def check_seal(verification: Verification, stored: StoredStudy, kept_seal: str | None, is_signed: bool) -> None:
    folder, manifest = stored.folder, read_manifest(stored.folder)
    verification.run_id, verification.seal = manifest.run_id, file_hash(folder / MANIFEST)
    verification.checked += (f"the hashes of {len(manifest.files)} files",)
    if stored.run is None and (folder / CONTENTS).exists():
        verification.export_hash = file_hash(folder / CONTENTS)
        verification.checked += ("the export's list of contents",)
    elif stored.run is None:
        verification.outside_the_seal += (f"the list of other studies in {HISTORY}",)
    if kept_seal is None:
        if not is_signed:
            verification.not_checked += (
                "a rewrite of the whole record, which only --signers, or --seal with a seal kept elsewhere, can show.",
            )
    elif (kept := kept_seal.strip().casefold()) not in (verification.seal, verification.export_hash):
        other = f" and the export's hash is {verification.export_hash}" if verification.export_hash else ""
        verification.problems += (
            f"The seal is {verification.seal}{other}, not the {quoted(kept_seal)} that you kept.",
        )
    elif kept != verification.seal:
        verification.checked += ("the export's hash that you kept",)
    else:
        verification.checked += ("the seal that you kept",)
        if not is_signed and any((folder / name).exists() for name in (DECISIONS, MODELS, HISTORY)):
            verification.not_checked += (
                "a rewrite of what came after the seal: decisions, models' records and other studies. "
                "Only --signers, or --seal with an export's hash, can show that.",
            )


def _check_facts(verification: Verification, record: Record, folder: Path) -> None:
    verification.problems += (*facts.plan_problems(record), *facts.score_problems(record, folder))
    verification.checked += ("that the splits keep training and test apart", "the seeds")
    if record.plan.computable_metrics:
        verification.recomputed += ("the score on every split, and the means",)
    for metric in record.plan.metrics:
        if not metric.is_computable:
            verdict = ", or the verdict that rests on it" if metric is record.plan.metric else ""
            verification.not_checked += (
                f"the metric {quoted(metric.name)}{verdict}: it is its author's own code, so it cannot be recomputed.",
            )


def _check_conclusions(verification: Verification, record: Record) -> None:
    plan, stored, today = record.plan, record.result, todays_result(record)
    if today and stored.method == METHOD:
        verification.problems += tuple(conclusion_problems(record, today))
        verification.recomputed += (
            "intervals, gaps and the verdict" if plan.metric.is_computable else "their intervals",
        )
    elif today:
        verification.on_the_seal += (
            f"intervals, gaps and the verdict, since they are from method {stored.method} and today's is {METHOD}",
        )
        if plan.metric.is_computable:
            verification.stored_verdict = stored.verdict
            today = replace(today, final_test=None, findings=stored.findings)
            verification.todays_verdict = worded(plan, record.fits, today).verdict
    verification.on_the_seal += ("the wording, the findings and the pages",)


def _check_additions(
    verification: Verification, record: Record, stored: StoredStudy, signers: Signers | None, deployed: Deployed | None
) -> None:
    decisions, damaged = read_decisions(stored.folder)
    models, damaged_models = read_model_records(stored.folder)
    verification.problems += (*damaged, *published.decision_problems(record, decisions, stored.run), *damaged_models)
    _check_published(verification, record, stored, decisions, models)
    found = saved_models.check_models(record, models, decisions, stored, deployed)
    approval = check_approval(decisions, models, stored.folder, signers, found.deployed)
    verification.models, verification.decisions, verification.signers = (
        found.sentences,
        approval.sentences,
        approval.signers,
    )
    verification.problems += (*found.problems, *approval.problems)
    if signers and deployed and not found.deployed:
        verification.problems += (f"The model {deployed.name} has no record, so no signature covers it.",)
    verification.checked += (*found.checked, *approval.checked)
    verification.not_checked += (*found.not_checked, *approval.not_checked)
    verification.outside_the_seal += (*found.unsealed, *_strays(stored.folder, decisions, models))
    if stored.run:
        verification.outside_the_seal += (_NEVER_SEALED,)


def _strays(folder: Path, decisions: list[Decision], models: list[ModelRecord]) -> list[str]:
    known = {decision.path_in(folder) for decision in decisions}
    known |= {*map(signature_of, known), *(folder / MODELS / f"{model.sha256}.json" for model in models)}
    held = sorted(path for name in (DECISIONS, MODELS) for path in (folder / name).glob("*"))
    return [f"the file {quoted(path.relative_to(folder).as_posix())}" for path in held if path not in known]


def _check_published(
    verification: Verification,
    record: Record,
    stored: StoredStudy,
    decisions: list[Decision],
    models: list[ModelRecord],
) -> None:
    sealed = read_index(stored.folder)
    if sealed:
        verification.problems += tuple(published.index_problems(record, sealed))
    if stored.tracker and stored.run:
        expected = published.expected_runs(record, sealed, decisions, models, stored.folder, stored.run)
        differences = stored.tracker.differences(stored.run, expected)
        verification.problems += tuple(differences.problems)
        verification.outside_the_seal += tuple(differences.unsealed)
        extent = "every run, param and metric" if sealed else "the runs, params and scores"
        verification.checked += (f"{extent} in MLflow, with the user, git commit, dataset and description",)
        if stored.run.is_deleted:
            verification.problems += (
                f"The study is deleted. To bring it back: tracked-harness restore {record.run_id}",
            )


def _check_data(verification: Verification, record: Record, inputs: Inputs) -> None:
    if inputs.data is None:
        verification.not_checked += ("the table itself. Pass it with --data.",)
        return
    try:
        tables = read_again(record.plan, inputs, with_final=False)
    except InputError as error:
        verification.problems += (f"The data cannot be read as the study read it: {error}",)
        return
    data, problems = record.plan.info.data, data_differences(record.plan, tables)
    pairs = [(data.file_sha256, tables.main.file_sha256)]
    pairs += [(data.final_file_sha256, tables.final.file_sha256)] if tables.final else []
    if not all(recorded and found for recorded, found in pairs):
        verification.checked += ("the data",)
    elif any(recorded != found for recorded, found in pairs):
        verification.checked += ("the data, which is the same table in a file with other bytes",)
    else:
        verification.checked += ("the data, byte for byte",)
        if problems:
            problems.append(
                "The file has the recorded hash, so the record was edited, or this release reads it otherwise."
            )
    verification.problems += tuple(problems)
