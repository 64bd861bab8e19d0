"""Brings back the algorithms and metrics that a stored plan was made with."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sklearn import config_context, get_config

from tracked_harness.algorithms.algorithm import Algorithm
from tracked_harness.algorithms.candidate import Candidate
from tracked_harness.algorithms.catalogue.baselines import follows_the_metric
from tracked_harness.algorithms.champion import ChampionReading, is_model
from tracked_harness.algorithms.ensemble.members import ensemble_of
from tracked_harness.algorithms.entries import load_entry
from tracked_harness.algorithms.recipes.configuration import settings_with
from tracked_harness.algorithms.recipes.defaults import without_defaults
from tracked_harness.algorithms.recipes.reached_code import code_changes
from tracked_harness.algorithms.recipes.recipe import NotRebuildable, import_trusted, is_trusted, module_of, rebuild
from tracked_harness.algorithms.recipes.secrets import is_same_but_for_secrets
from tracked_harness.algorithms.resolve import resolve_algorithm, with_model
from tracked_harness.data.dataset import Dataset
from tracked_harness.errors import InputError, suggestion
from tracked_harness.findings.caveats import different_features
from tracked_harness.record.formats.estimators import unrouted
from tracked_harness.record.formats.migrations import without_outputs
from tracked_harness.record.plan import Plan
from tracked_harness.scoring.resolve import supplied_metrics
from tracked_harness.spec import AlgorithmSpec, Spec, as_list
from tracked_harness.study.design import tuning_metric
from tracked_harness.study.planning.arguments import metric_entries
from tracked_harness.study.planning.champion import locating as champion
from tracked_harness.study.planning.inputs import Inputs
from tracked_harness.text import listing, quoted


@dataclass(frozen=True, eq=False)
class Supplied:
    """What the user brings to a stored study. A record by itself can have nothing imported or fetched."""

    inputs: Inputs = field(default_factory=Inputs)
    algorithms: Mapping[str, Any] = field(default_factory=dict)
    metrics: Sequence[Any] = ()
    trusted: Collection[str] = ()
    tracking_uri: str | None = None  # of the store that a champion model comes from


def restore_algorithms(
    plan: Plan, dataset: Dataset, supplied: Supplied, names: Collection[str]
) -> tuple[dict[str, Algorithm], dict[str, str]]:
    """Those of `names` that can be had, and for each of the others, why not."""
    for name in supplied.algorithms:
        if name not in plan.algorithms:
            raise InputError(f"The study has no algorithm {quoted(name)}. {suggestion(name, plan.algorithms)}")
    algorithms, reasons = {}, {}
    for name in names:
        info = plan.algorithms[name]
        if (info.inner_fits or follows_the_metric(info)) and not (metric := tuning_metric(plan, info)).is_computable:
            reasons[name] = f"it is tuned on {quoted(metric.name)}, which needs --metric module:name"
            continue
        try:
            _require_threshold_metric(plan)
            algorithms[name] = _restore(plan, info, dataset, supplied)
        except NotRebuildable as error:
            reasons[name] = str(error)
        except InputError:
            raise
        except (TypeError, ValueError, AttributeError) as error:
            reasons[name] = f"it cannot be built with the versions installed here ({error})"
    return algorithms, reasons


def _require_threshold_metric(plan: Plan) -> None:
    if plan.labelling.tunes and (metric := plan.labelling.metric) and not metric.is_computable:
        raise NotRebuildable(f"its threshold is tuned on {quoted(metric.name)}, which needs --metric module:name")


def _has_its_columns(plan: Plan, info: Candidate) -> bool:
    """Of an algorithm in a joint ranking, whose table is that of the first study."""
    if info.variant.features is None:
        return info.is_reference or all(finding.code != different_features.CHECK.code for finding in plan.info.findings)
    return set(info.variant.features) <= plan.info.data.feature_kinds.keys()


def _restore(plan: Plan, info: Candidate, dataset: Dataset, supplied: Supplied) -> Algorithm:
    if (origin := info.reused_from) and origin.name and not _has_its_columns(plan, info):
        raise NotRebuildable(f"it had other columns in study {origin.run_id}; name that one first in the comparison")
    if info.members:
        members, reasons = restore_algorithms(plan, dataset, supplied, info.members)
        for name, reason in reasons.items():
            raise NotRebuildable(f"it averages {quoted(name)}, and {reason}")
        return ensemble_of(info, list(members.values()))
    if info.source.is_fitted_elsewhere:
        raise NotRebuildable("it was fitted elsewhere, so it cannot be refitted here")
    if info.source.is_fixed:
        return _restore_champion(info, info.source.address or "", dataset, supplied)
    use, dataset = supplied.algorithms.get(info.name), dataset.with_features(info.variant.features)
    if (
        use is None
        and info.source.module
        and info.source.settings is not None
        and is_trusted(info.source.module, supplied.trusted)
    ):
        import_trusted(use := info.source.address or "", supplied.trusted)
    if use is None:
        # It is the recipe itself, however this version spells its parameters.
        rebuilt = with_model(info, rebuild(info.recipe, supplied.trusted))
        return replace(rebuilt, info=replace(rebuilt.info, recipe=without_defaults(info.recipe)))
    given = use if isinstance(use, dict) else {**(info.source.settings or {}), "use": use}
    facts = {"name": info.name, "prepare": info.handling.prepared, "pretrained": True}
    entry = AlgorithmSpec.model_validate(given | facts)
    assemble = None if info.handling.routed else unrouted
    with config_context(**settings_with(info.handling.config, get_config())):
        return with_model(info, resolve_algorithm(entry, load_entry(entry), Spec(), dataset, assemble).model)


def _restore_champion(info: Candidate, source: str, dataset: Dataset, supplied: Supplied) -> Algorithm:
    if is_model(source) and source not in supplied.trusted:
        raise NotRebuildable(f"loading a model runs its code, so it is done only with --trust {source}")
    reading = ChampionReading(**info.source.settings or {})
    return Algorithm(info, champion.as_recorded(source, reading, dataset, supplied.tracking_uri).model)


def changes_in(algorithm: Algorithm, recorded: Candidate) -> list[str]:
    edited = [path for path, digest in algorithm.info.code.items() if recorded.code.get(path, digest) != digest]
    changes = [f"the code of {quoted(path)} has changed" for path in edited]
    changes = changes or code_changes(recorded.reached, algorithm.info.reached)
    now = algorithm.info.recipe if recorded.handling.config is not None else without_outputs(algorithm.info.recipe)
    is_same = is_same_but_for_secrets(now, without_defaults(recorded.recipe))
    return changes + ([] if is_same else ["its definition or parameters have changed"])


def with_own_metrics(plan: Plan, supplied: Supplied) -> Plan:
    """The plan, with those of its user's own metrics that were supplied or are trusted."""
    paths = [path for path in plan.info.spec.metrics if ":" in path and is_trusted(module_of(path), supplied.trusted)]
    wanted = [
        *supplied.metrics,
        *(import_trusted(path, supplied.trusted) for path in paths if path not in supplied.metrics),
    ]
    found = supplied_metrics(wanted, plan.info.metrics, plan.rows)
    for info in found:
        if info.origin == "own" and info not in plan.info.metrics:
            raise InputError(
                f"The study has no metric like the {quoted(info.name)} given here. It has "
                f"{listing(metric.name for metric in plan.metrics)}. A name, direction and scorer's code must match."
            )
    return replace(plan, metrics=tuple(found.get(metric.info, metric) for metric in plan.metrics))


def as_supplied(
    data: Any = None,
    y: Any = None,
    *,
    groups: Any = None,
    time: Any = None,
    final_test: Any = None,
    weight: Any = None,
    champion: Any = None,
    query: str | None = None,
    on_fit: Any = None,
    algorithms: Mapping[str, Any] | None = None,
    scoring: Any = None,
    trust: str | Sequence[str] | None = None,
) -> Supplied:
    inputs = Inputs(data, y, groups, time, final_test, weight=weight, champion=champion, query=query, on_fit=on_fit)
    return Supplied(inputs, algorithms or {}, metric_entries(scoring), as_list(trust))
