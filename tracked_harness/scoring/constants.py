"""The best that can be done for a metric without looking at a row."""

from collections.abc import Callable

import numpy as np
from scipy import optimize

from tracked_harness.data.rows import Answers
from tracked_harness.scoring.metric import Metric, Score, mean_actual
from tracked_harness.scoring.prediction import Prediction

_SLOTS = 30  # among which classes are shared out, to try a guess


def best_constant(metric: Metric, answers: Answers, score: Score, count: int, seed: int) -> Prediction:
    """For `count` rows. Among equals it is the mean, the commonest class and the classes' shares."""

    def goodness(made: Prediction, on: Answers = answers) -> float:
        chances = None if made.probabilities is None else np.tile(made.probabilities, (len(on), 1))
        value = metric.sign * score(on, Prediction(made.values[np.arange(len(on)) % len(made.values)], chances))
        return -np.inf if np.isnan(value) else float(f"{value:.12g}")  # so that rounding errors break no tie

    if not answers.classes:
        if metric.best_constant:
            return Prediction(np.full(count, metric.best_constant(answers)))
        grid = np.quantile(answers.actual, np.linspace(0, 1, 11))
        return Prediction(np.full(count, _search(lambda x: goodness(Prediction(np.r_[x])), mean_actual(answers), grid)))
    shares = np.bincount(answers.actual, answers.weight, len(answers.classes))
    shares = shares / shares.sum()
    labels, chances = np.full(count, shares.argmax(), np.int32), shares
    if metric.needs == "values":
        beside = shares[None] if metric.of_estimator else None
        mix = _best_labels(lambda said, on: goodness(Prediction(said, beside), on), answers, shares)
        labels = np.random.RandomState(seed).choice(len(mix), count, p=mix).astype(np.int32)
    if metric.origin == "own" and (metric.needs != "values" or metric.of_estimator):
        chances = _best_chances(lambda tried: goodness(Prediction(labels[:1], tried[None])), shares)
    return Prediction(labels, np.tile(chances, (count, 1)))


def _search(goodness: Callable[[float], float], usual: float, grid: np.ndarray) -> float:
    """The best of a grid, refined between its neighbours."""
    tried = {point: goodness(point) for point in [usual, *grid]}
    best, points = max(tried, key=tried.__getitem__), sorted(tried)
    if len(set(tried.values())) == 1:
        return usual
    at = points.index(best)
    low, high = points[max(at - 1, 0)], points[min(at + 1, len(points) - 1)]
    with np.errstate(invalid="ignore"):
        found = optimize.minimize_scalar(
            lambda x: -goodness(x), bounds=(low, high), options={"xatol": 1e-4 * (high - low), "maxiter": 25}
        )
    return float(found.x if -found.fun > tried[best] else best)


def _best_chances(goodness: Callable[[np.ndarray], float], chances: np.ndarray) -> np.ndarray:
    """Moves the log-odds of one class after another."""
    for label in range(1, len(chances)):

        def tilted(by: float, start: np.ndarray = chances, label: int = label) -> np.ndarray:
            odds = start * np.exp(by * (np.arange(len(start)) == label))
            return odds / odds.sum() if by else start

        chances = tilted(_search(lambda by: goodness(tilted(by)), 0.0, np.array([-8.0, -2, 2, 8])))
    return chances


def _best_labels(goodness: Callable[[np.ndarray, Answers], float], answers: Answers, shares: np.ndarray) -> np.ndarray:
    """How often to say each class: always one, unless guessing beats them all, as it does under macro F1."""
    classes = np.argsort(-shares, kind="stable")
    ranked = sorted(classes[:, None], key=lambda label: -goodness(label, answers))
    # A guess is tried on every pairing of an actual and a guessed class, so that no luck enters.
    slots = np.repeat(np.arange(len(shares)), np.ceil(shares * _SLOTS).astype(int))
    table = answers.with_actual(np.repeat(slots, len(slots)))
    by_share, evenly = (goodness(guesses, table) for guesses in (slots, np.resize(np.unique(slots), len(slots))))
    if any(goodness(label, table) >= max(by_share, evenly) - 1e-9 for label in ranked):
        return np.bincount(ranked[0], minlength=len(shares))
    return shares if by_share >= evenly else (shares > 0) / np.count_nonzero(shares)
