"""The ways to write that a value is missing."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

# Matched with their letter case: "Na" is sodium and "Nan" a name. "None" is a level, as in "no garage".
MARKERS = (
    *("?", "NA", "N/A", "n/a", "NaN", "nan", "NAN", "NaT", "<NA>", "NULL", "null", "\\N"),
    *("#N/A", "#NA", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
)


def without_markers(cells: pa.ChunkedArray, markers: Iterable[str]) -> tuple[pa.ChunkedArray, dict[str, int]]:
    """The trimmed cells, null where they are blank or a marker, and the count of each marker."""
    trimmed = pc.utf8_trim_whitespace(cells)
    is_missing = pc.is_in(trimmed, pa.array(["", *markers], cells.type))
    if not pc.any(is_missing).as_py():
        return trimmed, {}
    counts = {entry["values"]: entry["counts"] for entry in pc.value_counts(trimmed.filter(is_missing)).to_pylist()}
    return pc.if_else(is_missing, pa.scalar(None, cells.type), trimmed), counts
