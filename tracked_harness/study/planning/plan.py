"""From a request to plans. All that can be wrong with the input is found here, before anything is written."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import pandas as pd

from tracked_harness import findings, limits
from tracked_harness.algorithms.algorithm import Algorithm
from tracked_harness.algorithms.candidate import Candidate, with_champion
from tracked_harness.algorithms.entries import load_entries
from tracked_harness.algorithms.feature_sets import resolve_on_sets
from tracked_harness.algorithms.resolve import implied_task
from tracked_harness.data.building import build_dataset
from tracked_harness.data.dataset import Dataset
from tracked_harness.data.hashing import frame_hash
from tracked_harness.data.layout import find_layout
from tracked_harness.data.segments import with_segments
from tracked_harness.errors import InputError, suggestion
from tracked_harness.models.bundle import require_savable
from tracked_harness.outcome.outcome import WEAK_CHAMPION, require_acceptable
from tracked_harness.record.index import dataset_of
from tracked_harness.record.origin import Acceptance
from tracked_harness.record.plan import FINAL, Plan, PlanInfo
from tracked_harness.resampling.build import build_splits, set_aside
from tracked_harness.resampling.choose import AUTO, choose_strategy, refuse_unused_options, require_known
from tracked_harness.resampling.strategies import Kind, kind_named
from tracked_harness.resampling.strategies.forward import Forward, ForwardFrom
from tracked_harness.scoring.built_in import built_in
from tracked_harness.scoring.costs import cost_matrix
from tracked_harness.scoring.resolve import resolve_metrics
from tracked_harness.spec import AlgorithmSpec, Spec, Task
from tracked_harness.study.design import Design
from tracked_harness.study.environment import current_user, describe_environment, now
from tracked_harness.study.planning import idle_options
from tracked_harness.study.planning.champion.locating import StoredChampion, find_champion, load_champion
from tracked_harness.study.planning.champion.new_rows import NewRows, find_new_rows
from tracked_harness.study.planning.ensembles import with_members
from tracked_harness.study.planning.inputs import Inputs, read_tables
from tracked_harness.study.planning.outside import outside_candidates
from tracked_harness.study.planning.splits.given_splits import fold_column, read_given_splits
from tracked_harness.study.planning.splits.race import planned_race
from tracked_harness.study.planning.splits.safe_splits import GuardedTable, guard, leaves_splits_open
from tracked_harness.study.planning.splits.times import boundary_times
from tracked_harness.study.planning.yardsticks import with_ranking_first, with_strongest_baseline
from tracked_harness.text import quoted, settings_without_secrets, without_secrets


def plan_studies(spec: Spec, inputs: Inputs, tracking_uri: str | None = None) -> list[Design]:
    """One for each strategy."""
    require_known(spec.strategy)
    if len(spec.strategy) > 1 and (spec.final_test or spec.saves_model):
        raise InputError("A final test and a model follow one choice. Give one --strategy with them.")
    entries = load_entries(spec)
    idle_options.refuse_idle_options(spec, inputs, entries)
    tables = read_tables(inputs, spec)
    idle_options.refuse_idle_in_reading(tables)
    spec = tables.spec
    if column := fold_column(spec.splits, tables.main):
        spec = spec.model_copy(update={"drop": (*spec.drop, column)})
    hint = _task_hint([*map(built_in, spec.metrics)], [thing for _, thing in entries])
    dataset = build_dataset(tables.main, tables.final, spec, tables.layout, hint)
    layout, sources = find_layout(dataset, dataset.named(spec.keep)), []
    champion = load_champion(spec.champion, tracking_uri)
    for name in dict.fromkeys(spec.strategy or [AUTO]):
        table = guard(dataset, layout, spec, leaves_splits_open(spec, name, inputs.cv))
        new = find_new_rows(spec, table.dataset, table.time_column, *champion)
        sources.append(_split_source(name, spec, inputs, _with_final_test(table, spec, new), new))
    is_given = inputs.cv is not None or spec.splits
    refuse_unused_options(spec, [Kind("given")] if is_given else [kind_named(source.cv.name) for source in sources])
    designs = [_plan_study(spec, entries, source, champion) for source in sources]
    idle_options.refuse_idle_stratify(spec, inputs, [design.plan for design in designs])
    return designs


@dataclass(frozen=True, eq=False)
class _SplitSource:
    cv: Any
    reason: str
    table: GuardedTable


def _with_final_test(table: GuardedTable, spec: Spec, new: NewRows | None) -> GuardedTable:
    """Where only new rows can test, a share is one of those."""
    rows = table.dataset.rows
    if new:
        new.require_enough(rows)
    if isinstance(spec.final_test, float):
        share = spec.final_test * (new.marks[rows.order].mean() if new else 1)
        rows = set_aside(rows, share, spec.stratify, spec.seed)
    if rows.classes and (rows.class_counts > 0).sum() < 2:
        raise InputError("Outside the final test rows there is only one class. Lower --final-test, or bring more data.")
    return replace(table, dataset=replace(table.dataset, rows=rows))


def _split_source(strategy: str, spec: Spec, inputs: Inputs, table: GuardedTable, new: NewRows | None) -> _SplitSource:
    if inputs.cv is not None:
        return _SplitSource(inputs.cv, "you chose it", table)
    if spec.splits:
        given = read_given_splits(spec.splits, table.dataset)
        return _SplitSource(given, f"they are from {without_secrets(spec.splits)}", table)
    cv, reason = choose_strategy(strategy, spec, table.dataset.rows)
    if new and isinstance(cv, Forward):
        new.require_enough(rows := table.dataset.rows)
        return _SplitSource(ForwardFrom.of(spec, rows, new.among(rows)), f"it tests only the rows {new.since}", table)
    return _SplitSource(cv, table.reason(reason), table)


def _plan_study(
    spec: Spec, entries: list[tuple[AlgorithmSpec, Any]], source: _SplitSource, stored: StoredChampion
) -> Design:
    dataset = with_segments(source.table.dataset, spec.segments)
    rows = dataset.rows
    metrics = resolve_metrics(spec.metrics, rows, cost_matrix(spec.costs, rows) if spec.costs else None)
    algorithms = resolve_on_sets(entries, spec, dataset, spec.feature_sets)
    require_savable(algorithms, spec)
    scheme, splits = build_splits(source.cv, source.reason, rows, dataset.features, spec.seed)
    names = [*spec.predictions, *(one.name for one in algorithms)]
    champion, added = find_champion(spec.champion, spec, dataset, names, splits, stored)
    algorithms += [added] if added else []
    own = [one.info for one in algorithms]
    candidates = [*outside_candidates(spec.predictions, own), *own]
    infos = with_champion(ordered_by_simplicity(candidates, spec.simplicity), champion)
    stem = dataset_of(dataset.summary)[0].partition(".")[0] if spec.data else dataset.summary.target
    info = PlanInfo(
        token=uuid.uuid4().hex,
        name=f"{spec.name or stem[:150]} · {scheme.label}",
        created=now(),
        spec=_with_gap_of(source.cv, recorded_spec(spec)),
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
        accepted=accepted_in(spec),
        findings=(),
        environment=describe_environment(infos),
        final_rows=_final_rows_hash(dataset),
        race=planned_race(scheme, splits) if spec.race else None,
        segments={segment.name: segment.levels for segment in rows.segments},
        final_in_window=True,
    )
    plan = with_ranking_first(Plan(info, rows, splits, metrics), spec, algorithms)
    plan = plan.with_info(times=boundary_times(dataset, source.table.time_column, [*splits, plan.split(FINAL)]))
    require_answerable(plan, added)
    evidence = findings.Evidence(plan, dataset, layout=source.table.layout)
    design = with_members(Design(plan, dataset, {algorithm.name: algorithm for algorithm in algorithms}))
    require_within_limits(design.plan)  # only now does an ensemble know its fits
    design = with_strongest_baseline(design)
    found = (findings.find("leaks", evidence), findings.find("data", evidence), findings.find("metric", evidence))
    return design.with_info(findings=tuple(chain(*found)), scheme=replace(scheme, question=source.table.question(plan)))


def accepted_in(spec: Spec) -> tuple[Acceptance, ...]:
    require_acceptable(spec.accept, [*(check.code for check in findings.CHECKS), WEAK_CHAMPION])
    return tuple(Acceptance(code, reason, current_user()) for code, reason in spec.accept.items())


def _with_gap_of(cv: Any, spec: Spec) -> Spec:
    """Inner splits keep the gap of a splitter that was given as an object."""
    gap = getattr(cv, "gap", None)
    return spec.model_copy(update={"gap": gap}) if isinstance(gap, int) else spec


def _task_hint(metrics: Sequence[Any], things: Sequence[Any]) -> Task | None:
    tasks = {metric.task for metric in metrics if metric} | set(map(implied_task, things))
    tasks.discard(None)
    return tasks.pop() if len(tasks) == 1 else None


def ordered_by_simplicity(infos: Sequence[Candidate], order: Sequence[str]) -> tuple[Candidate, ...]:
    """Those that the user lists come first, in that order, ahead of every family."""
    names = [info.name for info in infos]
    for name in order:
        if name not in names:
            raise InputError(f"simplicity lists {quoted(name)}, which is no algorithm here. {suggestion(name, names)}")
    return tuple(
        replace(info, simplicity=order.index(info.name) - len(order)) if info.name in order else info for info in infos
    )


def require_answerable(plan: Plan, champion: Algorithm | None) -> None:
    """`champion` is one that comes as predictions."""
    metric = plan.metric
    plan.labelling.require_possible(plan.info.spec, plan.rows)
    if plan.champion and not plan.challengers:
        raise InputError("The champion has no challenger. Add one, as in -a boosting.")
    if champion and (metric.scorer_code or not metric.accepts(champion.model.prediction.take(plan.splits[0].test))):
        raise InputError(
            f"{metric.name} cannot be worked out from what the champion gives. Give its probabilities, or decide with "
            "another metric."
        )
    if plan.rows.segments and metric.scorer_code:
        raise InputError(
            f"{metric.name} needs the fitted estimator, so it has no value for a segment. Decide with another."
        )


def require_within_limits(plan: Plan) -> None:
    remedy = "Use fewer splits, algorithms or search candidates."
    limits.enforce(plan.n_fits, limits.FITS, "fits", remedy)
    values = sum(split.n_test for split in plan.splits) * len(plan.algorithms) * (1 + len(plan.rows.classes))
    limits.enforce(values, limits.STORED_VALUES, "predicted values and probabilities", remedy)


def recorded_spec(spec: Spec) -> Spec:
    """Without secrets and without objects. The algorithms are recorded apart, in full."""
    safe: dict[str, Any] = {name: without_secrets(value) for name, value in spec if isinstance(value, str)}
    safe |= {name: settings_without_secrets(getattr(spec, name)) for name in ("tags", "params", "predictions")}
    named_metrics = tuple(metric for metric in spec.metrics if isinstance(metric, str))
    return spec.model_copy(update=safe | {"algorithms": (), "metrics": named_metrics})


def _final_rows_hash(dataset: Dataset) -> str | None:
    if not len(dataset.rows.final_test):
        return None
    frame = dataset.frame.take(dataset.rows.final_test)
    in_any_order = frame.take(pd.util.hash_pandas_object(frame, index=False).argsort().to_numpy())
    return frame_hash(in_any_order)
