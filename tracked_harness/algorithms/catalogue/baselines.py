"""The yardsticks that look at no feature: the best constant for the deciding metric, and the last known value."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from tracked_harness.algorithms.candidate import Candidate
from tracked_harness.algorithms.catalogue.repeating import RepeatedLabels, RepeatedNumbers
from tracked_harness.data.rows import Answers, Rows
from tracked_harness.scoring.constants import best_constant
from tracked_harness.scoring.metric import Metric
from tracked_harness.scoring.prediction import Prediction
from tracked_harness.scoring.series import latest_rows, naive_errors, units_of

Inputs = Callable[[np.ndarray], Any]  # X for some rows, which only a scorer that takes the estimator asks for


class BestConstant(BaseEstimator):
    """It learns from the study's metric and rows, so a fold asks it for a `fitted` model."""

    def fitted(self, metric: Metric, rows: Rows, train: np.ndarray, test: np.ndarray, seed: int, inputs: Inputs) -> Any:
        def score(answers: Answers, made: Prediction) -> float:
            if not metric.of_estimator:
                return metric.score(answers, made)
            X, y = inputs(np.resize(train, len(answers))), answers.labels(answers.actual)
            try:
                return metric.of_estimator(_repeating(made, rows), X, y, answers.weight)
            except Exception:  # it fails on the test rows too, and is reported there
                return np.nan

        answers = rows.answers(train)
        if metric.is_scaled and rows.unit is not None:
            scale = np.nan_to_num(naive_errors(rows, train, train), nan=1)
            answers = replace(answers, weight=answers.weight_or_ones / scale)
        constant = best_constant(metric, answers, score, len(test) or len(train), seed)
        return _repeating(self._adjusted(constant, rows, train, test), rows)

    def _adjusted(self, constant: Prediction, rows: Rows, train: np.ndarray, test: np.ndarray) -> Prediction:
        return constant


class LastValue(BestConstant):
    """The mean, or commonest class, at the last training time of the row's unit. A new unit gets the best constant."""

    def _adjusted(self, constant: Prediction, rows: Rows, train: np.ndarray, test: np.ndarray) -> Prediction:
        unit, latest = units_of(rows), latest_rows(rows, train)
        wanted = unit[test if len(test) else train]
        counts = np.bincount(unit[latest], minlength=unit.max() + 1)[wanted]
        totals = np.zeros((unit.max() + 1, len(rows.classes) or 1))
        if constant.probabilities is None:
            np.add.at(totals, (unit[latest], 0), rows.actual[latest])
            return Prediction(np.where(counts, totals[wanted, 0] / np.maximum(counts, 1), constant.values))
        np.add.at(totals, (unit[latest], rows.actual[latest]), 1)
        # The constant counts as one more row, which breaks ties and leaves no class impossible.
        chances = (totals[wanted] + constant.probabilities) / (counts[:, None] + 1)
        return Prediction(np.where(counts, chances.argmax(axis=1), constant.values), chances)


def follows_the_metric(info: Candidate) -> bool:
    """False for the baseline of an earlier release, which always took the mean or the commonest class."""
    return info.source.kind == "catalogue" and info.summary in (BestConstant.__name__, LastValue.__name__)


def _repeating(made: Prediction, rows: Rows) -> Any:
    if made.probabilities is None:
        return RepeatedNumbers(made.values)
    return RepeatedLabels(rows.labels(made.values), made.probabilities, np.array(rows.classes))
