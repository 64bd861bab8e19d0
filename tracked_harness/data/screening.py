"""Tests of one column for the things that give the answer away."""

import re

import numpy as np
import pandas as pd

from tracked_harness.data.rows import Rows
from tracked_harness.data.table import Kind
from tracked_harness.data.trend import explained_by_order

# In fewer rows than this, a real measurement can look like a counter or a copy by chance.
FEWEST_ROWS = 12
_SAMPLE = 2_000
_FEWEST_KEYS, _SMALL_GAP = 30, 100
_ID_WORDS = {"id", "uid", "uuid", "guid", "pid", "key", "index", "idx", "identifier", "unnamed", "rowid", "serial"}
_OWNERS = "customer|client|patient|subject|user|account|member|employee|participant|order|case|record|row|invoice"
_OWNER_NAME = re.compile(f"({_OWNERS}) ?(id|no|nr|num|number|code)|patient|subject|participant|customer|user")


def words_of(name: str) -> list[str]:
    return [word.casefold() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def has_identifier_name(name: str) -> bool:
    words = words_of(name)
    if _OWNER_NAME.fullmatch(" ".join(words)):
        return True
    # "Heat index" is a measurement, so only "id" counts at the end of a longer name.
    return bool(words) and (words[0] in _ID_WORDS if len(words) == 1 else bool({words[0], words[-1]} & {"id", "uuid"}))


def is_whole(values: pd.Series) -> bool:
    """Missing values aside."""
    if values.dtype.kind in "iu":
        return True
    numbers = values.to_numpy(dtype=float)
    return not any(np.isinf(part).any() or (part > np.floor(part)).any() for part in (numbers[:_SAMPLE], numbers))


def is_row_number(values: pd.Series) -> bool:
    """Whole numbers that fill their range in any order, or most of it in the file's order (a filtered export)."""
    if len(values) < FEWEST_ROWS or not is_whole(values):
        return False
    filled = len(values) / (float(values.max()) - float(values.min()) + 1)
    ordered = values.is_monotonic_increasing or values.is_monotonic_decreasing
    return bool(
        filled <= 1 and (filled >= 0.95 or (ordered and filled >= 0.5 and len(values) >= 30)) and values.is_unique
    )


def is_identifier(values: pd.Series, kind: Kind, rows: Rows) -> bool:
    known = values.dropna()
    if len(known) < FEWEST_ROWS or kind not in ("number", "category", "text"):
        return False
    named = has_identifier_name(str(values.name))
    if kind == "number":
        # A table pasted together from parts repeats a few of its row numbers.
        counter = is_row_number(known) or (is_whole(known) and (_counts_up(known) or _is_rising_key(known, rows)))
        return counter or (named and is_whole(known) and known.nunique() >= 0.9 * len(known))
    return (named or kind == "category") and known.nunique() >= 0.9 * len(known)


def _counts_up(values: pd.Series) -> bool:
    return bool((np.diff(values.to_numpy(dtype=float)) == 1).mean() >= 0.95 and values.nunique() >= len(values) / 3)


def _is_rising_key(values: pd.Series, rows: Rows) -> bool:
    """Whole numbers that rise, or fall, from nearly every row to the next."""
    steps = np.diff(values.to_numpy(dtype=float))
    rising, falling = (steps > 0).mean(), (steps < 0).mean()
    if len(values) < _FEWEST_KEYS or max(rising, falling) < 0.95 or values.nunique() < len(values) / 3:
        return False
    gaps = np.abs(steps)
    # The file may be sorted by a measurement. That thins out towards its ends, and a key does not.
    tenth = len(gaps) // 10
    thinning = sorted(np.median(end) / max(1, np.median(gaps)) for end in (gaps[:tenth], gaps[-tenth:]))
    if tenth >= 10 and thinning[0] >= 0.8 and thinning[1] >= 3:
        return False
    # It may still be one, so it goes only if it would tell the target from the file's order.
    return np.median(gaps) <= _SMALL_GAP or explained_by_order(np.arange(len(rows.role)), rows) > 0


def is_repeating_identifier(values: pd.Series, kind: Kind) -> bool:
    if kind == "number" and not has_identifier_name(str(values.name)):
        return False
    levels = pd.Series(values.dropna().unique()) if kind in ("number", "category") else pd.Series([])
    if has_identifier_name(str(values.name)):
        return len(levels) >= 10
    serial = levels.iloc[:_SAMPLE].astype(str).str.extract(r"^(\D+)\d+$")[0]
    return len(levels) >= 20 and bool(serial.notna().all()) and serial.nunique() == 1


def recodes_target(values: pd.Series, kind: Kind, rows: Rows) -> bool:
    """Whether the column and the target determine each other."""
    if len(rows.order) < FEWEST_ROWS:
        return False
    sample = rows.order[:: max(1, len(rows.order) // _SAMPLE)]
    check = _maps_one_to_one if rows.classes or kind != "number" else _ranks_alike
    return all(check(values.iloc[positions], rows.actual[positions]) for positions in (sample, rows.order))


def _maps_one_to_one(values: pd.Series, actual: np.ndarray) -> bool:
    codes, targets = pd.factorize(values)[0], pd.factorize(actual)[0]
    known = codes >= 0

    def holds(left: np.ndarray, right: np.ndarray) -> bool:
        levels = len(pd.unique(left))
        if not 2 <= levels == len(pd.unique(right)) <= len(left) / 2:
            return False
        return len(pd.unique(left * (right.max() + 1) + right)) == levels

    return holds(codes, targets) or (0.5 <= known.mean() < 1 and holds(codes[known], targets[known]))


def _ranks_alike(values: pd.Series, actual: np.ndarray) -> bool:
    numbers = values.to_numpy(dtype=float)
    known = ~np.isnan(numbers)
    if known.mean() < 0.5 or np.ptp(actual[known]) == 0:
        return False
    ranks, target_ranks = (np.unique(column[known], return_inverse=True)[1] for column in (numbers, actual))
    return bool((ranks == target_ranks).all() or (ranks == target_ranks.max() - target_ranks).all())
