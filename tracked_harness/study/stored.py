"""Opens a stored study, from a store or from an export."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tracked_harness.errors import InputError, RecordError
from tracked_harness.record.archive import extract_archive
from tracked_harness.record.record import MANIFEST, Record, damaged_files, file_hash, read_manifest, read_record
from tracked_harness.study.environment import current_user
from tracked_harness.text import quoted

if TYPE_CHECKING:
    from tracked_harness.tracking.store import Store


@dataclass(frozen=True, eq=False)
class Stored:
    """A private copy of a study's files, unchecked. An export has no `store` and no `run`."""

    folder: Path
    store: "Store | None" = None
    run: Any = None

    def seal_problems(self) -> list[str]:
        """Why these files are not a whole study as it was sealed."""
        problems = []
        if self.run:
            from tracked_harness.tracking import index, studies

            run_id, seal = self.run.info.run_id, self.run.data.tags.get(index.SEAL)
            if not studies.is_finished(self.run):
                state = self.run.info.status + ("" if seal else ", with no seal")
                problems.append(f"The study is unfinished ({state}). To finish it: tracked-harness resume {run_id}")
        if not (self.folder / MANIFEST).exists():
            return problems or [f"The file {MANIFEST} is missing."]
        manifest = read_manifest(self.folder)
        if self.run and manifest.run_id != run_id:
            problems.append(f"The record is that of another study, {quoted(manifest.run_id)}.")
        if self.run and seal and seal != file_hash(self.folder / MANIFEST):
            problems.append(f"The file {MANIFEST} does not match the seal on the study's run.")
        return problems + damaged_files(manifest, self.folder)

    @cached_property
    def record(self) -> Record:
        """Checked against its seal."""
        if problems := self.seal_problems():
            hint = "" if "unfinished" in problems[0] else " Run 'tracked-harness verify' for the whole picture."
            raise RecordError(problems[0] + hint)
        return read_record(self.folder)

    def in_store(self, verb: str) -> "Store":
        if self.store is None:
            raise InputError(f"An export cannot be changed. To {verb}, give the study's id in its store.")
        require_active(self.run)
        return self.store


def require_active(run: Any) -> None:
    if run.info.lifecycle_stage != "active":
        raise InputError(f"This study is deleted. First run: tracked-harness restore {run.info.run_id}")


def is_export(study: str | Path) -> bool:
    return isinstance(study, Path) or study.endswith(".zip") or (study != "last" and Path(study).is_file())


@contextmanager
def open_study(study: str | Path, tracking_uri: str | None) -> Iterator[Stored]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if is_export(study):
            extract_archive(Path(study), folder)
            yield Stored(folder)
            return
        from tracked_harness.tracking import studies
        from tracked_harness.tracking.store import Store

        with Store(tracking_uri) as store:
            run = studies.find_study(store, str(study), current_user())
            studies.fetch_record(store, run, folder)
            yield Stored(folder, store, run)
