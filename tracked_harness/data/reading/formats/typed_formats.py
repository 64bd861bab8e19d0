"""Sources that declare their types: DataFrames, arrays, lists of rows, Parquet, Stata and JSON."""

import io
import json
import re
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tracked_harness.data.reading.formats.header import Hints, rows_naming
from tracked_harness.data.reading.names import is_name
from tracked_harness.data.reading.raw import Places, RawTable, enforce_size, spelled
from tracked_harness.data.reading.sources import enforce_bytes, unless_damaged
from tracked_harness.errors import InputError
from tracked_harness.shared_state import caught_warnings
from tracked_harness.text import counted, printable, shorten

STATA_START = re.compile(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01")
# After any comments, a key with its colon or the first of several lists. A header such as [a],[b] is neither.
_OBJECTS, _LISTS = r'[\s\[]*\{\s*"(\\.|[^"\\])*"\s*:', r'\[\s*\[\s*[-\d"]|\[[-\d"][^\]\n]*\]\n\[|\[\s*\]\s*$'
JSON_START = re.compile(rf"\s*+((//|/\*|#|```).*\n\s*)*+({_OBJECTS}|{_LISTS})")


def read_frame(frame: pd.DataFrame, name: str, has_header: bool = True) -> RawTable:
    enforce_size(*frame.shape)
    names = [_flat(column) if has_header else "" for column in frame.columns]
    columns = {position: pd.Series(column.array, copy=False) for position, (_, column) in enumerate(frame.items())}
    has_index = any(level is not None for level in frame.index.names)
    notes = ["The index is not a column; reset_index() makes it one."] if has_index else []
    return RawTable(names, columns, Places(name, "row", range(len(frame))), has_header, notes)


def _flat(name: object) -> str:
    return "_".join(str(part) for part in name if part != "") if isinstance(name, tuple) else spelled(name)


def read_rows(source: Any, hints: Hints, name: str = "the array") -> RawTable:
    if isinstance(source, list | tuple):
        if all(isinstance(row, Mapping) for row in source):
            return read_frame(pd.DataFrame(list(source)), name)
        for at, row in enumerate(source):
            if not (isinstance(row, list | tuple) or (isinstance(row, np.ndarray | pd.Series) and row.ndim == 1)):
                raise InputError(f"Row {at} of the data is a {type(row).__name__}. Give each row as a list of cells.")
            if len(row) != len(source[0]):
                problem = f"Row {at} of the data has {counted(len(row), 'cell')}, but row 0 has {len(source[0]):,}."
                raise InputError(f"{problem} Put None where a value is missing.")
    elif isinstance(source, np.ndarray) and source.dtype.names and source.ndim == 1:
        return read_frame(pd.DataFrame(source), name)
    elif not isinstance(source, np.ndarray) or source.ndim != 2:
        shape = f" of shape {source.shape}" if isinstance(source, np.ndarray) else ""
        raise InputError(
            f"The data is a {type(source).__name__}{shape}. "
            "Give a path, a URL, a pandas DataFrame, a dense 2-D array or a list of rows."
        )
    first = [spelled(cell) for row in source[:1] for cell in row]
    has_header = hints.options.header
    if has_header is None:
        has_header = bool(rows_naming(hints.target, [first]))
    body = source[has_header:]
    enforce_size(len(body), len(first))
    if isinstance(body, np.ndarray):
        frame = pd.DataFrame(body, copy=False)
    else:
        frame = pd.DataFrame(map(list, body), dtype=object)  # or pandas would round a large integer beside a None
    raw = read_frame(frame, name, has_header=False)
    if has_header:
        raw.names, raw.has_header, raw.places = first, True, Places(name, "row", range(1, len(source)))
    return raw


def read_parquet(content: bytes | Path, name: str) -> RawTable:
    """A file's bytes, or a folder of files whose subfolders may name values, as in month=3."""
    import pyarrow.parquet

    with unless_damaged(name, "Parquet"):
        if isinstance(content, Path):
            layouts, read = _parquet_folder(content, name)
        else:
            file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
            layouts, read = [file.metadata], file.read
        enforce_size(sum(one.num_rows for one in layouts), layouts[0].num_columns)
        unpacked = sum(one.row_group(group).total_byte_size for one in layouts for group in range(one.num_row_groups))
        enforce_bytes(unpacked, f"{name}, once unpacked,")
        table = read()
        kept = [at for at, column in enumerate(table.column_names) if not column.startswith("__index_level_")]
        frame = table.select(kept).to_pandas(ignore_metadata=True, integer_object_nulls=True)
    raw = read_frame(frame, name)
    if len(kept) < table.num_columns:
        raw.notes.append("Left out the unnamed index that pandas stored.")
    return raw


def _parquet_folder(folder: Path, name: str) -> tuple[list[Any], Callable[[], pa.Table]]:
    import pyarrow.dataset

    if (folder / "_delta_log").exists():
        raise InputError(f"{name} is a Delta table, whose files hold deleted rows too. Export it as plain Parquet.")
    try:
        found = pyarrow.dataset.dataset(folder, partitioning="hive")
        parts = list(found.get_fragments())
        # Arrow would go by the first file, and drop a column that only later ones have.
        schema = pa.unify_schemas([*(one.physical_schema for one in parts), found.schema], promote_options="permissive")
        whole = pyarrow.dataset.dataset(folder, schema, partitioning="hive")
        if parts:
            return [part.metadata for part in parts], whole.to_table
        cause = "it has none"
    except (pa.ArrowException, OSError) as error:
        cause = shorten(printable(error), 300)
    raise InputError(f"{name} is a folder, but not of Parquet files that fit together ({cause}). Give one file.")


def read_stata(content: bytes, name: str) -> RawTable:
    with unless_damaged(name, "Stata"), caught_warnings(), pd.read_stata(io.BytesIO(content), iterator=True) as file:
        for labels in file.value_labels().values():  # pandas refuses codes that share a label
            uses = Counter(labels.values())
            labels.update({code: f"{label} ({code})" for code, label in labels.items() if uses[label] > 1})
        frame = file.read()
    # Stata can label only some of a column's numbers, as in 99 "refused", so labels are typed like a file's cells.
    return read_frame(frame.astype(dict.fromkeys(frame.select_dtypes("category"), object)), name)


def read_json(text: str, name: str, hints: Hints) -> RawTable:
    """A list of rows, an object of columns, or one object a line."""
    text, joins = re.subn(r"(?<=[}\]])(?=[ \t]*\n\s*[{\[])", ",", text)
    try:
        # Long whole numbers stay text, since pandas would round one that stands beside a null.
        found = json.loads(f"[{text}]" if joins else text, parse_int=lambda n: int(n) if len(n) < 16 else n)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{name} is not valid JSON: {error}. Mend it, or give --separator if it is not JSON."
        ) from None
    with unless_damaged(name, "JSON", "It must hold a list of rows, an object of columns, or one object a line."):
        if isinstance(found, dict):
            if found.keys() - {"index"} == {"columns", "data"}:
                return read_frame(pd.DataFrame(found["data"], columns=found["columns"]), name)
            lists = [value for value in found.values() if isinstance(value, list)]
            if len(lists) != 1 or not isinstance(lists[0][0], dict):
                return read_frame(pd.DataFrame(found), name)
            found = lists[0]  # as in {"count": 2, "results": [...]}
        if all(isinstance(row, dict) for row in found):
            frame = pd.json_normalize(found)
            # Flattened columns come last, which would change what "last" and a position mean.
            model_row = max(found[: 1 if is_name(hints.target) else None], key=len, default=())  # some lack a key
            keys = {key: position for position, key in enumerate(model_row)}
            order = sorted(frame, key=lambda column: keys.get(column, keys.get(column.split(".")[0], len(keys))))
            return read_frame(frame[order], name)
        return read_rows(found, hints, name)
