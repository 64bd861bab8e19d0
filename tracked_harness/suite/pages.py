"""A suite in sentences, tables and a plot."""

from collections.abc import Iterator

from tracked_harness.algorithms.catalogue.named import BASELINE
from tracked_harness.record.record import DESCRIPTION, MAIN_PLOT, REPORT
from tracked_harness.report.html.page import template
from tracked_harness.report.runs import links
from tracked_harness.report.tables.grid import Grid
from tracked_harness.report.text.content import is_inflated, short_id
from tracked_harness.suite.suite import Suite
from tracked_harness.suite.verdict import FEWEST_TABLES, means_of
from tracked_harness.text import counted, listing, markdown, number, quoted, shorten, span

_FEW_TABLES = 10
_GAPS = (
    "A gap of +0.1 means a tenth less loss, measured against the baseline's loss (or the worse algorithm's, if that is "
    "larger). A failure counts as -1. The verdict rests on a t-test over the tables, with Holm's correction. "
    "Wilcoxon's p is uncorrected."
)


def _inflated(suite: Suite) -> list[str]:
    return [name for name in suite.result.tables if is_inflated(suite.studies[name].record)]


def sentences(suite: Suite) -> Iterator[str]:
    result, verdict, tables = suite.result, suite.verdict, counted(len(suite.result.tables), "table")
    leader, gaps = quoted(verdict.leader), result.gaps
    if inflated := _inflated(suite):
        yield f"INFLATED: the scores on {listing(inflated)} are too good, so do not rely on this. See their findings."
    if verdict.leader is None:
        yield f"No verdict: that takes an algorithm and {FEWEST_TABLES} tables, and this has {tables} to go by."
    elif verdict.recommended is None:
        yield f"No default: over {tables}, the leader {leader} is not shown to beat the baseline."
    elif rivals := [name for name in verdict.could_be_best if name != verdict.leader]:
        yield f"Default to {leader}. It is best on average over {tables}, but is not shown to beat {listing(rivals)}."
    else:
        yield f"Default to {leader}. Over {tables}, it is shown to be the best."
    if any((gap.first, gap.second) == (verdict.recommended, BASELINE) and gap.relation != "better" for gap in gaps):
        yield "Its lead on the baseline is shown in most of the tables' own studies, though not by the test over them."
    if verdict.leader and len(result.tables) < _FEW_TABLES:
        yield "So few tables can miss a real gap, or agree by chance."
    yield from (f"{quoted(name)} failed on {listing(where)}." for name, where in result.failures.items() if where)
    if lacking := [name for name in suite.plan.errors | result.left_out if name not in result.tables]:
        yield f"Not counted: {listing(lacking)}."


def grids(suite: Suite) -> Iterator[Grid]:
    result, names, rows = suite.result, [*suite.scores.columns], []
    for gap in result.gaps:
        tests = [number(gap.p_adjusted), gap.relation, f"{gap.wins}-{gap.ties}-{gap.losses}", number(gap.wilcoxon_p)]
        rows.append([gap.first, gap.second, number(gap.gap, True), span(gap.ci_low, gap.ci_high), *tests])
    header = ["algorithm", "against", "gap", "95% interval", "p", "verdict", "won-tied-lost", "Wilcoxon's p"]
    yield Grid(header, rows, "Gaps over the tables", _GAPS)
    rows = []
    for table, study in suite.studies.items():
        means, chosen = means_of(study.record), study.verdict.recommended or "none"
        scores = [number(means[name]) if name in means else "failed" for name in names]
        rows.append([table, study.record.plan.metric.name, *scores, chosen, short_id(study.run_id or "")])
    yield Grid(["table", "metric", *names, "recommended", "study"], rows, "Scores on each table")


def problems(suite: Suite) -> Iterator[str]:
    yield from (f"{quoted(table)}: {why}" for table, why in (suite.plan.errors | suite.result.left_out).items())
    for table, study in suite.studies.items():
        for entry in study.record.result.leaderboard:
            if entry.error:
                yield f"{quoted(table)}: {quoted(entry.algorithm)} failed. {entry.error}"


def pages(suite: Suite, experiment_id: str) -> dict[str, str]:
    """The files that are for people, by name."""
    from tracked_harness.report.plots.canvas import house_style  # matplotlib is slow to import
    from tracked_harness.suite.plot import critical_difference

    with house_style():
        plot = suite.result.ranks and critical_difference(suite.result.ranks)
        files = {MAIN_PLOT: plot.svg} if plot else {}
    sections = {"The evidence": [*grids(suite)], "Mean ranks": plot and [plot], "What failed": [*problems(suite)]}
    is_clear = suite.verdict.could_be_best == (suite.verdict.recommended,)
    tone = "bad" if _inflated(suite) else "caution" if suite.has_failures else "good" if is_clear else "plain"
    report = f"[Full report]({links.report(experiment_id, suite.run_id or '')})"
    image = f"\n\n![Mean ranks](get-artifact?path={MAIN_PLOT}&run_uuid={suite.run_id})" if plot else ""
    return files | {
        REPORT: template("suite.html").render(suite=suite, tone=tone, sections=sections),
        DESCRIPTION: f"{markdown(shorten(suite.verdict.text, 1_000))} {report}{image}",
    }
