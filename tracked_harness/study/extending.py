"""New algorithms on an old study's splits, and several studies as one leaderboard."""

import uuid
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tracked_harness import limits
from tracked_harness.algorithms.algorithm import AlgorithmInfo, Origin
from tracked_harness.algorithms.catalogue import BASELINE
from tracked_harness.algorithms.resolve import load_entries, resolve_algorithms
from tracked_harness.analysis.analyse import analyse
from tracked_harness.analysis.findings import metric_findings
from tracked_harness.errors import InputError
from tracked_harness.findings import Finding
from tracked_harness.metrics.base import Metric, distance
from tracked_harness.metrics.resolve import resolve_metrics
from tracked_harness.plan import Fits, Plan
from tracked_harness.record.record import Record
from tracked_harness.spec import ReadOptions, Spec
from tracked_harness.study.environment import describe_environment, now
from tracked_harness.study.inputs import Inputs
from tracked_harness.study.planning import Work, ordered_by_simplicity, recorded_spec, within_limits
from tracked_harness.study.restoring import Supplied, restore_algorithms, restore_dataset
from tracked_harness.study.shipping import require_shippable
from tracked_harness.text import listing, quoted

_INHERITED = {
    *ReadOptions.model_fields,
    *("target", "task", "positive", "group", "time", "drop", "keep", "strategy", "folds", "repeats", "test_size"),
    *("stratify", "gap", "window", "splits", "final_test", "seed"),
}


def _reused(record: Record, info: AlgorithmInfo) -> AlgorithmInfo:
    return replace(info, reused_from=info.reused_from or Origin(record.run_id or "", record.seal or ""))


def _metrics_for(plan: Plan, wanted: Sequence[object]) -> tuple[Metric, ...]:
    if wanted:
        return resolve_metrics(wanted, plan.rows)
    if not plan.metric.is_computable:
        raise InputError(
            f"The study was decided on its author's own metric, {quoted(plan.metric.name)}. Name one with --metric."
        )
    return tuple(metric for metric in plan.metrics if metric.is_computable)


def _with_metrics(plan: Plan, metrics: tuple[Metric, ...], **changes: Any) -> Plan:
    findings = [finding for finding in plan.info.findings if finding.code not in ("undefined-metric", "few-splits")]
    findings += metric_findings(metrics[0], plan.rows, plan.splits)
    info = replace(plan.info, metrics=tuple(metric.info for metric in metrics), findings=tuple(findings), **changes)
    return replace(plan, info=info, metrics=metrics)


def plan_extension(spec: Spec, inputs: Inputs, source: Record) -> Work:
    old, given = source.plan, recorded_spec(spec)
    final = inputs.final if inputs.final is not None or isinstance(spec.final_test, float) else spec.final_test
    fixed = (spec.model_fields_set & _INHERITED) - ({"final_test"} if final is not None else set())
    clashes = sorted(name for name in fixed if given[name] != old.info.spec[name]) + ["cv"] * (inputs.cv is not None)
    if clashes:
        raise InputError(f"An extension keeps the study's data and splits, so leave out {listing(clashes)}.")
    if not spec.algorithms:
        raise InputError("Name the algorithm to add, as in: --extend ID -a knn")
    dataset = restore_dataset(old, replace(inputs, data=spec.data if inputs.data is None else inputs.data, final=final))
    fresh = [one for one in resolve_algorithms(load_entries(spec), spec, dataset) if one.name != BASELINE]
    if taken := [algorithm.name for algorithm in fresh if algorithm.name in old.algorithms]:
        raise InputError(
            f"The study already has {listing(taken)}. Give the newcomer a name, as in -a NAME=module:name."
        )
    infos = [*(algorithm.info for algorithm in fresh), *(_reused(source, info) for info in old.info.algorithms)]
    limits.enforce(len(infos) - 1, limits.ALGORITHMS, "algorithms", "Start a new study with the best of them.")
    plan = _with_metrics(
        old,
        _metrics_for(old, spec.metrics),
        token=uuid.uuid4().hex,
        name=f"{spec.name} · {old.info.scheme.label}"
        if spec.name
        else old.info.name.removesuffix(" · extended") + " · extended",
        created=now(),
        spec=given | {name: old.info.spec[name] for name in _INHERITED},
        data=dataset.summary,
        algorithms=ordered_by_simplicity(infos, spec.simplicity),
        rule=spec.rule if "rule" in spec.model_fields_set else old.info.rule,
        margin=spec.margin or old.info.margin,
        environment=describe_environment(infos),
        earlier=(),
    )
    work = with_reused(Work(within_limits(plan), dataset, {algorithm.name: algorithm for algorithm in fresh}), source)
    if plan.saves_model and (lacking := [name for name in plan.algorithms if name not in work.algorithms]):
        raise InputError(
            f"If {listing(lacking)} won, saving it would take its author's code. Leave out --refit and --register, "
            "and afterwards run: tracked-harness refit last --trust MODULE"
        )
    require_shippable(work.algorithms.values(), spec)
    return work


def with_reused(work: Work, source: Record) -> Work:
    """A reused algorithm is fitted again only for a final test or a model, if the record alone can rebuild it."""
    names = list(source.plan.algorithms) if len(work.plan.rows.final_test) or work.plan.saves_model else []
    rebuilt, _ = restore_algorithms(work.plan, work.dataset, Supplied(), names)
    return replace(work, algorithms=rebuilt | work.algorithms, done=source.fits)


def merge(records: Sequence[Record], metrics: Sequence[object]) -> Record:
    """One paired comparison of all their algorithms. An algorithm with the same name and predictions counts once."""
    first = records[0]
    for other in records[1:]:
        _require_alike(first, other)
    kept: list[tuple[Record, AlgorithmInfo]] = []
    for record in records:
        for info in record.plan.info.algorithms:
            if not any(seen.name == info.name and _same_predictions(one, record, info.name) for one, seen in kept):
                kept.append((record, info))
    names = [info.name for _, info in kept]
    infos, fits = [], Fits()
    for record, info in kept:
        name = info.name if names.count(info.name) == 1 else f"{info.name} ({(record.run_id or '')[:8]})"
        infos.append(replace(_reused(record, info), name=name))
        fits |= {(name, index): replace(record.fits[info.name, index], algorithm=name) for index in record.plan.steps}
    title = f"{len(records)} studies · {first.plan.info.scheme.label}"
    plan = _with_metrics(first.plan, _metrics_for(first.plan, metrics), name=title, algorithms=tuple(infos))
    result = analyse(plan, fits)
    findings = dict.fromkeys([*result.findings, *(finding for record in records for finding in record.result.findings)])
    return Record(plan, fits, replace(result, findings=(*_feature_findings(records), *findings)))


def _feature_findings(records: Sequence[Record]) -> list[Finding]:
    features = [set(record.plan.info.data.feature_kinds) for record in records]
    if not (uneven := sorted(set.union(*features) - set.intersection(*features))):
        return []
    message = f"Only some of these studies have {listing(uneven)} as features, so a gap may be due to that."
    return [Finding("different-features", message, "To compare algorithms alone, use --extend.")]


def _same_predictions(first: Record, second: Record, name: str) -> bool:
    pairs = [(first.fits[name, index].prediction, second.fits[name, index].prediction) for index in first.plan.steps]
    return name == BASELINE or all(distance(one, other) == 0 for one, other in pairs)


def _require_alike(first: Record, other: Record) -> None:
    def traits(record: Record) -> dict[str, str]:
        info = record.plan.info
        return {
            "data": f"{info.data.sha256[:12]}, {info.data.n_rows:,} rows",
            "target": f"{quoted(info.data.target)}, {info.task}",
            "positive class": "none" if info.positive is None else quoted(info.classes[info.positive]),
            "splits": f"{info.scheme.label}, seed {info.seed}, {info.scheme.sha256[:12]}",
        }

    ours, theirs = traits(first), traits(other)
    one, two = first.plan.info, other.plan.info
    unlike = [name for name in ("data", "target", "positive class") if ours[name] != theirs[name]]
    unlike += ["splits"] * (one.scheme.sha256 != two.scheme.sha256)
    if unlike or one.data.sha256 != two.data.sha256:
        differences = " and in ".join(f"{name} ({ours[name]}; against {theirs[name]})" for name in unlike or ["data"])
        raise InputError(
            f"Studies {first.run_id} and {other.run_id} cannot be paired: they differ in {differences}. To put an "
            f"algorithm on the first one's splits, run: tracked-harness run --extend {first.run_id} -a ALGORITHM"
        )
