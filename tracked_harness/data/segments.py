"""From a column to the levels that scores are broken down by."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from tracked_harness import limits
from tracked_harness.data.dataset import Dataset
from tracked_harness.data.reading import find_column
from tracked_harness.data.reading.raw import spelled
from tracked_harness.data.rows import Rows, Segment
from tracked_harness.data.table import Kind
from tracked_harness.text import quoted

MISSING = "(missing)"
_MOST_UNBINNED, _BINS = 10, 4


def with_segments(dataset: Dataset, names: Sequence[str]) -> Dataset:
    """Any column will do, whatever its role. Without `names`, the rows keep the segments that they have."""
    if not names:
        return dataset
    kinds = {column.name: column.kind for column in dataset.summary.columns}
    columns = dict.fromkeys(find_column(name, list(kinds), dataset.summary.source) for name in names)
    segments = tuple(_segment_of(dataset.frame[name], kinds[name], dataset.rows) for name in columns)
    limits.enforce(sum(len(one.levels) for one in segments), limits.SEGMENTS, "segment levels", "Name fewer columns.")
    return replace(dataset, rows=replace(dataset.rows, segments=segments))


def _segment_of(values: pd.Series, kind: Kind, rows: Rows) -> Segment:
    """The selection rows alone set the levels, and every other row has none."""
    selected = values.iloc[rows.order]
    if kind in ("number", "date") and selected.nunique() > _MOST_UNBINNED:
        found, levels = _quantile_bins(selected)
    else:
        found, distinct = pd.factorize(selected, sort=True)
        remedy = "Merge its rarer levels into one, or choose a coarser column."
        limits.enforce(len(distinct), limits.SEGMENT_LEVELS, f"levels in the segment {quoted(values.name)}", remedy)
        levels = [_shown(level) for level in distinct]
    if (found < 0).any():
        found, levels = np.where(found < 0, len(levels), found), [*levels, MISSING]
    codes = np.full(len(rows.role), -1, dtype=np.int16)
    codes[rows.order] = found
    return Segment(str(values.name), tuple(levels), codes)


def _quantile_bins(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    """The edges are values that occur, so that a label says exactly which rows it holds."""
    known = values.dropna()
    edges = known.quantile(np.arange(1, _BINS) / _BINS, interpolation="lower").drop_duplicates()
    edges = edges[edges < known.max()]
    if edges.empty:  # most rows have the largest value
        edges = known[known < known.max()].nlargest(1)
    codes = np.full(len(values), -1)
    codes[values.notna().to_numpy()] = edges.searchsorted(known)
    shown = [_shown(edge) for edge in edges]
    between = [f"over {low}, up to {high}" for low, high in pairwise(shown)]
    return codes, [f"up to {shown[0]}", *between, f"over {shown[-1]}"]


def _shown(value: object) -> str:
    return str(value).removesuffix(" 00:00:00") if isinstance(value, pd.Timestamp) else spelled(value)
