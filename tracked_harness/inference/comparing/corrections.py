"""Point estimates that correct a known bias. Nothing is ranked on them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tracked_harness.data.rows import Answers
from tracked_harness.inference.variance.formulas import point_632
from tracked_harness.inference.variance.measure import Measurement
from tracked_harness.inference.variance.out_of_fold import OutOfFoldRows
from tracked_harness.scoring.metric import Metric
from tracked_harness.scoring.prediction import Prediction


def selection_optimism(found: Measurement, ranking: Sequence[str]) -> float | None:
    """How much the first algorithm, the leader, gained from being picked as the best.

    This is BBC-CV: pick the winner on resampled rows and score it on the others. The leader is scored on those
    same rows, so that pooling the splits, which shifts both alike, cancels out.
    """
    metric, tested, rows = found.metric, found.tested, [found.names.index(name) for name in ranking]
    draws = tested.draws_for(metric)
    weights = np.vstack([draws, draws == 0])
    if found.basis.source == "windows" and not found.squared:  # pooled, the worst windows would outweigh the rest
        by_window = weights[:, tested.unit[np.searchsorted(tested.split_of, np.flatnonzero(found.usable))]]
        with np.errstate(invalid="ignore"):
            scores = found.scores[rows][:, found.usable] @ by_window.T / by_window.sum(axis=1)
    else:
        scores = np.array([tested.scores_under(weights, metric, Prediction.join(found.made[row])) for row in rows])
    drawn, others = np.split(metric.sign * scores, 2, axis=1)
    usable = ~np.isnan(drawn + others).any(axis=0)
    if not usable.any():
        return None
    drawn, others = drawn[:, usable], others[:, usable]
    winners = np.isclose(drawn, drawn.max(axis=0), rtol=1e-12, atol=0)
    return max(0.0, float(np.mean(others[0] - (others * winners).sum(axis=0) / winners.sum(axis=0))))


def bootstrap_632(
    metric: Metric, out_of_bag: Sequence[Prediction], apparent: Prediction, tested: OutOfFoldRows
) -> tuple[float, float] | tuple[None, None]:
    """The .632 and .632+ estimates, for a metric that is a mean of row losses or the root of one."""
    base = metric.root_of or metric
    if base.per_row is None or not base.accepts(apparent):
        return None, None
    answers = tested.rows.answers(tested.rows.order)
    if (unrelated := _unrelated_score(base, answers, apparent)) is None:
        return None, None
    totals = np.bincount(tested.positions, base.per_row(tested.answers, Prediction.join(out_of_bag)))
    by_row = totals[tested.distinct] / np.bincount(tested.positions)[tested.distinct]
    scores = (
        np.average(by_row, weights=tested.rows.answers(tested.distinct).weight),
        np.average(base.per_row(answers, apparent), weights=answers.weight),
        unrelated,
    )
    losses = [-base.sign * float(score) for score in scores]
    plain, plus = (-base.sign * loss for loss in point_632(*losses))
    return (plain**0.5, plus**0.5) if metric.root_of else (plain, plus)


def _unrelated_score(metric: Metric, answers: Answers, prediction: Prediction) -> float | None:
    """The mean score over all pairs of an actual value and a prediction, without forming the pairs."""
    if not answers.classes:
        return metric.no_information(answers, prediction) if metric.no_information else None
    assert metric.per_row
    shares = np.bincount(answers.actual, answers.weight)
    as_if_all = [replace(answers, actual=np.full_like(answers.actual, label)) for label in range(len(shares))]
    scores = [np.average(metric.per_row(one, prediction), weights=answers.weight) for one in as_if_all]
    return float(np.average(scores, weights=shares))
