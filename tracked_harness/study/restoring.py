"""Brings back the data and the code that a stored plan was made with."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from tracked_harness.algorithms.algorithm import Algorithm, AlgorithmInfo
from tracked_harness.algorithms.recipe import NotRebuildable, import_trusted, is_trusted, module_of, rebuild
from tracked_harness.algorithms.resolve import load_entry, resolve_algorithm, with_model
from tracked_harness.data.dataset import Dataset, stack
from tracked_harness.data.hashing import column_hashes, table_hash
from tracked_harness.data.rows import NO_TARGET
from tracked_harness.data.table import Table
from tracked_harness.data.target import encode_target
from tracked_harness.errors import InputError, suggestion
from tracked_harness.metrics.resolve import resolve_metrics
from tracked_harness.plan import Plan
from tracked_harness.spec import AlgorithmSpec, ReadOptions, Spec, parse_spec
from tracked_harness.study.inputs import Inputs, Tables, read_tables
from tracked_harness.text import listing, quoted


@dataclass(frozen=True, eq=False)
class Supplied:
    """What the user brings to a stored study. A record by itself can have nothing imported or fetched."""

    inputs: Inputs = field(default_factory=Inputs)
    algorithms: Mapping[str, Any] = field(default_factory=dict)
    metrics: Sequence[Any] = ()
    trusted: Collection[str] = ()


def read_again(plan: Plan, inputs: Inputs, with_final: bool = True) -> Tables:
    data = plan.info.data

    def local(source: str, option: str) -> str:
        if not Path(source).is_absolute() or not Path(source).is_file():
            raise InputError(f"The study read {quoted(source)}, which is not a file here. Give it with {option}.")
        return source

    settings = {name: plan.info.spec.get(name) for name in (*ReadOptions.model_fields, "target", "drop")}
    if inputs.data is None:
        inputs = replace(inputs, data=local(data.source, "--data"))
    if with_final and data.final_source and inputs.final is None:
        inputs = replace(inputs, final=local(data.final_source, "--final-test"))
    return read_tables(inputs, parse_spec(settings))


def data_differences(plan: Plan, tables: Tables) -> list[str]:
    data = plan.info.data
    problems = _table_differences(plan, tables.main)
    if tables.final and table_hash(column_hashes(tables.final.frame)) != data.final_sha256:
        problems.append("The final-test file is not the one that the study used.")
    return problems


def _table_differences(plan: Plan, table: Table) -> list[str]:
    data, found = plan.info.data, column_hashes(table.frame)
    recorded = {column.name: column.sha256 for column in data.columns}
    if table_hash(found) == data.sha256 and found == recorded:
        return [] if _has_recorded_target(plan, table) else ["The record's actual values are not those in the data."]
    if len(table.frame) != data.n_rows:
        return [f"The data has {len(table.frame):,} rows, and the study had {data.n_rows:,}."]
    changes = {
        "changed": [name for name in recorded if found.get(name, recorded[name]) != recorded[name]],
        "missing": [name for name in recorded if name not in found],
        "new": [name for name in found if name not in recorded],
    }
    problems = [
        f"Columns that are {change} in the data: {listing(names, 50)}." for change, names in changes.items() if names
    ]
    return problems or ["The data's columns are in another order."]


def _has_recorded_target(plan: Plan, table: Table) -> bool:
    name, rows = plan.info.data.target, plan.rows
    found = encode_target(table.frame[name], table.kinds[name], rows.task, None)
    known = np.flatnonzero(found.role != NO_TARGET)
    same_rows = np.array_equal(known, np.flatnonzero(rows.role[: len(found.role)] != NO_TARGET))
    return same_rows and np.array_equal(found.labels(found.actual[known]), rows.labels(rows.actual[known]))


def restore_dataset(plan: Plan, inputs: Inputs) -> Dataset:
    tables = read_again(plan, inputs)
    if problems := data_differences(plan, tables):
        raise InputError(f"This is not the study's data. {' '.join(problems)} Give the original with --data.")
    summary = replace(
        plan.info.data, source=tables.main.source, final_source=tables.final.source if tables.final else None
    )
    return Dataset(stack(tables.main, tables.final), plan.rows, summary)


def restore_algorithms(
    plan: Plan, dataset: Dataset, supplied: Supplied, names: Collection[str]
) -> tuple[dict[str, Algorithm], dict[str, str]]:
    """Those of `names` that can be had, and for each of the others, why not."""
    for name in supplied.algorithms:
        if name not in plan.algorithms:
            raise InputError(f"The study has no algorithm {quoted(name)}. {suggestion(name, plan.algorithms)}")
    algorithms, reasons = {}, {}
    for name in names:
        try:
            algorithms[name] = _restore(plan.algorithms[name], dataset, supplied)
        except NotRebuildable as error:
            reasons[name] = str(error)
        except InputError:
            raise
        except (TypeError, ValueError, AttributeError) as error:
            reasons[name] = f"it cannot be built with the versions installed here ({error})"
    return algorithms, reasons


def _restore(info: AlgorithmInfo, dataset: Dataset, supplied: Supplied) -> Algorithm:
    use = supplied.algorithms.get(info.name)
    if use is None and info.module and info.settings is not None and is_trusted(info.module, supplied.trusted):
        import_trusted(use := info.reference or "", supplied.trusted)
    if use is None:
        return with_model(info, rebuild(info.recipe, supplied.trusted))
    given = use if isinstance(use, dict) else {**(info.settings or {}), "use": use}
    entry = AlgorithmSpec.model_validate({**given, "name": info.name, "prepare": info.prepared})
    return with_model(info, resolve_algorithm(entry, load_entry(entry), Spec(), dataset).model)


def changes_in(algorithm: Algorithm, recorded: AlgorithmInfo) -> list[str]:
    edited = [path for path, digest in algorithm.info.code.items() if recorded.code.get(path, digest) != digest]
    changes = [f"the code of {quoted(path)} has changed" for path in edited]
    return changes + (["its definition or parameters have changed"] if algorithm.info.recipe != recorded.recipe else [])


def require_unchanged(plan: Plan, dataset: Dataset, supplied: Supplied, names: Collection[str]) -> dict[str, Algorithm]:
    algorithms, reasons = restore_algorithms(plan, dataset, supplied, names)
    for name, reason in reasons.items():
        raise InputError(
            f"{quoted(name)} cannot be rebuilt: {reason}. Trust its module, or supply it with -a NAME=module:name."
        )
    for name, algorithm in algorithms.items():
        if changes := changes_in(algorithm, plan.algorithms[name]):
            raise InputError(f"{quoted(name)} is not what the study ran: {changes[0]}. Undo that, or run a new study.")
    return algorithms


def with_own_metrics(plan: Plan, supplied: Supplied) -> Plan:
    """The plan, with those of its user's own metrics that were supplied or are trusted."""
    if all(metric.is_computable for metric in plan.metrics):
        return plan
    paths = [
        path for path in plan.info.spec["metrics"] if ":" in path and is_trusted(module_of(path), supplied.trusted)
    ]
    wanted = [
        *supplied.metrics,
        *(import_trusted(path, supplied.trusted) for path in paths if path not in supplied.metrics),
    ]
    found = {metric.info: metric for metric in resolve_metrics(wanted, plan.rows)}
    return replace(plan, metrics=tuple(found.get(metric.info, metric) for metric in plan.metrics))
