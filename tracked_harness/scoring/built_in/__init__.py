"""The built-in metrics. They equal scikit-learn's, without its input checks on every call."""

from dataclasses import replace

from tracked_harness.scoring.built_in import deviances, errors, gini, labels, probabilities, ranking
from tracked_harness.scoring.metric import Metric

_METRICS = (
    *labels.METRICS,
    *ranking.METRICS,
    gini.GINI,
    *probabilities.METRICS,
    *errors.METRICS,
    *deviances.METRICS,
)
BUILT_IN = {metric.name: metric for metric in _METRICS}
# A study that asks for one of these by scikit-learn's name shows it under that name.
LONG_NAMES = {
    "mean_absolute_percentage_error": "mape",
    "mean_poisson_deviance": "poisson_deviance",
    "mean_gamma_deviance": "gamma_deviance",
}


def built_in(wanted: object) -> Metric | None:
    name = wanted.strip().casefold().removeprefix("neg_") if isinstance(wanted, str) else ""
    if name in LONG_NAMES:
        return replace(BUILT_IN[LONG_NAMES[name]], name=name)
    named = (metric for metric in BUILT_IN.values() if name in (metric.name, *metric.aliases))
    return next(named, None) or deviances.with_power_in(name) or errors.with_quantile_in(name)
