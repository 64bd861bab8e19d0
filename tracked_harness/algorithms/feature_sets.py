"""Each algorithm on each named set of columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from tracked_harness import limits
from tracked_harness.algorithms.algorithm import Algorithm
from tracked_harness.algorithms.candidate import Variant
from tracked_harness.algorithms.resolve import resolve_algorithms
from tracked_harness.data.dataset import Dataset
from tracked_harness.data.reading import find_column
from tracked_harness.errors import InputError
from tracked_harness.spec import AlgorithmSpec, Spec
from tracked_harness.text import quoted


def name_on(algorithm: str, feature_set: str) -> str:
    return f"{algorithm} ({feature_set})"


def resolve_on_sets(
    entries: list[tuple[AlgorithmSpec, Any]], spec: Spec, dataset: Dataset, sets: Mapping[str, Sequence[str]]
) -> list[Algorithm]:
    """Without sets, each has every feature. Those that look at no column, like the baseline, run once and come last."""
    if not sets:
        return resolve_algorithms(entries, spec, dataset)
    if dataset.given.matrix is not None:
        raise InputError("A sparse matrix has no named columns for feature_sets. Select them in a Pipeline.")
    limits.enforce(len(entries) * len(sets), limits.ALGORITHMS, "algorithms", "Use fewer feature sets.")
    crossed, references = [], {}
    for set_name, columns in sets.items():
        features = _features_named(set_name, columns, dataset)
        for algorithm in resolve_algorithms(entries, spec, dataset.with_features(features)):
            if algorithm.info.is_reference:
                references[algorithm.name] = algorithm
            else:
                crossed.append(_on_set(algorithm, set_name, features))
    return [*crossed, *references.values()]


def _on_set(algorithm: Algorithm, set_name: str, features: tuple[str, ...]) -> Algorithm:
    return replace(
        algorithm,
        info=replace(algorithm.info, name=name_on(algorithm.name, set_name), variant=Variant(features, set_name)),
        shared_steps=algorithm.shared_steps and f"{algorithm.shared_steps} {features}",
        unprepared=algorithm.unprepared and _on_set(algorithm.unprepared, set_name, features),
    )


def _features_named(set_name: str, columns: Sequence[str], dataset: Dataset) -> tuple[str, ...]:
    """In the table's order."""
    summary = dataset.summary
    roles = {column.name: column.role for column in summary.columns}
    wanted = {find_column(name, list(roles), summary.source) for name in columns}
    for name in sorted(wanted - summary.feature_kinds.keys()):
        remedy = (
            "Name it with --keep if it should be one." if roles[name] in ("identifier", "time") else "Leave it out."
        )
        raise InputError(
            f"The feature set {quoted(set_name)} has {quoted(name)} ({roles[name]}), which is no feature. {remedy}"
        )
    return tuple(name for name in summary.feature_kinds if name in wanted)
