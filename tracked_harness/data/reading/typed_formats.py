"""Sources that declare their types: DataFrames, arrays, lists of rows, Parquet and ARFF."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tracked_harness.data.reading.header import Wanted, rows_naming
from tracked_harness.data.reading.raw import Places, RawColumn, RawTable, as_cells, as_numbers, enforce_size, spelled
from tracked_harness.data.reading.sources import enforce_bytes
from tracked_harness.errors import InputError
from tracked_harness.text import counted, printable, shorten

_ARFF_START = re.compile(r"\s*+(?:%[^\n]*+\s*+)*+@relation\s", re.I)
_ARFF_TYPE = r"""(?im)^([ \t]*@attribute\s+(?:'[^'\n]*'|"[^"\n]*"|\S+)[ \t]+){}\b.*$"""


def read_frame(frame: pd.DataFrame, name: str, has_header: bool = True) -> RawTable:
    enforce_size(*frame.shape)
    names = [_flat(column) if has_header else "" for column in frame.columns]
    columns = {position: pd.Series(column.array, copy=False) for position, (_, column) in enumerate(frame.items())}
    has_index = any(level is not None for level in frame.index.names)
    notes = ["The index is not a column; reset_index() makes it one."] if has_index else []
    return RawTable(names, columns, Places(name, "row", range(len(frame))), has_header, notes)


def _flat(name: object) -> str:
    return "_".join(str(part) for part in name if part != "") if isinstance(name, tuple) else spelled(name)


def read_rows(source: Any, wanted: Wanted) -> RawTable:
    name = "the array"
    if isinstance(source, list | tuple):
        if all(isinstance(row, Mapping) for row in source):
            return read_frame(pd.DataFrame(list(source)), name)
        _check_rows(source)
    elif isinstance(source, np.ndarray) and source.dtype.names and source.ndim == 1:
        return read_frame(pd.DataFrame(source), name)
    elif not isinstance(source, np.ndarray) or source.ndim != 2:
        shape = f" of shape {source.shape}" if isinstance(source, np.ndarray) else ""
        raise InputError(
            f"The data is a {type(source).__name__}{shape}. "
            "Give a path, a URL, a pandas DataFrame, a dense 2-D array or a list of rows."
        )
    first = [spelled(cell) for row in source[:1] for cell in row]
    has_header = wanted.options.header
    if has_header is None:
        has_header = bool(rows_naming(wanted.target, [first]))
    body = source[has_header:]
    enforce_size(len(body), len(first))
    # Lists start as objects, since pandas would round a large integer that stands beside a None.
    frame = (
        pd.DataFrame(body, copy=False) if isinstance(body, np.ndarray) else pd.DataFrame(map(list, body), dtype=object)
    )
    raw = read_frame(frame, name, has_header=False)
    if has_header:
        raw.names, raw.has_header, raw.places = first, True, Places(name, "row", range(1, len(source)))
    return raw


def _check_rows(rows: list[Any] | tuple[Any, ...]) -> None:
    for position, row in enumerate(rows):
        if not (isinstance(row, list | tuple) or (isinstance(row, np.ndarray | pd.Series) and row.ndim == 1)):
            raise InputError(f"Row {position} of the data is a {type(row).__name__}. Give each row as a list of cells.")
        if len(row) != len(rows[0]):
            raise InputError(
                f"Row {position} of the data has {counted(len(row), 'cell')}, but row 0 has {len(rows[0]):,}. "
                "Put None where a value is missing."
            )


def read_parquet(content: bytes, name: str) -> RawTable:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        layout = file.metadata
        enforce_size(layout.num_rows, layout.num_columns)
        unpacked = sum(layout.row_group(group).total_byte_size for group in range(layout.num_row_groups))
        enforce_bytes(unpacked, f"{name}, once unpacked,")
        table = file.read()
        kept = [at for at, column in enumerate(table.column_names) if not column.startswith("__index_level_")]
        frame = table.select(kept).to_pandas(ignore_metadata=True, integer_object_nulls=True)
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError):
        raise InputError(f"{name} is a damaged or incomplete Parquet file. Export it again.") from None
    raw = read_frame(frame, name)
    if len(kept) < table.num_columns:
        raw.notes.append("Left out the unnamed index that pandas stored.")
    return raw


def is_arff(text: str) -> bool:
    return bool(_ARFF_START.match(text))


def read_arff(text: str, name: str) -> RawTable:
    import arff

    # liac-arff knows no dates, and cuts the fraction off any value that is declared an integer.
    text = re.sub(_ARFF_TYPE.format("date"), r"\1string", text)
    text = re.sub(_ARFF_TYPE.format("integer"), r"\1real", text)
    try:
        attributes = arff.loads(text, return_type=arff.DENSE_GEN)["attributes"]
        enforce_size(len(re.findall(r"(?m)^[ \t]*[^\s%@]", text)), len(attributes))
        rows = arff.loads(text)["data"]
    except InputError:
        raise
    except (arff.ArffException, ValueError, IndexError, TypeError) as error:
        raise InputError(f"{name} is not valid ARFF: {_arff_reason(error)} Mend the file, or save it as CSV.") from None
    columns: dict[int, RawColumn] = {
        position: as_numbers(cells) if attributes[position][1] in ("NUMERIC", "REAL") else as_cells(cells)
        for position, cells in enumerate(zip(*rows, strict=True))
    }
    nominal = frozenset(position for position, (_, kind) in enumerate(attributes) if isinstance(kind, list))
    places = Places(name, "data row", range(1, len(rows) + 1))
    return RawTable([column for column, _ in attributes], columns, places, True, declared_labels=nominal)


def _arff_reason(error: Exception) -> str:
    try:
        return shorten(printable(error), 200)
    except (TypeError, ValueError):
        # liac-arff cannot format its own message when the offending cell holds a percent sign.
        return f"line {getattr(error, 'line', '?')} does not fit the attributes."
