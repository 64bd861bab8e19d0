"""Plots of the out-of-fold predictions of one algorithm."""

import numpy as np
from matplotlib.axes import Axes
from sklearn.metrics import roc_curve

from tracked_harness.data.rows import Answers, Rows
from tracked_harness.record.record import Record
from tracked_harness.report.canvas import BLUE, COLOURS, GREY, WIDTH, frame, label, room_for
from tracked_harness.scoring.built_in.ranking import rankings
from tracked_harness.scoring.prediction import Prediction

_MOST_CLASSES, _MOST_DOTS, _MOST_RANKED = 15, 1_000, 100_000


def diagnostics(record: Record, name: str) -> list[tuple[str, Axes]]:
    plan = record.plan
    made = Prediction.join(
        [prediction for split in plan.splits if (prediction := record.fits[name, split.index].prediction)]
    )
    actual = plan.rows.actual[np.concatenate([split.test for split in plan.splits])]
    order = np.random.RandomState(0).permutation(len(actual))
    if not plan.rows.classes:
        return _residuals(actual[order[:_MOST_DOTS]], made.values[order[:_MOST_DOTS]])
    plots = [("Confusion matrix", _confusion(actual, made.values, plan.rows))]
    if made.probabilities is not None or made.decision is not None:
        plots.append(("ROC curve", _roc(actual[order[:_MOST_RANKED]], made.take(order[:_MOST_RANKED]), plan.rows)))
    if made.probabilities is not None:
        plots.append(("Calibration", _calibration(actual, made.probabilities, plan.rows)))
    return plots


def _residuals(actual: np.ndarray, predicted: np.ndarray) -> list[tuple[str, Axes]]:
    against, residuals = (
        frame(3.3, "predicted", ylabel, WIDTH / 2, left=1) for ylabel in ("actual", "actual − predicted")
    )
    against.plot(predicted, actual, ".", color=BLUE, alpha=0.4)
    against.plot([actual.min(), actual.max()], [actual.min(), actual.max()], "--", color=GREY)
    residuals.plot(predicted, actual - predicted, ".", color=BLUE, alpha=0.4)
    residuals.axhline(0, color=GREY, linestyle="--")
    for axes in (against, residuals):
        axes.locator_params(axis="x", nbins=3)
    return [("Actual against predicted", against), ("Residuals", residuals)]


def _commonest(rows: Rows, most: int) -> np.ndarray:
    return np.sort(np.argsort(-rows.class_counts, kind="stable")[:most])


def _confusion(actual: np.ndarray, predicted: np.ndarray, rows: Rows) -> Axes:
    size, shown = len(rows.classes), _commonest(rows, _MOST_CLASSES)
    counts = np.bincount(actual * size + predicted, minlength=size**2).reshape(size, size)
    shares = (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))[np.ix_(shown, shown)]
    labels = [label(rows.classes[place], 18) for place in shown]
    slanted = max(map(len, labels)) > (5 if size > 4 else 12)
    bottom = 0.55 + (0.6 * room_for(labels) if slanted else 0)
    part = f" (the {_MOST_CLASSES} largest classes)" if size > _MOST_CLASSES else ""
    xlabel, left = f"predicted, as a share of each actual class{part}", room_for(labels) + 0.25
    axes = frame(
        bottom + 0.7 + 0.3 * len(shown),
        xlabel,
        "actual",
        left=left,
        right=max(0.25, 5.5 - left - 0.6 * size),
        bottom=bottom,
    )
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(np.arange(len(shown)) + 0.5, labels, rotation=35 * slanted, ha="right" if slanted else "center")
    axes.set_yticks(np.arange(len(shown)) + 0.5, labels)
    axes.invert_yaxis()
    for (row, column), share in np.ndenumerate(shares):
        if share >= 0.005 or size <= 4:
            axes.text(
                column + 0.5, row + 0.5, f"{share:.0%}", ha="center", va="center", color="w" if share > 0.55 else "k"
            )
    return axes


def _unit_square(xlabel: str, ylabel: str) -> Axes:
    axes = frame(3.3, xlabel, ylabel, WIDTH / 2, left=0.7)
    axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
    axes.set_xticks([0, 0.5, 1])
    axes.set_yticks([0, 0.5, 1])
    return axes


def _roc(actual: np.ndarray, prediction: Prediction, rows: Rows) -> Axes:
    answers = Answers(actual, rows.classes, rows.positive)
    axes, curves = _unit_square("false positive rate", "true positive rate"), rankings(answers, prediction)
    classes = _commonest(rows, len(COLOURS)) if rows.positive is None else [rows.positive]
    lines = []
    for place, colour in zip(classes, COLOURS, strict=False):
        false, true, _ = roc_curve(*curves[place if rows.positive is None else 0])
        kept = np.linspace(0, len(false) - 1, min(len(false), 300)).astype(int)
        lines += axes.plot(false[kept], true[kept], color=colour)
    axes.legend(lines, [label(rows.classes[place], 18) for place in classes], loc="lower right")
    return axes


def _calibration(actual: np.ndarray, probabilities: np.ndarray, rows: Rows) -> Axes:
    if rows.positive is None:
        chance, hit, of = probabilities.max(axis=1), probabilities.argmax(axis=1) == actual, "the predicted class"
    else:
        chance, hit, of = (
            probabilities[:, rows.positive],
            actual == rows.positive,
            label(rows.classes[rows.positive], 18),
        )
    axes = _unit_square(f"probability of {of}", "observed share")
    tenth = np.searchsorted(np.quantile(chance, np.linspace(0.1, 0.9, 9)), chance)
    sizes = np.bincount(tenth)
    axes.plot(*(np.bincount(tenth, values)[sizes > 0] / sizes[sizes > 0] for values in (chance, hit)), "o-", color=BLUE)
    return axes
