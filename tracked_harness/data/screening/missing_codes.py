"""Numbers such as -999 that stand for "no value": they look made up, and lie apart from the rest of their column."""

import re

import numpy as np
import pandas as pd

from tracked_harness.errors import InputError
from tracked_harness.text import counted, quoted

_NINES = re.compile(r"-?9+[789](\.9+)?|-9(\.9+)?|-?(7{3,}|8{3,})|-77|-88|-32768")
_ROUND_NEGATIVE = re.compile(r"-[1-9]0*")
_MOST_CODES = 3
_NEIGHBOURS = 10


def find_missing_codes(values: pd.Series) -> dict[str, int]:
    """Each code in a column of numbers, as --missing takes it, with its number of rows."""
    numbers = values.to_numpy()
    numbers = numbers[np.isfinite(numbers)]
    if not len(numbers) or not (_looks_made_up(numbers.min()) or _looks_made_up(numbers.max())):
        return {}
    counts = pd.Series(numbers).value_counts().sort_index()
    low = _codes_at_start(counts)
    high = _codes_at_start(counts.iloc[len(low) :].iloc[::-1])
    return {_spelled(code): int(count) for codes in (low, high) for code, count in codes.items()}


def refuse_missing_codes(target: pd.Series) -> None:
    if codes := find_missing_codes(target):
        options = " ".join(f"--missing {code}" for code in codes)
        raise InputError(
            f"The target {quoted(target.name)} has {' or '.join(codes)} in {counted(sum(codes.values()), 'row')}, "
            f"apart from its other values, like a code for 'missing'. Pass {options} to leave those "
            f"rows out, or --keep {quoted(target.name)} if the value is real."
        )


def _spelled(number: float) -> str:
    return f"{number:.7g}" if number % 1 else str(int(number))


def _looks_made_up(number: float) -> bool:
    return bool(_NINES.fullmatch(_spelled(number)) or _ROUND_NEGATIVE.fullmatch(_spelled(number)))


def _codes_at_start(counts: pd.Series) -> pd.Series:
    """`counts` has the rows for each value, from one end of the column's range to the other."""
    for size in range(min(_MOST_CODES, len(counts) - 2), 0, -1):
        codes, rest = counts.iloc[:size], counts.iloc[size:]
        if all(map(_looks_made_up, codes.index)) and _lies_apart(codes, rest):
            return codes
    return counts.iloc[:0]


def _lies_apart(codes: pd.Series, rest: pd.Series) -> bool:
    code, others = float(codes.index[-1]), rest.index.to_numpy(dtype=float)
    gap, spread = abs(others[0] - code), abs(others[-1] - others[0])
    are_nines = all(_NINES.fullmatch(_spelled(one)) for one in codes.index)
    if not are_nines and (codes.sum() < 3 or len(rest) < 5):
        return False
    if code > 0:
        # A cap has values just below it, and a price of 999 has others such as 299 below it.
        return gap > 2 * spread and not _spelled(others[0]).endswith("99")
    if others[0] < 0:
        return gap > spread and others[0] < others[-1]
    if gap > 2 * spread:
        return True
    # The only negative values of a column that is otherwise never negative.
    step = np.median(np.diff(others[:_NEIGHBOURS]))
    is_heaped = len(codes) == 1 and codes.iloc[0] > 3 * rest.iloc[:_NEIGHBOURS].max()
    return len(rest) >= _NEIGHBOURS and bool(gap > 3 * step or is_heaped)
