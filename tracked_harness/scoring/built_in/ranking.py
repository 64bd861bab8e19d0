"""Metrics of the order in which a model puts the rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tracked_harness.data.rows import Answers
from tracked_harness.scoring.built_in.sums import class_sizes, effective_sizes, ratio, weighted_counts
from tracked_harness.scoring.metric import Metric
from tracked_harness.scoring.prediction import Prediction

_RANK_BINS = 128
_KOLMOGOROV_MEAN = np.sqrt(np.pi / 2) * np.log(2)


def rankings(answers: Answers, prediction: Prediction) -> list[tuple[np.ndarray, np.ndarray]]:
    """(has the class, score for it) for the positive class, or for each class against the rest."""
    actual, positive = answers.actual, answers.positive
    if positive is not None and prediction.decision is not None:
        return [(actual == positive, prediction.decision if positive else -prediction.decision)]
    assert prediction.probabilities is not None
    classes = range(len(answers.classes)) if positive is None else [positive]
    return [(actual == label, prediction.probabilities[:, label]) for label in classes]


def _sides(answers: Answers, hit: np.ndarray, level: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    return weighted_counts(answers, level, size, where=hit), weighted_counts(answers, level, size, where=~hit)


def _at_each_score(answers: Answers, hit: np.ndarray, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    levels, level = np.unique(score, return_inverse=True)
    return _sides(answers, hit, level, len(levels))


def _bins(answers: Answers) -> int:
    return _RANK_BINS if len(answers.classes) <= 10 else _RANK_BINS // 4


def _tally(answers: Answers, prediction: Prediction, unit: np.ndarray, count: int) -> np.ndarray:
    parts, size = [], _bins(answers)
    for hit, score in rankings(answers, prediction):
        # Half the edges follow each side, so that a rare class is not lumped into one bin.
        sides = [np.sort(side) for side in (score[hit], score[~hit]) if len(side)]
        edges = np.unique([side[np.arange(1, size // 2) * len(side) // (size // 2)] for side in sides])
        level = unit * size + np.searchsorted(edges, score, side="right")
        parts += [side.reshape(count, size) for side in _sides(answers, hit, level, count * size)]
    return np.hstack(parts)


def _has_every_class(answers: Answers) -> bool:
    return bool(np.bincount(answers.actual, minlength=len(answers.classes)).all())


def _twice_the_rarest(answers: Answers) -> float:
    return 2 * float(class_sizes(answers).min())


def _from_ranking(name: str, area: Callable[[np.ndarray, np.ndarray], np.ndarray], **traits: Any) -> Metric:
    """`area` takes the weights of the positive and of the negative rows at each score, lowest first."""

    def exact(answers: Answers, prediction: Prediction) -> float:
        return float(np.mean([area(*_at_each_score(answers, *one)) for one in rankings(answers, prediction)]))

    def finish(sums: np.ndarray, answers: Answers) -> np.ndarray:
        sides = sums.reshape(len(sums), -1, 2, _bins(answers))
        return area(sides[:, :, 0], sides[:, :, 1]).mean(axis=1)

    return Metric(
        name=name,
        greater_is_better=True,
        task="classification",
        needs="ranking",
        tally=_tally,
        finish=finish,
        exact=exact,
        is_defined=_has_every_class,
        bounds=(0, 1),
        trials=_twice_the_rarest,
        **traits,
    )


def _roc_area(positive: np.ndarray, negative: np.ndarray) -> np.ndarray:
    beaten = negative.cumsum(axis=-1) - negative / 2
    return (positive * beaten).sum(axis=-1) / (positive.sum(axis=-1) * negative.sum(axis=-1))


def _precision_area(positive: np.ndarray, negative: np.ndarray) -> np.ndarray:
    positive, negative = positive[..., ::-1], negative[..., ::-1]
    precision = ratio(positive.cumsum(axis=-1), (positive + negative).cumsum(axis=-1))
    return (positive * precision).sum(axis=-1) / positive.sum(axis=-1)


def _ks_statistic(positive: np.ndarray, negative: np.ndarray) -> np.ndarray:
    below = [side.cumsum(axis=-1) / side.sum(axis=-1, keepdims=True) for side in (positive, negative)]
    return np.abs(below[0] - below[1]).max(axis=-1)


def _ks(answers: Answers, prediction: Prediction) -> float:
    """A constant scores what a random order does on average. At 0, any noise would be shown to beat the baseline."""
    gaps = []
    for hit, score in rankings(answers, prediction):
        if score.min() < score.max():
            gaps.append(_ks_statistic(*_at_each_score(answers, hit, score)))
        else:
            sizes = effective_sizes(answers, hit.astype(int), 2)
            gaps.append(np.minimum(1, _KOLMOGOROV_MEAN * np.sqrt((1 / sizes).sum())))
    return float(np.mean(gaps))


ROC_AUC = _from_ranking("roc_auc", _roc_area, aliases=("auc", "roc_auc_ovr"))
KS = replace(_from_ranking("ks", _ks_statistic, aliases=("kolmogorov_smirnov",)), exact=_ks)
METRICS = (ROC_AUC, _from_ranking("average_precision", _precision_area, rewards_any_order=True), KS)
