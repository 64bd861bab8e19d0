"""Turns two classes' scores into labels, and finds the threshold at which a metric is best."""

from dataclasses import replace

import numpy as np

from tracked_harness.data.rows import Answers
from tracked_harness.scoring.metric import Metric
from tracked_harness.scoring.prediction import Prediction

_MOST_CANDIDATES, _MOST_FOR_OWN_METRIC = 1_000, 50
ALWAYS, NEVER = 0.0, 1.01  # thresholds on a probability
_FAR = 1e30  # beyond any decision value


def positive_scores(prediction: Prediction, positive: int) -> np.ndarray | None:
    """The positive class's probabilities, or else its decision values."""
    if prediction.probabilities is not None:
        return prediction.probabilities[:, positive]
    if prediction.decision is None:
        return None
    return prediction.decision if positive else -prediction.decision


def _labels(is_positive: np.ndarray, positive: int) -> np.ndarray:
    return np.where(is_positive, positive, 1 - positive).astype(np.int32)


def cut_at(prediction: Prediction, threshold: float, positive: int) -> Prediction:
    """A row is positive if its score reaches the threshold."""
    scores = positive_scores(prediction, positive)
    assert scores is not None
    return replace(prediction, values=_labels(scores >= threshold, positive))


def best_threshold(metric: Metric, answers: Answers, prediction: Prediction) -> float:
    """Halfway between two scores, or outside them all where a constant is best."""
    positive = answers.positive
    assert positive is not None
    scores = positive_scores(prediction, positive)
    assert scores is not None
    levels = np.unique(scores)
    halfway = (levels[:-1] + levels[1:]) / 2
    most = _MOST_CANDIDATES if metric.tally else _MOST_FOR_OWN_METRIC
    if len(halfway) > most:
        halfway = halfway[np.linspace(0, len(halfway) - 1, most).round().astype(int)]
    always, never = (-_FAR, _FAR) if prediction.probabilities is None else (ALWAYS, NEVER)
    candidates = np.r_[always, halfway, never]
    goodness = np.nan_to_num(metric.sign * _scores_at(candidates, metric, answers, scores), nan=-np.inf)
    equally_good = np.flatnonzero(np.isclose(goodness, goodness.max(), rtol=1e-12, atol=0))
    return float(candidates[equally_good[len(equally_good) // 2]])


def _scores_at(candidates: np.ndarray, metric: Metric, answers: Answers, scores: np.ndarray) -> np.ndarray:
    positive = answers.positive
    assert positive is not None
    if not (metric.tally and metric.finish):
        return np.array([metric.score(answers, Prediction(_labels(scores >= cut, positive))) for cut in candidates])
    # The rows between two candidates change label together, so two tallies serve for every candidate.
    band, n_bands = np.searchsorted(candidates, scores, side="right"), len(candidates) + 1
    as_negative, as_positive = (
        metric.tally(answers, Prediction(np.full(len(scores), label)), band, n_bands)
        for label in (1 - positive, positive)
    )
    below = as_negative.cumsum(axis=0)[:-1]
    from_there_on = as_positive[::-1].cumsum(axis=0)[::-1][1:]
    with np.errstate(all="ignore"):
        return metric.finish(below + from_there_on, answers)
