"""The Tweedie deviances, for counts and amounts. Power 1 is Poisson's, and power 2 the gamma."""

import re

import numpy as np
from scipy.special import xlogy

from tracked_harness.data.rows import Answers
from tracked_harness.errors import InputError
from tracked_harness.scoring.built_in.sums import LOSS, mean_of
from tracked_harness.scoring.metric import Metric, mean_actual
from tracked_harness.scoring.prediction import Prediction
from tracked_harness.text import counted


def _deviances(actual: np.ndarray | float, made: np.ndarray | float, power: float) -> np.ndarray:
    if power == 1:
        return 2 * (xlogy(actual, actual / made) - actual + made)
    if power == 2:
        return 2 * (np.log(made / actual) + actual / made - 1)
    one, two = 1 - power, 2 - power
    return 2 * (np.power(actual, two) / (one * two) - actual * made**one / one + made**two / two)


def _deviance(name: str, power: float) -> Metric:
    def why_unsuitable(answers: Answers) -> str | None:
        if negative := int((answers.actual < 0).sum()):
            return f"the target is negative in {counted(negative, 'row')}. Use rmse or mae"
        if power >= 2 and (zeros := int((answers.actual == 0).sum())):
            return f"the target is zero in {counted(zeros, 'row')}. Use tweedie_deviance or poisson_deviance"
        return None

    def no_information(answers: Answers, prediction: Prediction) -> float:
        """A deviance splits exactly into that of the actual values from their mean, and that of the mean."""
        mean = mean_actual(answers)
        by_row = _deviances(answers.actual, mean, power) + _deviances(mean, prediction.values, power)
        return float(np.average(by_row, weights=answers.weight))

    return mean_of(
        name,
        lambda answers, prediction: np.maximum(_deviances(answers.actual, prediction.values, power), 0),
        task="regression",
        needs="positive values",
        why_unsuitable=why_unsuitable,
        best_constant=mean_actual,
        no_information=no_information,
        **LOSS,
    )


def with_power_in(name: str) -> Metric | None:
    """The metric for a name such as `tweedie_deviance_1.3`."""
    if not (found := re.fullmatch(r"tweedie_deviance_(-?\d{1,3}(?:\.\d{1,6})?)", name)):
        return None
    power = float(found[1])
    if power < 1:
        raise InputError(f"The power of a Tweedie deviance is 1 or more, not {found[1]}. For power 0, use mse.")
    return _deviance(name, power)


METRICS = (_deviance("poisson_deviance", 1), _deviance("gamma_deviance", 2), _deviance("tweedie_deviance", 1.5))
