"""What the built-in metrics are made from."""

from typing import Any

import numpy as np

from tracked_harness.data.rows import Answers
from tracked_harness.scoring.metric import Metric, RowScores
from tracked_harness.scoring.prediction import Prediction

LOSS: dict[str, Any] = {"greater_is_better": False, "bounds": (0, np.inf)}


def weighted_sums(answers: Answers, unit: np.ndarray, count: int, *columns: np.ndarray) -> np.ndarray:
    """A row for each unit: the weighted sum of each column, and last the sum of the weights."""
    weight = answers.weight
    weighted = [column if weight is None else column * weight for column in columns]
    return np.column_stack([np.bincount(unit, column, count) for column in (*weighted, weight)]).astype(float)


def weighted_counts(answers: Answers, cell: np.ndarray, size: int, where: np.ndarray | None = None) -> np.ndarray:
    """The weight of the rows in each of `size` cells."""
    counted = slice(None) if where is None else where
    weight = None if answers.weight is None else answers.weight[counted]
    return np.bincount(cell[counted], weight, size).astype(float)


def mean_of(name: str, per_row: RowScores, **traits: Any) -> Metric:
    def tally(answers: Answers, prediction: Prediction, unit: np.ndarray, count: int) -> np.ndarray:
        return weighted_sums(answers, unit, count, per_row(answers, prediction))

    def finish(sums: np.ndarray, answers: Answers) -> np.ndarray:
        return sums[:, 0] / sums[:, 1]

    return Metric(name=name, per_row=per_row, tally=tally, finish=finish, **traits)


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)


def varies(answers: Answers) -> bool:
    return bool(answers.actual.min() < answers.actual.max())


def effective_sizes(answers: Answers, cell: np.ndarray, size: int = 1) -> np.ndarray:
    """For each cell, the number of rows of equal weight that would say as much as its rows do (Kish)."""
    weight = answers.weight_or_ones.astype(float)
    return ratio(np.bincount(cell, weight, size) ** 2, np.bincount(cell, weight**2, size))


def class_sizes(answers: Answers) -> np.ndarray:
    """The effective sizes of the classes that are present."""
    sizes = effective_sizes(answers, answers.actual)
    return sizes[sizes > 0]
