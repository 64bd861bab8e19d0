"""Writes a study as one file."""

from pathlib import Path

from tracked_harness.audit.validation import VALIDATION, dossier_of
from tracked_harness.audit.verify import verify_stored
from tracked_harness.record.storage.archive import HISTORY, write_archive
from tracked_harness.record.storage.files import as_plain, to_json
from tracked_harness.report.html import page as html
from tracked_harness.study.load import other_studies
from tracked_harness.study.planning.inputs import Inputs
from tracked_harness.study.reopening.stored import open_study
from tracked_harness.text import key


def write_export(run_id: str, path: str | Path | None, tracking_uri: str | None) -> tuple[Path, str]:
    """The file, and the hash that stands for all that is in it."""
    with open_study(run_id, tracking_uri) as stored:
        target = Path(path or f"study-{key(stored.record.run_id or '')[:12]}.zip")
        stored.decisions()  # a damaged one stops the export
        stored.models()
        report = html.report(dossier_of(stored, verify_stored(stored, Inputs(), None)))
        (stored.folder / VALIDATION).write_bytes(report.encode())
        (stored.folder / HISTORY).write_bytes(to_json([as_plain(study) for study in other_studies(stored)]))
        return target, write_archive(stored.folder, target)
