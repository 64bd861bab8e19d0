"""A stored study's table with further columns. Its rows are provably the same if every earlier column is unchanged."""

from dataclasses import replace

from tracked_harness.data.building import build_dataset
from tracked_harness.data.dataset import Dataset, DataSummary
from tracked_harness.data.hashing import frame_hash
from tracked_harness.errors import InputError
from tracked_harness.record.plan import Plan
from tracked_harness.spec import Spec
from tracked_harness.study.planning.inputs import Inputs, Tables
from tracked_harness.study.reopening.recorded_data import as_recorded, read_again
from tracked_harness.text import listing


def have_same_rows(first: DataSummary, second: DataSummary) -> bool:
    """The columns that both have, the target and another among them, hold the same values in the same order."""
    hashes = {column.name: column.sha256 for column in second.columns}
    shared = [column for column in first.columns if column.name in hashes]
    has_target = any(column.role == "target" for column in shared)
    return has_target and len(shared) > 1 and all(column.sha256 == hashes[column.name] for column in shared)


def dataset_for_extension(plan: Plan, inputs: Inputs, spec: Spec) -> tuple[Dataset, list[str]]:
    """The study's dataset and the names of any added columns, whose roles `spec` settles."""
    old = plan.info.data
    # "last", or a position, may mean another column now.
    settings = {"target": old.target, "drop": (*plan.info.spec.drop, *spec.drop)}
    tables = read_again(plan.with_info(spec=plan.info.spec.model_copy(update=settings)), inputs)
    names = {column.name for column in old.columns}
    if not (added := [name for name in tables.main.frame if name not in names]):
        return as_recorded(plan, tables), []
    rows = as_recorded(plan, _without(added, tables, old)).rows
    # What became of the earlier columns is on the record, so they are only kept from being judged again.
    features = list(old.feature_kinds)
    others = [name for name in names - {old.target} if name not in features]
    roles_only = {"drop": (*spec.drop, *others), "keep": (*spec.keep, *features, old.target), "task": plan.info.task}
    bare = Spec(champion=spec.champion or tables.spec.champion).model_copy(update=roles_only)
    fresh = build_dataset(tables.main, tables.final, bare, tables.layout, None)
    recorded = {column.name: column for column in old.columns}
    columns = tuple(recorded.get(column.name, column) for column in fresh.summary.columns)
    summary = replace(fresh.summary, columns=columns, task_reason=old.task_reason)
    return replace(
        fresh, rows=rows, summary=summary, given=replace(fresh.given, named=plan.info.spec.group_and_time)
    ), added


def _without(added: list[str], tables: Tables, old: DataSummary) -> Tables:
    main = replace(tables.main, frame=tables.main.frame.drop(columns=added))
    final = tables.final
    if final and (absent := [name for name in added if name not in final.frame]):
        raise InputError(
            f"The final-test file lacks the added {listing(absent)}. Give one that has, with --final-test."
        )
    if final and frame_hash(final.frame) != old.final_sha256:
        final = replace(final, frame=final.frame.drop(columns=added))
    return replace(tables, main=main, final=final)
