"""Deciding what each column holds."""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from tracked_harness.data.reading.dates import read_dates
from tracked_harness.data.reading.labels import STRINGS, read_booleans, read_labels
from tracked_harness.data.reading.levels import Levels
from tracked_harness.data.reading.missing import MARKERS, without_markers
from tracked_harness.data.reading.numbers import DecimalMark, numeric_markers, plain_numbers, written_numbers
from tracked_harness.data.reading.raw import RawColumn, RawTable, as_cells, spelled
from tracked_harness.data.table import Kind
from tracked_harness.data.target import MOST_GUESSED_CLASSES
from tracked_harness.errors import InputError
from tracked_harness.spec import ReadOptions
from tracked_harness.text import counted, listing, quoted

Typed = tuple[pd.Series, Kind]

_SAMPLED_CELLS = 50_000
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

    def read(self, name: str, column: RawColumn, *, as_written: bool, nominal: bool, expected: Kind | None) -> Typed:
        """`expected` is the column's kind in the table that this one must resemble."""
        notes: list[str] = []
        expected = None if expected == "empty" or (as_written and expected not in _LABELS) else expected
        typed = None
        if isinstance(column, pd.Series):
            typed = self._from_dtype(name, column, notes)
            if typed and not _suits(typed, as_written, expected):
                typed = None
        if typed is None:
            cells = self._spell(name, column) if isinstance(column, pd.Series) else column
            typed = self._from_cells(name, cells, as_written, nominal, expected, notes)
            if not self._hand_made and typed[1] in ("number", "boolean") and _holds_strings(column):
                notes.append(f"Read the strings in {{}} as {typed[1]}s.")
        for note in notes:
            self._columns_by_note[note].append(name)
        values, kind = typed
        if kind == "number":
            values = self._without_numeric_markers(name, values)
        if _is_empty(values):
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

    def _spell(self, name: str, column: pd.Series) -> pa.ChunkedArray:
        try:
            if types.infer_dtype(column) == "string":
                cells = pa.array(column, pa.large_string(), from_pandas=True)
                return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])
        except (pa.ArrowException, UnicodeError):
            pass
        values = column.to_numpy(object)
        if nested := next((type(v) for v in values if isinstance(v, list | dict | set | np.ndarray)), None):
            raise InputError(
                f"Column {quoted(name)} holds a {nested.__name__} in a cell. Give each value a column, or remove it."
            )
        texts = (spelled(value, self._options.decimal).encode(errors="backslashreplace").decode() for value in values)
        return as_cells([text or None for text in texts])

    def _from_cells(
        self,
        name: str,
        cells: pa.ChunkedArray,
        as_written: bool,
        nominal: bool,
        expected: Kind | None,
        notes: list[str],
    ) -> Typed:
        cells, counts = without_markers(cells, [*self._given_markers, *(() if as_written or nominal else MARKERS)])
        for marker, count in counts.items():
            self._columns_by_marker[marker][name] += count
        if cells.null_count == len(cells):
            return pd.Series(np.full(len(cells), np.nan)), "empty"
        only_labels = as_written or expected in _LABELS
        may_be_number = expected == "number" or (not only_labels and not nominal and not expected)
        if may_be_number and (values := plain_numbers(cells, self._decimal, notes)) is not None:
            return values, "number"
        levels = Levels.of(cells, name, self._places)
        if not only_labels and expected in (None, "boolean"):
            values = read_booleans(levels, required=bool(expected))
            if values is not None:
                return values, "boolean"
        if expected == "date" or (may_be_number and not expected):
            values = read_dates(levels, self._options.date_order, bool(expected), notes)
            if values is not None:
                return values, "date"
        if may_be_number and (values := written_numbers(levels, self._decimal, bool(expected), notes)) is not None:
            return values, "number"
        return read_labels(levels, as_written or nominal)

    def _without_numeric_markers(self, name: str, values: pd.Series) -> pd.Series:
        for word, number in numeric_markers(self._given_markers).items():
            if (found := values == number).any():
                self._columns_by_marker[word][name] += int(found.sum())
                values = values.astype(np.float64).mask(found)
        return values


def meant_as(column: RawColumn, is_target: bool) -> Kind | None:
    """A file cannot say that 1 is a label. A program can, and means it for a target and for codes like "01"."""
    if not isinstance(column, pd.Series) or not _holds_strings(column):
        return None
    levels = pd.Series(column.dropna().unique(), dtype=STRINGS)
    are_classes = is_target and len(levels) <= min(MOST_GUESSED_CLASSES, len(column) / 2)
    are_codes = levels.str.fullmatch(r"0\d+").any() and levels.str.fullmatch(r"\d*").all()
    return "category" if are_classes or are_codes else None


def _suits(typed: Typed, as_written: bool, expected: Kind | None) -> bool:
    if as_written or expected in _LABELS:
        return typed[1] == "category"
    return expected in (None, typed[1])


def _holds_strings(column: RawColumn) -> bool:
    return not isinstance(column, pd.Series) or types.infer_dtype(column) == "string"


def _is_empty(values: pd.Series) -> bool:
    return bool(pd.isna(values.iloc[0]) and values.isna().all())
