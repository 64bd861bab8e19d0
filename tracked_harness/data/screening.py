"""Tests of one column for the things that give the answer away."""

import re

import numpy as np
import pandas as pd

from tracked_harness.data.rows import Rows
from tracked_harness.data.table import Kind

# In fewer rows than this, a real measurement can look like a counter or a copy by chance.
FEWEST_ROWS = 12
_SAMPLE = 2_000
_ID_WORDS = {"id", "uid", "uuid", "guid", "pid", "key", "index", "idx", "identifier", "unnamed", "rowid", "serial"}
_OWNERS = "customer|client|patient|subject|user|account|member|employee|participant|order|case|record|row|invoice"
_OWNER_NAME = re.compile(f"({_OWNERS}) ?(id|no|nr|num|number|code)|patient|subject|participant|customer|user")


def has_identifier_name(name: str) -> bool:
    words = [word.casefold() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    if _OWNER_NAME.fullmatch(" ".join(words)):
        return True
    # "Heat index" is a measurement, so only "id" counts at the end of a longer name.
    return bool(words) and (words[0] in _ID_WORDS if len(words) == 1 else bool({words[0], words[-1]} & {"id", "uuid"}))


def _is_whole(values: pd.Series) -> bool:
    return values.dtype.kind in "iu" or bool((values.iloc[:_SAMPLE] % 1 == 0).all() and (values % 1 == 0).all())


def is_row_number(values: pd.Series) -> bool:
    """Whole numbers that fill their range in any order, or most of it in the file's order (a filtered export)."""
    if len(values) < FEWEST_ROWS or not _is_whole(values):
        return False
    filled = len(values) / (float(values.max()) - float(values.min()) + 1)
    ordered = values.is_monotonic_increasing or values.is_monotonic_decreasing
    return bool(
        filled <= 1 and (filled >= 0.95 or (ordered and filled >= 0.5 and len(values) >= 30)) and values.is_unique
    )


def is_identifier(values: pd.Series, kind: Kind) -> bool:
    known = values.dropna()
    if len(known) < FEWEST_ROWS or kind not in ("number", "category", "text"):
        return False
    named = has_identifier_name(str(values.name))
    if kind == "number":
        # A table pasted together from parts repeats a few of its row numbers.
        counter = is_row_number(known) or (_is_whole(known) and _counts_up(known))
        return counter or (named and _is_whole(known) and known.nunique() >= 0.9 * len(known))
    return (named or kind == "category") and known.nunique() >= 0.9 * len(known)


def _counts_up(values: pd.Series) -> bool:
    return bool((np.diff(values.to_numpy(dtype=float)) == 1).mean() >= 0.95 and values.nunique() >= len(values) / 3)


def is_repeating_identifier(values: pd.Series, kind: Kind) -> bool:
    if kind == "number" and not has_identifier_name(str(values.name)):
        return False
    levels = pd.Series(values.dropna().unique()) if kind in ("number", "category") else pd.Series([])
    if has_identifier_name(str(values.name)):
        return len(levels) >= 5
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
