"""From what the user names, or what a record says, to a metric."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import (
    average_precision_score,
    brier_score_loss,
    get_scorer,
    get_scorer_names,
    log_loss,
    roc_auc_score,
)

from tracked_harness.data.rows import Answers, Rows
from tracked_harness.errors import InputError, suggestion
from tracked_harness.importing import import_object
from tracked_harness.scoring.built_in import BUILT_IN
from tracked_harness.scoring.metric import Metric, MetricInfo, Score
from tracked_harness.scoring.prediction import Prediction
from tracked_harness.shared_state import caught_warnings
from tracked_harness.text import key, quoted

IMBALANCED = 0.8
_BY_ANY_NAME = {name: metric for metric in BUILT_IN.values() for name in (metric.name, *metric.aliases)}
# Given labels, as f(actual, predicted) is, these would return a wrong number and no error.
_OF_PROBABILITIES = {
    roc_auc_score: "roc_auc",
    average_precision_score: "average_precision",
    log_loss: "log_loss",
    brier_score_loss: "brier",
}
_PROBABILITY_ARGUMENTS = {"y_score", "y_prob", "y_proba", "y_pred_proba", "pred_decision"}
_RESERVED = {"rank", "algorithm", "split", "repeat", "fold", "fit_seconds"}


@dataclass(frozen=True)
class OwnMetric:
    function: Callable[[Any, Any], float]
    greater_is_better: bool | None = None
    name: str | None = None


def metric(
    function: Callable[[Any, Any], float], *, greater_is_better: bool | None = None, name: str | None = None
) -> OwnMetric:
    """Wrap `function(actual, predicted)` to give it a name, or a direction that cannot be found by trying it."""
    return OwnMetric(function, greater_is_better, name)


def built_in(wanted: object) -> Metric | None:
    name = wanted.strip().casefold().removeprefix("neg_") if isinstance(wanted, str) else ""
    return _BY_ANY_NAME.get(name)


def resolve_metrics(wanted: Sequence[Any], rows: Rows) -> tuple[Metric, ...]:
    metrics: dict[str, Metric] = {}
    for entry in wanted or _defaults(rows):
        found = _resolve(entry, rows)
        if found.task not in (None, rows.task):
            fitting = ", ".join(name for name, other in BUILT_IN.items() if other.task == rows.task)
            raise InputError(
                f"{found.name} is for {found.task}, and this is {rows.task}. Use {fitting}, or set --task."
            )
        if found.name in _RESERVED or (found.name in metrics and "own" in (found.origin, metrics[found.name].origin)):
            raise InputError(f"The metric name {quoted(found.name)} is taken. Use th.metric(f, name=...).")
        metrics[found.name] = found
    return tuple(metrics.values())


def restore_metric(info: MetricInfo, rows: Rows) -> Metric:
    """Runs no code that a record names: a user's own metric comes back unable to score."""
    if info.origin == "built-in" and info.name in BUILT_IN:
        return BUILT_IN[info.name]
    if info.origin == "scikit-learn" and (found := _from_scikit_learn(info.name, rows)):
        return found
    return Metric(name=info.name, greater_is_better=info.greater_is_better, origin="own")


def _defaults(rows: Rows) -> list[str]:
    if not rows.classes:
        return ["rmse", "mae", "r2"]
    first = "balanced_accuracy" if rows.class_counts.max() > IMBALANCED * len(rows.order) else "accuracy"
    return [first, "accuracy", "balanced_accuracy", "f1", "roc_auc", "log_loss"]


def _resolve(entry: Any, rows: Rows) -> Metric:
    if isinstance(entry, str) and ":" in entry:
        entry = import_object(entry)
    if isinstance(entry, str):
        if found := built_in(entry) or _from_scikit_learn(entry, rows):
            return found
        raise InputError(f"Unknown metric {quoted(entry)}. {suggestion(entry, [*BUILT_IN, *get_scorer_names()])}")
    own = entry if isinstance(entry, OwnMetric) else OwnMetric(entry)
    if type(own.function).__module__.startswith("sklearn.") and callable(own.function):
        name = own.name or repr(own.function).removeprefix("make_scorer(").split(",")[0].rstrip(")")
        return _from_scorer(own.function, key(name), 1, "own", rows)
    if not callable(own.function):
        raise InputError(f"A metric is a name, a scorer or a function f(actual, predicted), not {quoted(entry)}.")
    name = key(own.name or getattr(own.function, "__name__", "metric").strip("<>"))
    if inspect.isfunction(own.function):
        if own.function in _OF_PROBABILITIES:
            return BUILT_IN[_OF_PROBABILITIES[own.function]]
        if _PROBABILITY_ARGUMENTS.intersection(inspect.signature(own.function).parameters):
            raise InputError(
                f"The metric {quoted(name)} takes probabilities, and a plain function is given labels. "
                "Pass make_scorer(f, response_method='predict_proba')."
            )

    def score(answers: Answers, prediction: Prediction) -> float:
        return own.function(answers.labels(answers.actual), answers.labels(prediction.values))

    exact = _guarded(name, score, rows)
    direction = _direction(name, exact, rows) if own.greater_is_better is None else own.greater_is_better
    return Metric(name=name, greater_is_better=direction, origin="own", exact=exact)


def _guarded(name: str, score: Score, rows: Rows) -> Score:
    """A metric that fails on a trial is refused. Later, raising means that it has no value on those rows."""

    def guarded(answers: Answers, prediction: Prediction, trial: bool = False) -> float:
        every_row = np.arange(len(answers))  # taking them makes copies, which the metric may change
        try:
            with caught_warnings():
                return float(score(answers.take(every_row), prediction.take(every_row)))
        except Exception as error:
            if trial:
                raise InputError(
                    f"The metric {quoted(name)} fails on this target ({error}). Choose another."
                ) from error
            return np.nan

    answers, _, poor = _probe(rows)
    guarded(answers, poor, trial=True)
    return guarded


def _probe(rows: Rows) -> tuple[Answers, Prediction, Prediction]:
    """Some actual values, a perfect prediction of them, and a poor one."""
    actual = rows.actual[rows.order[:: max(1, len(rows.order) // 1000)]]
    if not rows.classes:
        return Answers(actual), Prediction(actual), Prediction(np.random.RandomState(0).permutation(actual))
    actual = np.r_[np.arange(len(rows.classes)), actual]
    wrong, one_hot = (actual + 1) % len(rows.classes), np.eye(len(rows.classes))
    answers = Answers(actual, rows.classes, rows.positive)
    return answers, Prediction(actual, one_hot[actual]), Prediction(wrong, one_hot[wrong])


def _direction(name: str, exact: Score, rows: Rows) -> bool:
    answers, perfect, poor = _probe(rows)
    gain = exact(answers, perfect) - exact(answers, poor)
    if not abs(gain) > 0:
        raise InputError(f"Is a larger {quoted(name)} better? Say so with th.metric(f, greater_is_better=...).")
    return gain > 0


def _from_scikit_learn(name: str, rows: Rows) -> Metric | None:
    natural = name.removeprefix("neg_")
    for scorer_name, sign in ((natural, 1), (f"neg_{natural}", -1)):
        if scorer_name in get_scorer_names():
            return _from_scorer(get_scorer(scorer_name), natural, sign, "scikit-learn", rows)
    return None


def _from_scorer(scorer: Any, name: str, sign: int, origin: Any, rows: Rows) -> Metric:
    def score(answers: Answers, prediction: Prediction) -> float:
        actual = answers.actual
        replayed = (_ReplayedClassifier if rows.classes else _ReplayedRegressor)(prediction, rows)
        # A scorer that the user made may name labels; scikit-learn's own take class 1 as positive.
        if rows.positive is not None and origin != "own":
            return sign * scorer(replayed.as_zero_one(), None, (actual == rows.positive).astype(int))
        return sign * scorer(replayed, None, rows.labels(actual))

    return Metric(
        name=name,
        greater_is_better=sign > 0,
        origin=origin,
        needs="probabilities" if "predict_proba" in repr(scorer) else "values",
        exact=_guarded(name, score, rows),
        is_defined=lambda answers: len(answers) > 1,
    )


class _Replayed(BaseEstimator):
    """Stands in for a fitted model, so that a scorer can score kept predictions."""

    def __init__(self, prediction: Prediction, rows: Rows) -> None:
        self.prediction = prediction
        self.rows = rows

    @property
    def classes_(self) -> np.ndarray:
        return np.array(self.rows.classes)

    def predict(self, X: None) -> np.ndarray:
        return self.rows.labels(self.prediction.values)

    def predict_proba(self, X: None) -> np.ndarray | None:
        return self.prediction.probabilities

    def as_zero_one(self) -> "_Replayed":
        made, rows = self.prediction, Rows(self.rows.actual, self.rows.role, (0, 1), 1)
        if not self.rows.positive:
            made = Prediction(1 - made.values, None if made.probabilities is None else made.probabilities[:, ::-1])
        return _ReplayedClassifier(made, rows)


class _ReplayedClassifier(ClassifierMixin, _Replayed):
    pass


class _ReplayedRegressor(RegressorMixin, _Replayed):
    pass
