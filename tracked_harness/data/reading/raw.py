"""What every format hands over: named columns that are not yet typed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from tracked_harness import limits

# An Arrow array holds cells as they were written; a Series has a dtype that its source vouches for.
RawColumn: TypeAlias = pa.ChunkedArray | pd.Series


@dataclass(frozen=True)
class Places:
    """Where each row is in its source, in the numbers that the user's editor shows."""

    source: str
    unit: str
    numbers: Sequence[int] | np.ndarray

    def of(self, row: int) -> str:
        return f"{self.unit} {self.numbers[row]} of {self.source}"


@dataclass
class RawTable:
    names: list[str]
    columns: dict[int, RawColumn]  # by position in the source
    places: Places
    has_header: bool
    notes: list[str] = field(default_factory=list)
    declared_labels: frozenset[int] = frozenset()
    separator: str | None = None
    laid_out_by: str | None = None  # the option that picks out the cells, in its format
    file_sha256: str | None = None
    hand_made: bool = False  # a text file or a sheet, where people leave gaps, totals and footnotes


def enforce_size(rows: int, columns: int) -> None:
    limits.enforce(columns, limits.COLUMNS, "columns", "Keep only the columns that the study needs.")
    limits.enforce(rows, limits.ROWS, "rows", "Use a sample of the rows.")
    limits.enforce(rows * columns, limits.CELLS, "cells", "Use a sample of the rows, or fewer columns.")


def spelled(value: object, decimal: str | None = None) -> str:
    """A cell of a sheet or of an object column, as a text file would hold it."""
    if isinstance(value, str):
        return value
    if isinstance(value, float | np.floating):
        if np.isnan(value):
            return ""
        is_whole = value.is_integer() and abs(float(value)) < 2**63
        return str(int(value)) if is_whole else str(value).replace(".", decimal or ".")
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return "" if value is None or value is pd.NA or value is pd.NaT else str(value)


def as_cells(texts: Sequence[str | None]) -> pa.ChunkedArray:
    return pa.chunked_array([pa.array(texts, pa.large_string())])


def as_numbers(values: Sequence[float | None]) -> pd.Series:
    """For formats that store 3 and 3.0 alike."""
    floats = np.array(values, dtype=np.float64)
    whole = (np.abs(floats) <= 2**53).all() and (floats == np.round(floats)).all()
    return pd.Series(floats.astype(np.int64) if whole else floats)
