"""From what the user names, or what a record says, to a metric."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer_names

from tracked_harness.data.rows import Rows
from tracked_harness.errors import InputError, suggestion
from tracked_harness.importing import import_object
from tracked_harness.scoring.built_in import BUILT_IN, built_in
from tracked_harness.scoring.costs import COST, cost_metric
from tracked_harness.scoring.metric import CostMatrix, Metric, MetricInfo
from tracked_harness.scoring.outside.dry_runs import gain_of_good_predictions
from tracked_harness.scoring.outside.functions import is_scorer, require_weights_taken
from tracked_harness.scoring.outside.own import OwnMetric, built_in_name, built_in_relative, own_metric
from tracked_harness.scoring.outside.scorer_names import named_call, named_metric
from tracked_harness.text import key, quoted

IMBALANCED = 0.8
_RESERVED = {"rank", "algorithm", "split", "repeat", "fold", "fit_seconds"}


def resolve_metrics(wanted: Sequence[Any], rows: Rows, costs: CostMatrix | None = None) -> tuple[Metric, ...]:
    """With `costs`, the metric `cost` comes first, and so decides."""
    metrics = {COST: cost_metric(costs)} if costs else {}
    for entry in wanted or _defaults(rows):
        if isinstance(entry, str) and entry == COST:
            if not costs:
                raise InputError("The metric 'cost' needs the costs, as in: --cost fn=500 --cost fp=100")
            continue
        found = _resolve(_as_own(entry), rows)
        _require_suitable(found, rows)
        earlier = metrics.get(found.name)
        if found.name in _RESERVED or (earlier and (earlier.origin == "own" or earlier.info != found.info)):
            raise InputError(f"The metric name {quoted(found.name)} is taken. Use th.metric(f, name=...).")
        metrics[found.name] = found
    return tuple(metrics.values())


def restore_metric(info: MetricInfo, rows: Rows) -> Metric:
    """Runs no code that a record names: a user's own metric comes back unable to score."""
    if info.costs:
        return cost_metric(info.costs)
    usual_name = info.stands_for or info.name
    if info.origin == "built-in" and (found := built_in(usual_name)):
        return _renamed(found, info.name)
    if info.origin == "scikit-learn" and (call := named_call(usual_name, rows)):
        return _renamed(named_metric(usual_name, call.with_classes(rows) if info.knows_classes else call), info.name)
    return Metric(name=info.name, greater_is_better=info.greater_is_better, origin="own", scorer_code=info.scorer_code)


def supplied_metrics(wanted: Sequence[Any], recorded: Collection[MetricInfo], rows: Rows) -> dict[MetricInfo, Metric]:
    """The user's own metrics for a stored study, with the signs that it has."""
    found = {}
    for own in map(_as_own, wanted):
        metric = _resolve(own, rows, as_recorded=True)
        if metric.info not in recorded and is_scorer(own.function):
            metric = own_metric(own, rows, as_scorer_returns=True)
        found[metric.info] = metric
    return found


def _defaults(rows: Rows) -> list[str]:
    if not rows.classes:
        return ["rmse", "mae", "r2"]
    first = "balanced_accuracy" if rows.class_counts.max() > IMBALANCED * len(rows.order) else "accuracy"
    return [first, "accuracy", "balanced_accuracy", "f1", "roc_auc", "log_loss"]


def _as_own(entry: Any) -> OwnMetric:
    own = entry if isinstance(entry, OwnMetric) else OwnMetric(entry)
    given = import_object(own.function) if isinstance(own.function, str) and ":" in own.function else own.function
    if isinstance(given, OwnMetric):
        return replace(given, name=own.name or given.name)
    return replace(own, function=given)


def _resolve(own: OwnMetric, rows: Rows, as_recorded: bool = False) -> Metric:
    name = own.function if isinstance(own.function, str) else built_in_name(own.function)
    if name is None:
        if not as_recorded and not rows.classes and (relative := built_in_relative(own.function)):
            _require_suitable(BUILT_IN[relative], rows)
        return own_metric(own, rows)
    found = built_in(name) or _from_scikit_learn(name, rows)
    if own.greater_is_better not in (None, found.greater_is_better):
        better = "larger" if found.greater_is_better else "smaller"
        raise InputError(f"A {better} {found.name} is better. Leave out greater_is_better.")
    return _renamed(found, key(own.name)) if own.name else found


def _from_scikit_learn(name: str, rows: Rows) -> Metric:
    if not (call := named_call(name, rows)):
        raise InputError(
            f"Unknown metric {quoted(name)}. {suggestion(name, [*BUILT_IN, 'pinball@0.9', *get_scorer_names()])}"
        )
    found = named_metric(name, call.with_classes(rows))
    require_weights_taken(found.name, call.function, rows)
    gain_of_good_predictions(found.name, call, rows)
    return found


def _renamed(metric: Metric, name: str) -> Metric:
    return metric if name == metric.name else replace(metric, name=name, stands_for=metric.name)


def _require_suitable(metric: Metric, rows: Rows) -> None:
    if metric.task not in (None, rows.task):
        fitting = ", ".join(name for name, other in BUILT_IN.items() if other.task in (None, rows.task))
        raise InputError(f"{metric.name} is for {metric.task}, and this is {rows.task}. Use {fitting}, or set --task.")
    if reason := metric.why_unsuitable(rows.answers(np.r_[rows.order, rows.final_test])):
        raise InputError(f"{metric.name} cannot judge this table: {reason}.")
