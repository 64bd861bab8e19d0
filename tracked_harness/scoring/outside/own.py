"""A metric that the user gives as an object: a function, a scorer, or either inside `th.metric`."""

from dataclasses import dataclass, replace
from typing import Any

from sklearn import metrics

from tracked_harness.data.rows import Rows
from tracked_harness.errors import InputError
from tracked_harness.scoring.built_in import LONG_NAMES
from tracked_harness.scoring.metric import Metric
from tracked_harness.scoring.outside.dry_runs import breaks_ties_by_position, gain_of_good_predictions
from tracked_harness.scoring.outside.estimator_scorers import estimator_metric, takes_estimator
from tracked_harness.scoring.outside.functions import DECISION, LABELS, ScoreFunction, is_scorer, require_weights_taken
from tracked_harness.text import key, quoted

_BUILT_IN_FUNCTIONS = {
    metrics.roc_auc_score: "roc_auc",
    metrics.average_precision_score: "average_precision",
    metrics.log_loss: "log_loss",
    metrics.brier_score_loss: "brier",
}


@dataclass(frozen=True)
class OwnMetric:
    function: Any
    greater_is_better: bool | None = None
    name: str | None = None


def metric(function: Any, *, greater_is_better: bool | None = None, name: str | None = None) -> OwnMetric:
    """Give a metric a name, or a direction that cannot be found by trying it."""
    return OwnMetric(function, greater_is_better, name)


def named(entry: Any, name: str) -> OwnMetric:
    return replace(entry, name=name) if isinstance(entry, OwnMetric) else OwnMetric(entry, name=name)


def built_in_name(function: object) -> str | None:
    return next((name for known, name in _BUILT_IN_FUNCTIONS.items() if known is function), None)


def built_in_relative(function: object) -> str | None:
    """What these must not be asked to judge is the same in any form."""
    call = ScoreFunction.of(function)
    return LONG_NAMES.get(call.name) if call.is_from_scikit_learn else None


def own_metric(own: OwnMetric, rows: Rows, as_scorer_returns: bool = False) -> Metric:
    """`as_scorer_returns` leaves a scorer's loss negated, for a record that has it so."""
    given, stated = own.function, own.greater_is_better
    if not callable(given):
        raise InputError(f"A metric is a name, a scorer or a function f(actual, predicted), not {quoted(given)}.")
    call = ScoreFunction.of(given)
    name = key(own.name or call.name)
    if not is_scorer(given):
        if takes_estimator(given):
            return estimator_metric(given, name, stated is not False, rows)
        call = _with_responses(call, name)
    if call.responses == (DECISION,) and len(rows.classes) > 2:  # the record has decision values for two classes only
        loss = call.is_loss or call.function is metrics.hinge_loss
        scorer = metrics.make_scorer(call.function, response_method=DECISION, **call.keywords)
        return estimator_metric(scorer, name, not loss if stated is None else stated, rows)
    call = call.for_positive_class(rows).with_classes(rows)
    require_weights_taken(name, call.function, rows)
    gain = gain_of_good_predictions(name, call, rows)
    call = replace(call, mixes_ties=breaks_ties_by_position(call, rows, call.needs == "values"))
    if not is_scorer(given):
        if stated is None and not abs(gain) > 0:
            raise InputError(f"Is a larger {quoted(name)} better? Say so with th.metric(f, greater_is_better=...).")
        return call.as_metric(name, gain > 0 if stated is None else stated, "own")
    if as_scorer_returns:
        found = call.as_metric(name, True, "own", sign=-1 if call.is_loss else 1)
    else:
        # make_scorer(mean_squared_error) says by default that larger is better, and the worst would win.
        is_loss = call.is_loss or (call.is_from_scikit_learn and gain < 0)
        found = call.as_metric(name, not is_loss if stated is None else stated, "own")
    return replace(found, is_defined=lambda answers: len(answers) > 1)


def _with_responses(call: ScoreFunction, name: str) -> ScoreFunction:
    if call.responses_asked_for != (LABELS,) and not call.is_from_scikit_learn:
        raise InputError(
            f"The metric {quoted(name)} takes probabilities, and a plain function is given labels. "
            "Pass make_scorer(f, response_method='predict_proba')."
        )
    return replace(call, responses=call.responses_asked_for)
