"""Plots of the out-of-fold predictions of one algorithm. Each function gives none where it does not apply."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from sklearn.metrics import roc_curve

from tracked_harness.record.record import Record
from tracked_harness.report.plots.canvas import Plot, add_key, frame, label, room_for
from tracked_harness.report.plots.colours import DISTINCT, GREY, colours
from tracked_harness.report.plots.comparison import date_axis, titled
from tracked_harness.report.plots.pooled import MOST_POOLED, Pooled
from tracked_harness.scoring.built_in.ranking import rankings
from tracked_harness.text import listing

_MOST_CLASSES, _MOST_CURVES, _MOST_PERIODS = 15, 24, 200
_RANDOM_DOTS, _WORST_DOTS = 1_000, 100


def _title(record: Record, what: str, name: str) -> str:
    return titled(record, f"{what}: {label(name, 24)}")


def _scatter(record: Record, name: str, what: str, ylabel: str, of_errors: bool) -> tuple[Axes, str]:
    pooled = Pooled.of(record, name)
    actual, predicted = pooled.answers.actual, pooled.prediction.values
    shown, note = np.arange(len(actual)), ""
    if len(actual) > _RANDOM_DOTS + _WORST_DOTS:
        worst = np.argpartition(-np.abs(actual - predicted), _WORST_DOTS)[:_WORST_DOTS]
        shown = np.union1d(worst, np.random.default_rng(0).choice(len(actual), _RANDOM_DOTS, replace=False))
        note = f"Of {len(actual):,} predictions, the {_WORST_DOTS} largest errors and a random {_RANDOM_DOTS:,}."
    axes, heights = frame(_title(record, what, name), 2.4, "predicted", ylabel, left=1), actual - of_errors * predicted
    axes.plot(predicted[shown], heights[shown], ".", color=colours(record.plan)[name], alpha=0.4)
    return axes, note


def predicted(record: Record, name: str) -> Iterator[Plot]:
    if not record.plan.rows.classes:
        axes, note = _scatter(record, name, "Actual against predicted", "actual", of_errors=False)
        ends = axes.get_ylim()
        axes.plot(ends, ends, "--", color=GREY, linewidth=1)
        yield Plot(axes, note)


def residuals(record: Record, name: str) -> Iterator[Plot]:
    if not record.plan.rows.classes:
        axes, note = _scatter(record, name, "Residuals", "actual − predicted", of_errors=True)
        axes.axhline(0, color=GREY, linestyle="--", linewidth=1)
        yield Plot(axes, note)


def over_time(record: Record, name: str) -> Iterator[Plot]:
    plan, rows = record.plan, record.plan.rows
    if rows.time is None or (rows.classes and rows.positive is None):
        return
    pooled = Pooled.of(record, name)
    pooled = pooled.take(np.argsort(rows.time[pooled.rows], kind="stable"))
    series, ylabel = [pooled.answers.actual, pooled.prediction.values], label(plan.info.data.target)
    if rows.positive is not None:
        series = [values == rows.positive for values in series]
        ylabel = f"share of {label(rows.classes[rows.positive], 18)}"
    step = np.unique(rows.time[pooled.rows], return_inverse=True)[1]
    most = min(_MOST_PERIODS, max(len(step) // 50, 5)) if rows.classes else _MOST_PERIODS
    period = step * min(most, step[-1] + 1) // (step[-1] + 1)
    sizes = np.bincount(period, pooled.weight)
    places, *means = (np.bincount(period, pooled.weight * one)[sizes > 0] / sizes[sizes > 0] for one in (step, *series))
    labels = ["actual", "predicted"]
    axes = frame(_title(record, "Over time", name), 2.2, "timestamps in order", ylabel, key=labels)
    shades = (GREY, colours(plan)[name])
    lines = [axes.plot(places, one, color=shade, linewidth=1)[0] for one, shade in zip(means, shades, strict=True)]
    add_key(axes, lines, labels)
    date_axis(axes, plan, step, pooled.rows)
    yield Plot(axes, f"The test rows, averaged in {len(sizes)} periods." if len(sizes) < len(step) else "")


def _commonest(record: Record, most: int) -> tuple[np.ndarray, str]:
    rows = record.plan.rows
    order = np.argsort(-rows.class_counts, kind="stable")
    rest = listing(rows.classes[place] for place in order[most:])
    return np.sort(order[:most]), f"Only the {most} largest classes are shown, and not {rest}." if rest else ""


def confusion(record: Record, name: str) -> Iterator[Plot]:
    classes = record.plan.rows.classes
    if not classes:
        return
    pooled, size, (shown, note) = Pooled.of(record, name), len(classes), _commonest(record, _MOST_CLASSES)
    cells = pooled.answers.actual * size + pooled.prediction.values
    counts = np.bincount(cells, pooled.weight, size**2).reshape(size, size)
    totals = counts.sum(axis=1, keepdims=True)
    shares = (counts / np.where(totals, totals, 1))[np.ix_(shown, shown)]
    labels = [label(classes[place], 18) for place in shown]
    slanted = max(map(len, labels)) * len(shown) > 30
    axes = frame(
        _title(record, "Confusion matrix", name),
        max(1.6, 0.26 * len(shown)),
        "predicted, as % of each actual class",
        "actual",
        left=room_for(labels) + 0.25,
        bottom=0.55 + (0.6 * room_for(labels) if slanted else 0),
    )
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(np.arange(len(shown)) + 0.5, labels, rotation=40 * slanted, ha="right" if slanted else "center")
    axes.set_yticks(np.arange(len(shown)) + 0.5, labels)
    axes.invert_yaxis()
    for (row, column), share in np.ndenumerate(shares):
        if share or size <= 4:
            text = ("<1" if 0 < share < 0.005 else f"{100 * share:.0f}") + "%" * (len(shown) < 8)
            ink = "w" if share > 0.55 else "k"
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=ink, size=9 if size < 10 else 7)
    yield Plot(axes, note)


def roc(record: Record, name: str) -> Iterator[Plot]:
    """With many classes, several plots, so that each class has a colour of its own."""
    rows, every = record.plan.rows, Pooled.of(record, name)
    if not rows.classes or not every.can_rank:
        return
    pooled = every.sample()
    ranked = rankings(pooled.answers, pooled.prediction)
    shown, note = _commonest(record, _MOST_CURVES)
    pairs = {place: ranked[place] for place in shown} if rows.positive is None else {rows.positive: ranked[0]}
    curves = {place: pair for place, pair in pairs.items() if 0 < pair[0].sum() < len(pair[0])}
    notes = ["Each class against the rest." if rows.positive is None else "", note]
    if lacking := listing(rows.classes[place] for place in pairs if place not in curves):
        notes.append(f"The test rows give no curve for {lacking}.")
    if pooled is not every:
        notes.append(f"From a random {MOST_POOLED:,} of the predictions.")
    shades = DISTINCT if rows.positive is None else (colours(record.plan)[name],)
    for start in range(0, len(curves), len(shades)):
        places = list(curves)[start : start + len(shades)]
        labels, lines = [label(rows.classes[place], 18) for place in places], []
        axes = frame(_title(record, "ROC curve", name), 2.4, "false positive rate", "true positive rate", key=labels)
        axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
        for place, shade in zip(places, shades, strict=False):
            false, true, _ = roc_curve(*curves[place], sample_weight=pooled.answers.weight)
            kept = np.linspace(0, len(false) - 1, min(len(false), 300)).astype(int)
            lines += axes.plot(false[kept], true[kept], color=shade)
        add_key(axes, lines, labels)
        yield Plot(axes, " ".join(filter(None, notes)))
