"""Cells → instants, from the usual spellings of dates."""

import re
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tracked_harness.data.reading.cells.levels import Levels, matches
from tracked_harness.data.reading.cells.request import ColumnRequest
from tracked_harness.data.spelling import Spelling
from tracked_harness.errors import InputError
from tracked_harness.text import quoted

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY = r"[0-9]{1,2}(?:st|nd|rd|th)?"
_YEAR_FIRST = r"[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|(?:19|20)[0-9]{2}[-/][0-9]{2}"
# With a short year, points need two digits in every part, or version numbers would be dates.
_YEAR_LAST = r"[0-9]{1,2}(?:[-/.][0-9]{1,2}[-/.][0-9]{4}|[-/][0-9]{1,2}[-/][0-9]{2})|[0-9]{2}\.[0-9]{2}\.[0-9]{2}"
_WORDED = (
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?:{_DAY}\.?[- /]?{_MONTH},?[- /]?|{_MONTH}[- ]{_DAY},?[- ] ?)"
    rf"(?:[0-9]{{4}}|[0-9]{{2}})|{_MONTH}[- ][0-9]{{4}}|[0-9]{{4}}[- ]{_MONTH}[- ]{_DAY}"
)
_CLOCK = (
    r"([0-9]{1,2}):([0-9]{2})(?::([0-9]{2})(?:[.,]([0-9]+))?)? ?([ap]m)? ?"
    r"(?:z|utc|gmt)?(?:([-+])([0-9]{2}):?([0-9]{2})?)?"
)
_UNGROUPED_CLOCK = re.sub(r"\((?!\?)", "(?:", _CLOCK)
_STAMP = rf"(?P<day>{_YEAR_FIRST}|{_YEAR_LAST}|{_WORDED})(?:(?:t|,? +)(?P<clock>{_UNGROUPED_CLOCK}))?"
DATE = re.compile(_STAMP, re.I)
_ORDERS = {"dmy": "day", "mdy": "month"}


def read_dates(levels: Levels, request: ColumnRequest) -> pd.Series | None:
    """None if the column does not hold dates."""
    order, required = request.spelling.date_order, request.expected is not None
    if not required and not any(map(DATE.fullmatch, levels.values[:20].to_pylist())):
        return None
    days, clocks = _days_and_clocks(levels.values)
    year_last = matches(days.dictionary, _YEAR_LAST)[days.indices.to_numpy()]
    readings = _readings(days, clocks, list(_ORDERS) if year_last.any() and not order else [order or "dmy"])
    best = max(readings, key=lambda way: levels.share(~np.isnat(readings[way])))
    fits = ~np.isnat(readings[best])
    dates = f"dates with the {_ORDERS[best]} first" if year_last.any() else "dates"
    if not fits.all():
        contradicts_order = bool(order) and year_last.all() and fits.any()
        # Seasons such as 2011-12 and 2012-13 look like months until they pass December.
        are_seasons = matches(levels.values, "[0-9]{4}.[0-9]{2}").all()
        other_order = "mdy" if order == "dmy" else "dmy"
        swapped = order and year_last.all() and all(_day(day, other_order) for day in days.dictionary.to_pylist())
        if required or contradicts_order or swapped or (levels.share(fits) >= 0.5 and not are_seasons):
            levels.refuse_stray(fits, f"{dates} (--date-order)" if year_last.any() else dates)
        return None
    for other in readings.values():
        if not np.isnat(other).any() and (differs := other != readings[best]).any():
            raise InputError(
                f"Column {quoted(levels.name)} has {levels.cite(int(np.argmax(differs)))}, and none of its dates "
                "shows whether the day or the month comes first. Pass --date-order dmy or --date-order mdy."
            )
    request.notes.append(f"Read {{}} as {dates}.")
    if matches(days.dictionary, "[^0-9]*[0-9]{1,2}[^0-9].*[^0-9][0-9]{2}").any():
        request.notes.append("Read two-digit years as 1969 to 2068 in {}.")
    if matches(clocks.dictionary, ".*[-+].*").any():
        request.notes.append("Converted the times in {} to UTC.")
    # Dates such as 01/01/2020 fit either order, and settle nothing.
    if any(np.isnat(other).any() for other in readings.values()):
        request.spelling.date_order = best
    return levels.spread(readings[best])


def dates_spelled(cells: pa.Array, spelling: Spelling) -> np.ndarray:
    """Each cell as an instant, whatever the other cells are. NaT where it is none, or could be two."""
    orders = [spelling.date_order] if spelling.date_order else list(_ORDERS)
    first, *others = _readings(*_days_and_clocks(cells), orders).values()
    return np.where(first == others[0], first, np.datetime64("NaT", "us")) if others else first


def _days_and_clocks(cells: pa.Array) -> tuple[pa.DictionaryArray, pa.DictionaryArray]:
    days, clocks = (
        part.fill_null("").dictionary_encode() for part in pc.extract_regex(cells, f"(?i)^{_STAMP}$").flatten()
    )
    return days, clocks


def _readings(days: pa.DictionaryArray, clocks: pa.DictionaryArray, orders: list[str]) -> dict[str, np.ndarray]:
    written = days.dictionary.to_pylist()
    times = np.array([_time_of_day(clock) for clock in clocks.dictionary.to_pylist()])[clocks.indices.to_numpy()]
    return {
        order: np.array([_day(day, order) for day in written], "datetime64[us]")[days.indices.to_numpy()] + times
        for order in orders
    }


def _day(text: str, order: str) -> date | None:
    numbers = re.findall("[0-9]+", text)
    if not numbers:
        return None
    if named := re.search("|".join(_MONTHS), text.casefold()):
        month = str(_MONTHS.index(named[0]) + 1)
        year, day = [*(numbers if len(numbers[0]) == 4 else numbers[::-1]), "1"][:2]
    elif len(numbers[0]) == 4:
        year, month, day = [*numbers, "1"][:3]
    else:
        day, month, year = numbers if order == "dmy" else (numbers[1], numbers[0], numbers[2])
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000
    try:
        return date(century + int(year), int(month), int(day))
    except ValueError:
        return None


def _time_of_day(text: str) -> np.timedelta64:
    """The time since midnight in UTC."""
    found = re.fullmatch(_CLOCK, text.casefold())
    if not found:
        return np.timedelta64(0, "us")
    hour, minute, second, zone_hours, zone_minutes = (int(part or 0) for part in found.group(1, 2, 3, 7, 8))
    fraction, half, zone_sign = found.groups("")[3:6]
    if hour > (12 if half else 24) or minute > 59 or second > 60:
        return np.timedelta64("NaT", "us")
    if half:
        hour = hour % 12 + (12 if half == "pm" else 0)
    offset = (zone_hours * 60 + zone_minutes) * (-1 if zone_sign == "-" else 1)
    microseconds = int(fraction.ljust(6, "0")[:6])
    return np.timedelta64(((hour * 60 + minute - offset) * 60 + second) * 10**6 + microseconds, "us")
