"""A stored study's files, from a store or from an export."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from tracked_harness.errors import InputError, RecordError, StoreError
from tracked_harness.outcome.inheritance import Parent, handed_down
from tracked_harness.outcome.judging import judge
from tracked_harness.outcome.outcome import Claim, Outcome, Surroundings
from tracked_harness.record.additions.decisions import DECISIONS, Decision, read_decisions
from tracked_harness.record.additions.model_records import MODELS, ModelRecord, read_model_records
from tracked_harness.record.plan import Plan
from tracked_harness.record.record import MANIFEST, SUITE, Record, damaged_files, file_hash, read_manifest, read_record
from tracked_harness.record.storage.archive import export_problems, extract_archive
from tracked_harness.study.environment import current_user
from tracked_harness.text import quoted
from tracked_harness.tracking import Tracker, open_tracker
from tracked_harness.tracking.records import IsSuite, StudyFilter, StudyRun

if TYPE_CHECKING:
    from tracked_harness.study.study import Study

StudyId: TypeAlias = "str | Path | Study"  # an id, the start of one, "last", an export, or the object
_VERIFY = "Run 'tracked-harness verify' for the whole picture."


@dataclass(frozen=True, eq=False)
class StoredStudy:
    """A private copy of a study's files, unchecked. An export has no `tracker` and no `run`."""

    folder: Path
    tracker: Tracker | None = None
    run: StudyRun | None = None

    def seal_problems(self) -> list[str]:
        """Why these files are not a whole study as it was sealed."""
        problems, run = [], self.run
        if run and not run.is_finished:
            state = run.status + ("" if run.seal else ", with no seal")
            problems.append(f"The study is unfinished ({state}). To finish it: tracked-harness resume {run.run_id}")
        if not (self.folder / MANIFEST).exists():
            return problems or [f"The file {MANIFEST} is missing. A copied store needs its folder of artifacts too."]
        manifest = read_manifest(self.folder)
        if run and manifest.run_id != run.run_id:
            problems.append(f"The record is that of another study, {quoted(manifest.run_id)}.")
        if run and run.seal and run.seal != file_hash(self.folder / MANIFEST):
            problems.append(f"The file {MANIFEST} does not match the seal on the study's run.")
        return problems + damaged_files(manifest, self.folder) + ([] if run else export_problems(self.folder))

    @cached_property
    def record(self) -> Record:
        """Checked against its seal."""
        if problems := self.seal_problems():
            is_unfinished = self.run and not self.run.is_finished
            raise RecordError(problems[0] if is_unfinished else f"{problems[0]} {_VERIFY}")
        return read_record(self.folder)

    def decisions(self) -> list[Decision]:
        """Oldest first, and checked against their hashes."""
        return _intact(*read_decisions(self.folder))

    def models(self) -> list[ModelRecord]:
        """Oldest first, and checked against their hashes. A model that release 0.1.0 saved has no record."""
        return _intact(*read_model_records(self.folder))

    @cached_property
    def now(self) -> Surroundings:
        return surroundings(self.record.plan, self.tracker)

    def outcome(self, claim: Claim | None = None, problem: str | None = None) -> Outcome:
        return judge(self.record, self.decisions(), claim, self.now, self.models(), problem)

    def as_parent(self) -> Parent:
        return Parent(self.record, self.decisions(), self.now)

    def in_store(self, verb: str) -> tuple[Tracker, StudyRun]:
        if self.tracker is None or self.run is None:
            raise InputError(f"An export cannot be changed. To {verb}, give the study's id in its store.")
        self.run.require_active()
        return self.tracker, self.run


def _intact(additions: list[Any], problems: list[str]) -> list[Any]:
    if problems:
        raise RecordError(f"{problems[0]} {_VERIFY}")
    return additions


def champion_alias(plan: Plan) -> str | None:
    """The champion's address, if it was given as one that can come to name another version."""
    source, given = plan.algorithms[plan.reference].source, plan.info.spec.champion
    return given if source.kind == "stored model" and given and given != source.address else None


def surroundings(plan: Plan, tracker: Tracker | None) -> Surroundings:
    if tracker is None:
        return Surroundings()
    parents = []
    for seal in dict.fromkeys(plan.info.origin.seals):
        for found in tracker.studies(StudyFilter(seal=seal, deleted_too=True)):
            with suppress(RecordError), open_study(found.run_id, tracker.uri) as parent:  # a study outlives its parent
                parents.append(parent.as_parent())
    rejections = tuple(one for one in handed_down(plan, parents) if one.code == "rejected")
    return Surroundings(_champion_now(plan, tracker), rejections)


def _champion_now(plan: Plan, tracker: Tracker) -> str | None:
    if not (alias := champion_alias(plan)):
        return None
    try:
        return tracker.locate_model(alias)[1]
    except (InputError, StoreError):  # what cannot be shown to be the same does not pass for it
        return ""


def address_of(study: Any, tracking_uri: str | None) -> tuple[Any, str | None]:
    """A `Study` serves wherever its id does, and brings its store or its export along."""
    if not hasattr(study, "location"):
        return study, tracking_uri
    if isinstance(study.location, Path):
        return study.location, tracking_uri
    if study.location is None:
        raise InputError("This study is in no store. Make it without track=False, or save the comparison.")
    return study.run_id, tracking_uri or study.location


def is_export(study: str | Path) -> bool:
    if not isinstance(study, str | Path):
        raise InputError(f"A study is given as its id, its export or a Study, and not as {type(study).__name__}.")
    return isinstance(study, Path) or study.endswith(".zip") or (study != "last" and Path(study).is_file())


@contextmanager
def open_study(study: StudyId, tracking_uri: str | None, or_suite: bool = False) -> Iterator[StoredStudy]:
    study, tracking_uri = address_of(study, tracking_uri)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if is_export(study):
            extract_archive(Path(study), folder)
            if (folder / SUITE).exists() and not or_suite:
                raise IsSuite
            yield StoredStudy(folder)
            return
        with open_tracker(tracking_uri) as tracker:
            run = tracker.find(str(study), current_user(), or_suite=or_suite)
            tracker.fetch(run, [MANIFEST], folder)
            if (folder / MANIFEST).exists():
                tracker.fetch(run, [*read_manifest(folder).files, DECISIONS, MODELS], folder)
            yield StoredStudy(folder, tracker, run)
