"""A target that moves along a column of dates."""

import numpy as np
import pandas as pd

from tracked_harness.data import screening
from tracked_harness.data.dataset import Column, Dataset
from tracked_harness.data.leaks.leak import DRIFT, Leak
from tracked_harness.data.trend import explained_by_order

_DATE_WORDS = {"date", "day", "time", "datetime", "timestamp", "dt", "ts", "when", "week", "month", "period", "datum"}
_AMOUNT_WORDS = {"salary", "income", "wage", "pay", "price", "cost", "amount", "value", "revenue", "balance", "miles"}
_AMOUNT_WORDS |= {"mileage", "zip", "zipcode", "postcode", "code"}
_BIRTH_WORDS = {"birth", "birthday", "birthdate", "born", "dob"}
# Spreadsheet serials from 1970 to 2050, and Unix seconds and milliseconds from 1990 to 2050.
_CLOCKS = ((25_569, 54_789), (6.3e8, 2.53e9), (6.3e11, 2.53e12))
_RECENT_SERIALS = (36_526, 49_310)  # 2000 to 2035: few measurements stay within so narrow a band
_DIGITS = {"%Y%m%d": (19_000_101, 21_001_231), "%Y%m": (190_001, 210_012)}


def find_drift(dataset: Dataset, tied: np.ndarray | None) -> Leak | None:
    """Along the date that explains most. A row without a date has rank -1."""
    found = []
    for column in dataset.summary.columns:
        if column.role in ("feature", "identifier", "dropped") and _holds_dates(column, dataset.frame[column.name]):
            ranks = pd.factorize(dataset.frame[column.name], sort=True)[0]
            if share := explained_by_order(ranks, dataset.rows, tied):
                found.append(Leak(DRIFT, ranks, share, column.name))
    return max(found, key=lambda leak: leak.size, default=None)


def _holds_dates(column: Column, values: pd.Series) -> bool:
    if column.kind not in ("date", "number"):
        return False
    words = screening.words_of(column.name)
    if _BIRTH_WORDS.intersection(words):
        return False  # it stands for an age, and tomorrow's rows come with every age
    if column.kind == "date":
        return True
    if values.iloc[0] < _CLOCKS[0][0]:
        return False
    low, high = values.min(), values.max()
    for layout, (first, last) in _DIGITS.items():
        if first <= low <= high <= last and screening.is_whole(values):
            digits = pd.Series(values.dropna().unique()).astype(int).astype(str)
            return bool(pd.to_datetime(digits, format=layout, errors="coerce").notna().all())
    if _AMOUNT_WORDS.intersection(words) and not _DATE_WORDS.intersection(words):
        return False
    is_named = words and (_DATE_WORDS.intersection(words) or words[-1] in ("at", "on") or words[-1].endswith("date"))
    return any(first <= low <= high <= last for first, last in (_CLOCKS if is_named else [_RECENT_SERIALS]))
