"""Metrics that are a function of actual values and predictions, bare or inside one of scikit-learn's scorers."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
from scipy.special import logit
from sklearn.metrics import get_scorer

from tracked_harness.data.rows import Answers, Rows
from tracked_harness.errors import InputError
from tracked_harness.scoring.metric import Metric, MetricOrigin
from tracked_harness.scoring.prediction import Prediction
from tracked_harness.shared_state import caught_warnings
from tracked_harness.text import quoted

LABELS, PROBABILITIES, DECISION = "predict", "predict_proba", "decision_function"
_RESPONSES_BY_ARGUMENT = {
    "y_score": (DECISION, PROBABILITIES),
    "pred_decision": (DECISION,),
    **dict.fromkeys(("y_prob", "y_proba", "y_pred_proba"), (PROBABILITIES,)),
}
_EPSILON = np.finfo(float).eps
_GOLDEN, _ORDERS = (5**0.5 - 1) / 2, 10


def is_scorer(thing: object) -> bool:
    """Whether it is from `make_scorer` or `get_scorer`."""
    return type(thing) is type(get_scorer("accuracy"))


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except ValueError:  # compiled code may have no signature
        return {}


def require_weights_taken(name: str, function: Callable[..., Any], rows: Rows) -> None:
    if rows.weight is not None and "sample_weight" not in parameters_of(function):
        raise InputError(
            f"The rows have weights, and the metric {quoted(name)} cannot take them. "
            "Give it a sample_weight parameter, or choose another."
        )


@dataclass(frozen=True)
class ScoreFunction:
    """`function(actual, response, **keywords)`, where the response is the first of `responses` that a model gives."""

    function: Callable[..., Any]
    keywords: dict[str, Any] = field(default_factory=dict)
    responses: tuple[str, ...] = (LABELS,)
    is_loss: bool = False  # its scorer negates it
    as_zero_one: bool = False  # two classes are given as 0 and 1, with the positive one as 1
    mixes_ties: bool = False  # the function would favour the first of tied rows

    @staticmethod
    def of(thing: Any) -> "ScoreFunction":
        if isinstance(thing, partial) and not thing.args:
            return ScoreFunction(thing.func, thing.keywords)
        if not is_scorer(thing):
            return ScoreFunction(thing)
        # A scorer has no public way to tell what it is made of.
        inner, responses = ScoreFunction.of(thing._score_func), tuple(np.atleast_1d(thing._response_method).tolist())
        return ScoreFunction(inner.function, inner.keywords | thing._kwargs, responses, is_loss=thing._sign < 0)

    @cached_property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        return parameters_of(self.function)

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", "metric").strip("<>")

    @property
    def is_from_scikit_learn(self) -> bool:
        return (getattr(self.function, "__module__", None) or "").startswith("sklearn.")

    @property
    def responses_asked_for(self) -> tuple[str, ...]:
        """Going by the function's own words. Given labels, it would return a wrong number and no error."""
        if self.is_from_scikit_learn and "log_loss" in self.name:
            return (PROBABILITIES,)
        return next((wanted for name, wanted in _RESPONSES_BY_ARGUMENT.items() if name in self.parameters), (LABELS,))

    @property
    def needs(self) -> Literal["values", "ranking", "probabilities"]:
        return "values" if LABELS in self.responses else "ranking" if DECISION in self.responses else "probabilities"

    def with_classes(self, rows: Rows) -> "ScoreFunction":
        """Or scikit-learn would refuse a column of probabilities for a class that the test rows lack."""
        wants = self.is_from_scikit_learn and "labels" in self.parameters and LABELS not in self.responses
        labels = {"labels": list(rows.classes)} if wants and len(rows.classes) > 2 else {}
        return replace(self, keywords=labels | self.keywords)

    def for_positive_class(self, rows: Rows) -> "ScoreFunction":
        """A label that the user named stands."""
        if rows.positive is None or "pos_label" in self.keywords:
            return self
        if parameter := self.parameters.get("pos_label"):
            label = parameter.default if isinstance(parameter.default, str) else rows.classes[rows.positive]
            return replace(self, keywords=self.keywords | {"pos_label": label})
        return replace(self, as_zero_one=self.is_from_scikit_learn and self.name.endswith("likelihood_ratio"))

    def __call__(self, answers: Answers, prediction: Prediction) -> float:
        if not self.mixes_ties:
            return self._on_rows(answers, prediction, np.arange(len(answers)))
        # Steps of the golden ratio give every stretch of tied rows its fair share of each outcome.
        response = self._response(answers, prediction).reshape(len(answers), -1)
        order, steps = np.lexsort([answers.actual, *response.T]), np.arange(len(answers)) * _GOLDEN
        mixed = (order[np.argsort((steps + turn / _ORDERS) % 1)] for turn in range(_ORDERS))
        return float(np.mean([self._on_rows(answers, prediction, rows) for rows in mixed]))

    def _on_rows(self, answers: Answers, prediction: Prediction, rows: np.ndarray) -> float:
        answers, prediction = answers.take(rows), prediction.take(rows)  # copies, which the function may change
        weights = {} if answers.weight is None else {"sample_weight": answers.weight}
        with caught_warnings():
            given = self._labels(answers, answers.actual), self._response(answers, prediction)
            return float(self.function(*given, **(self.keywords | weights)))

    def _labels(self, answers: Answers, values: np.ndarray) -> np.ndarray:
        return (values == answers.positive).astype(int) if self.as_zero_one else answers.labels(values)

    def _response(self, answers: Answers, prediction: Prediction) -> np.ndarray:
        chances, decision = prediction.probabilities, prediction.decision
        has = {LABELS: True, PROBABILITIES: chances is not None, DECISION: decision is not None}
        response = next((name for name in self.responses if has.get(name)), self.responses[0])
        if response == LABELS:
            return self._labels(answers, prediction.values)
        if response == DECISION and decision is not None:
            return decision if self._scored_class(answers) else -decision
        if chances is None:
            raise ValueError(f"it needs {response}, which is for classification")
        chances = chances[:, self._scored_class(answers)] if len(answers.classes) == 2 else chances
        if response == PROBABILITIES:
            return chances
        # The log-odds stand in for the decision values of a model that has none, such as the baseline.
        return (logit if response == DECISION else np.log)(np.clip(chances, _EPSILON, 1 - _EPSILON))

    def _scored_class(self, answers: Answers) -> int:
        """Which of two classes the probabilities or decision values are for. scikit-learn's default is the last."""
        if self.as_zero_one:
            return answers.positive or 0
        label = self.keywords.get("pos_label")
        return 1 if label is None else answers.classes.index(label)

    def as_metric(self, name: str, greater_is_better: bool, origin: MetricOrigin, sign: int = 1) -> Metric:
        def exact(answers: Answers, prediction: Prediction) -> float:
            try:
                return sign * self(answers, prediction)
            except Exception:  # it passed its dry run, so it has no value on these rows
                return np.nan

        return Metric(name=name, greater_is_better=greater_is_better, origin=origin, needs=self.needs, exact=exact)
