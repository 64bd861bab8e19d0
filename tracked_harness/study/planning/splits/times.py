"""The few timestamps that a record keeps, so that its pages can show dates."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import pandas as pd

from tracked_harness.data.dataset import Dataset
from tracked_harness.resampling.splits import Split


def boundary_times(dataset: Dataset, column: str | None, splits: Sequence[Split]) -> dict[int, str]:
    """By rank: where the table and each side of the splits begin and end, and the middle."""
    rows = dataset.rows
    if rows.time is None or not column:
        return {}
    parts = chain([rows.order, rows.order[: len(rows.order) // 2 + 1]], *splits)
    ends = {int(part[end(rows.time[part])]) for part in parts if len(part) for end in (np.argmin, np.argmax)}
    values = dataset.frame[column].take(sorted(ends))
    if pd.api.types.is_datetime64_any_dtype(values):
        has_seconds, has_hours = values.dt.second.any(), (values != values.dt.normalize()).any()
        values = values.dt.strftime("%Y-%m-%d" + " %H:%M" * bool(has_hours) + ":%S" * bool(has_seconds))
    ranks = rows.time[sorted(ends)].tolist()
    return {rank: str(value).removesuffix(".0") for rank, value in sorted(zip(ranks, values, strict=True))}
