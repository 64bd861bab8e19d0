"""The normalised Gini coefficient: how well predictions order the target, as a share of the perfect order's.

For classes that is 2 AUC - 1.
"""

import numpy as np

from tracked_harness.data.rows import Answers
from tracked_harness.scoring.built_in.ranking import ROC_AUC
from tracked_harness.scoring.built_in.sums import varies, weighted_sums
from tracked_harness.scoring.metric import Metric, mean_actual
from tracked_harness.scoring.prediction import Prediction

_BINS = 128


def _lorenz_area(sums: np.ndarray) -> np.ndarray:
    """`sums` has the target's total and the weight at each score, lowest first. Ties share their middle rank."""
    total, weight = sums[..., 0], sums[..., 1]
    rank = (weight.cumsum(axis=-1) - weight / 2) / weight.sum(axis=-1, keepdims=True)
    return (total * (rank - 0.5)).sum(axis=-1)


def _by_level(answers: Answers, level: np.ndarray, size: int) -> np.ndarray:
    return weighted_sums(answers, level, size, answers.actual - answers.actual.mean())


def _exact(answers: Answers, prediction: Prediction) -> float:
    if answers.classes:
        return 2 * ROC_AUC.score(answers, prediction) - 1
    ranked = (np.unique(score, return_inverse=True) for score in (prediction.values, answers.actual))
    made, perfect = (_lorenz_area(_by_level(answers, level, len(levels))) for levels, level in ranked)
    return float(made / perfect)


def _tally(answers: Answers, prediction: Prediction, unit: np.ndarray, count: int) -> np.ndarray:
    if answers.classes:
        assert ROC_AUC.tally
        return ROC_AUC.tally(answers, prediction, unit, count)
    parts = []
    for score in (prediction.values, answers.actual):
        edges = np.sort(score)[np.arange(1, _BINS) * len(score) // _BINS]
        level = unit * _BINS + np.searchsorted(edges, score)
        parts.append(_by_level(answers, level, count * _BINS).reshape(count, -1))
    return np.hstack(parts)


def _finish(sums: np.ndarray, answers: Answers) -> np.ndarray:
    if answers.classes:
        assert ROC_AUC.finish
        return 2 * ROC_AUC.finish(sums, answers) - 1
    made, perfect = _lorenz_area(sums.reshape(len(sums), 2, _BINS, 2)).T
    return made / perfect


GINI = Metric(
    name="gini",
    greater_is_better=True,
    needs="ranking",
    bounds=(-1, 1),
    tally=_tally,
    finish=_finish,
    exact=_exact,
    best_constant=mean_actual,
    is_defined=lambda answers: ROC_AUC.is_defined(answers) if answers.classes else varies(answers),
)
