"""All that is derived from the predictions."""

from dataclasses import dataclass, field
from typing import Literal

from tracked_harness.findings import Finding

Relation = Literal["better", "worse", "equivalent", "not shown to differ", "not tested"]


@dataclass(frozen=True)
class Estimate:
    mean: float | None = None
    std: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    scores: tuple[float | None, ...] = ()
    unavailable: str | None = None
    b632: float | None = None
    b632_plus: float | None = None


@dataclass(frozen=True)
class Gap:
    """`first` minus `second`, in the metric's own sign. `relation` says how `first` stands to `second`."""

    first: str
    second: str
    gap: float
    se: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    p: float | None = None
    p_adjusted: float | None = None
    relation: Relation = "not tested"

    def reversed(self) -> "Gap":
        opposite: dict[Relation, Relation] = {"better": "worse", "worse": "better"}
        low, high = (None if end is None else -end for end in (self.ci_high, self.ci_low))
        relation = opposite.get(self.relation, self.relation)
        return Gap(self.second, self.first, -self.gap, self.se, low, high, self.p, self.p_adjusted, relation)


@dataclass(frozen=True)
class Entry:
    algorithm: str
    status: Literal["finished", "incomplete", "failed"]
    rank: int | None
    estimates: dict[str, Estimate]
    fit_seconds: float
    error: str | None = None
    warnings: dict[str, int] = field(default_factory=dict)  # the number of fits that gave each
    chosen: dict[str, dict[str, int]] = field(default_factory=dict)  # how often a search chose each value
    vs_baseline: Gap | None = None
    vs_leader: Gap | None = None
    beaten_by: int = 0  # how many algorithms are shown to be better


@dataclass(frozen=True)
class Verdict:
    leader: str | None
    recommended: str | None
    beats_baseline: bool
    text: str
    leader_corrected: float | None = None

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class FinalTest:
    n_rows: int
    algorithm: str | None
    estimates: dict[str, dict[str, Estimate]]  # by algorithm, then by metric
    vs_baseline: Gap | None
    text: str


@dataclass(frozen=True)
class Result:
    leaderboard: tuple[Entry, ...]
    gaps: tuple[Gap, ...]
    verdict: Verdict
    methods: dict[str, str]
    findings: tuple[Finding, ...]
    final_test: FinalTest | None = None

    def entry(self, name: str) -> Entry:
        return next(entry for entry in self.leaderboard if entry.algorithm == name)

    @property
    def has_failures(self) -> bool:
        final = self.final_test
        failed_final = bool(final and final.algorithm and not final.estimates)
        return failed_final or any(entry.status != "finished" for entry in self.leaderboard)
