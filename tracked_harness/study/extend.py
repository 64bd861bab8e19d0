"""New algorithms on an old study's splits."""

import uuid
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tracked_harness import findings, limits
from tracked_harness.algorithms.algorithm import AlgorithmInfo, Origin
from tracked_harness.algorithms.catalogue import BASELINE
from tracked_harness.algorithms.resolve import load_entries, resolve_algorithms
from tracked_harness.data.dataset import Dataset
from tracked_harness.data.leaks import find_leaks
from tracked_harness.errors import InputError
from tracked_harness.findings.inflation import inflating
from tracked_harness.models.shipment import require_shippable
from tracked_harness.record.plan import Plan
from tracked_harness.record.record import Record
from tracked_harness.scoring.resolve import resolve_metrics
from tracked_harness.spec import ReadOptions, Spec
from tracked_harness.study.environment import describe_environment, now
from tracked_harness.study.idle_options import refuse_idle_options
from tracked_harness.study.inputs import Inputs
from tracked_harness.study.plan import ordered_by_simplicity, recorded_spec, within_limits
from tracked_harness.study.recorded_code import Supplied, restore_algorithms
from tracked_harness.study.recorded_data import restore_dataset
from tracked_harness.study.work import Work
from tracked_harness.text import listing, quoted

_INHERITED = {
    *ReadOptions.model_fields,
    *("target", "task", "positive", "group", "time", "drop", "keep", "strategy", "folds", "repeats", "test_size"),
    *("stratify", "gap", "window", "splits", "final_test", "seed"),
}


def reused(record: Record, info: AlgorithmInfo) -> AlgorithmInfo:
    if info.inner_fits and not info.reused_from:
        info = replace(info, tuned_on=record.plan.metric.info)
    return replace(info, reused_from=info.reused_from or Origin(record.run_id or "", record.seal or ""))


def judged_by(plan: Plan, wanted: Sequence[object], **changes: Any) -> Plan:
    """The plan under the wanted metrics, or else under those of its own that need none of its author's code."""
    if not wanted and not plan.metric.is_computable:
        raise InputError(
            f"The study was decided on its author's own metric, {quoted(plan.metric.name)}. Name one with --metric."
        )
    plan = replace(plan, metrics=resolve_metrics(wanted, plan.rows) if wanted else plan.computable_metrics)
    found = (*findings.without("metric", plan.info.findings), *findings.find("metric", findings.Evidence(plan)))
    metrics = tuple(metric.info for metric in plan.metrics)
    return replace(plan, info=replace(plan.info, metrics=metrics, findings=found, **changes))


def require_kept_scores(plan: Plan, source: Plan) -> None:
    """A study keeps predictions and not estimators, so a scorer of estimators cannot be applied to it afterwards."""
    kept = {(info.name, info.scorer_code) for info in source.info.metrics}
    for metric in plan.metrics:
        if metric.scorer_code and (metric.name, metric.scorer_code) not in kept:
            raise InputError(
                f"The metric {quoted(metric.name)} needs fitted estimators, and {quoted(source.info.name)} was not "
                "scored with this very code. Run a new study, or use a metric of predictions."
            )


def plan_extension(spec: Spec, inputs: Inputs, source: Record) -> Work:
    old = source.plan
    is_share = isinstance(spec.final_test, float)
    final = spec.final_test if inputs.final is None and not is_share else inputs.final
    _require_same_settings(spec, old.info.spec, inputs, final is not None, old.info.scheme.stratified)
    if not spec.algorithms:
        raise InputError("Name the algorithm to add, as in: --extend ID -a knn")
    dataset = restore_dataset(old, replace(inputs, data=spec.data if inputs.data is None else inputs.data, final=final))
    entries = load_entries(spec)
    refuse_idle_options(spec, inputs, entries)
    fresh = [one for one in resolve_algorithms(entries, spec, dataset) if one.name != BASELINE]
    if taken := [algorithm.name for algorithm in fresh if algorithm.name in old.algorithms]:
        raise InputError(
            f"The study already has {listing(taken)}. Give the newcomer a name, as in -a NAME=module:name."
        )
    infos = [*(algorithm.info for algorithm in fresh), *(reused(source, info) for info in old.info.algorithms)]
    limits.enforce(len(infos) - 1, limits.ALGORITHMS, "algorithms", "Start a new study with the best of them.")
    inherited = {name: getattr(old.info.spec, name) for name in _INHERITED}
    default_name = old.info.name.removesuffix(" · extended") + " · extended"
    plan = judged_by(
        old,
        spec.metrics,
        token=uuid.uuid4().hex,
        name=f"{spec.name} · {old.info.scheme.label}" if spec.name else default_name,
        created=now(),
        spec=recorded_spec(spec).model_copy(update=inherited),
        data=dataset.summary,
        algorithms=ordered_by_simplicity(infos, spec.simplicity),
        rule=spec.rule if "rule" in spec.model_fields_set else old.info.rule,
        margin=spec.margin or old.info.margin,
        environment=describe_environment(infos),
        earlier=(),
    )
    require_kept_scores(plan, old)
    plan = _with_unsaid_leaks(plan, dataset)
    work = with_reused(Work(within_limits(plan), dataset, {algorithm.name: algorithm for algorithm in fresh}), source)
    if spec.saves_model and (lacking := [name for name in plan.algorithms if name not in work.algorithms]):
        raise InputError(
            f"If {listing(lacking)} won, saving it would take its author's code. Leave out --refit and --register, "
            "and afterwards run: tracked-harness refit last --trust MODULE"
        )
    require_shippable(work.algorithms.values(), spec)
    return work


def _with_unsaid_leaks(plan: Plan, dataset: Dataset) -> Plan:
    """The splits stay as they are. But an earlier release may have made them, and not seen what they let through."""
    said = {finding.code for finding in plan.info.findings}
    found = inflating(findings.find("leaks", findings.Evidence(plan, dataset, leaks=find_leaks(dataset))))
    unsaid = [finding for finding in found if finding.code not in said]
    return replace(plan, info=replace(plan.info, findings=(*unsaid, *plan.info.findings)))


def _require_same_settings(spec: Spec, old: Spec, inputs: Inputs, has_final_table: bool, stratified: bool) -> None:
    given = recorded_spec(spec)
    names = spec.model_fields_set & _INHERITED
    if has_final_table:  # it may be anywhere, and is held against its hash
        names.discard("final_test")
    if spec.stratify == stratified:  # as it was, whether or not that was said
        names.discard("stratify")
    clashes = sorted(name for name in names if getattr(given, name) != getattr(old, name))
    if inputs.cv is not None:
        clashes.append("cv")
    if clashes:
        raise InputError(f"An extension keeps the study's data and splits, so leave out {listing(clashes)}.")


def with_reused(work: Work, source: Record) -> Work:
    """A reused algorithm is fitted again only for a final test or a model, if the record alone can rebuild it."""
    may_fit_again = len(work.plan.rows.final_test) or work.plan.info.spec.saves_model
    names = list(source.plan.algorithms) if may_fit_again else []
    rebuilt, _ = restore_algorithms(work.plan, work.dataset, Supplied(), names)
    return replace(work, algorithms=rebuilt | work.algorithms, done=source.fits)
