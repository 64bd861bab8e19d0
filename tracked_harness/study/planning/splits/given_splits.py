"""What --splits can name."""

import tempfile
from pathlib import Path

import numpy as np

from tracked_harness.data.dataset import Dataset
from tracked_harness.data.reading import read_table
from tracked_harness.data.table import Table
from tracked_harness.errors import InputError, RecordError
from tracked_harness.record.plan import Plan
from tracked_harness.record.record import reading
from tracked_harness.record.storage.archive import extract_archive
from tracked_harness.record.storage.plan_files import PLAN, read_plan
from tracked_harness.resampling.build import StoredSplits
from tracked_harness.resampling.split_files import pairs_from_folds, pairs_from_table
from tracked_harness.resampling.strategies import Pair
from tracked_harness.spec import ReadOptions


def fold_column(splits: str | None, table: Table) -> str | None:
    """The table's own column of fold numbers, if that is what was named."""
    return splits if splits in table.kinds and not Path(splits).exists() else None


def read_given_splits(splits: str, dataset: Dataset) -> list[Pair] | StoredSplits:
    path, n_rows = Path(splits), dataset.summary.n_rows
    if splits in dataset.frame and not path.exists():
        return pairs_from_folds(dataset.frame[splits].iloc[:n_rows], n_rows, f"Column {splits}")
    folder = path.parent if path.name == "splits.parquet" else path
    if (folder / PLAN).is_file() or (path.suffix == ".zip" and path.is_file()):
        return _stored(_read_stored_plan(folder), dataset)
    # A lone column is as long as the table, and that tells whether its first line is a header.
    frame = read_table(splits, ReadOptions(header=True), None).frame
    if frame.shape == (n_rows - 1, 1):
        frame = read_table(splits, ReadOptions(header=False), None).frame
    if {"split", "part", "start", "stop"}.issubset(frame.columns):
        raise InputError(f"{path.name} counts along its study's rows. Keep plan.json and rows.parquet beside it.")
    return pairs_from_table(frame, n_rows, path.name)


def _read_stored_plan(path: Path) -> Plan:
    try:
        with tempfile.TemporaryDirectory() as scratch, reading(path.name):
            if path.is_file():
                extract_archive(path, Path(scratch))
            return read_plan(Path(scratch) if path.is_file() else path)
    except RecordError as error:
        raise InputError(f"{error} Export the study again.") from None


def _stored(plan: Plan, dataset: Dataset) -> StoredSplits:
    if plan.info.data.n_rows != dataset.summary.n_rows or not np.array_equal(
        np.sort(plan.rows.order), np.sort(dataset.rows.order)
    ):
        raise InputError(
            f"These splits cover {len(plan.rows.order):,} of {plan.info.data.n_rows:,} rows, which are not the "
            f"{len(dataset.rows.order):,} in use here. Use the same table, target and final test, or use --extend."
        )
    return StoredSplits(plan.info.scheme, plan.splits)
