"""The plot of the mean ranks."""

from tracked_harness.report.plots.canvas import Plot, named_rows
from tracked_harness.report.plots.colours import DISTINCT
from tracked_harness.suite.statistics import Ranks
from tracked_harness.text import number


def critical_difference(ranks: Ranks) -> Plot:
    means, critical = list(ranks.means.values()), ranks.critical_difference
    axes = named_rows(f"Critical difference: {critical:.2f}", list(ranks.means), "mean rank (1 is best)")
    axes.axvspan(means[0] - critical / 2, means[0] + critical / 2, color="#eeeeee")
    axes.errorbar(means, range(len(means)), xerr=critical / 2, fmt="o", color=DISTINCT[0], capsize=3)
    axes.set_xticks(range(1, len(means) + 1, 1 + len(means) // 12))
    note = (
        "Each bar is one critical difference long, so ranks whose bars do not overlap differ by Nemenyi's test. "
        f"Friedman's χ² is {number(ranks.friedman)}, with p = {number(ranks.friedman_p)}. Ranks only describe: those "
        "of two algorithms change when a third is added."
    )
    return Plot(axes, note)
