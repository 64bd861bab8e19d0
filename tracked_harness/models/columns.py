"""Gives one column of new rows the form that it had in the study. A cell that could mean two things is refused."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from numbers import Real
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa

from tracked_harness.data.reading.cells.dates import dates_spelled
from tracked_harness.data.reading.cells.labels import STRINGS
from tracked_harness.data.reading.cells.missing import LOST_BY_PANDAS, MARKERS, numeric_markers
from tracked_harness.data.reading.cells.numbers import numbers_spelled
from tracked_harness.data.reading.names import tidy
from tracked_harness.data.reading.raw import spelled
from tracked_harness.data.spelling import Spelling
from tracked_harness.text import listing, quoted

_AS_TEXT = "Pass the column as text, as pd.read_csv(file, dtype=str, keep_default_na=False) does."
_EXACT_BELOW = 1e15


class BadRows(ValueError):
    pass


def number_key(value: Any) -> str:
    """Equal for the numbers that one text can become, whichever parser read it."""
    return f"{float(value) + 0.0:.15g}"


def _is_number(cell: object) -> bool:
    return isinstance(cell, Real | Decimal | np.bool_)


@dataclass
class Column:
    name: str
    dtype: str
    spelling: Spelling
    markers: list[str]  # the user's own words for a missing value

    def read(self, values: pd.Series) -> Any:
        """A column that was empty, or left out but kept in its place, tells a model nothing."""
        return self._cast(pd.Series(0 if self.dtype == "int8" else np.nan, values.index))

    def _cast(self, values: pd.Series) -> pd.Series:
        return values.astype(STRINGS if self.dtype == "str" else self.dtype)

    def _refuse(self, cell: object, problem: str) -> NoReturn:
        raise BadRows(f"Column {quoted(self.name)} has {quoted(cell)}, {problem}")

    def _by_level(self, values: pd.Series, read: Callable[[np.ndarray], np.ndarray]) -> pd.Series:
        """`read` gets each distinct cell once, and none that is missing."""
        codes, levels = pd.factorize(values.to_numpy(object))
        markers = {"", *MARKERS, *self.markers}
        known = np.array([not (isinstance(cell, str) and cell.strip() in markers) for cell in levels], bool)
        if not known.any():
            return pd.Series(np.nan, values.index)
        places = np.r_[np.where(known, known.cumsum() - 1, -1), -1][codes]
        return pd.Series(pd.api.extensions.take(read(levels[known]), places, allow_fill=True), values.index)


class Numbers(Column):
    def read(self, values: pd.Series) -> pd.Series:
        if values.dtype.kind == "m":
            if self.dtype.startswith("timedelta"):
                return self._cast(values)
            values = values.dt.total_seconds()
        elif isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
            self._require_points_kept(values.to_numpy())
        else:
            values = self._by_level(values, self._read_levels)
        for word in numeric_markers(self.markers):
            if (found := values == float(word)).any():
                values = values.astype(float).mask(found)
        return self._in_own_type(values)

    def _read_levels(self, cells: np.ndarray) -> np.ndarray:
        is_number = np.array([_is_number(cell) for cell in cells])
        self._require_points_kept(np.array([cell for cell in cells if isinstance(cell, float)]))
        plain = cells.copy()
        texts = pa.array([str(cell).strip() for cell in cells[~is_number]], pa.large_string())
        digits = numbers_spelled(texts, self.spelling)
        if digits.null_count:
            example = f"1234{self.spelling.decimal or '.'}5"
            stray = texts.filter(digits.is_null())[0].as_py()
            self._refuse(stray, f"and takes a number, written as in the study's table: {example}.")
        plain[~is_number] = digits.to_numpy(zero_copy_only=False)
        numbers = plain.astype(float)
        if "int" in self.dtype.lower() and np.abs(numbers).max() >= _EXACT_BELOW and (numbers % 1 == 0).all():
            return np.array([int(Decimal(str(cell))) for cell in plain])
        return numbers

    def _require_points_kept(self, numbers: np.ndarray) -> None:
        if self.spelling.groups_with_point and numbers.dtype.kind == "f":
            may_be_thousands = (np.abs(numbers) >= 1) & (np.abs(numbers) < 1000) & (numbers.round(3) == numbers)
            if may_be_thousands.any():
                cause = "but in the study's table a point marks thousands, which a parser may have taken for a decimal."
                self._refuse(numbers[may_be_thousands][0], f"{cause} {_AS_TEXT}")

    def _in_own_type(self, values: pd.Series) -> pd.Series:
        if self.dtype.startswith("timedelta"):
            return self._cast(pd.to_timedelta(values, "s"))
        if not re.match("u?int|bool", self.dtype.lower()):
            return self._cast(values)
        try:
            whole = self._cast(values)
        except (ValueError, TypeError, OverflowError):  # a gap or a fraction, which the study's rows did not have
            return values.astype(float)
        return (
            whole if (whole == values)[values.notna()].all() and not (values.isna() & whole.notna()).any() else values
        )


class Booleans(Numbers):
    def read(self, values: pd.Series) -> pd.Series:
        return self._in_own_type(self._by_level(values, self._read_levels))

    def _read_levels(self, cells: np.ndarray) -> np.ndarray:
        meanings = {"true": 1.0, "1": 1.0, "false": 0.0, "0": 0.0}
        words = [spelled(cell).strip().casefold() for cell in cells]
        for word in set(words) - meanings.keys() - set(self.markers):
            self._refuse(word, "and takes true or false.")
        return np.array([meanings.get(word, np.nan) for word in words])


class Dates(Column):
    def read(self, values: pd.Series) -> pd.Series:
        if isinstance(values.dtype, pd.PeriodDtype):
            values = values.dt.to_timestamp()
        elif values.dtype.kind != "M":
            values = self._by_level(values, self._read_levels)
        instants = pd.to_datetime(values, utc=True).dt
        wanted = pd.api.types.pandas_dtype(self.dtype)
        if isinstance(wanted, pd.PeriodDtype):
            return instants.tz_localize(None).dt.to_period(wanted.freq)
        zone = getattr(getattr(wanted, "pyarrow_dtype", wanted), "tz", None)
        return self._cast(instants.tz_convert(zone))

    def _read_levels(self, cells: np.ndarray) -> np.ndarray:
        instants = dates_spelled(pa.array([spelled(cell).strip() for cell in cells], pa.large_string()), self.spelling)
        if np.isnat(instants).any():
            self._refuse(
                cells[np.isnat(instants)][0], "and takes a date, written as in the study's table or 2024-03-31."
            )
        return instants


@dataclass
class Labels(Column):
    """Categories and free text. Parsers turn some labels into numbers, booleans or gaps, and these are turned back."""

    look_alikes: dict[str, list[Any]] = field(default_factory=dict)  # the levels behind a number, "true" or "false"
    by_text: dict[str, Any] = field(default_factory=dict)  # the levels that are not text, or that a gap may stand for
    gap: Any = np.nan  # what the study had for a missing cell
    has_gaps: bool = False
    fills_gaps: bool = False  # `gap` is one of its levels
    doubts_gaps: bool = False  # it came from text, in which pandas finds more gaps than there are
    is_raw: bool = False  # the estimator got the caller's own cells
    categories: np.ndarray | None = None
    ordered: bool = False

    def read(self, values: pd.Series) -> Any:
        codes, cells = pd.factorize(values.to_numpy(object))
        levels = np.empty(len(cells) + 1, object)
        markers = {*self.markers, *(() if self.spelling.is_verbatim or self.is_raw else MARKERS)}
        for place, cell in enumerate(cells):
            levels[place] = self._level(cell, markers)
        levels[-1] = self._behind_gap(cells) if (codes < 0).any() else self.gap
        read = pd.Series(levels[codes], values.index, object)
        if self.categories is None:
            return self._cast(read)
        known = pd.Index(list(self.categories))
        new = [level for level in read.dropna().unique() if level not in known]
        return read.astype(pd.CategoricalDtype(known.append(pd.Index(new)) if new else known, self.ordered))

    def _level(self, cell: Any, markers: set[str]) -> Any:
        if _is_number(cell):
            cell = self._behind_number(cell)
        text = spelled(cell)
        if text.strip() in markers:
            return self.gap
        if text in self.by_text:
            return self.by_text[text]
        if not text.strip() and not (self.is_raw and (text or not self.has_gaps)):
            return self.gap
        return cell if self.is_raw else text.strip() if self.spelling.is_verbatim else tidy(text)

    def _behind_number(self, cell: Any) -> Any:
        is_boolean = isinstance(cell, bool | np.bool_)
        found = self.look_alikes.get(str(cell).lower() if is_boolean else number_key(cell), [])
        if abs(cell) >= _EXACT_BELOW:
            if isinstance(cell, float) and cell not in found:
                self._refuse(cell, f"a label too long for a number to hold. {_AS_TEXT}")
            found = [level for level in found if Decimal(str(level).strip()) == cell]
        if len(found) > 1 and cell not in found:
            self._refuse(cell, f"which may stand for any of the labels {listing(found)}. {_AS_TEXT}")
        if len(found) == 1:
            return found[0]
        keeps_numbers = any(not isinstance(level, str) for level in self.by_text.values())
        return cell if keeps_numbers else spelled(cell)

    def _behind_gap(self, cells: np.ndarray) -> Any:
        lost = [level for level in self.by_text if level in LOST_BY_PANDAS]
        if self.fills_gaps or not lost or any(cell in lost for cell in cells if isinstance(cell, str)):
            return self.gap
        if len(lost) == 1 and not self.has_gaps:
            return self.by_text[lost[0]]
        if self.has_gaps and not self.doubts_gaps:
            return self.gap
        raise BadRows(
            f"Column {quoted(self.name)} has a missing value, which may have been {listing(lost)}: the study has "
            f"that as a label, and pandas reads it as missing. {_AS_TEXT} Write a missing value as ''."
        )
