"""Deciding what each column holds."""

from collections import Counter, defaultdict
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from tracked_harness.data.reading.cells.dates import read_dates
from tracked_harness.data.reading.cells.labels import STRINGS, read_booleans, read_labels
from tracked_harness.data.reading.cells.levels import Levels
from tracked_harness.data.reading.cells.missing import MARKERS, numeric_markers
from tracked_harness.data.reading.cells.numbers import DecimalMark, plain_numbers, written_numbers
from tracked_harness.data.reading.cells.request import ColumnRequest
from tracked_harness.data.reading.raw import RawColumn, RawTable, as_cells, spelled
from tracked_harness.data.spelling import Spelling
from tracked_harness.data.table import Kind
from tracked_harness.errors import InputError
from tracked_harness.spec import ReadOptions
from tracked_harness.text import counted, listing, quoted

Typed = tuple[pd.Series, Kind]

_SAMPLED_CELLS = 50_000
_MOST_CLASSES_IN_DIGITS = 20
_LABELS = ("category", "text")
_GAP_DTYPES = {"category": STRINGS, "text": STRINGS, "date": "datetime64[us]"}


class ColumnReader:
    """Types the columns of one table, and gathers what was decided."""

    def __init__(self, raw: RawTable, options: ReadOptions) -> None:
        self._options, self._places, self._hand_made = options, raw.places, raw.hand_made
        self._given_markers = [word.strip() for word in options.missing]
        # Copies, since a slice would keep the whole column in memory.
        samples = [
            pa.concat_arrays(column[: max(10, _SAMPLED_CELLS // len(raw.columns))].chunks)
            for column in raw.columns.values()
            if isinstance(column, pa.ChunkedArray)
        ]
        self._decimal = DecimalMark(options.decimal, raw.separator, samples)
        self._columns_by_note: dict[str, list[str]] = defaultdict(list)
        self._columns_by_marker: dict[str, Counter[str]] = defaultdict(Counter)

    def read(self, column: RawColumn, request: ColumnRequest) -> Typed:
        if request.expected == "empty" or (request.as_written and request.expected not in _LABELS):
            request.expected = None
        name, expected = request.name, request.expected
        request.spelling = Spelling(self._options.decimal, date_order=self._options.date_order)
        typed = self._from_dtype(name, column, request.notes) if isinstance(column, pd.Series) else None
        wanted_kind = "category" if request.as_written or expected in _LABELS else expected
        if typed is None or wanted_kind not in (None, typed[1]):
            typed = self._from_cells(self._spell(column, request) if isinstance(column, pd.Series) else column, request)
            if not self._hand_made and typed[1] in ("number", "boolean") and _holds_strings(column):
                request.notes.append(f"Read the strings in {{}} as {typed[1]}s.")
        for note in request.notes:
            self._columns_by_note[note].append(name)
        values, kind = typed
        if kind == "number":
            values = self._without_numeric_markers(name, values)
        if pd.isna(values.iloc[0]) and values.isna().all():
            return pd.Series(np.nan, values.index).astype(_GAP_DTYPES.get(expected or "", float)), expected or "empty"
        return values, expected or kind

    def notes(self) -> list[str]:
        return [
            f"Read {quoted(marker) if marker else 'a blank'} as missing in {counted(counts.total(), 'cell')} of "
            f"{listing(counts)}."
            for marker, counts in self._columns_by_marker.items()
        ] + [note.format(listing(names)) for note, names in self._columns_by_note.items()]

    def _from_dtype(self, name: str, column: pd.Series, notes: list[str]) -> Typed | None:
        if isinstance(column.dtype, pd.SparseDtype):
            column = column.sparse.to_dense()
        if isinstance(column.dtype, pd.CategoricalDtype):
            markers = [level for level in column.cat.categories if spelled(level) in self._given_markers]
            for level in markers:
                self._columns_by_marker[spelled(level)][name] += int((column == level).sum())
            return column.cat.remove_categories(markers) if markers else column, "category"
        if column.dtype == object and types.infer_dtype(column) in ("floating", "timedelta", "datetime"):
            column = column.infer_objects()
        if isinstance(column.dtype, pd.PeriodDtype):
            column = column.dt.to_timestamp()
        dtype = column.dtype
        if dtype.kind == "c":
            raise InputError(f"Column {quoted(name)} holds complex numbers. Split it into real and imaginary parts.")
        if dtype.kind == "m":
            notes.append("Read the durations in {} as seconds.")
            return column.dt.total_seconds().astype(np.float64), "number"
        if dtype.kind == "M" and not isinstance(dtype, pd.ArrowDtype):
            if column.dt.tz is None:
                return column, "date"
            notes.append("Converted the times in {} to UTC.")
            return column.dt.tz_convert(None), "date"
        if dtype.kind not in "biuf":
            return None
        if not isinstance(dtype, np.dtype):
            if not column.hasnans:
                column = column.astype(dtype.numpy_dtype)
            elif dtype.kind in "iu" and (column.abs() >= 2**53).any():
                return None
            else:
                column = pd.Series(column.to_numpy(np.float64, na_value=np.nan))
        return column, "boolean" if dtype.kind == "b" else "number"

    def _spell(self, column: pd.Series, request: ColumnRequest) -> pa.ChunkedArray:
        if types.infer_dtype(column) == "string":
            with suppress(pa.ArrowException, UnicodeError):
                cells = pa.array(column, pa.large_string(), from_pandas=True)
                return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])
        values = column.to_numpy(object)
        nested = next((value for value in values if isinstance(value, list | dict | set | np.ndarray)), None)
        if nested is not None and not request.as_written:
            problem = f"Column {quoted(request.name)} holds a {type(nested).__name__} in a cell."
            raise InputError(f"{problem} Give each value a column, or leave it out with --drop.")
        texts = (spelled(value, self._options.decimal).encode(errors="backslashreplace").decode() for value in values)
        return as_cells([text or None for text in texts])

    def _from_cells(self, cells: pa.ChunkedArray, request: ColumnRequest) -> Typed:
        expected = request.expected
        is_verbatim = request.spelling.is_verbatim = request.as_written or request.nominal
        cells = pc.utf8_trim_whitespace(cells)
        is_missing = pc.is_in(
            cells, pa.array(["", *self._given_markers, *(() if is_verbatim else MARKERS)], cells.type)
        )
        if pc.any(is_missing).as_py():
            for marker in pc.value_counts(cells.filter(is_missing)).to_pylist():
                self._columns_by_marker[marker["values"]][request.name] += marker["counts"]
            cells = pc.if_else(is_missing, pa.scalar(None, cells.type), cells)
        if cells.null_count == len(cells):
            return pd.Series(np.full(len(cells), np.nan)), "empty"
        is_open = expected is None and not is_verbatim
        may_be_number = is_open or expected == "number"
        if may_be_number and (values := plain_numbers(cells, self._decimal, request)) is not None:
            return values, "number"
        levels = Levels.of(cells, request.name, self._places)
        may_be_boolean = expected in (None, "boolean") and not request.as_written
        if may_be_boolean and (values := read_booleans(levels, required=expected is not None)) is not None:
            return values, "boolean"
        if (is_open or expected == "date") and (values := read_dates(levels, request)) is not None:
            return values, "date"
        if may_be_number and (values := written_numbers(levels, self._decimal, request)) is not None:
            return values, "number"
        return read_labels(levels, request)

    def _without_numeric_markers(self, name: str, values: pd.Series) -> pd.Series:
        for word in numeric_markers(self._given_markers):
            if (found := values == float(word)).any():
                self._columns_by_marker[word][name] += int(found.sum())
                values = values.astype(np.float64).mask(found)
        return values


def meant_as(column: RawColumn, is_target: bool) -> Kind | None:
    """A file cannot say that 1 is a label. A program can, and means it for a target and for codes like "01"."""
    if not isinstance(column, pd.Series) or not _holds_strings(column):
        return None
    levels = pd.Series(column.dropna().unique(), dtype=STRINGS)
    are_classes = is_target and len(levels) <= min(_MOST_CLASSES_IN_DIGITS, len(column) / 2)
    are_codes = levels.str.fullmatch(r"0\d+").any() and levels.str.fullmatch(r"\d*").all()
    return "category" if are_classes or are_codes else None


def _holds_strings(column: RawColumn) -> bool:
    return not isinstance(column, pd.Series) or types.infer_dtype(column) == "string"
