"""Tries a metric from elsewhere before the first fit, on predictions that a real model could make."""

import numpy as np

from tracked_harness.data.rows import Answers, Rows
from tracked_harness.errors import InputError
from tracked_harness.scoring.metric import Score
from tracked_harness.scoring.prediction import Prediction
from tracked_harness.text import quoted

_MOST_ROWS = 1000


def gain_of_good_predictions(name: str, score: Score, rows: Rows) -> float:
    """Good predictions' score less poor ones'. A metric that fails on the poor ones is refused."""
    sample = rows.answers(rows.order[:: max(1, len(rows.order) // _MOST_ROWS)])
    answers, good, poor = _of_classes(sample) if rows.classes else _of_numbers(sample)
    try:
        of_poor = score(answers, poor)
    except Exception as error:
        raise InputError(f"The metric {quoted(name)} fails on this target ({error}). Choose another.") from error
    try:
        return score(answers, good) - of_poor
    except Exception:
        return np.nan


def breaks_ties_by_position(score: Score, rows: Rows, takes_values: bool) -> bool:
    """The rows' order counts among equal predictions, and only there. Elsewhere it counts on purpose, as in time."""
    takes_labels = takes_values and bool(rows.classes)
    if takes_labels and rows.time is not None:
        return False
    by_outcome = rows.order[np.argsort(rows.actual[rows.order], kind="stable")]
    answers = rows.answers(by_outcome[np.linspace(0, len(by_outcome) - 1, _MOST_ROWS).astype(int)])
    random, places = np.random.RandomState(0), np.arange(_MOST_ROWS)
    chances = random.dirichlet(np.ones(len(rows.classes)), _MOST_ROWS) if rows.classes else None
    numbers = random.uniform(answers.actual.min(), answers.actual.max(), _MOST_ROWS)
    distinct = Prediction(numbers if chances is None else chances.argmax(axis=1), chances)
    if takes_labels:  # which are always tied, but here only among rows of one outcome
        distinct = Prediction((answers.actual + 1) % len(rows.classes))

    def order_counts(made: Prediction) -> bool:
        scores = [score(answers.take(at), made.take(at)) for at in (places, places[::-1], random.permutation(places))]
        return not np.allclose(scores, scores[0], rtol=1e-7, atol=1e-12, equal_nan=True)

    try:
        tied = (distinct.take(places % count * (_MOST_ROWS // 2 - 1)) for count in (1, 3))
        return not order_counts(distinct) and any(map(order_counts, tied))
    except Exception:
        return False


def _of_numbers(answers: Answers) -> tuple[Answers, Prediction, Prediction]:
    """Strictly inside the target's range: a count can be 0, but a model of counts never predicts that."""
    actual = answers.actual
    low, high = (end + 1e-6 * (actual.mean() - end) for end in (actual.min(), actual.max()))
    close = np.clip(actual, low, high)
    return answers, Prediction(close), Prediction(np.random.RandomState(0).permutation(close))


def _of_classes(sample: Answers) -> tuple[Answers, Prediction, Prediction]:
    """Every class is sometimes right and sometimes wrong, and no probability is 0 or 1."""
    size = len(sample.classes)
    actual = np.r_[np.tile(np.arange(size), 4), sample.actual]
    wrong, is_exception = (actual + 1) % size, np.arange(len(actual)) < size
    chances = 0.8 * np.eye(size) + 0.2 / size
    good, poor = np.where(is_exception, wrong, actual), np.where(is_exception, actual, wrong)
    return sample.with_actual(actual), Prediction(good, chances[good]), Prediction(poor, chances[poor])
