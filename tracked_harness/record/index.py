"""The runs that stand for a study in a store. The record keeps this list, so checking them needs no code of its day."""

import json
from dataclasses import dataclass, field
from pathlib import PurePosixPath, PureWindowsPath

from tracked_harness.data.dataset import DataSummary

# The tags by which a store's studies and their runs are found.
ROLE, STUDY, KEY, TOKEN, SEAL = (f"harness.{name}" for name in ("role", "study", "key", "token", "seal"))
ID, OWNER, HEARTBEAT, DECISION = (f"harness.{name}" for name in ("id", "owner", "heartbeat", "decision"))
DATA, FINAL_ROWS, USER, RECOMMENDED = (f"harness.{name}" for name in ("data", "final_rows", "user", "recommended"))
SPLITS, COMPARABLE = "harness.splits", "harness.comparable"
FINGERPRINT = "harness.fingerprint"  # on an algorithm's run, that of its first fit
ABANDONED = "abandoned"  # the role of a run that a fault left over
SUITE = "suite"  # the role of the run over the studies of many tables
PARENT, NOTE, AUTHOR = "mlflow.parentRunId", "mlflow.note.content", "mlflow.user"
GIT_COMMIT, GIT_REMOTE = "mlflow.source.git.commit", "mlflow.source.git.repoURL"
NAME, COLOUR = "mlflow.runName", "mlflow.runColor"
DECIDED, OUTCOME, HEADLINE = "harness.decided", "harness.outcome", "harness.headline"
ALL_ROWS, MARGIN = "harness.all_rows", "harness.within"  # tags of a model's run, where they apply
OVERRULED, THRESHOLD = "harness.overruled", "threshold"  # a tag and a metric of a model's run
CHANGING = "harness.changing."  # one such tag for each `decide` or `refit` that has begun and not ended
CONTEXT, PURPOSE = "mlflow.data.context", "harness.description"


def dataset_of(data: DataSummary) -> tuple[str, str, str]:
    """The name, digest and context of the dataset on a study's run."""
    # A record reads the same on every system, whichever one it is from.
    path = PureWindowsPath(data.source) if PureWindowsPath(data.source).drive else PurePosixPath(data.source)
    told = data.lineage.dataset
    return (
        told.get("name", path.name.partition("?")[0] if data.lineage.query else path.name)[:200],
        told.get("digest", data.sha256[:32]),
        "eval",
    )


def source_of(data: DataSummary) -> tuple[str, str]:
    """That dataset's type of source, and the source, as `mlflow.data.get_source` reads them."""
    if told := data.lineage.dataset:
        return told["source_type"], told["source"]
    if data.lineage.query:
        return "sql", json.dumps({"uri": data.source, "query": data.lineage.query[:5_000]})
    if data.source.lower().startswith(("http://", "https://")):
        return "http", json.dumps({"url": data.source})
    return "s3" if data.source.lower().startswith("s3://") else "local", json.dumps({"uri": data.source})


@dataclass(frozen=True)
class RunEntry:
    key: str  # unique among a study's runs
    name: str
    tags: dict[str, str | None]  # None for a tag that the run must not have
    params: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, dict[int, float]] = field(default_factory=dict)  # by name, then by step
    status: str = "FINISHED"
    files: dict[str, str] = field(default_factory=dict)  # the SHA-256 of each
    dataset: tuple[str, str] | None = None  # a name and a digest for an algorithm's out-of-fold predictions

    @property
    def present_tags(self) -> dict[str, str]:
        return {name: value for name, value in self.tags.items() if value is not None}


@dataclass(frozen=True)
class Index:
    study: RunEntry
    children: tuple[RunEntry, ...]
    description: str  # how the study's description opens
    headline: str = ""  # the answer, less what was done, in Markdown
