"""Everything that is fixed before the first fit. A resume is the plan less what is finished; a replay is all of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tracked_harness.algorithms.algorithm import AlgorithmInfo
from tracked_harness.algorithms.fitting import Fit
from tracked_harness.data.dataset import DataSummary
from tracked_harness.data.rows import Label, Rows
from tracked_harness.findings import Finding
from tracked_harness.metrics.base import Metric, MetricInfo
from tracked_harness.resampling.splits import Scheme, Split, to_ranges
from tracked_harness.spec import Rule, Task

# Two fits on all the selection rows stand outside the numbered splits.
APPARENT = -1  # scored on those same rows, for the .632 estimates
FINAL = -2  # scored on the final test rows

Fits = dict[tuple[str, int], Fit]


@dataclass(frozen=True)
class Environment:
    user: str
    platform: str
    versions: dict[str, str]
    git_commit: str | None = None
    git_remote: str | None = None
    git_dirty: bool | None = None


@dataclass(frozen=True)
class Listing:
    """A study as the store lists it."""

    run_id: str
    name: str
    experiment: str
    user: str
    started: str
    status: str
    strategy: str
    seed: str
    n_algorithms: int
    recommended: str | None
    final_rows: str | None
    deleted: bool


@dataclass(frozen=True)
class PlanInfo:
    token: str  # names the study before the store has given it an id
    name: str
    created: str
    spec: dict[str, Any]
    data: DataSummary
    task: Task
    classes: tuple[Label, ...]
    positive: int | None
    scheme: Scheme
    metrics: tuple[MetricInfo, ...]
    algorithms: tuple[AlgorithmInfo, ...]
    seed: int
    rule: Rule
    margin: float | None
    findings: tuple[Finding, ...]
    environment: Environment
    final_rows: str | None = None  # a hash of the final test rows' contents
    earlier: tuple[Listing, ...] = ()  # studies of the same data or final rows that the store already held


@dataclass(frozen=True, eq=False)
class Plan:
    info: PlanInfo
    rows: Rows
    splits: tuple[Split, ...]
    metrics: tuple[Metric, ...]

    @property
    def metric(self) -> Metric:
        """The one that decides the verdict."""
        return self.metrics[0]

    @cached_property
    def algorithms(self) -> dict[str, AlgorithmInfo]:
        return {algorithm.name: algorithm for algorithm in self.info.algorithms}

    @property
    def has_apparent_fit(self) -> bool:
        return self.info.scheme.strategy == "bootstrap"

    @property
    def saves_model(self) -> bool:
        return bool(self.info.spec["refit"] or self.info.spec["register"])

    @property
    def steps(self) -> list[int]:
        """The splits that every algorithm is fitted on."""
        return [*range(len(self.splits)), *([APPARENT] if self.has_apparent_fit else [])]

    @property
    def n_fits(self) -> int:
        fresh = [algorithm for algorithm in self.info.algorithms if algorithm.reused_from is None]
        return len(self.steps) * sum(1 + algorithm.inner_fits for algorithm in fresh)

    def split(self, index: int) -> Split:
        if index >= 0:
            return self.splits[index]
        count = len(self.rows.order)
        order = np.r_[self.rows.order, self.rows.final_test]
        selection, final = to_ranges(np.arange(count)), to_ranges(np.arange(count, len(order)))
        return Split(index, 0, 0, selection, final if index == FINAL else selection, order)
