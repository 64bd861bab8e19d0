"""From the results of the tables' studies to the verdict over them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import cast

import numpy as np

from tracked_harness.algorithms.catalogue.named import BASELINE
from tracked_harness.inference import METHOD
from tracked_harness.inference.comparing.families import as_family
from tracked_harness.inference.verdict.rules import beats_baseline
from tracked_harness.record.record import Record
from tracked_harness.record.result import both_ways
from tracked_harness.report.text.content import main_estimate, ranked
from tracked_harness.suite.statistics import GapOverTables, Ranks, gap_over_tables, mean_ranks

FEWEST_TABLES = 2


@dataclass(frozen=True)
class SuiteVerdict:
    leader: str | None = None
    recommended: str | None = None
    could_be_best: tuple[str, ...] = ()
    text: str = ""

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class SuiteResult:
    tables: tuple[str, ...]  # those that count
    left_out: dict[str, str]  # why each other table with a study does not
    verdict: SuiteVerdict = field(default_factory=SuiteVerdict)
    failures: dict[str, list[str]] = field(default_factory=dict)  # by algorithm, the tables on which it has no score
    gaps: tuple[GapOverTables, ...] = ()  # to the baseline, best first; then among the algorithms
    ranks: Ranks | None = None
    method: int = METHOD


def means_of(record: Record) -> dict[str, float]:
    return {entry.algorithm: main_estimate(record, entry).mean or 0.0 for entry in ranked(record)}


class TableScores:
    def __init__(self, record: Record) -> None:
        self.record, self.means = record, means_of(record)
        self._gaps = both_ways(record.result.gaps)

    def loss(self, name: str) -> float:
        return float(f"{-self.record.plan.metric.sign * self.means[name]:.12g}") if name in self.means else np.inf

    def gap(self, first: str, second: str) -> tuple[float, float]:
        """With its standard error, as a share of the largest loss. To fail is to lose by the most that there is."""
        if (gap := self._gaps.get((first, second))) is None:
            return (first in self.means) - (second in self.means), 0
        metric = self.record.plan.metric
        losses = [abs(self.means[name] - (metric.perfect or 0)) for name in (first, second, BASELINE)]
        scale = max(*losses, abs(gap.gap)) or 1
        return metric.sign * gap.gap / scale, (abs(gap.gap) if gap.se is None else gap.se) / scale


def _left_out(records: Mapping[str, Record]) -> dict[str, str]:
    first_of: dict[tuple[str, str], str] = {}
    reasons = {}
    for name, record in records.items():
        if BASELINE not in means_of(record):
            reasons[name] = "The baseline has no score."
        elif (first := first_of.setdefault((record.plan.info.data.sha256, record.plan.info.data.target), name)) != name:
            reasons[name] = f"It has the data and the target of {first!r}, and so is no new evidence."
    return reasons


def infer_suite(records: Mapping[str, Record]) -> SuiteResult:
    left_out = _left_out(records)
    tables = {name: TableScores(record) for name, record in records.items() if name not in left_out}
    infos = [info for one in tables.values() for info in one.record.plan.info.algorithms if not info.is_reference]
    if len(tables) < FEWEST_TABLES or not infos:
        return SuiteResult(tuple(tables), left_out)

    def over_tables(first: str, second: str) -> GapOverTables:
        return gap_over_tables(first, second, *np.array([one.gap(first, second) for one in tables.values()], float).T)

    simplest_first = dict.fromkeys(info.name for info in sorted(infos, key=lambda info: info.simplicity))
    gains = as_family(sorted((over_tables(name, BASELINE) for name in simplest_first), key=lambda gap: -gap.gap), 1)
    names = [gap.first for gap in gains]
    among = as_family([over_tables(*pair) for pair in combinations(names, 2)], 1)
    beats = {pair for pair, gap in both_ways(among).items() if gap.relation == "better"}
    failures = {name: [table for table, one in tables.items() if name not in one.means] for name in names}
    # One that fails more often than others leads only if it is shown to beat them all the same.
    reliable = [name for name in names if len(failures[name]) == min(map(len, failures.values()))]
    leader = next(name for name in names if name in reliable or all((name, other) in beats for other in reliable))
    scored = [one.record.result.entry(leader) for one in tables.values() if leader in one.means]
    # Its lead on the baseline may be certain on each table, and yet too uneven for a test over a few.
    gain = gains[names.index(leader)]
    is_useful = gain.relation == "better" or (gain.gap > 0 and sum(map(beats_baseline, scored)) > len(tables) / 2)
    unbeaten = tuple(name for name in names if not any((other, name) in beats for other in names))
    verdict = SuiteVerdict(leader, leader if is_useful else None, unbeaten)
    ranks = mean_ranks(names, np.array([[*map(one.loss, names)] for one in tables.values()])) if among else None
    return SuiteResult(
        tuple(tables), left_out, verdict, failures, cast(tuple[GapOverTables, ...], (*gains, *among)), ranks
    )
