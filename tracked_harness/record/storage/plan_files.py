"""The plan as files."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tracked_harness.data.rows import ROLES, Rows, Segment
from tracked_harness.errors import InputError
from tracked_harness.record.formats.migrations import upgraded_plan
from tracked_harness.record.plan import Plan, PlanInfo
from tracked_harness.record.storage.files import as_plain, from_plain, to_json, write_whole
from tracked_harness.resampling.splits import Split
from tracked_harness.scoring.resolve import restore_metric
from tracked_harness.version import __version__

FORMAT = 3
PLAN, ROWS, SPLITS = PLAN_FILES = ("plan.json", "rows.parquet", "splits.parquet")
_PARTS = ("train", "test")
_SEGMENT = "segment:"
_OPTIONAL_COLUMNS = ("group", "time", "weight", "unit")


def require_known_format(header: dict[str, object]) -> None:
    if header["format"] not in range(1, FORMAT + 1):
        raise InputError(
            f"This study has record format {header['format']!r}, and tracked-harness {__version__} reads formats up "
            f"to {FORMAT}. Upgrade tracked-harness to open it."
        )


def coded_column(codes: np.ndarray, values: tuple[object, ...]) -> pa.Array:
    """A column of `values`, null where the code is negative."""
    return pa.array(values).take(pa.array(codes, mask=codes < 0))


def codes_of(column: pa.ChunkedArray, values: tuple[object, ...]) -> np.ndarray:
    codes = pc.index_in(column, value_set=pa.array(values))
    if codes.null_count > column.null_count:
        raise ValueError("a column holds a value that the plan does not list")
    return codes.fill_null(-1).to_numpy()


def label_column(values: np.ndarray, rows: Rows) -> pa.Array:
    return coded_column(values, rows.classes) if rows.classes else pa.array(values)


def label_values(column: pa.ChunkedArray, classes: tuple[object, ...]) -> np.ndarray:
    return codes_of(column, classes) if classes else column.to_numpy()


def write_plan(plan: Plan, folder: Path) -> None:
    rows = plan.rows
    place = np.full(len(rows.role), -1)
    place[rows.order] = np.arange(len(rows.order))
    columns = {
        "row": np.arange(len(place)),
        "actual": label_column(rows.actual, rows),
        "role": coded_column(rows.role, ROLES),
        "place": place,
    }
    columns |= {name: getattr(rows, name) for name in _OPTIONAL_COLUMNS if getattr(rows, name) is not None}
    levels = {_SEGMENT + segment.name: coded_column(segment.codes, segment.levels) for segment in rows.segments}
    pq.write_table(pa.table(columns | levels), folder / ROWS, use_dictionary=["role", *levels])
    _write_splits(plan.splits, folder)
    # Last, so that a folder with this file has the others.
    write_whole(folder / PLAN, to_json({"format": FORMAT, **as_plain(plan.info)}))


def _write_splits(splits: tuple[Split, ...], folder: Path) -> None:
    parts = [ranges for split in splits for ranges in (split.train_ranges, split.test_ranges)]
    owner = np.repeat(np.arange(len(parts), dtype=np.int32), [len(ranges) for ranges in parts])
    split_of, side = np.divmod(owner, 2)
    starts, stops = np.concatenate(parts).T
    columns = {
        "split": split_of,
        "repeat": np.array([split.repeat for split in splits], dtype=np.int32)[split_of],
        "fold": np.array([split.fold for split in splits], dtype=np.int32)[split_of],
        "part": coded_column(side, _PARTS),
        "start": starts,
        "stop": stops,
    }
    pq.write_table(pa.table(columns), folder / SPLITS, use_dictionary=["split", "repeat", "fold", "part"])


def read_plan(folder: Path) -> Plan:
    header = json.loads((folder / PLAN).read_bytes())
    require_known_format(header)
    info = from_plain(PlanInfo, upgraded_plan(header))
    table = pq.ParquetFile(folder / ROWS).read()
    optional = {name: table[name].to_numpy() for name in _OPTIONAL_COLUMNS if name in table.column_names}
    role = codes_of(table["role"], ROLES).astype(np.int8)
    segments = tuple(
        Segment(name, levels, codes_of(table[_SEGMENT + name], levels)) for name, levels in info.segments.items()
    )
    rows = Rows(
        label_values(table["actual"], info.classes), role, info.classes, info.positive, **optional, segments=segments
    )
    if not np.array_equal(table["place"].to_numpy()[rows.order], np.arange(len(rows.order))):
        raise ValueError(f"the places in {ROWS} do not follow from its roles and times")
    metrics = tuple(restore_metric(metric, rows) for metric in info.metrics)
    return Plan(info, rows, _read_splits(folder, rows), metrics)


def _read_splits(folder: Path, rows: Rows) -> tuple[Split, ...]:
    table = pq.ParquetFile(folder / SPLITS).read()
    owner = table["split"].to_numpy() * 2 + codes_of(table["part"], _PARTS)
    ranges = np.column_stack([table["start"].to_numpy(), table["stop"].to_numpy()])
    in_sequence = owner[0] == 0 and np.isin(np.diff(owner), (0, 1)).all() and owner[-1] % 2 == 1
    if not in_sequence or ranges.min() < 0 or ranges.max() > len(rows.order) or (np.diff(ranges) < 1).any():
        raise ValueError(f"{SPLITS} holds a range that is out of place")
    starts = np.searchsorted(owner, np.arange(owner[-1] + 1))
    parts, repeats, folds = np.split(ranges, starts[1:]), table["repeat"].to_numpy(), table["fold"].to_numpy()
    return tuple(
        Split(index, int(repeats[first]), int(folds[first]), parts[2 * index], parts[2 * index + 1], rows.order)
        for index, first in enumerate(starts[::2])
    )
