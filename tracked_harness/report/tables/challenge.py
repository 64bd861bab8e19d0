"""The tables for a champion, a race, thresholds, feature sets and segments."""

from collections.abc import Iterator
from statistics import median

from tracked_harness.algorithms.feature_sets import name_on
from tracked_harness.record.record import Record
from tracked_harness.record.result import Gap, both_ways
from tracked_harness.report.tables.grid import Grid
from tracked_harness.report.text.content import metric_in_units, shown_name, thresholds_of
from tracked_harness.text import number, span


def _gap_cells(gap: Gap) -> list[str]:
    return [number(gap.gap, signed=True), span(gap.ci_low, gap.ci_high), gap.relation]


def against_champion(record: Record) -> Grid:
    rows = [
        [entry.algorithm, *_gap_cells(entry.vs_champion)] for entry in record.result.leaderboard if entry.vs_champion
    ]
    return Grid(
        ["algorithm", f"gap in {metric_in_units(record.plan)}", "95% interval", "it is"], rows, "Against the champion"
    )


def dropped(record: Record) -> Grid:
    rows = [
        [entry.algorithm, f"{left.after} of {len(record.plan.splits)}", left.gap.second, *_gap_cells(left.gap)[:2]]
        for entry in record.result.leaderboard
        if (left := entry.dropped) and left.gap
    ]
    header = ["algorithm", "after splits", "behind", f"gap in {metric_in_units(record.plan)}", "95% interval"]
    return Grid(header, rows, "Dropped from the race")


def thresholds(record: Record) -> Grid:
    """Those that were tuned."""
    plan, rows = record.plan, []
    for entry in record.result.leaderboard:
        chosen = thresholds_of(record, entry.algorithm)
        if set(chosen) - {plan.labelling.fixed} and not plan.algorithms[entry.algorithm].is_baseline:
            rows.append([entry.algorithm, number(median(chosen)), span(min(chosen), max(chosen))])
    note = "Each fold chose its own from its training rows. A saved model chooses anew, and the answer gives that."
    return Grid(
        ["algorithm", "median of the folds", "range of the folds"], rows, "Thresholds that the folds chose", note
    )


def feature_sets(record: Record) -> Grid:
    """Each algorithm on each later set, against itself on the first."""
    pairs = both_ways(record.result.gaps)
    first_seen: dict[str, str] = {}
    rows = []
    for info in sorted(record.plan.info.algorithms, key=lambda info: info.reused_from is None):
        bare = info.name.removesuffix(name_on("", info.variant.feature_set)) if info.variant.feature_set else info.name
        first = first_seen.setdefault(bare, info.name)
        if gap := pairs.get((info.name, first)):
            rows.append([info.name, first, *_gap_cells(gap)])
    header = ["algorithm", "against", f"gap in {metric_in_units(record.plan)}", "95% interval", "it is"]
    return Grid(header, rows, "What the features add")


def segments(record: Record) -> Grid | None:
    """Of the algorithm that would go into production."""
    return next(segments_of_each(record), None)


def segments_of_each(record: Record) -> Iterator[Grid]:
    plan, result = record.plan, record.result
    names = [entry.algorithm for entry in result.leaderboard if entry.rank and entry.algorithm in plan.challengers]
    header = ["segment", "rows", metric_in_units(plan), "95% interval", f"against {shown_name(plan.reference)}"]
    for name in sorted(names, key=lambda name: name != result.verdict.candidate) if result.segments else ():
        rows = [
            [
                f"{score.segment}: {score.level}",
                f"{score.n_rows:,}",
                number(score.mean),
                span(score.ci_low, score.ci_high),
                "" if score.gap is None else f"{number(score.gap.gap, signed=True)} {score.gap.relation}",
            ]
            for score in result.segments
            if score.algorithm == name
        ]
        yield Grid(header, rows, f"{name} by segment")
