"""The plot of a race."""

from collections.abc import Iterator

import numpy as np
from matplotlib.ticker import MaxNLocator

from tracked_harness.record.record import Record
from tracked_harness.report.plots.canvas import Plot, label, named_rows
from tracked_harness.report.plots.colours import colours
from tracked_harness.report.plots.comparison import titled
from tracked_harness.report.text.content import main_estimate
from tracked_harness.text import number


def race(record: Record) -> Iterator[Plot]:
    plan = record.plan
    entries = [entry for entry in record.result.leaderboard if entry.algorithm in plan.challengers]
    entries = [entry for entry in entries if entry.rank or entry.dropped]
    if not entries or not (plan.info.race or plan.dropped):
        return
    names, palette = [entry.algorithm for entry in entries], colours(plan)
    axes = named_rows(titled(record, "The race"), names, "splits that it ran", right=0.8)
    lengths = [entry.dropped.after if entry.dropped else len(plan.splits) for entry in entries]
    axes.barh(np.arange(len(names)), lengths, height=0.6, color=[palette[name] for name in names])
    for place, (entry, length) in enumerate(zip(entries, lengths, strict=True)):
        text = number(main_estimate(record, entry).mean)
        if left := entry.dropped:
            text = f"× {number(left.gap.gap if left.gap else None, True)}"
        axes.annotate(text, (length, place), (4, 0), textcoords="offset points", va="center", annotation_clip=False)
    axes.set_xlim(0, len(plan.splits))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    metric = label(plan.metric.name)
    yield Plot(
        axes, f"× marks a drop, with the gap in {metric} to the leader at that point. The others show their {metric}."
    )
