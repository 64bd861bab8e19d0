"""Plots of the comparison."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.ticker import MaxNLocator

from tracked_harness.algorithms.catalogue import BASELINE
from tracked_harness.record.record import Record
from tracked_harness.record.result import Entry
from tracked_harness.report.canvas import BLUE, COLOURS, GREEN, GREY, frame, label, named_rows, room_for
from tracked_harness.report.content import main_estimate

MAP_ROWS, MAP_SPLITS = 300, 100
_MOST_LINES, _MOST_POINTS = len(COLOURS) + 1, 60


def ranked(record: Record) -> list[Entry]:
    return [entry for entry in record.result.leaderboard if entry.rank]


def _colour(record: Record, name: str) -> str:
    return GREY if name == BASELINE else GREEN if name == record.result.verdict.recommended else BLUE


def _axis_label(record: Record) -> str:
    metric = record.plan.metric
    return f"{metric.name} ({'higher' if metric.greater_is_better else 'lower'} is better)"


def _intervals(record: Record, names: list[str], values: Sequence[Sequence[float | None]], xlabel: str) -> Axes:
    axes = named_rows(names, xlabel)
    middle, low, high = np.array(values, dtype=float).reshape(-1, 3).T
    colours = [_colour(record, name) for name in names]
    axes.hlines(range(len(names)), low, high, colors=colours, linewidth=2)
    axes.scatter(middle, range(len(names)), c=colours, s=30, zorder=3)
    return axes


def scores(record: Record) -> Axes:
    estimates = {entry.algorithm: main_estimate(record, entry) for entry in ranked(record)}
    values = [(score.mean, score.ci_low, score.ci_high) for score in estimates.values()]
    key = "; green: recommended" if record.result.verdict.recommended else ""
    axes = _intervals(record, list(estimates), values, f"{_axis_label(record)}, 95% intervals{key}")
    if BASELINE in estimates:
        axes.axvline(estimates[BASELINE].mean or 0, color=GREY, linestyle="--", linewidth=1)
    return axes


def gaps(record: Record) -> Axes | None:
    found = [entry.vs_leader for entry in ranked(record) if entry.vs_leader]
    # The baseline is usually far behind, and would squeeze the gaps that matter.
    found = [gap for gap in found if gap.first != BASELINE] or found
    if not found:
        return None
    xlabel = f"{record.plan.metric.name} minus that of {label(found[0].second)}, 95% intervals"
    axes = _intervals(
        record, [gap.first for gap in found], [(gap.gap, gap.ci_low, gap.ci_high) for gap in found], xlabel
    )
    axes.axvline(0, color="black", linewidth=1)
    if margin := record.plan.info.margin:
        axes.axvspan(-margin, margin, color=GREY, alpha=0.15, linewidth=0)
    return axes


def by_fold(record: Record) -> Axes | None:
    names = [entry.algorithm for entry in ranked(record)]
    values = np.array([main_estimate(record, entry).scores for entry in ranked(record)], dtype=float)
    count = len(record.plan.splits)
    if count < 2 or np.isnan(values).all():
        return None
    if len(names) <= _MOST_LINES and count <= _MOST_POINTS:
        labels, colours = [label(name, 28) for name in names], iter(COLOURS)
        axes = frame(2.8, "fold", record.plan.metric.name, right=room_for(labels) + 0.4)
        lines = [
            axes.plot(
                range(1, count + 1),
                row,
                ".--" if name == BASELINE else ".-",
                color=GREY if name == BASELINE else next(colours, GREY),
            )[0]
            for name, row in zip(names, values, strict=True)
        ]
        axes.legend(lines, labels, loc="upper left", bbox_to_anchor=(1, 1))
    else:
        axes = named_rows(names, f"fold; colour: {_axis_label(record)}", right=1.1)
        # Beyond what the page can show, neighbouring folds are averaged.
        bins = [np.ma.masked_invalid(part).mean(axis=1) for part in np.array_split(values, min(count, 250), axis=1)]
        colours_name = "viridis" if record.plan.metric.greater_is_better else "viridis_r"
        extent = (0.5, count + 0.5, len(names) - 0.5, -0.5)
        image = axes.imshow(np.ma.column_stack(bins), colours_name, aspect="auto", interpolation="none", extent=extent)
        axes.figure.colorbar(image, cax=axes.inset_axes((1.02, 0, 0.025, 1)))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    return axes


def split_map(record: Record) -> Axes:
    plan = record.plan
    order, count = plan.rows.order, len(plan.splits)
    shown = order[np.linspace(0, len(order) - 1, min(len(order), MAP_ROWS)).round().astype(int)]
    lines = []
    for index in np.linspace(0, count - 1, min(count, MAP_SPLITS)).round().astype(int):
        side, split = np.zeros(len(plan.rows.role), dtype=np.int8), plan.splits[index]
        side[split.train], side[split.test] = 1, 2
        lines.append(side[shown])
    along = "the file's order" if plan.rows.time is None else "time order"
    axes = frame(min(3.4, 1.1 + 0.12 * count), f"rows in {along}; blue: training, orange: test, white: unused", "fold")
    colours, extent = ListedColormap(["white", "#BBD9EE", COLOURS[1]]), (0, len(order), count + 0.5, 0.5)
    axes.imshow(lines, colours, vmin=0, vmax=2, aspect="auto", interpolation="none", extent=extent)
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
    return axes


def against_time(record: Record) -> Axes | None:
    entries = [entry for entry in ranked(record) if entry.algorithm != BASELINE]
    if not entries:
        return None
    seconds = np.array([max(entry.fit_seconds, 1e-4) for entry in entries])
    means = np.array([main_estimate(record, entry).mean for entry in entries], dtype=float)
    axes = frame(2.8, "seconds to fit and predict one split (log scale); numbers are ranks", record.plan.metric.name)
    axes.scatter(np.log10(seconds), means, c=[_colour(record, entry.algorithm) for entry in entries])
    powers = range(int(np.floor(np.log10(seconds.min()))), int(np.ceil(np.log10(seconds.max()) + 0.1)) + 1)
    axes.set_xticks(powers, [f"{10.0**power:g}" for power in powers])
    axes.margins(y=0.15)
    axes.set_xlim(powers[0] - 0.15, powers[-1] + 0.15)
    taken: list[np.ndarray] = []
    for entry, x, y in zip(entries, np.log10(seconds), means, strict=True):
        text = f"{entry.rank} {label(entry.algorithm, 18)}" if len(entries) <= _MOST_LINES else str(entry.rank)
        spot = np.array([x / len(powers) * 90 / max(len(text), 3), y / (np.ptp(means) or 1) * 11])
        if all(np.abs(spot - other).max() >= 1 for other in taken):  # a better rank has the place
            taken.append(spot)
            axes.annotate(text, (x, y), xytext=(0, 5), textcoords="offset points", ha="center")
    return axes
