"""Reads a stored plan's table again, and says how it differs from the one that the plan was made with."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tracked_harness.data.building import stack, stack_given
from tracked_harness.data.dataset import Dataset
from tracked_harness.data.hashing import column_hashes, frame_hash, table_hash
from tracked_harness.data.reading import find_column
from tracked_harness.data.reading.database import is_database, may_run_again
from tracked_harness.data.rows import NO_TARGET
from tracked_harness.data.table import Table
from tracked_harness.data.target.encoding import encode_target
from tracked_harness.errors import InputError
from tracked_harness.record.plan import Plan
from tracked_harness.spec import ReadOptions, parse_spec
from tracked_harness.study.planning.inputs import Inputs, Tables, read_tables
from tracked_harness.text import listing, quoted


def read_again(plan: Plan, inputs: Inputs, with_final: bool = True) -> Tables:
    data = plan.info.data
    if inputs.data is None:
        inputs = replace(inputs, data=local_file(data.source, "--data"))
    if with_final and data.final_source and inputs.final is None:
        inputs = replace(inputs, final=local_file(data.final_source, "--final-test"))
    settings = plan.info.spec.model_dump(include={*ReadOptions.model_fields, "target", "drop"})
    query = inputs.query or (data.lineage.query if is_database(inputs.data) else None)
    if query and not inputs.query and not may_run_again(query):
        raise InputError(f"The study's query, {quoted(query)}, is not one whole SELECT. To run it, give --query.")
    return read_tables(inputs, parse_spec(settings | {"query": query}))


def local_file(source: str, option: str) -> str:
    """Where it was or, since its folder may have moved, under the working folder. Its hash is checked either way."""
    path = Path(source)
    if path.is_absolute():
        for candidate in (path, *(Path(*path.parts[start:]) for start in range(1, len(path.parts)))):
            if candidate.is_file() or (candidate.is_dir() and any(candidate.iterdir())):
                return str(candidate)
    raise InputError(f"The study read {quoted(source)}, which is not a file here. Give it with {option}.")


def data_differences(plan: Plan, tables: Tables) -> list[str]:
    data = plan.info.data
    problems = _table_differences(plan, tables.main)
    if tables.final and frame_hash(tables.final.frame) != data.final_sha256:
        problems.append("The final-test file is not the one that the study used.")
    return problems


def _table_differences(plan: Plan, table: Table) -> list[str]:
    data, found = plan.info.data, column_hashes(table.frame)
    recorded = {column.name: column.sha256 for column in data.columns}
    if table_hash(found) == data.sha256 and found == recorded:
        agreements = {"actual values": _has_recorded_target(plan, table), "weights": _has_recorded_weights(plan, table)}
        return [f"The record's {what} are not those in the data." for what, agrees in agreements.items() if not agrees]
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


def _has_recorded_weights(plan: Plan, table: Table) -> bool:
    if plan.rows.weight is None or plan.info.spec.weight is None:
        return plan.rows.weight is None and plan.info.spec.weight is None
    known = plan.rows.role[: len(table.frame)] != NO_TARGET
    column = table.frame[find_column(plan.info.spec.weight, list(table.frame), table.source)]
    return np.array_equal(column[known].to_numpy(dtype=float), plan.rows.weight[: len(known)][known])


def restore_dataset(plan: Plan, inputs: Inputs) -> Dataset:
    return as_recorded(plan, read_again(plan, inputs))


def as_recorded(plan: Plan, tables: Tables) -> Dataset:
    if problems := data_differences(plan, tables):
        raise InputError(f"This is not the study's data. {' '.join(problems)} Give the original with --data.")
    summary = plan.info.data.read_from(tables.main, tables.final)
    given = replace(stack_given(tables.main, tables.final), named=plan.info.spec.group_and_time)
    main = tables.main
    return Dataset(stack(main, tables.final), plan.rows, summary, given, main.spellings, main.hand_made)
