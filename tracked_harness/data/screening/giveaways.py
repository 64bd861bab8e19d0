"""Tests of one column for the things that give the answer away."""

import numpy as np
import pandas as pd
from scipy import stats

from tracked_harness.data.codes import interaction
from tracked_harness.data.rows import Rows
from tracked_harness.data.screening import vocabulary
from tracked_harness.data.screening.trend import explained_by_order
from tracked_harness.data.screening.vocabulary import has_identifier_name, is_called, mentions
from tracked_harness.data.table import Kind
from tracked_harness.errors import InputError
from tracked_harness.text import quoted

# In fewer rows than this, a real measurement can look like a counter or a copy by chance.
_FEWEST_ROWS = 12
_SAMPLE = 2_000
_FEWEST_KEYS = 30
_SIGNIFICANCE = 0.01


def is_whole(values: pd.Series) -> bool:
    """Missing values aside."""
    if values.dtype.kind in "iu":
        return True
    numbers = values.to_numpy(dtype=float)
    return not any(np.isinf(part).any() or (part > np.floor(part)).any() for part in (numbers[:_SAMPLE], numbers))


def is_row_number(values: pd.Series) -> bool:
    """Whole numbers that fill their range in any order, or most of it in the file's order (a filtered export)."""
    if len(values) < _FEWEST_ROWS or not is_whole(values):
        return False
    filled = len(values) / (float(values.max()) - float(values.min()) + 1)
    ordered = values.is_monotonic_increasing or values.is_monotonic_decreasing
    return bool(
        filled <= 1 and (filled >= 0.95 or (ordered and filled >= 0.5 and len(values) >= 30)) and values.is_unique
    )


def is_identifier(values: pd.Series, kind: Kind, rows: Rows, is_timed: bool) -> bool:
    """In a table that `is_timed`, populations and prices rise too, and the splits see to whatever follows the time."""
    known = values.dropna()
    if len(known) < _FEWEST_ROWS or kind not in ("number", "category", "text"):
        return False
    named = has_identifier_name(str(values.name))
    if kind != "number":
        return (named or kind == "category") and known.nunique() >= 0.9 * len(known)
    if not is_whole(known):
        return False
    if not named and is_called(str(values.name), vocabulary.AMOUNTS):
        return False
    is_named_key = (named or is_called(str(values.name), vocabulary.PLACES)) and known.nunique() >= 0.9 * len(known)
    return is_named_key or is_row_number(known) or _counts_up(known) or _is_rising_key(known, rows, is_timed)


def _counts_up(values: pd.Series) -> bool:
    """A table pasted together from parts repeats a few of its row numbers."""
    return bool((np.diff(values.to_numpy(dtype=float)) == 1).mean() >= 0.95 and values.nunique() >= len(values) / 3)


def _is_rising_key(values: pd.Series, rows: Rows, is_timed: bool) -> bool:
    """Whole numbers that rise, or fall, from nearly every row to the next. The file may be sorted by a measurement."""
    name, steps = str(values.name), np.diff(values.to_numpy(dtype=float))
    rising, falling = (steps > 0).mean(), (steps < 0).mean()
    if len(values) < _FEWEST_KEYS or max(rising, falling) < 0.95 or values.nunique() < len(values) / 3:
        return False
    if mentions(name, vocabulary.REFERENCES) != mentions(name, vocabulary.AMOUNTS):
        return mentions(name, vocabulary.REFERENCES)
    if is_timed:
        return False
    gaps = np.abs(steps)
    # Measurements that lie this close together would often be equal.
    if gaps.all() and len(gaps) * np.log(2) / np.median(gaps) > -np.log(_SIGNIFICANCE):
        return True
    # They also thin out towards their ends, and a key does not. If the order tells nothing, a key does no harm.
    place = np.linspace(-1, 1, len(gaps))
    if np.ptp(gaps) and any(stats.spearmanr(gaps, along).pvalue < _SIGNIFICANCE for along in (place, abs(place))):
        return False
    if gaps.all() and explained_by_order(np.arange(len(rows.role)), rows):
        raise InputError(
            f"[identifier] The rows are in the order of {quoted(name)}, and that order tells the target. If it is a "
            "measurement, name it with --keep. If it is a key, leave it out with --drop, or name it with --time."
        )
    return False


def is_repeating_identifier(values: pd.Series, kind: Kind) -> bool:
    if has_identifier_name(str(values.name)):
        return kind in ("number", "category") and values.nunique() >= 10
    if kind != "category":
        return False
    levels = pd.Series(values.dropna().unique())
    serial = levels.iloc[:_SAMPLE].astype(str).str.extract(r"^(\D+)\d+$")[0]
    return len(levels) >= 20 and bool(serial.notna().all()) and serial.nunique() == 1


def recodes_target(values: pd.Series, kind: Kind, rows: Rows) -> bool:
    """Whether the column and the target determine each other."""
    if len(rows.order) < _FEWEST_ROWS:
        return False
    sample = rows.order[:: max(1, len(rows.order) // _SAMPLE)]
    check = _maps_one_to_one if rows.classes or kind != "number" else _ranks_alike
    return all(check(values.iloc[positions], rows.actual[positions]) for positions in (sample, rows.order))


def _maps_one_to_one(values: pd.Series, actual: np.ndarray) -> bool:
    codes, targets = pd.factorize(values)[0], pd.factorize(actual)[0]
    known = codes >= 0

    def holds(left: np.ndarray, right: np.ndarray) -> bool:
        levels = len(pd.unique(left))
        return 2 <= levels == len(pd.unique(right)) <= len(left) / 2 and interaction(left, right).max() + 1 == levels

    return holds(codes, targets) or (0.5 <= known.mean() < 1 and holds(codes[known], targets[known]))


def _ranks_alike(values: pd.Series, actual: np.ndarray) -> bool:
    numbers = values.to_numpy(dtype=float)
    known = ~np.isnan(numbers)
    if known.mean() < 0.5 or np.ptp(actual[known]) == 0:
        return False
    ranks, target_ranks = (np.unique(column[known], return_inverse=True)[1] for column in (numbers, actual))
    return bool((ranks == target_ranks).all() or (ranks == target_ranks.max() - target_ranks).all())
