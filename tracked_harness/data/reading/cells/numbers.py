"""Cells → numbers, under either decimal mark."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tracked_harness.data.reading.cells.levels import Levels, matches
from tracked_harness.data.reading.cells.request import ColumnRequest
from tracked_harness.data.spelling import Spelling
from tracked_harness.errors import InputError
from tracked_harness.text import quoted

Cells: TypeAlias = pa.Array | pa.ChunkedArray

_SPACERS = " \u00a0\u202f\u2009'’"
_CURRENCIES = "$€£¥₹"
_UNIT = re.compile(
    rf"[-+]?([{_CURRENCIES}]) ?[-\d.,].*|[-+]?[\d.,{_SPACERS}]*\d(\s?(?:[%{_CURRENCIES}]|°[CF]?|[kmc]?[gm])|\s[^\W\d]+)"
)
_PROBED = 50
_MOST_CODES = 12
_MANY_NUMBERS = 20


def _pattern(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands}{_SPACERS}][0-9]{{3}})+"
    lakhs = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if thousands == "," else ""
    digits = rf"(?:[0-9]+|{grouped}{lakhs})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return rf"[-+]?(?:(?:{digits})(?:e[-+]?[0-9]+)?|inf|infinity)"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_NUMBER = {mark: re.compile(pattern, re.I) for mark, pattern in _PATTERNS.items()}


@dataclass
class DecimalMark:
    """What the options and the rest of the table say about a value such as 1,234."""

    given: str | None
    separator: str | None
    samples: list[pa.Array]

    @cached_property
    def shown(self) -> set[str]:
        marks = set()
        for sample in self.samples:
            cells = [cell.strip() for cell in sample.to_pylist() if cell]
            fitting = [found for found in map(_marks_that_fit, cells) if found]
            if len(fitting) > len(cells) / 2:
                marks |= {found[0] for found in fitting if len(found) == 1}
        return marks

    @property
    def points_are_decimal(self) -> bool:
        """Semicolons hint at a locale that writes 1.234 for 1234."""
        return self.shown == {"."} or (not self.shown and self.separator != ";")

    def settle(self, levels: Levels, marked: np.ndarray) -> str:
        if self.shown == {"."} or (self.points_are_decimal and not _holds(levels.values, ",")):
            return "."
        if self.shown == {","} and self.separator != ",":
            return ","
        raise InputError(
            f"Column {quoted(levels.name)} has {levels.cite(int(np.argmax(marked)))}, where the mark could be a "
            "decimal or a thousands mark. Pass --decimal . or --decimal , to name the decimal mark."
        )


def _marks_that_fit(cell: str) -> list[str]:
    return [mark for mark, number in _NUMBER.items() if number.fullmatch(cell)]


def plain_numbers(cells: pa.ChunkedArray, decimal: DecimalMark, request: ColumnRequest) -> pd.Series | None:
    """The fast way, for a column with nothing to settle: no thousands marks, units or words."""
    probe = cells.drop_null()[:_PROBED].to_pylist()
    marks = [mark for mark in decimal.given or ".," if all(map(_NUMBER[mark].fullmatch, probe))]
    if not marks or any(re.search(f"[{_SPACERS}]", cell) for cell in probe):
        return None
    if "," in marks and _holds(cells, ".") and not ("." in marks and decimal.points_are_decimal):
        return None
    try:
        numbers = _convert(cells if "." in marks else pc.replace_substring(cells, ",", "."), request.notes)
    except pa.ArrowInvalid:
        return None
    if numbers is None or np.isnan(numbers).sum() > cells.null_count:
        return None
    if "." not in marks and _holds(cells, ","):
        request.notes.append("Read the comma as the decimal mark in {}.")
        request.spelling.decimal = ","
    elif numbers.dtype.kind == "f" and _holds(cells, "."):
        request.spelling.decimal = "."
    return pd.Series(numbers, copy=False)


def _holds(cells: Cells, text: str) -> bool:
    return bool(pc.any(pc.match_substring(cells, text)).as_py())


def _convert(cells: Cells, notes: list[str], has_gaps: bool = False) -> np.ndarray | None:
    """None for whole numbers that no dtype holds exactly: those are codes, and rounding would merge them."""
    floats = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    if (floats == np.floor(floats)).sum() < len(cells) - cells.null_count:
        return floats.copy()
    digits = pc.ascii_ltrim(cells, "+-")
    if not pc.all(pc.ascii_is_decimal(digits)).as_py():
        return floats.copy()
    if pc.any(pc.and_(pc.starts_with(digits, "0"), pc.greater(pc.binary_length(digits), 1))).as_py():
        notes.append("Dropped leading zeros in {}; --text keeps them.")
    has_gaps = has_gaps or cells.null_count > 0
    if np.nanmax(np.abs(floats)) < 2**53:
        return floats.astype(np.float64 if has_gaps else np.int64)
    for dtype in () if has_gaps else (pa.int64(), pa.uint64()):
        with suppress(pa.ArrowInvalid):
            return pc.ascii_ltrim(cells, "+").cast(dtype).to_numpy().copy()
    return None


def written_numbers(levels: Levels, decimal: DecimalMark, request: ColumnRequest) -> pd.Series | None:
    """Numbers as people write them. None if the column is one of labels."""
    required, notes, spelling = request.expected is not None, request.notes, request.spelling
    unit = _usual_unit(levels.values[:200].to_pylist())
    bare, has_unit = _without_unit(levels.values, unit)
    values = _with_plain_sign(bare)
    fits = {mark: matches(values, _PATTERNS[mark]) & has_unit for mark in decimal.given or ".,"}
    mark = max(fits, key=lambda mark: levels.share(fits[mark]))
    if not fits[mark].all():
        if decimal.given and matches(values, "|".join(_PATTERNS.values())).all():
            levels.refuse_stray(fits[mark], f"numbers with {quoted(mark)} as the decimal mark (--decimal)")
        if required or _has_strays(levels, values, fits[mark], bool(unit)):
            levels.refuse_stray(fits[mark], "numbers")
        if levels.share(fits[mark]) > 0.5:
            notes.append("Read {} as labels, since numbers and words are mixed.")
        return None
    if len(fits) == 2 and fits[","].all() and fits["."].all() and (marked := matches(values, ".*[.,].*")).any():
        mark = decimal.settle(levels, marked)
    ungrouped = _ungrouped(values, mark)
    spelling.decimal = mark if _holds(values, ".") or _holds(values, ",") else decimal.given
    spelling.unit, spelling.groups_with_point = unit, mark == "," and _holds(values, ".")
    numbers = _convert(pc.replace_substring(ungrouped, ",", "."), notes, has_gaps=bool((levels.codes < 0).any()))
    if numbers is None:
        if required:
            return levels.spread(ungrouped.cast(pa.float64()).to_numpy())
        notes.append("Read {} as labels, since the digits are too many for a number.")
        return None
    decided = {
        "Removed the unit or currency sign from the numbers in {}.": bool(unit),
        "Read brackets, a final minus or a typographic minus as a negative sign in {}.": not values.equals(bare),
        "Removed thousands marks in {}.": not ungrouped.equals(values),
        "Read the comma as the decimal mark in {}.": _holds(ungrouped, ","),
    }
    notes.extend(note for note, applies in decided.items() if applies)
    return levels.spread(numbers)


def numbers_spelled(cells: pa.Array, spelling: Spelling) -> pa.Array:
    """Each cell as plain digits with a decimal point, whatever the other cells are. Null where it is no such number."""
    values, mark = _with_plain_sign(_without_unit(cells, spelling.unit)[0]), spelling.decimal or "."
    fits = matches(values, _PATTERNS[mark]) & (bool(spelling.decimal) | ~matches(values, ".*,.*"))
    return pc.if_else(fits, pc.replace_substring(_ungrouped(values, mark), ",", "."), None)


def _without_unit(values: pa.Array, unit: str) -> tuple[pa.Array, np.ndarray]:
    """Also whether each had it. A currency sign may be left out."""
    has_unit = np.ones(len(values), bool)
    if not unit:
        return values, has_unit
    if unit not in _CURRENCIES:
        has_unit = pc.ends_with(values, unit).to_numpy(zero_copy_only=False)
    return pc.utf8_trim_whitespace(pc.replace_substring(values, unit, "", max_replacements=1)), has_unit


def _with_plain_sign(values: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(values, r"^(?:\((.+)\)|(.+)-|−(.+))$", r"-\1\2\3")


def _ungrouped(values: pa.Array, mark: str) -> pa.Array:
    return pc.replace_substring_regex(values, f"[{'.' if mark == ',' else ','}{_SPACERS}]", "")


def _usual_unit(cells: list[str]) -> str:
    units = Counter((found[1] or found[2]).strip() for found in map(_UNIT.fullmatch, cells) if found)
    return next((unit for unit, count in units.most_common(1) if count > max(1, len(cells) / 2)), "")


def _has_strays(levels: Levels, values: pa.Array, is_number: np.ndarray, has_unit: bool) -> bool:
    """Tells a mistake among measurements from labels such as 1, 2, 3, U and from codes such as ticket numbers."""
    numbers, words, share = int(is_number.sum()), int((~is_number).sum()), levels.share(is_number)
    if numbers > _MANY_NUMBERS:
        return share >= 0.9 or (words <= 5 and share > 0.5) or words <= 2
    if has_unit or share < 0.5:
        return False
    few_codes = numbers <= _MOST_CODES and matches(values.filter(is_number), "-?[0-9]{1,3}").all()
    if few_codes and levels.counts[is_number].mean() >= 2:
        return bool(levels.counts[~is_number].max() == 1) and share >= 0.75
    return words <= 5 and numbers > words
