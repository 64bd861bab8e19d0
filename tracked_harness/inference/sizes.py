"""How many rows a score is worth."""

from dataclasses import replace

import numpy as np

from tracked_harness.data.rows import Answers
from tracked_harness.scoring.metric import Metric


def _effective_counts(cell: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
    """Kish's size of each cell: the number of equal rows that would be as precise as its weighted ones."""
    if weight is None:
        return np.bincount(cell).astype(float)
    return np.bincount(cell, weight) ** 2 / np.maximum(np.bincount(cell, weight**2), np.finfo(float).tiny)


def wilson_size(metric: Metric, answers: Answers) -> float | None:
    if not metric.trials:
        return None
    if answers.weight is not None:
        cell = answers.actual if answers.classes and not metric.per_row else np.zeros(len(answers), int)
        counts = _effective_counts(cell, answers.weight).round().astype(int)
        answers = replace(answers, actual=np.repeat(np.arange(len(counts)), counts), weight=None)
    return metric.trials(answers) if len(answers) else None


def class_degrees(answers: Answers) -> float:
    """A metric that may weigh each class is known only as well as its rare classes are (Welch and Satterthwaite)."""
    counts = _effective_counts(answers.actual if answers.classes else np.zeros(len(answers), int), answers.weight)
    counts = counts[counts > 0]
    return max(2.0, float((1 / counts).sum() ** 2 / (1 / (counts**2 * np.maximum(counts - 1, 1))).sum()))
