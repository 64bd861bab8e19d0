"""New algorithms on an old study's splits."""

import uuid
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tracked_harness import findings, limits
from tracked_harness.algorithms.algorithm import Algorithm
from tracked_harness.algorithms.candidate import Candidate, FittedIn, with_champion
from tracked_harness.algorithms.catalogue.named import BASELINE
from tracked_harness.algorithms.entries import load_entries
from tracked_harness.algorithms.feature_sets import resolve_on_sets
from tracked_harness.data.dataset import Dataset
from tracked_harness.data.layout import find_layout
from tracked_harness.data.reading.names import matching
from tracked_harness.data.segments import with_segments
from tracked_harness.errors import InputError
from tracked_harness.findings.inflation import inflating
from tracked_harness.models.bundle import require_savable
from tracked_harness.record.plan import FINAL, Plan
from tracked_harness.record.record import Record
from tracked_harness.scoring.resolve import resolve_metrics
from tracked_harness.spec import DataOptions, ReadOptions, Spec, SplitOptions
from tracked_harness.study.design import Design
from tracked_harness.study.environment import describe_environment, now
from tracked_harness.study.planning.champion.locating import find_champion, load_champion
from tracked_harness.study.planning.ensembles import with_members
from tracked_harness.study.planning.inputs import Inputs
from tracked_harness.study.planning.outside import outside_candidates
from tracked_harness.study.planning.plan import (
    accepted_in,
    ordered_by_simplicity,
    recorded_spec,
    require_answerable,
    require_within_limits,
)
from tracked_harness.study.planning.splits.race import planned_race
from tracked_harness.study.planning.yardsticks import require_time_order, with_strongest_baseline
from tracked_harness.study.reopening.added_columns import dataset_for_extension
from tracked_harness.study.reopening.recorded_code import Supplied
from tracked_harness.study.reopening.reopen import reopen
from tracked_harness.text import counted, listing, quoted

_INHERITED = {
    *(name for subject in (ReadOptions, DataOptions, SplitOptions) for name in subject.model_fields),
    *("final_test", "weight", "costs", "threshold"),
} - {"query"}  # another may give the same rows, or add columns
_FOR_ADDED = ("drop", "keep")  # these may also name added columns


def reused(record: Record, info: Candidate) -> Candidate:
    here = FittedIn(
        record.run_id or "", record.seal or "", tuned_on=record.plan.metric.info if info.inner_fits else None
    )
    return replace(info, reused_from=info.reused_from or here)


def judged_by(plan: Plan, wanted: Sequence[object], **changes: Any) -> Plan:
    """The plan under the wanted metrics, or else under those of its own that need none of its author's code."""
    if not wanted and not plan.metric.is_computable:
        raise InputError(
            f"The study was decided on its author's own metric, {quoted(plan.metric.name)}. Name one with --metric."
        )
    tuned_on = plan.labelling.metric if plan.labelling.tunes else None
    plan = replace(
        plan, metrics=resolve_metrics(wanted, plan.rows, plan.metric.costs) if wanted else plan.computable_metrics
    )
    if tuned_on and tuned_on.info != getattr(plan.labelling.metric, "info", None):
        raise InputError(f"The study's thresholds were tuned on {tuned_on.name}. Name that first with --metric.")
    require_time_order(plan)
    found = (*findings.without("metric", plan.info.findings), *findings.find("metric", findings.Evidence(plan)))
    metrics = tuple(metric.info for metric in plan.metrics)
    return plan.with_info(metrics=metrics, findings=found, **changes)


def require_kept_scores(plan: Plan, source: Plan) -> None:
    """A study keeps no estimators, and a race not every prediction. So not every metric can judge it afterwards."""
    if source.dropped and plan.metric.info != source.metric.info:
        raise InputError(
            f"{quoted(source.info.name)} dropped algorithms that lost on {source.metric.name}, and they might win on "
            f"{plan.metric.name}. Name {source.metric.name} first with --metric, or run a new study."
        )
    kept = {(info.name, info.scorer_code) for info in source.info.metrics}
    for metric in plan.metrics:
        if metric.scorer_code and (metric.name, metric.scorer_code) not in kept:
            raise InputError(
                f"The metric {quoted(metric.name)} needs fitted estimators, and {quoted(source.info.name)} was not "
                "scored with this very code. Run a new study, or use a metric of predictions."
            )


def plan_extension(spec: Spec, inputs: Inputs, source: Record, tracking_uri: str | None) -> Design:
    old = source.plan
    final = spec.final_test if inputs.final is None and not spec.takes_final_test_from_table else inputs.final
    _require_same_settings(spec, old.info.spec, inputs, final is not None, old.info.scheme.stratified)
    additions = (spec.algorithms, spec.predictions, spec.champion, spec.segments, spec.accept)
    if not any(additions) and inputs.champion is None:
        raise InputError("Name the algorithm to add, as in: --extend ID -a knn")
    inputs = replace(inputs, data=spec.data if inputs.data is None else inputs.data, final=final, query=spec.query)
    dataset, added = dataset_for_extension(old, inputs, spec)
    _require_only_added(spec, old.info.spec, added)
    dataset = with_segments(dataset, spec.segments)
    # A champion that is given as an array is a column by now.
    wanted = spec.champion if inputs.champion is None else next(iter(dataset.summary.columns_with("champion")), None)
    fresh = _newcomers(spec, dataset, old, added)
    infos = [*(algorithm.info for algorithm in fresh), *_carried_over(source, bool(added), wanted is not None)]
    infos += outside_candidates(spec.predictions, infos)
    champion, newcomer = find_champion(
        wanted, spec, dataset, [info.name for info in infos], old.splits, load_champion(wanted, tracking_uri)
    )
    if newcomer:
        fresh, infos = [*fresh, newcomer], [*infos, newcomer.info]
    limits.enforce(len(infos) - 1, limits.ALGORITHMS, "algorithms", "Start a new study with the best of them.")
    default_name = old.info.name.removesuffix(" · extended") + " · extended"
    plan = judged_by(
        replace(old, rows=dataset.rows),
        spec.metrics,
        token=uuid.uuid4().hex,
        name=f"{spec.name} · {old.info.scheme.label}" if spec.name else default_name,
        created=now(),
        spec=_extended_spec(spec, old, bool(added)),
        accepted=accepted_in(spec),
        data=dataset.summary,
        algorithms=with_champion(ordered_by_simplicity(infos, spec.simplicity), champion or old.champion),
        rule=spec.rule if "rule" in spec.model_fields_set else old.info.rule,
        margin=spec.margin or old.info.margin,
        environment=describe_environment(infos),
        earlier=(),
        race=planned_race(old.info.scheme, old.splits) if spec.race else None,
        segments={segment.name: segment.levels for segment in dataset.rows.segments},
    )
    require_kept_scores(plan, old)
    require_answerable(plan, newcomer)
    if plan.champion in old.dropped:
        raise InputError(f"{quoted(plan.champion)} was dropped from the race, so it cannot be the champion.")
    plan = _with_unsaid_leaks(plan, dataset)
    design = with_reused(Design(plan, dataset, {algorithm.name: algorithm for algorithm in fresh}), source)
    if any(one.info.is_ensemble for one in fresh):
        names = [name for name, info in plan.algorithms.items() if info.reused_from and not info.is_reference]
        design = with_members(design, reopen(plan, Supplied(), names, dataset).unchanged.algorithms)
    require_within_limits(design.plan)
    design = with_strongest_baseline(design)
    ours = [name for name in plan.challengers if not plan.algorithms[name].source.is_fixed]
    if spec.saves_model and (lacking := [name for name in ours if name not in design.algorithms]):
        raise InputError(
            f"If {listing(lacking)} won, saving it would take its author's code. Leave out --refit and --register, "
            "and afterwards run: tracked-harness refit last --trust MODULE"
        )
    _require_final_champion(design)
    require_savable(design.algorithms.values(), spec)
    return design


def _extended_spec(request: Spec, old: Plan, has_added_columns: bool) -> Spec:
    was = old.info.spec
    kept = {name: getattr(was, name) for name in _INHERITED}
    kept |= {"target": old.info.data.target} if has_added_columns else {}
    kept |= {name: getattr(request, name) or getattr(was, name) for name in ("champion", "segments", "feature_sets")}
    kept |= {name: tuple(dict.fromkeys([*getattr(was, name), *getattr(request, name)])) for name in _FOR_ADDED}
    now = recorded_spec(request)
    kept |= {"tags": was.tags | now.tags, "params": was.params | now.params}
    return now.model_copy(update=kept | {"description": now.description or was.description})


def _with_unsaid_leaks(plan: Plan, dataset: Dataset) -> Plan:
    """The splits stay as they are. But an earlier release may have made them, and not seen what they let through."""
    said = {finding.code for finding in plan.info.findings}
    layout = find_layout(dataset, dataset.named(plan.info.spec.keep))
    found = inflating(findings.find("leaks", findings.Evidence(plan, dataset, layout=layout)))
    unsaid = [finding for finding in found if finding.code not in said]
    return plan.with_info(findings=(*unsaid, *plan.info.findings))


def _newcomers(spec: Spec, dataset: Dataset, old: Plan, added: Sequence[str]) -> list[Algorithm]:
    """An algorithm that the study already has may run again if it gets the added columns."""
    if not spec.algorithms:
        return []
    entries, sets = load_entries(spec), spec.feature_sets or old.info.spec.feature_sets
    gained = [name for name in added if name in dataset.summary.feature_kinds]
    if gained and not spec.feature_sets and (sets or any(entry.name in old.algorithms for entry, _ in entries)):
        label = gained[0] if len(gained) == 1 else counted(len(gained), "added column")
        sets = {f"with {label}": tuple(dataset.summary.feature_kinds)}
    fresh = [one for one in resolve_on_sets(entries, spec, dataset, sets) if one.name != BASELINE]
    if taken := [algorithm.name for algorithm in fresh if algorithm.name in old.algorithms]:
        raise InputError(
            f"The study already has {listing(taken)}. Give the newcomer a name, as in -a NAME=module:name."
        )
    return fresh


def _carried_over(source: Record, has_added_columns: bool, has_new_champion: bool) -> list[Candidate]:
    infos = [
        reused(source, info)
        for info in source.plan.info.algorithms
        if not (has_new_champion and info.is_fixed_champion)
    ]
    return [info.kept_to(source.plan.info.data.feature_kinds) for info in infos] if has_added_columns else infos


def _require_only_added(spec: Spec, old: Spec, added: Sequence[str]) -> None:
    for setting in _FOR_ADDED:
        if any(name not in getattr(old, setting) and not matching(name, added) for name in getattr(spec, setting)):
            raise InputError(f"An extension keeps the study's data and splits, so leave out {quoted(setting)}.")


def _require_final_champion(design: Design) -> None:
    plan, name = design.plan, design.plan.champion
    is_needed = name is not None and len(plan.rows.final_test) > 0 and (name, FINAL) not in design.done
    if name and is_needed and name not in design.algorithms and (info := plan.algorithms[name]).is_fixed_champion:
        raise InputError(
            f"The final test needs the champion, and loading it runs its code. Add --champion {info.source.address}"
        )


def _require_same_settings(spec: Spec, old: Spec, inputs: Inputs, has_final_table: bool, stratified: bool) -> None:
    given = recorded_spec(spec)
    names = (spec.model_fields_set & _INHERITED) - set(_FOR_ADDED)
    if has_final_table:  # it may be anywhere, and is held against its hash
        names.discard("final_test")
    if spec.stratify == stratified:  # as it was, whether or not that was said
        names.discard("stratify")
    clashes = sorted(name for name in names if getattr(given, name) != getattr(old, name))
    if inputs.cv is not None:
        clashes.append("cv")
    if clashes:
        raise InputError(f"An extension keeps the study's data and splits, so leave out {listing(clashes)}.")


def with_reused(design: Design, source: Record) -> Design:
    """A reused algorithm is fitted again only for a final test or a model, if the record alone can rebuild it."""
    may_fit_again = len(design.plan.rows.final_test) or design.plan.info.spec.saves_model
    names = [name for name, info in design.plan.algorithms.items() if info.reused_from]
    rebuilt = reopen(design.plan, Supplied(), names if may_fit_again else [], design.dataset).unchanged.algorithms
    done = {key: fit for key, fit in source.fits.items() if fit.algorithm in names}
    plan = replace(design.plan, dropped=source.plan.dropped)
    return replace(design, plan=plan, algorithms=rebuilt | design.algorithms, done=done)
