"""From a request to plans. All that can be wrong with the input is found here, before anything is written."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from tracked_harness import limits
from tracked_harness.algorithms.algorithm import Algorithm, AlgorithmInfo
from tracked_harness.algorithms.fitting import Problem
from tracked_harness.algorithms.resolve import implied_task, load_entries, resolve_algorithms
from tracked_harness.analysis.findings import metric_findings
from tracked_harness.data.dataset import Dataset, build_dataset, data_findings
from tracked_harness.data.hashing import column_hashes, table_hash
from tracked_harness.errors import InputError, suggestion
from tracked_harness.execution.job import Job
from tracked_harness.metrics.resolve import built_in, resolve_metrics
from tracked_harness.plan import Fits, Plan, PlanInfo
from tracked_harness.resampling.build import build_splits, set_aside
from tracked_harness.resampling.checks import split_findings
from tracked_harness.resampling.choose import choose_strategy, refuse_unused_options
from tracked_harness.resampling.splitters import Strategy
from tracked_harness.spec import Spec, Task
from tracked_harness.study.environment import describe_environment, now
from tracked_harness.study.given_splits import fold_column, read_given_splits
from tracked_harness.study.inputs import Inputs, read_tables
from tracked_harness.study.shipping import require_shippable
from tracked_harness.text import quoted, without_secrets


@dataclass(frozen=True, eq=False)
class Work:
    """A plan, with the data and the code to carry it out."""

    plan: Plan
    dataset: Dataset
    algorithms: dict[str, Algorithm]
    done: Fits = field(default_factory=dict)

    @property
    def job(self) -> Job:
        plan, dataset = self.plan, self.dataset
        gap = plan.info.spec.get("gap") or 0
        return Job(
            Problem(dataset.features, dataset.summary.layout, plan.rows, plan.metric, plan.info.seed, gap),
            self.algorithms,
        )


def plan_studies(spec: Spec, inputs: Inputs) -> list[Work]:
    """One for each strategy."""
    if len(spec.strategy) > 1 and (spec.final_test or spec.refit or spec.register_as):
        raise InputError("A final test and a model follow one choice. Give one --strategy with them.")
    entries = load_entries(spec)
    tables = read_tables(inputs, spec)
    spec = tables.spec
    if column := fold_column(spec.splits, tables.main):
        spec = spec.model_copy(update={"drop": (*spec.drop, column)})
    hint = _task_hint([*map(built_in, spec.metrics)], [thing for _, thing in entries])
    dataset = build_dataset(tables.main, tables.final, spec, tables.layout, hint)
    if isinstance(spec.final_test, float):
        dataset = replace(dataset, rows=set_aside(dataset.rows, spec.final_test, spec.stratify, spec.seed))
    rows = dataset.rows
    if rows.classes and (rows.class_counts > 0).sum() < 2:
        raise InputError("Outside the final test rows there is only one class. Lower --final-test, or bring more data.")
    metrics = resolve_metrics(spec.metrics, rows)
    algorithms = resolve_algorithms(entries, spec, dataset)
    infos = ordered_by_simplicity([algorithm.info for algorithm in algorithms], spec.simplicity)
    require_shippable(algorithms, spec)
    sources = _split_sources(spec, inputs, dataset)
    findings, environment, works = data_findings(dataset), describe_environment(infos), []
    for cv, reason in sources:
        scheme, splits = build_splits(cv, reason, rows, dataset.features, spec.seed)
        stem = Path(dataset.summary.source).name.partition(".")[0] if spec.data else dataset.summary.target
        info = PlanInfo(
            token=uuid.uuid4().hex,
            name=f"{spec.name or stem[:150]} · {scheme.label}",
            created=now(),
            spec=recorded_spec(spec) | ({"gap": cv.gap} if isinstance(getattr(cv, "gap", None), int) else {}),
            data=dataset.summary,
            task=rows.task,
            classes=rows.classes,
            positive=rows.positive,
            scheme=scheme,
            metrics=tuple(metric.info for metric in metrics),
            algorithms=infos,
            seed=spec.seed,
            rule=spec.rule,
            margin=spec.margin,
            findings=(*split_findings(dataset, scheme, splits), *findings, *metric_findings(metrics[0], rows, splits)),
            environment=environment,
            final_rows=_final_rows_hash(dataset),
        )
        plan = within_limits(Plan(info, rows, splits, metrics))
        works.append(Work(plan, dataset, {algorithm.name: algorithm for algorithm in algorithms}))
    return works


def _task_hint(metrics: Sequence[Any], things: Sequence[Any]) -> Task | None:
    tasks = {metric.task for metric in metrics if metric} | set(map(implied_task, things))
    tasks.discard(None)
    return tasks.pop() if len(tasks) == 1 else None


def _split_sources(spec: Spec, inputs: Inputs, dataset: Dataset) -> list[tuple[Any, str]]:
    sources: list[tuple[Any, str]]
    if inputs.cv is not None:
        sources = [(inputs.cv, "you chose it")]
    elif spec.splits:
        sources = [(read_given_splits(spec.splits, dataset), f"they are from {without_secrets(spec.splits)}")]
    else:
        sources = [choose_strategy(name, spec, dataset.rows) for name in dict.fromkeys(spec.strategy or ["auto"])]
    by_name = inputs.cv is None
    refuse_unused_options(spec, [cv.name if by_name and isinstance(cv, Strategy) else "given" for cv, _ in sources])
    return sources


def ordered_by_simplicity(infos: Sequence[AlgorithmInfo], order: Sequence[str]) -> tuple[AlgorithmInfo, ...]:
    """Those that the user lists come first, in that order, ahead of every family."""
    names = [info.name for info in infos]
    for name in order:
        if name not in names:
            raise InputError(f"simplicity lists {quoted(name)}, which is no algorithm here. {suggestion(name, names)}")
    return tuple(
        replace(info, simplicity=order.index(info.name) - len(order)) if info.name in order else info for info in infos
    )


def within_limits(plan: Plan) -> Plan:
    remedy = "Use fewer splits, algorithms or search candidates."
    limits.enforce(plan.n_fits, limits.FITS, "fits", remedy)
    values = sum(split.n_test for split in plan.splits) * len(plan.algorithms) * (1 + len(plan.rows.classes))
    limits.enforce(values, limits.STORED_VALUES, "predicted values and probabilities", remedy)
    return plan


def recorded_spec(spec: Spec) -> dict[str, Any]:
    """The algorithms are recorded apart, in full."""
    values = spec.model_dump(mode="json", by_alias=True, exclude={"algorithms", "metrics"})
    values["metrics"] = [metric for metric in spec.metrics if isinstance(metric, str)]
    return {name: without_secrets(value) if isinstance(value, str) else value for name, value in values.items()}


def _final_rows_hash(dataset: Dataset) -> str | None:
    if not len(dataset.rows.final_test):
        return None
    frame = dataset.frame.take(dataset.rows.final_test)
    in_any_order = frame.take(pd.util.hash_pandas_object(frame, index=False).argsort().to_numpy())
    return table_hash(column_hashes(in_any_order))
