"""The built-in metrics. They equal scikit-learn's, without its input checks on every call."""

from tracked_harness.scoring.built_in import errors, labels, probabilities, ranking

_METRICS = (
    *labels.METRICS,
    *ranking.METRICS,
    *probabilities.METRICS,
    *errors.METRICS,
)
BUILT_IN = {metric.name: metric for metric in _METRICS}
