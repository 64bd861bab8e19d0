"""Metrics of the distance between a predicted number and the actual one."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tracked_harness.data.rows import Answers
from tracked_harness.errors import InputError
from tracked_harness.scoring.built_in.sums import LOSS, mean_of, varies, weighted_sums
from tracked_harness.scoring.metric import Metric, RowScores, mean_actual
from tracked_harness.scoring.prediction import Prediction
from tracked_harness.text import counted, quoted


def _error(name: str, per_row: RowScores, best_constant: Callable[[Answers], float], **traits: Any) -> Metric:
    return mean_of(name, per_row, task="regression", best_constant=best_constant, **LOSS, **traits)


def _squared_error(answers: Answers, prediction: Prediction) -> np.ndarray:
    return (answers.actual - prediction.values) ** 2


def _absolute_error(answers: Answers, prediction: Prediction) -> np.ndarray:
    return np.abs(answers.actual - prediction.values)


def _percentage_error(answers: Answers, prediction: Prediction) -> np.ndarray:
    return _absolute_error(answers, prediction) / np.abs(answers.actual)


def _shares(answers: Answers) -> np.ndarray:
    weight = answers.weight_or_ones
    return weight / weight.sum()


def _all_pairs_squared_error(answers: Answers, prediction: Prediction) -> float:
    shares, centre = _shares(answers), mean_actual(answers)
    return float(shares @ (answers.actual - centre) ** 2 + shares @ (prediction.values - centre) ** 2)


def _total_distances(actual: np.ndarray, weight: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each of `values`, the weighted sum of its distances to all of `actual`."""
    order = np.argsort(actual)
    mass, total = np.r_[0, weight[order].cumsum()], np.r_[0, (weight * actual)[order].cumsum()]
    below = np.searchsorted(actual[order], values)
    to_those_below = mass[below] * values - total[below]
    to_those_above = total[-1] - total[below] - (mass[-1] - mass[below]) * values
    return to_those_below + to_those_above


def _all_pairs_absolute_error(answers: Answers, prediction: Prediction) -> float:
    shares = _shares(answers)
    return float(shares @ _total_distances(answers.actual, shares, prediction.values))


def _all_pairs_percentage_error(answers: Answers, prediction: Prediction) -> float:
    shares = _shares(answers)
    return float(shares @ _total_distances(answers.actual, shares / np.abs(answers.actual), prediction.values))


def _has_zeros(answers: Answers) -> str | None:
    zeros = int((answers.actual == 0).sum())
    return f"it divides by the target, which is zero in {counted(zeros, 'row')}. Use mae" if zeros else None


def _quantile(answers: Answers, level: float) -> float:
    return float(np.quantile(answers.actual, level, weights=answers.weight, method="inverted_cdf"))


def _median(answers: Answers) -> float:
    return float(np.median(answers.actual)) if answers.weight is None else _quantile(answers, 0.5)


def _relative_median(answers: Answers) -> float:
    return _median(replace(answers, weight=_shares(answers) / np.abs(answers.actual)))


def _scaled_error(answers: Answers, prediction: Prediction) -> np.ndarray:
    """A search has no scale, and needs none to choose among its candidates."""
    return _absolute_error(answers, prediction) / (1 if prediction.scale is None else prediction.scale)


def _tally_wape(answers: Answers, prediction: Prediction, unit: np.ndarray, count: int) -> np.ndarray:
    return weighted_sums(answers, unit, count, _absolute_error(answers, prediction), np.abs(answers.actual))


def with_quantile_in(name: str) -> Metric | None:
    """The metric for a name such as `pinball@0.9`."""
    if name.partition("@")[0] != "pinball":
        return None
    if not re.fullmatch(r"pinball@0?\.\d{1,6}", name) or not (level := float(name.partition("@")[2])):
        raise InputError(f"The pinball loss needs a quantile between 0 and 1, as in pinball@0.9, not {quoted(name)}.")

    def loss(answers: Answers, prediction: Prediction) -> np.ndarray:
        error = answers.actual - prediction.values
        return np.maximum(level * error, (level - 1) * error)

    return _error(name, loss, lambda answers: _quantile(answers, level))


def _tally_r2(answers: Answers, prediction: Prediction, unit: np.ndarray, count: int) -> np.ndarray:
    centred = answers.actual - answers.actual.mean()  # keeps the digits of a target with a large offset
    return weighted_sums(answers, unit, count, _squared_error(answers, prediction), centred, centred**2)


def _finish_r2(sums: np.ndarray, answers: Answers) -> np.ndarray:
    error, total, squares, weight = sums.T
    return 1 - error / (squares - total**2 / weight)


MSE = _error(
    "mse", _squared_error, mean_actual, aliases=("mean_squared_error",), no_information=_all_pairs_squared_error
)
MAE = _error(
    "mae", _absolute_error, _median, aliases=("mean_absolute_error",), no_information=_all_pairs_absolute_error
)
RMSE = replace(
    MSE,
    name="rmse",
    aliases=("root_mean_squared_error",),
    root_of=MSE,
    per_row=None,
    no_information=None,
    finish=lambda sums, answers: np.sqrt(sums[:, 0] / sums[:, 1]),
    is_defined=lambda answers: len(answers) > 1,  # the mean of one-row RMSEs would be the MAE
)
R2 = Metric(
    name="r2",
    greater_is_better=True,
    task="regression",
    bounds=(-np.inf, 1),
    tally=_tally_r2,
    finish=_finish_r2,
    best_constant=mean_actual,
    is_defined=varies,
)
MAPE = _error(
    "mape", _percentage_error, _relative_median, why_unsuitable=_has_zeros, no_information=_all_pairs_percentage_error
)
WAPE = Metric(
    name="wape",
    task="regression",
    tally=_tally_wape,
    finish=lambda sums, answers: sums[:, 0] / sums[:, 1],
    is_defined=lambda answers: bool(answers.actual.any()),
    best_constant=_median,
    **LOSS,
)
MASE = _error("mase", _scaled_error, _median, is_scaled=True)
METRICS = (MSE, MAE, RMSE, R2, MAPE, WAPE, MASE)
