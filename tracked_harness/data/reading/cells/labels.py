"""Cells → true and false, categories or free text."""

import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tracked_harness.data.reading.cells.levels import Levels
from tracked_harness.data.reading.cells.request import ColumnRequest
from tracked_harness.data.reading.names import tidy
from tracked_harness.data.table import Kind
from tracked_harness.errors import InputError
from tracked_harness.text import quoted

STRINGS = pd.StringDtype("pyarrow", na_value=np.nan)


def read_booleans(levels: Levels, required: bool) -> pd.Series | None:
    if not required and len(levels.values) > 8:
        return None
    lower = pc.ascii_lower(levels.values).to_numpy(zero_copy_only=False)
    is_true = (lower == "true") | (required & (lower == "1"))
    fits = is_true | (lower == "false") | (required & (lower == "0"))
    if not fits.all():
        if required:
            levels.refuse_stray(fits, "true and false")
        return None
    return levels.spread(is_true.astype(np.float64) if (levels.codes < 0).any() else is_true)


def read_labels(levels: Levels, request: ColumnRequest) -> tuple[pd.Series, Kind]:
    values, as_written = levels.values, request.spelling.is_verbatim
    if not as_written and not pc.all(pc.string_is_ascii(values)).as_py():
        values = pa.array([tidy(value) for value in values.to_pylist()], values.type)
    mostly_distinct = len(values) > levels.counts.sum() / 2
    is_text = mostly_distinct and pc.mean(pc.count_substring_regex(values[:1000], r"\S+")).as_py() >= 3
    # Among many identifiers, two that differ only in case are two identifiers.
    if not as_written and not is_text and not (mostly_distinct and len(values) > 20):
        _check_near_twins(levels, values.to_pylist(), request)
    cells = values.take(pa.array(levels.codes, mask=levels.codes < 0))
    return pd.Series(pd.array(cells, dtype=STRINGS)), "text" if is_text else "category"


def _check_near_twins(levels: Levels, labels: list[str], request: ColumnRequest) -> None:
    seen: dict[str, int] = {}
    for level, label in enumerate(labels):
        twin = seen.setdefault(unicodedata.normalize("NFKC", label).casefold().removesuffix("."), level)
        if labels[twin] != label:
            difference = "letter case" if labels[twin].casefold() == label.casefold() else "a full stop or letter form"
            if not request.is_strict:
                request.notes.append(f"Kept labels apart that differ only in {difference}, in {{}}.")
                return
            raise InputError(
                f"Column {quoted(levels.name)} has {levels.cite(twin)} and {levels.cite(level)}, which differ only "
                f"in {difference}. Spell them alike, or pass {levels.text_option} to keep them apart."
            )
