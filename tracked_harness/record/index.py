"""The runs that stand for a study in a store. The record keeps this list, so checking them needs no code of its day."""

from dataclasses import dataclass, field
from pathlib import PurePosixPath, PureWindowsPath

from tracked_harness.data.dataset import DataSummary

# The tags by which a store's studies and their runs are found.
ROLE, STUDY, KEY, TOKEN, SEAL = (f"harness.{name}" for name in ("role", "study", "key", "token", "seal"))
ID, OWNER, HEARTBEAT, DECISION = (f"harness.{name}" for name in ("id", "owner", "heartbeat", "decision"))
DATA, FINAL_ROWS, USER, RECOMMENDED = (f"harness.{name}" for name in ("data", "final_rows", "user", "recommended"))
SPLITS, COMPARABLE = "harness.splits", "harness.comparable"
ABANDONED = "abandoned"  # the role of a run that a fault left over
SUITE = "suite"  # the role of the run over the studies of many tables
PARENT, NOTE, AUTHOR = "mlflow.parentRunId", "mlflow.note.content", "mlflow.user"
GIT_COMMIT, GIT_REMOTE = "mlflow.source.git.commit", "mlflow.source.git.repoURL"
NAME, COLOUR = "mlflow.runName", "mlflow.runColor"
DECIDED, OUTCOME, HEADLINE = "harness.decided", "harness.outcome", "harness.headline"
OVERRULED, THRESHOLD = "harness.overruled", "threshold"  # a tag and a metric of a model's run
CONTEXT = "mlflow.data.context"


def dataset_of(data: DataSummary) -> tuple[str, str, str]:
    """The name, digest and context of the dataset on a study's run."""
    # A record reads the same on every system, whichever one it is from.
    path = PureWindowsPath(data.source) if PureWindowsPath(data.source).drive else PurePosixPath(data.source)
    return path.name[:200], data.sha256[:32], "eval"


@dataclass(frozen=True)
class RunEntry:
    key: str  # unique among a study's runs
    name: str
    tags: dict[str, str | None]  # None for a tag that the run must not have
    params: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, dict[int, float]] = field(default_factory=dict)  # by name, then by step
    status: str = "FINISHED"
    files: dict[str, str] = field(default_factory=dict)  # the SHA-256 of each

    @property
    def present_tags(self) -> dict[str, str]:
        return {name: value for name, value in self.tags.items() if value is not None}


@dataclass(frozen=True)
class Index:
    study: RunEntry
    children: tuple[RunEntry, ...]
    description: str  # how the study's description opens
    headline: str = ""  # the answer, less what was done, in Markdown
