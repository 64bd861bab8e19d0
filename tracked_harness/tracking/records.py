"""The plain records that go into a store and come out of it. Nothing here imports MLflow."""

import math
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tracked_harness.errors import InputError, StoreError
from tracked_harness.record import index
from tracked_harness.record.index import Index, RunEntry

SILENCE_SECONDS = 60  # after which a running study may be taken over


class StudyLost(StoreError):
    """Another writer has taken the study over."""


class IsSuite(InputError):
    def __init__(self) -> None:
        super().__init__("That is a suite. Give the id of one of its studies, which 'tracked-harness show' lists.")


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
    experiment: str | None = None  # its name, on a run that was found by `find_study`

    @property
    def seal(self) -> str | None:
        return self.tags.get(index.SEAL)

    @property
    def is_suite(self) -> bool:
        return self.tags.get(index.ROLE) == index.SUITE

    @property
    def is_finished(self) -> bool:
        """`mlflow run` turns a finished study's status to FAILED when one of its algorithms failed."""
        by_project = self.status == "FAILED" and "mlflow.project.entryPoint" in self.tags
        return self.seal is not None and (self.status == "FINISHED" or by_project)

    @property
    def is_changing(self) -> bool:
        """Its page may lag behind its decisions and models."""
        return any(name.startswith(index.CHANGING) for name in self.tags)

    @property
    def seconds_silent(self) -> float:
        """Since its writer last reported; infinite for a study that is not running."""
        return time.time() - float(self.tags.get(index.HEARTBEAT, 0)) if self.status == "RUNNING" else math.inf

    def require_active(self) -> None:
        if self.is_deleted:
            raise InputError(f"This study is deleted. First run: tracked-harness restore {self.run_id}")


@dataclass(frozen=True)
class StudyFilter:
    """Which studies are wanted. What is left None matches any."""

    experiment: str | None = None
    data: str | None = None  # the start of a table's hash
    final_rows: str | None = None
    token: str | None = None
    seal: str | None = None
    user: str | None = None
    status: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    params: Mapping[str, str] = field(default_factory=dict)
    description: str = ""  # a part of it, in any letter case
    deleted_too: bool = False
    page_size: int = 1000


@dataclass(frozen=True)
class Expected:
    """What a store should hold for one study."""

    index: Index
    files: Collection[str]  # those at the top of the study's artifacts
    dataset: tuple[str, str, str] | None
    models: Mapping[str, RunEntry]  # by run id, as their records have them
    optional: Sequence[RunEntry]  # what the run of a model without a record would show
    # None if the index was sealed. If it was worked out today, its other keys may be newer than the study.
    required_keys: Collection[str] | None = None
    unknown_keys: Collection[str] = ()  # metrics whose values the record does not have
    file_checks: Mapping[str, Callable[[Path], bool]] = field(default_factory=dict)  # by run key, in place of hashes
    earlier_openings: Collection[str] = ()  # of the description, while the study is changing


@dataclass
class Differences:
    problems: list[str] = field(default_factory=list)
    unsealed: list[str] = field(default_factory=list)  # what the store shows, and no record vouches for


@dataclass(frozen=True)
class ModelRun:
    run_id: str
    name: str
    key: str | None
    is_finished: bool
    uris: tuple[str, ...]  # of each copy of its model


@dataclass(frozen=True)
class Version:
    """Of a registered model."""

    uri: str
    created: str
    study: str | None
    aliases: tuple[str, ...]  # those that name it now
    promoted: Mapping[str, str]  # by alias, who moved that to it and when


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
