"""Metrics of predicted labels."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tracked_harness.data.rows import Answers
from tracked_harness.scoring.built_in.sums import class_sizes, effective_sizes, mean_of, ratio, varies, weighted_counts
from tracked_harness.scoring.metric import Metric
from tracked_harness.scoring.prediction import Prediction

_SHARE: dict[str, Any] = {"greater_is_better": True, "task": "classification", "bounds": (0, 1)}


def _is_right(answers: Answers, prediction: Prediction) -> np.ndarray:
    return (answers.actual == prediction.values).astype(float)


def _tally_classes(answers: Answers, prediction: Prediction, unit: np.ndarray, count: int) -> np.ndarray:
    """For each class: rows that are right, rows that have it, rows that are given it."""
    size = len(answers.classes)
    actual_cell, predicted_cell = unit * size + answers.actual, unit * size + prediction.values
    right = weighted_counts(answers, actual_cell, count * size, where=answers.actual == prediction.values)
    having = weighted_counts(answers, actual_cell, count * size)
    given = weighted_counts(answers, predicted_cell, count * size)
    return np.hstack([counts.reshape(count, size) for counts in (right, having, given)])


def _from_counts(name: str, formula: Callable[..., np.ndarray], **traits: Any) -> Metric:
    def finish(sums: np.ndarray, answers: Answers) -> np.ndarray:
        right, having, given = np.split(sums, 3, axis=1)
        return formula(right, having, given, answers)

    return Metric(name=name, tally=_tally_classes, finish=finish, **(_SHARE | traits))


def _per_class(name: str, formula: Callable[..., np.ndarray], macro: bool) -> Metric:
    def is_averaged(answers: Answers) -> bool:
        return macro or answers.positive is None

    def finish(right: np.ndarray, having: np.ndarray, given: np.ndarray, answers: Answers) -> np.ndarray:
        values = formula(right, having, given)
        if is_averaged(answers):
            return values.sum(axis=1) / (having + given > 0).sum(axis=1)
        return np.where(having[:, answers.positive] > 0, values[:, answers.positive], np.nan)

    def is_defined(answers: Answers) -> bool:
        return varies(answers) if is_averaged(answers) else len(answers) > 1 and answers.positive in answers.actual

    def trials(answers: Answers) -> float:
        if is_averaged(answers):
            return _balanced_size(answers)
        return float(effective_sizes(answers, answers.actual, len(answers.classes))[answers.positive])

    return _from_counts(name, finish, is_defined=is_defined, trials=trials)


def _balanced_accuracy(right: np.ndarray, having: np.ndarray, given: np.ndarray, answers: Answers) -> np.ndarray:
    present = (having > 0).sum(axis=1)
    return np.where(present > 1, ratio(right, having).sum(axis=1) / present, np.nan)


def _matthews(right: np.ndarray, having: np.ndarray, given: np.ndarray, answers: Answers) -> np.ndarray:
    total = having.sum(axis=1)
    spread = (total**2 - (having**2).sum(axis=1)) * (total**2 - (given**2).sum(axis=1))
    return ratio(right.sum(axis=1) * total - (having * given).sum(axis=1), np.sqrt(np.maximum(spread, 0)))


def _size(answers: Answers) -> float:
    return float(effective_sizes(answers, np.zeros(len(answers), int))[0])


def _balanced_size(answers: Answers) -> float:
    counts = class_sizes(answers)
    return float(len(counts) ** 2 / (1 / counts).sum())


_PER_CLASS = {
    "f1": lambda right, having, given: ratio(2 * right, having + given),
    "precision": lambda right, having, given: ratio(right, given),
    "recall": lambda right, having, given: ratio(right, having),
}
ACCURACY = mean_of("accuracy", _is_right, trials=_size, **_SHARE)
BALANCED_ACCURACY = _from_counts("balanced_accuracy", _balanced_accuracy, is_defined=varies, trials=_balanced_size)
METRICS = (
    ACCURACY,
    BALANCED_ACCURACY,
    *(_per_class(name, formula, macro=False) for name, formula in _PER_CLASS.items()),
    *(_per_class(f"{name}_macro", formula, macro=True) for name, formula in _PER_CLASS.items()),
    _from_counts("mcc", _matthews, aliases=("matthews_corrcoef",), is_defined=varies, bounds=(-1, 1)),
)
