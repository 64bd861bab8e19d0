"""All that the rest of the package asks of a store. Nothing here imports MLflow."""

import math
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from tracked_harness.errors import InputError, StoreError
from tracked_harness.models.loaded import LoadedModel
from tracked_harness.models.shipment import SavedModel, Shipment
from tracked_harness.record import index
from tracked_harness.record.index import Index, RunEntry
from tracked_harness.record.journal import Destination, Journal
from tracked_harness.record.opening import Opening
from tracked_harness.record.plan import Listing, Plan
from tracked_harness.record.record import Record

SILENCE_SECONDS = 60  # after which a running study may be taken over


class StudyLost(StoreError):
    """Another writer has taken the study over."""


class NoSuchModel(InputError):
    pass


@dataclass(frozen=True)
class StudyRun:
    """A study's own run, as it was when it was looked up."""

    run_id: str
    experiment_id: str
    name: str
    status: str
    started: float
    is_deleted: bool
    tags: Mapping[str, str]

    @property
    def seal(self) -> str | None:
        return self.tags.get(index.SEAL)

    @property
    def is_finished(self) -> bool:
        """`mlflow run` turns a finished study's status to FAILED when one of its algorithms failed."""
        by_project = self.status == "FAILED" and "mlflow.project.entryPoint" in self.tags
        return self.seal is not None and (self.status == "FINISHED" or by_project)

    @property
    def seconds_silent(self) -> float:
        """Since its writer last reported; infinite for a study that is not running."""
        return time.time() - float(self.tags.get(index.HEARTBEAT, 0)) if self.status == "RUNNING" else math.inf

    def require_active(self) -> None:
        if self.is_deleted:
            raise InputError(f"This study is deleted. First run: tracked-harness restore {self.run_id}")


@dataclass(frozen=True)
class Query:
    """Which studies are wanted. What is left None matches any."""

    experiment: str | None = None
    data: str | None = None  # the start of a table's hash
    by_param: bool = False  # look for the whole of that hash in the params, which unlike tags cannot be removed
    final_rows: str | None = None
    token: str | None = None
    user: str | None = None
    status: str | None = None
    deleted_too: bool = False
    page_size: int = 1000


@dataclass(frozen=True)
class Expected:
    """What a store should hold for one study."""

    index: Index
    files: Collection[str]  # those at the top of the study's artifacts
    dataset: tuple[str, str, str]
    models: Mapping[str, RunEntry]  # by run id, as their records have them
    optional: Sequence[RunEntry]  # what the run of a model without a record would show
    # None if the index was sealed. If it was worked out today, its other keys may be newer than the study.
    required_keys: Collection[str] | None = None
    unknown_keys: Collection[str] = ()  # metrics whose values the record does not have
    file_checks: Mapping[str, Callable[[Path], bool]] = field(default_factory=dict)  # by run key, in place of hashes


@dataclass
class Differences:
    problems: list[str] = field(default_factory=list)
    unsealed: list[str] = field(default_factory=list)  # what the store shows, and no record vouches for


@dataclass(frozen=True)
class ModelRun:
    run_id: str
    name: str
    is_finished: bool
    uris: tuple[str, ...]  # of each copy of its model


@dataclass(frozen=True)
class Change:
    runs: int
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Links:
    """None for a managed service, whose UI's address we cannot know."""

    leaderboard: str | None
    plain: str | None  # without columns, but independent of the saved view's internal format
    advice: str | None = None  # what to run, unless the links are known to work


class Writer(Protocol):
    """The one writer of a running study. Each method raises `StudyLost` once another has taken over."""

    @property
    def run(self) -> StudyRun | None: ...

    def begin(self, entry: RunEntry, existing: StudyRun | None) -> None:
        """Make or take over the study's run, and store the plan in it."""

    def fetch_child(self, key: str, names: Sequence[str], folder: Path) -> bool:
        """Download files of a run that an earlier writer finished. False if there is no such run."""

    def add(self, entry: RunEntry, place: int, seconds: float, files: Callable[[], Mapping[str, bytes]]) -> None:
        """Write a child run in the background. The UI shows the highest `place` first."""

    def require_held(self) -> None: ...

    def written(self) -> dict[str, RunEntry]:
        """Wait for every child, and give each by its run id, with the hashes of its files."""

    def with_found(self, entry: RunEntry) -> RunEntry:
        """The study's entry, with the params, user and git commit that the store or `mlflow run` gave its run."""

    def finish(self, record: Record, sealed: Index) -> None: ...

    def abandon(self, status: str) -> None: ...


class Tracker(Protocol):
    uri: str
    name: str  # the URI without secrets
    is_default: bool

    def find(self, wanted: str, user: str, deleted_too: bool = False) -> StudyRun:
        """`wanted` is a run id, a unique prefix of one, or "last", which alone skips deleted studies by default."""

    def studies(self, query: Query) -> Iterator[Listing]:
        """Newest first."""

    def fetch(self, run: StudyRun, names: Sequence[str], folder: Path) -> None:
        """Skips the names that the run does not have."""

    def differences(self, run: StudyRun, expected: Expected) -> Differences: ...

    def destination(self, experiment: str | None, may_adopt: bool, is_named: bool) -> Destination:
        """Where a new study belongs.

        `may_adopt`: the run of `mlflow run` can become the study itself. `is_named`: the user asked for `experiment`.
        """

    def experiment_of(self, run: StudyRun) -> str | None: ...

    def writer(self, plan: Plan, journal: Journal, notify: Callable[[str], None]) -> Writer: ...

    def attach(self, run: StudyRun, files: Sequence[Path], folder: str, tags: Mapping[str, str]) -> None:
        """Add what comes after the seal."""

    def has_model(self, run: StudyRun) -> bool: ...

    def find_model(self, run: StudyRun, algorithm: str, entry: RunEntry) -> SavedModel | None:
        """The newest that was added with this entry."""

    def load_model(self, uri: str) -> LoadedModel:
        """`uri` is models:/NAME/VERSION, models:/NAME@ALIAS or models:/ID. Loading a model runs its code."""

    def add_model(
        self, run: StudyRun, record: Record, shipment: Shipment, entry: RunEntry, user: str, register: str | None
    ) -> SavedModel: ...

    def models(self, run: StudyRun) -> Iterator[ModelRun]: ...

    def fetch_model(self, uri: str, folder: Path) -> tuple[Path, str]:
        """Download into an empty folder. Returns the files' folder, and the URI with a number in place of any alias."""

    def delete(self, run: StudyRun, registered_too: bool) -> Change:
        """With its children and its models. One that is registered stays, unless `registered_too`."""

    def restore(self, run: StudyRun) -> Change: ...

    def describe(self, run: StudyRun, opening: Opening) -> None:
        """Make the study's description open as it now should."""

    def save_view(self, run: StudyRun) -> None:
        """Give the study its leaderboard in the UI, if it has none."""

    def links(self, run: StudyRun, record: Record, local_ui: str | None = None) -> Links: ...

    def serving(self, port: int | None) -> AbstractContextManager[tuple[str, Callable[[], object] | None]]:
        """The UI's address and, if it had to be started, a function that waits for it to end."""
