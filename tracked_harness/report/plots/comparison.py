"""Plots of the comparison. Each function gives none where it has nothing to show."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from tracked_harness.algorithms.catalogue.named import BASELINE
from tracked_harness.record.plan import Plan
from tracked_harness.record.record import Record
from tracked_harness.report.plots.canvas import Plot, add_key, frame, label, named_rows, room_for
from tracked_harness.report.plots.colours import GREY, colours
from tracked_harness.report.text.content import coverage, is_inflated, main_estimate, metric_in_units, ranked
from tracked_harness.text import listing

_MAP_ROWS, _MAP_SPLITS = 300, 100
_MOST_LINES, _MOST_POINTS, _MOST_BINS = 8, 60, 250


def titled(record: Record, title: str) -> str:
    """A plot may be copied out of its page, so it carries the warning itself."""
    return f"{title} (INFLATED)" if is_inflated(record) else title


def _axis_label(record: Record) -> str:
    metric = record.plan.metric
    return f"{label(metric_in_units(record.plan))} ({'higher' if metric.greater_is_better else 'lower'} is better)"


def _intervals(
    record: Record, title: str, names: list[str], values: Sequence[Sequence[float | None]], xlabel: str
) -> Axes:
    axes, palette = named_rows(titled(record, title), names, xlabel), colours(record.plan)
    middle, low, high = np.array(values, dtype=float).reshape(-1, 3).T
    axes.hlines(range(len(names)), low, high, colors=[palette[name] for name in names], linewidth=2)
    axes.scatter(middle, range(len(names)), c=[palette[name] for name in names], s=30, zorder=3)
    if record.result.verdict.recommended in names:
        axes.get_yticklabels()[names.index(record.result.verdict.recommended)].set_fontweight("bold")
    return axes


def scores(record: Record) -> Iterator[Plot]:
    estimates = {entry.algorithm: main_estimate(record, entry) for entry in ranked(record)}
    values = [(score.mean, score.ci_low, score.ci_high) for score in estimates.values()]
    axes = _intervals(record, "Scores with 95% intervals", list(estimates), values, _axis_label(record))
    notes = ["The recommended algorithm is in bold."] if record.result.verdict.recommended else []
    if BASELINE in estimates:
        axes.axvline(estimates[BASELINE].mean or 0, color=GREY, linestyle="--", linewidth=1)
        notes.append("The dashed line is the baseline.")
    if unranked := [name for name in record.plan.algorithms if name not in estimates]:
        notes.append(f"Left out for having no rank: {listing(unranked)}.")
    yield Plot(axes, " ".join(notes))


def gaps(record: Record) -> Iterator[Plot]:
    every = [entry.vs_leader for entry in ranked(record) if entry.vs_leader]
    shown = [gap for gap in every if gap.first != BASELINE] or every
    if not shown:
        return
    axes = _intervals(
        record,
        "Paired gaps with 95% intervals",
        [gap.first for gap in shown],
        [(gap.gap, gap.ci_low, gap.ci_high) for gap in shown],
        f"{label(record.plan.metric.name, 20)} minus that of {label(shown[0].second, 20)}",
    )
    axes.axvline(0, color="black", linewidth=1)
    notes = ["The baseline is left to the table, since it would squeeze the rest."] if shown != every else []
    if margin := record.plan.info.margin:
        axes.axvspan(-margin, margin, color=GREY, alpha=0.15, linewidth=0)
        notes.append("The band is your margin.")
    yield Plot(axes, " ".join(notes))


def by_fold(record: Record) -> Iterator[Plot]:
    plan, names = record.plan, [entry.algorithm for entry in ranked(record)]
    values = np.array([main_estimate(record, entry).scores for entry in ranked(record)], dtype=float)
    count, title, note = len(plan.splits), titled(record, "Score on each fold"), ""
    if count < 2 or np.isnan(values).all():
        return
    xlabel = "fold, and the start of its test period" if plan.info.times else "fold"
    if len(names) <= _MOST_LINES and count <= _MOST_POINTS:
        labels, palette = [label(name) for name in names], colours(plan)
        axes = frame(
            title, 2, xlabel, label(metric_in_units(plan)), bottom=0.7 if plan.info.times else 0.55, key=labels
        )
        lines = [
            axes.plot(range(1, count + 1), row, ".--" if name == BASELINE else ".-", color=palette[name])[0]
            for name, row in zip(names, values, strict=True)
        ]
        add_key(axes, lines, labels)
        _name_folds(axes, plan, "\n")
    else:
        axes = named_rows(title, names, xlabel, right=1)
        bins = [np.ma.masked_invalid(part).mean(axis=1) for part in np.array_split(values, min(count, _MOST_BINS), 1)]
        scale = "viridis" if plan.metric.greater_is_better else "viridis_r"
        extent = (0.5, count + 0.5, len(names) - 0.5, -0.5)
        image = axes.imshow(np.ma.column_stack(bins), scale, aspect="auto", interpolation="none", extent=extent)
        axes.figure.colorbar(image, cax=axes.inset_axes((1.02, 0, 0.04, 1)))
        _name_folds(axes, plan, ": ", most=2)
        note = f"The colour is {_axis_label(record)}." + " Neighbouring folds are averaged." * (count > _MOST_BINS)
    yield Plot(axes, note)


def _name_folds(axes: Axes, plan: Plan, between: str, most: int = 3) -> None:
    if not plan.info.times:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        return
    shown = [plan.splits[index] for index in np.unique(np.linspace(0, len(plan.splits) - 1, most).astype(int))]
    labels = [f"{split.index + 1}{between}{plan.period(split.test)[0]}" for split in shown]
    _set_dates(axes, [split.index + 1 for split in shown], labels)


def _set_dates(axes: Axes, places: Sequence[float], labels: Sequence[str]) -> None:
    """The outer two are turned inwards, or they would run off the figure."""
    axes.set_xticks(places, labels, fontsize=8)
    axes.get_xticklabels()[0].set_horizontalalignment("left")
    axes.get_xticklabels()[-1].set_horizontalalignment("right")


def date_axis(axes: Axes, plan: Plan, places: np.ndarray, rows: np.ndarray) -> None:
    """Dates at both ends and near the middle. `rows` are in time order, and are drawn at `places`."""
    if plan.rows.time is None or not plan.info.times:
        return
    known = np.flatnonzero(np.isin(plan.rows.time[rows], list(plan.info.times)))
    middle = known[np.abs(places[known] - (places[0] + places[-1]) / 2).argmin()]
    labels = {at: plan.period(rows[[at]])[0] for at in (known[0], middle, known[-1])}
    is_clear = 0.38 < (places[middle] - places[0]) / (np.ptp(places) or 1) < 0.62 and len(labels[middle]) <= 10
    shown = [at for at in labels if is_clear or at in (known[0], known[-1])]
    _set_dates(axes, places[shown].tolist(), [labels[at] for at in shown])


def split_map(record: Record) -> Iterator[Plot]:
    plan = record.plan
    order, count = plan.rows.order, len(plan.splits)
    shown = order[np.linspace(0, len(order) - 1, min(len(order), _MAP_ROWS)).round().astype(int)]
    lines = []
    for index in np.linspace(0, count - 1, min(count, _MAP_SPLITS)).round().astype(int):
        side, split = np.zeros(len(plan.rows.role), dtype=np.int8), plan.splits[index]
        side[split.train], side[split.test] = 1, 2
        lines.append(side[shown])
    shades = {"unused": "#F0F0F0", "training": "#BBD9EE", "test": "#333333"}
    xlabel = "rows in the file's order" if plan.rows.time is None else "rows in time order"
    axes = frame("Training and test rows", min(2, 0.5 + 0.12 * count), xlabel, "fold", left=0.7, key=list(shades))
    scale, extent = ListedColormap(list(shades.values())), (0, len(order), count + 0.5, 0.5)
    axes.imshow(lines, scale, vmin=0, vmax=2, aspect="auto", interpolation="none", extent=extent)
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
    date_axis(axes, plan, np.arange(len(order)), order)
    add_key(axes, [Patch(color=shade) for shade in shades.values()], list(shades))
    is_sample = len(order) > _MAP_ROWS or count > _MAP_SPLITS
    yield Plot(axes, f"{coverage(plan)}." + " The map shows an evenly spaced sample." * is_sample)


def against_time(record: Record) -> Iterator[Plot]:
    entries = [entry for entry in ranked(record) if entry.algorithm != BASELINE]
    if not entries:
        return
    palette, labels = colours(record.plan), [label(entry.algorithm) for entry in entries]
    seconds = np.log10([max(entry.fit_seconds, 1e-4) for entry in entries])
    means = np.array([main_estimate(record, entry).mean for entry in entries], dtype=float)
    axes = frame(
        titled(record, "Score against fit time"),
        max(2, 0.19 * len(entries)),
        "seconds for one split (log scale)",
        label(metric_in_units(record.plan)),
        right=room_for(labels),
    )
    axes.scatter(seconds, means, c=[palette[entry.algorithm] for entry in entries], zorder=3)
    powers = range(int(np.floor(seconds.min())), int(np.ceil(seconds.max() + 0.1)) + 1)
    axes.set_xticks(powers, [f"{10.0**power:g}" for power in powers])
    axes.margins(y=0.15)
    axes.set_xlim(powers[0] - 0.15, powers[-1] + 0.15)
    # The names stand in a column in the order of the points, so none can hide another.
    for row, at in enumerate(np.argsort(means, kind="stable")):
        line = {"arrowstyle": "-", "color": palette[entries[at].algorithm], "linewidth": 0.5, "relpos": (0, 0.5)}
        spot = (1.03, (row + 0.5) / len(entries))
        axes.annotate(labels[at], (seconds[at], means[at]), spot, "data", "axes fraction", line, va="center")
    yield Plot(axes, "Times leave out preparation that algorithms share, and the baseline. They decide nothing.")
