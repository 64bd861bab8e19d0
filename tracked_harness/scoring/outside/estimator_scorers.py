"""Metrics of the form `scorer(estimator, X, y)`. They are worked out beside the fit, and their values are kept."""

import hashlib
import inspect
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tracked_harness.data.rows import Answers, Rows
from tracked_harness.scoring.metric import Metric
from tracked_harness.scoring.outside.functions import ScoreFunction, parameters_of, require_weights_taken


def takes_estimator(function: Callable[..., Any]) -> bool:
    parameters = parameters_of(function).values()
    positional = [one for one in parameters if one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD)]
    required = [one.name for one in positional if one.default is one.empty]
    return len(required) == 3 or required[:1] == ["estimator"]


def estimator_metric(scorer: Any, name: str, greater_is_better: bool, rows: Rows) -> Metric:
    call = ScoreFunction.of(scorer)
    require_weights_taken(name, call.function, rows)

    def of_estimator(estimator: Any, X: Any, y: Any, weight: np.ndarray | None) -> float:
        return float(scorer(estimator, X, y, **({} if weight is None else {"sample_weight": weight})))

    return Metric(
        name=name, greater_is_better=greater_is_better, origin="own", of_estimator=of_estimator, scorer_code=_hash(call)
    )


def _hash(call: ScoreFunction) -> str:
    """Tells whether the values that another study kept are this scorer's."""
    code: Any = call.function if inspect.isroutine(call.function) else type(call.function)
    try:
        source = call.name if call.is_from_scikit_learn else inspect.getsource(code)
    except (OSError, TypeError):  # typed at a prompt, or compiled
        source = code.__code__.co_code.hex() if hasattr(code, "__code__") else code.__qualname__
    plain = {name: value for name, value in call.keywords.items() if np.isscalar(value)}
    return hashlib.sha256(f"{source}{sorted(plain.items())}".encode()).hexdigest()


def score_estimator(
    metrics: Sequence[Metric], estimator: Any, inputs: Callable[[], Any], answers: Answers
) -> dict[str, float]:
    """Leaves out a metric that has no value. `inputs` makes X afresh for each, since a scorer may change it."""
    scores = {}
    for metric in metrics:
        assert metric.of_estimator
        own = answers.take(np.arange(len(answers)))
        try:
            scores[metric.name] = metric.of_estimator(estimator, inputs(), own.labels(own.actual), own.weight)
        except Exception as error:
            warnings.warn(f"The metric {metric.name} failed: {type(error).__name__}: {error}", stacklevel=1)
    return {name: score for name, score in scores.items() if np.isfinite(score)}
