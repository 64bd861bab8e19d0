"""Writes today's report of a stored study, with all that came after its seal and the outcome of verifying it."""

from dataclasses import replace
from pathlib import Path

from tracked_harness.audit.checks.approval import check_approval
from tracked_harness.audit.verify import Verification, verify_stored
from tracked_harness.outcome.judging import judge
from tracked_harness.record.additions.decisions import read_decisions
from tracked_harness.record.additions.model_records import read_model_records
from tracked_harness.record.additions.signatures import Signers
from tracked_harness.record.record import MANIFEST, read_record
from tracked_harness.report.dossier import Checked, Dossier
from tracked_harness.report.html import page as html
from tracked_harness.report.text import content
from tracked_harness.study.environment import now
from tracked_harness.study.load import other_studies
from tracked_harness.study.reopening.probe import Questions, probe
from tracked_harness.study.reopening.stored import StoredStudy, StudyId, open_study, surroundings
from tracked_harness.study.running.observer import Observer

VALIDATION = "validation.html"  # in an export, where report.html is the sealed one


def dossier_of(stored: StoredStudy, verification: Verification, signers: Signers | None = None) -> Dossier:
    """A study that does not verify still gets a report, which says so first."""
    is_sealed = (stored.folder / MANIFEST).exists() and (stored.run is None or stored.run.is_finished)
    record = read_record(stored.folder) if is_sealed else stored.record
    (decisions, damaged), (models, _) = read_decisions(stored.folder), read_model_records(stored.folder)
    others = None if damaged or stored.seal_problems() else other_studies(stored)
    checked = Checked(
        verification.ok,
        str(verification).splitlines(),
        now(),
        check_approval(decisions, models, stored.folder, signers).signatures,
    )
    around = surroundings(record.plan, stored.tracker)
    judged = judge(record, decisions, None, around, models, next(iter(verification.problems), None))
    return Dossier(record, judged, decisions, models, others, checked)


def write_validation(
    wanted: StudyId,
    path: str | Path | None,
    questions: Questions,
    seal: str | None,
    signers: Signers | None,
    tracking_uri: str | None,
    observer: Observer,
) -> tuple[Path, Verification]:
    if path is not None:
        html.require_writable(Path(path))
    with open_study(wanted, tracking_uri) as stored:
        verification = verify_stored(stored, questions.supplied.inputs, seal, signers)
        dossier = dossier_of(stored, verification, signers)
    record = dossier.record
    if questions.need_fits:
        names = [
            one
            for one in content.contenders(record, dossier.decided)
            if not record.plan.algorithms[one].source.is_fixed
        ]
        refitted = probe(record.plan, names[: content.MOST_CONTENDERS], questions, observer)
        refitted.left_out.update(dict.fromkeys(names[content.MOST_CONTENDERS :], "it is too far down the ranking"))
        dossier = replace(dossier, refitted=refitted)
    return html.save_page(html.report(dossier).encode(), path, record.run_id), verification
