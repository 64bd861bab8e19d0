"""Calibration and lift of the algorithms that are still in the running."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes

from tracked_harness.record.record import Record
from tracked_harness.report.plots.canvas import Plot, add_key, frame, label
from tracked_harness.report.plots.colours import GREY, colours
from tracked_harness.report.plots.comparison import titled
from tracked_harness.report.plots.pooled import MOST_POOLED, SHARES, Pooled
from tracked_harness.report.tables.grid import Grid
from tracked_harness.text import listing

_TOP_PERCENTS = (5, 10, 20, 50)
Curves = dict[str, tuple[np.ndarray, np.ndarray]]


def _draw(record: Record, title: str, xlabel: str, ylabel: str, curves: Curves, style: str) -> Axes:
    labels, palette = [label(name) for name in curves], colours(record.plan)
    axes = frame(titled(record, title), 2.4, xlabel, ylabel, key=labels)
    add_key(axes, [axes.plot(*curve, style, color=palette[name])[0] for name, curve in curves.items()], labels)
    return axes


def _left_out(record: Record, names: Sequence[str], shown: Curves, reason: str) -> str:
    lacking = [name for name in names if name not in shown]
    is_sample = sum(split.n_test for split in record.plan.splits) > MOST_POOLED
    sample = f" From a random {MOST_POOLED:,} of the predictions." if is_sample else ""
    return sample + (f" Left out for giving no {reason}: {listing(lacking)}." if lacking else "")


def calibration(record: Record, names: Sequence[str]) -> Iterator[Plot]:
    rows = record.plan.rows
    curves = {name: curve for name in names if (curve := Pooled.of(record, name).sample().calibration())}
    if not curves:
        return
    of = "the predicted class" if rows.positive is None else label(rows.classes[rows.positive], 18)
    xlabel, ylabel = (f"probability of {of}", "observed share") if rows.classes else ("mean predicted", "mean actual")
    axes = _draw(record, "Calibration", xlabel, ylabel, curves, ".-")
    values = np.concatenate([part for curve in curves.values() for part in curve])
    ends = [0, 1] if rows.classes else [values.min(), values.max()]
    axes.plot(ends, ends, "--", color=GREY, linewidth=1, zorder=1)
    note = "Each point is a tenth of an algorithm's predictions. On the dashed line they are right on average."
    yield Plot(axes, note + _left_out(record, names, curves, "probabilities"))


def learning_curves(record: Record, scores: dict[str, dict[float, float]]) -> Plot:
    curves = {name: (np.array(list(own)), np.array(list(own.values()))) for name, own in scores.items()}
    axes = _draw(record, "Learning curves", "training rows", label(record.plan.metric.name), curves, "o-")
    kept = "the latest of the training rows" if record.plan.runs_forward else "a random part, with any groups whole"
    return Plot(
        axes, f"The test rows stay the same. A smaller size is {kept}. A size at which a fit fails is left out."
    )


def _outcome(record: Record) -> str:
    rows = record.plan.rows
    if rows.positive is not None:
        return f"share of {label(rows.classes[rows.positive])}"
    return "share of a class, averaged over the classes," if rows.classes else "mean of the target"


def lift(record: Record, names: Sequence[str]) -> Iterator[Plot]:
    return iter(lift_with_table(record, names)[0])


def lift_with_table(record: Record, names: Sequence[str]) -> tuple[list[Plot], Grid]:
    gains = {name: Pooled.of(record, name).sample().gains() for name in names}
    curves = {name: (100 * SHARES[1:], found[1:] / SHARES[1:]) for name, found in gains.items() if found is not None}
    rows = [[name, *(f"{lifts[percent - 1]:.2f}" for percent in _TOP_PERCENTS)] for name, (_, lifts) in curves.items()]
    table = Grid(["lift of", *(f"top {percent}%" for percent in _TOP_PERCENTS)], rows)
    if not curves:
        return [], table
    axes = _draw(record, "Lift", "top % of rows, by prediction", "times the average", curves, "-")
    axes.axhline(1, color=GREY, linestyle="--", linewidth=1)
    note = f"The {_outcome(record)} in the top rows, over that in all rows. The dashed line is chance."
    return [Plot(axes, note + _left_out(record, names, curves, "scores to rank by"))], table
