"""Point estimates that correct a known bias. Nothing is ranked on them."""

from collections.abc import Sequence

import numpy as np

from tracked_harness.analysis.formulas import point_632
from tracked_harness.analysis.tested import Tested
from tracked_harness.metrics.base import Metric, Prediction
from tracked_harness.metrics.builtin import BUILT_IN


def selection_optimism(metric: Metric, predictions: Sequence[Sequence[Prediction]], tested: Tested) -> float | None:
    """How much the first algorithm, the leader, gained from being picked as the best.

    This is BBC-CV: pick the winner on resampled rows and score it on the others. The leader is scored on those
    same rows, so that pooling the splits, which shifts both alike, cancels out.
    """
    draws = tested.draws_for(metric)
    weights = np.vstack([draws, draws == 0])
    scores = metric.sign * np.array([tested.scores_under(weights, metric, Prediction.join(p)) for p in predictions])
    drawn, others = np.split(scores, 2, axis=1)
    usable = ~np.isnan(drawn + others).any(axis=0)
    if not usable.any():
        return None
    drawn, others = drawn[:, usable], others[:, usable]
    winners = np.isclose(drawn, drawn.max(axis=0), rtol=1e-12, atol=0)
    return max(0.0, float(np.mean(others[0] - (others * winners).sum(axis=0) / winners.sum(axis=0))))


def bootstrap_632(
    metric: Metric, out_of_bag: Sequence[Prediction], apparent: Prediction, tested: Tested
) -> tuple[float, float] | tuple[None, None]:
    """The .632 and .632+ estimates, for a metric that is a mean of row losses or the root of one."""
    base = BUILT_IN["mse"] if metric is BUILT_IN["rmse"] else metric
    if base.per_row is None or base.lacks(apparent):
        return None, None
    rows, actual = tested.rows, tested.rows.actual[tested.rows.order]
    totals = np.bincount(tested.positions, base.per_row(tested.actual, Prediction.join(out_of_bag), rows))
    by_row = totals[tested.distinct] / np.bincount(tested.positions)[tested.distinct]
    scores = (
        by_row.mean(),
        base.per_row(actual, apparent, rows).mean(),
        _unrelated_score(base, actual, apparent, tested),
    )
    plain, plus = (-base.sign * loss for loss in point_632(*(-base.sign * float(score) for score in scores)))
    return (plain, plus) if base is metric else (plain**0.5, plus**0.5)


def _unrelated_score(metric: Metric, actual: np.ndarray, prediction: Prediction, tested: Tested) -> float:
    """The mean score over all pairs of an actual value and a prediction, without forming the pairs."""
    assert metric.per_row
    if tested.rows.classes:
        scores = [
            metric.per_row(np.full_like(actual, label), prediction, tested.rows).mean() for label in np.unique(actual)
        ]
        return float(np.average(scores, weights=np.unique(actual, return_counts=True)[1]))
    values = prediction.values
    if metric is BUILT_IN["mse"]:
        return float(actual.var() + values.var() + (actual.mean() - values.mean()) ** 2)
    ordered = np.sort(actual)
    sums, below = np.r_[0, ordered.cumsum()], np.searchsorted(ordered, values)
    return float(np.mean(values * (2 * below - len(ordered)) + sums[-1] - 2 * sums[below]) / len(ordered))
