"""All that is derived from the predictions: fields and codes, and the words that `report` then gave them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from tracked_harness.record.finding import Finding

Relation = Literal["better", "worse", "equivalent", "not shown to differ", "not tested"]
Status = Literal["finished", "incomplete", "failed", "dropped"]


# A field with `compare=False` holds words. They are sealed and shown as they were stored, and never recomputed.


@dataclass(frozen=True)
class Estimate:
    mean: float | None = None
    std: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    scores: tuple[float | None, ...] = ()
    lack: str | None = None  # a code for why there is no mean
    unavailable: str | None = field(default=None, compare=False)
    b632: float | None = None
    b632_plus: float | None = None


@dataclass(frozen=True)
class Basis:
    """What one metric's intervals and tests rest on."""

    source: str  # a code
    count: int = 0  # of the splits or rows that were used
    splits_without_value: int = 0
    is_root: bool = False  # tested as the metric that it is the root of
    against_best_constant: bool = False
    gaps_from: str | None = None  # a code, for the deciding metric: what its gaps' errors come from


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
    degrees: float | None = None  # of freedom

    def reversed(self) -> "Gap":
        opposite: dict[Relation, Relation] = {"better": "worse", "worse": "better"}
        low, high = (None if end is None else -end for end in (self.ci_high, self.ci_low))
        relation = opposite.get(self.relation, self.relation)
        return replace(
            self, first=self.second, second=self.first, gap=-self.gap, ci_low=low, ci_high=high, relation=relation
        )

    def advantage(self, sign: int) -> tuple[float, float | None, float | None]:
        """The gap and its interval, turned so that a positive number favours `first`."""
        turned = self if sign > 0 else self.reversed()
        return turned.gap, turned.ci_low, turned.ci_high


def both_ways(gaps: Iterable[Gap]) -> dict[tuple[str, str], Gap]:
    return {(gap.first, gap.second): gap for one in gaps for gap in (one, one.reversed())}


@dataclass(frozen=True)
class Elimination:
    """How an algorithm left a race."""

    after: int  # this many splits
    gap: Gap | None  # to the leader at that point
    scores: tuple[float | None, ...]  # on the deciding metric


@dataclass(frozen=True)
class Entry:
    algorithm: str
    status: Status
    rank: int | None
    estimates: dict[str, Estimate]
    fit_seconds: float
    error: str | None = field(default=None, compare=False)
    warnings: dict[str, int] = field(default_factory=dict)  # the number of fits that gave each
    chosen: dict[str, dict[str, int]] = field(default_factory=dict)  # how often a search chose each value
    vs_baseline: Gap | None = None
    vs_leader: Gap | None = None
    beaten_by: int = 0  # how many algorithms are shown to be better
    vs_champion: Gap | None = None
    dropped: Elimination | None = None
    weights: dict[str, float] = field(default_factory=dict)  # of an ensemble's members: the mean over the splits

    @property
    def has_failed_fits(self) -> bool:
        return self.status in ("incomplete", "failed")


@dataclass(frozen=True)
class NextStep:
    """What would settle the gap between two algorithms."""

    remedy: str  # a code
    first: str
    second: str
    count: int | None = None  # about how many rows, groups or periods it would take in all


@dataclass(frozen=True)
class HeavyRows:
    """A few rows that carry most of an algorithm's loss."""

    algorithm: str
    rows: tuple[int, ...]  # positions in the table, heaviest first
    share: float


@dataclass(frozen=True)
class SegmentScore:
    """The deciding metric on the rows of one level."""

    algorithm: str
    segment: str
    level: str
    n_rows: int
    mean: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    gap: Gap | None = None  # to the champion, or else to the baseline


@dataclass(frozen=True)
class Verdict:
    """What the splits show. It prints as its sentences."""

    leader: str | None
    recommended: str | None
    beats_baseline: bool
    reason: str | None = None  # a code for why this one is recommended, or none is
    leader_corrected: float | None = None
    may_cost: float | None = None  # how far the recommended one may lie behind the true best
    could_be_best: tuple[str, ...] = ()  # best score first; empty where there is no verdict, and under method 1
    next_step: NextStep | None = None
    heavy_rows: HeavyRows | None = None
    better_ranking: Gap | None = None  # in AUC, where nothing beats the baseline on labels
    beats_champion: bool | None = None  # None without a champion
    challenger: str | None = None  # the one that replaces the champion, or that came nearest
    worse_in: tuple[SegmentScore, ...] = ()  # where the candidate is shown to be worse than the one to beat
    text: str = field(default="", compare=False)
    # The codes of the findings that make the scores too good. Like the findings, it rests on the seal.
    inflated_by: tuple[str, ...] = field(default=(), compare=False)

    @property
    def keeps_champion(self) -> bool:
        return self.beats_champion is False

    @property
    def candidate(self) -> str | None:
        """The algorithm that would go into production."""
        return self.recommended if self.beats_champion is None else self.challenger

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class FinalTest:
    n_rows: int
    algorithm: str | None
    estimates: dict[str, dict[str, Estimate]]  # by algorithm, then by metric
    vs_baseline: Gap | None
    vs_champion: Gap | None = None
    challenger: tuple[Gap, ...] = ()  # where the champion stays, the nearest challenger's gaps to it and the baseline
    text: str = field(default="", compare=False)

    def gap(self, first: str, second: str) -> Gap | None:
        gaps = (self.vs_baseline, self.vs_champion, *self.challenger)
        return next((gap for gap in gaps if gap and (gap.first, gap.second) == (first, second)), None)

    def __repr__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Result:
    leaderboard: tuple[Entry, ...]
    gaps: tuple[Gap, ...]
    verdict: Verdict
    final_test: FinalTest | None = None
    method: int = 1  # the version of the statistics
    bases: dict[str, Basis] = field(default_factory=dict)  # by metric
    segments: tuple[SegmentScore, ...] = ()
    methods: dict[str, str] = field(default_factory=dict, compare=False)  # each basis in words
    findings: tuple[Finding, ...] = field(default=(), compare=False)

    def entry(self, name: str) -> Entry:
        return next(entry for entry in self.leaderboard if entry.algorithm == name)

    @property
    def has_failures(self) -> bool:
        final = self.final_test
        failed_final = bool(final and final.algorithm and not final.estimates)
        return failed_final or any(entry.has_failed_fits for entry in self.leaderboard)
