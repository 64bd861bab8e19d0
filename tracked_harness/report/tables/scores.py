"""The tables of scores."""

from collections.abc import Callable

from tracked_harness.record.record import Record
from tracked_harness.record.result import Estimate, Gap
from tracked_harness.report.tables import challenge
from tracked_harness.report.tables.grid import Grid
from tracked_harness.report.text.content import main_estimate, metric_in_units, with_interval
from tracked_harness.text import counted, number, span


def _gap_cell(gap: Gap | None) -> str:
    return "" if gap is None else f"{number(gap.gap, signed=True)} {gap.relation}"


def leaderboard(record: Record) -> Grid:
    rows = []
    for entry in record.result.leaderboard:
        score = main_estimate(record, entry)
        missing: str = "not available" if entry.status == "finished" else entry.status
        missing += f" after {counted(entry.dropped.after, 'split')}" if entry.dropped else ""
        cells = (
            [missing, "", ""]
            if score.mean is None
            else [number(score.mean), number(score.std), span(score.ci_low, score.ci_high)]
        )
        mark = " (fitted elsewhere)" * record.plan.algorithms[entry.algorithm].source.is_fitted_elsewhere
        rows.append([str(entry.rank or ""), entry.algorithm, *cells, _gap_cell(entry.vs_baseline) + mark])
    return Grid(
        ["rank", "algorithm", metric_in_units(record.plan), "std", "95% interval", "against the baseline"], rows
    )


def other_metrics(record: Record, intervals: bool) -> Grid | None:
    def cell(score: Estimate) -> str:
        if score.mean is None:
            return "not available"
        spread = "" if score.std is None else f" ± {number(score.std)}"
        return number(score.mean) + spread + (f" ({span(score.ci_low, score.ci_high)})" if intervals else "")

    names = list(record.result.methods)[1:]
    entries = [entry for entry in record.result.leaderboard if entry.status == "finished"]
    rows = [[entry.algorithm, *(cell(entry.estimates[name]) for name in names)] for entry in entries]
    note = "Mean ± standard deviation (95% interval)." if intervals else ""
    return (
        Grid(["algorithm", *(metric_in_units(record.plan, name) for name in names)], rows, "Other metrics", note)
        if names
        else None
    )


def final_scores(record: Record) -> Grid | None:
    if not (final := record.result.final_test) or not final.estimates:
        return None
    metrics = next(iter(final.estimates.values()))
    rows = [
        [metric_in_units(record.plan, metric), *(with_interval(own[metric]) for own in final.estimates.values())]
        for metric in metrics
    ]
    return Grid(["metric", *final.estimates], rows, f"On the {counted(final.n_rows, 'final test row')}")


def gaps_to_leader(record: Record) -> Grid:
    gaps = [entry.vs_leader for entry in record.result.leaderboard if entry.vs_leader]
    rows = [
        [gap.first, number(gap.gap, signed=True), span(gap.ci_low, gap.ci_high), number(gap.p_adjusted), gap.relation]
        for gap in gaps
    ]
    note = "Each interval is for its own pair. The p-values, which decide, are adjusted by Holm's method."
    return Grid(
        ["algorithm", f"gap in {metric_in_units(record.plan)}", "95% interval", "adjusted p", "it is"], rows, note=note
    )


def bootstrap_estimates(record: Record) -> Grid:
    rows = [
        [entry.algorithm, name, number(score.mean), number(score.b632), number(score.b632_plus)]
        for entry in record.result.leaderboard
        for name, score in entry.estimates.items()
        if score.b632 is not None
    ]
    return Grid(["algorithm", "metric", "out-of-bag (ranked on)", ".632", ".632+"], rows, "Bootstrap estimates")


# Each has a title. One that does not apply to a study is None or has no rows.
TABLES: tuple[Callable[[Record], Grid | None], ...] = (
    challenge.against_champion,
    challenge.dropped,
    challenge.thresholds,
    challenge.feature_sets,
    challenge.segments,
    bootstrap_estimates,
    final_scores,
)
