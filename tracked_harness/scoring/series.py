"""The target as a series in time, or as one for each unit of a panel. Without a time column, the rows are in order."""

import numpy as np

from tracked_harness.data.rows import Rows


def units_of(rows: Rows) -> np.ndarray:
    return np.zeros(len(rows.actual), int) if rows.unit is None else rows.unit.astype(int) - rows.unit.min()


def _times(rows: Rows, positions: np.ndarray) -> np.ndarray:
    return positions if rows.time is None else rows.time[positions]


def latest_rows(rows: Rows, train: np.ndarray) -> np.ndarray:
    """The training rows at each unit's last time."""
    unit, time = units_of(rows)[train], _times(rows, train)
    last = np.full(unit.max() + 1, -1)
    np.maximum.at(last, unit, time)
    return train[time == last[unit]]


def naive_errors(rows: Rows, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """For each test row, the mean error of repeating the previous time's value, over its unit's training rows.

    A unit that is new, or has not changed yet, gets that of all the units.
    """
    units, time, actual = units_of(rows), _times(rows, train), rows.actual[train]
    span = int(time.max()) + 1
    cells, cell = np.unique(units[train] * span + time, return_inverse=True)
    follows = (np.diff(cells // span, prepend=-1) == 0)[cell]
    errors = np.abs(actual - (np.bincount(cell, actual) / np.bincount(cell))[cell - 1])[follows]
    totals, counts = (np.bincount(units[train][follows], part, units.max() + 1)[units[test]] for part in (errors, None))
    return np.where(totals > 0, totals / np.maximum(counts, 1), errors.mean() if errors.any() else np.nan)
