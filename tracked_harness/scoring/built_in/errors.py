"""Metrics of the distance between a predicted number and the actual one."""

import numpy as np

from tracked_harness.data.rows import Answers
from tracked_harness.scoring.built_in.sums import LOSS, mean_of, varies, weighted_sums
from tracked_harness.scoring.metric import Metric
from tracked_harness.scoring.prediction import Prediction


def _squared_error(answers: Answers, prediction: Prediction) -> np.ndarray:
    return (answers.actual - prediction.values) ** 2


def _absolute_error(answers: Answers, prediction: Prediction) -> np.ndarray:
    return np.abs(answers.actual - prediction.values)


def _unrelated_squared_error(answers: Answers, prediction: Prediction) -> float:
    actual, values = answers.actual, prediction.values
    return float(actual.var() + values.var() + (actual.mean() - values.mean()) ** 2)


def _unrelated_absolute_error(answers: Answers, prediction: Prediction) -> float:
    ordered, values = np.sort(answers.actual), prediction.values
    running_total = np.r_[0, ordered.cumsum()]
    n_below = np.searchsorted(ordered, values)
    to_those_below = n_below * values - running_total[n_below]
    to_those_above = running_total[-1] - running_total[n_below] - (len(ordered) - n_below) * values
    return float(np.mean(to_those_below + to_those_above) / len(ordered))


def _median(answers: Answers) -> float:
    if answers.weight is None:
        return float(np.median(answers.actual))
    return float(np.quantile(answers.actual, 0.5, weights=answers.weight, method="inverted_cdf"))


def _tally_r2(answers: Answers, prediction: Prediction, unit: np.ndarray, count: int) -> np.ndarray:
    centred = answers.actual - answers.actual.mean()  # keeps the digits of a target with a large offset
    return weighted_sums(answers, unit, count, _squared_error(answers, prediction), centred, centred**2)


def _finish_r2(sums: np.ndarray, answers: Answers) -> np.ndarray:
    error, total, squares, weight = sums.T
    return 1 - error / (squares - total**2 / weight)


MSE = mean_of(
    "mse",
    _squared_error,
    aliases=("mean_squared_error",),
    task="regression",
    unrelated=_unrelated_squared_error,
    **LOSS,
)
MAE = mean_of(
    "mae",
    _absolute_error,
    aliases=("mean_absolute_error",),
    task="regression",
    best_constant=_median,
    unrelated=_unrelated_absolute_error,
    **LOSS,
)
RMSE = Metric(
    name="rmse",
    aliases=("root_mean_squared_error",),
    task="regression",
    root_of=MSE,
    tally=MSE.tally,
    finish=lambda sums, answers: np.sqrt(sums[:, 0] / sums[:, 1]),
    is_defined=lambda answers: len(answers) > 1,  # the mean of one-row RMSEs would be the MAE
    **LOSS,
)
R2 = Metric(
    name="r2",
    greater_is_better=True,
    task="regression",
    bounds=(-np.inf, 1),
    tally=_tally_r2,
    finish=_finish_r2,
    is_defined=varies,
)
METRICS = (MSE, MAE, RMSE, R2)
