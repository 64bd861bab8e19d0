"""Which columns tell the time, however it is written."""

import re
from typing import Literal

import numpy as np
import pandas as pd

from tracked_harness.data.screening import vocabulary
from tracked_harness.data.screening.vocabulary import is_called, mentions
from tracked_harness.data.table import Kind

TimeScale = Literal["date", "year", "step"]

# Spreadsheet serials from 1970 to 2050, and Unix seconds and milliseconds from 1990 to 2050.
_EPOCHS = ((25_569, 54_789), (6.3e8, 2.53e9), (6.3e11, 2.53e12))
_RECENT_SERIALS = (36_526, 49_310)  # 2000 to 2035: few measurements stay within so narrow a band
_DIGITS = {"%Y%m%d": (19_000_101, 21_001_231), "%Y%m": (190_001, 210_012)}
_YEARS, _SHORT_YEARS = (1500, 2100), (40, 99)
_RECENT_YEARS = (1950, 2050)  # hardly anything else counts in ones within this band
# A number that stays within its cycle comes round again. A time is a duration, unless it counts the rows.
_CYCLES = {"quarter qtr season": 4, "month mon mnth mo": 12, "day": 31, "week wk": 53}
_CYCLES |= {"time t year yr hour minute": 10**18}


def time_scale(values: pd.Series, kind: Kind) -> TimeScale | None:
    name = str(values.name)
    if kind not in ("date", "number") or mentions(name, vocabulary.ORIGINS):
        return None  # a date of birth stands for an age, and tomorrow's rows come with every age
    if kind == "date" or _holds_dates(name, values):
        return "date"
    if not is_called(name, vocabulary.STEPS):
        return "year" if _holds_years(name, values) else None
    low, high = values.min(), values.max()
    if is_called(name, vocabulary.YEARS) and _SHORT_YEARS[0] <= low <= high <= _SHORT_YEARS[1]:
        return "year"
    if _YEARS[0] <= low <= high <= _YEARS[1]:
        return "year"
    cycle = max((length for words, length in _CYCLES.items() if mentions(name, set(words.split()))), default=0)
    return "step" if _usual_step(values) and (high > cycle or values.is_unique) else None


def _usual_step(values: pd.Series) -> float:
    """The gap between most neighbouring values, or zero if they are uneven."""
    gaps = np.diff(np.unique(values.dropna().to_numpy(dtype=float)))
    return float(np.median(gaps)) if len(gaps) and np.isclose(gaps, np.median(gaps), rtol=0.15).mean() >= 0.75 else 0


def _holds_years(name: str, values: pd.Series) -> bool:
    """Under a name in any language. One such as "year built" is known to describe the row."""
    low, high = _RECENT_YEARS
    if values.iloc[:1].min() < low or not low <= values.min() <= values.max() <= high:
        return False
    return _usual_step(values) == 1 and not (re.search("(?i)year|yr", name) or mentions(name, vocabulary.AMOUNTS))


def _holds_dates(name: str, values: pd.Series) -> bool:
    if values.iloc[:1].min() < _EPOCHS[0][0]:
        return False
    low, high = values.min(), values.max()
    for layout, (first, last) in _DIGITS.items():
        if first <= low <= high <= last and not (values % 1).any():
            digits = pd.Series(values.dropna().unique()).astype(int).astype(str)
            return bool(pd.to_datetime(digits, format=layout, errors="coerce").notna().all())
    words = vocabulary.words_of(name)
    if mentions(name, vocabulary.DATES) or (words and (words[-1] in ("at", "on") or words[-1].endswith("date"))):
        return any(first <= low <= high <= last for first, last in _EPOCHS)
    if mentions(name, vocabulary.AMOUNTS | vocabulary.REFERENCES | vocabulary.PLACES):
        return False
    if vocabulary.has_identifier_name(name) or not _EPOCHS[0][0] <= low <= high <= _EPOCHS[0][1]:
        return False
    return _RECENT_SERIALS[0] <= low <= high <= _RECENT_SERIALS[1] or _usual_step(values) in (7, 14, 30, 31, 91, 92)
