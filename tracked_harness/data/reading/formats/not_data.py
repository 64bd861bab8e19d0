"""Rows and columns of a text file or a sheet that are not data: gaps, repeated headers, totals and footnotes."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from tracked_harness.data.reading.raw import RawColumn, RawTable
from tracked_harness.data.table import Kind
from tracked_harness.errors import InputError
from tracked_harness.text import counted, quoted

_TOTAL_WORDS = r"((grand|sub|overall|zwischen)[- ]?)?(totals?|sum|summe|gesamt|totale|totaal)"
_TOTAL = re.compile(rf"{_TOTAL_WORDS}( ?\(.*\))?:?", re.I)
_SUBTOTAL = re.compile(rf"\b({_TOTAL_WORDS}|ergebnis)\b", re.I)  # a spreadsheet writes "North Total"
_ROWS_SEARCHED, _COLUMNS_SEARCHED = 10_000, 20  # for subtotals, which recur all through a table
_AVERAGE = re.compile(r"(average|avg|mean):?", re.I)


def drop_gaps(raw: RawTable) -> None:
    unused = [
        position
        for position, column in raw.columns.items()
        if not raw.names[position] and _is_blank(column[:1]).all() and _is_blank(column).all()
    ]
    for position in unused:
        del raw.columns[position]
    if unused:
        raw.notes.append(f"Left out {counted(len(unused), 'column')} with neither a name nor a value.")
    is_empty = np.ones(len(raw.places.numbers), bool)
    for column in raw.columns.values():
        is_empty &= _is_blank(column)
        if not is_empty.any():
            return
    if is_empty.any():
        raw.notes.append(f"Skipped {counted(int(is_empty.sum()), 'empty row')}.")
        raw.places = replace(raw.places, numbers=np.asarray(raw.places.numbers)[~is_empty])
        for position, column in raw.columns.items():
            is_series = isinstance(column, pd.Series)
            raw.columns[position] = column[~is_empty].reset_index(drop=True) if is_series else column.filter(~is_empty)


def _is_blank(column: RawColumn) -> np.ndarray:
    if isinstance(column, pd.Series):
        return column.isna().to_numpy()
    return pc.equal(pc.utf8_trim_whitespace(column), "").to_numpy()


def refuse_repeated_header(raw: RawTable) -> None:
    named = {position: column for position, column in raw.columns.items() if raw.names[position]}
    if len(named) < 2 or any(isinstance(column, pd.Series) for column in named.values()):
        return
    repeats = np.ones(len(raw.places.numbers), bool)
    for position, column in named.items():
        repeats &= pc.equal(pc.utf8_trim_whitespace(column), raw.names[position]).to_numpy()
        if not repeats.any():
            return
    raise InputError(
        f"The column names appear again on {raw.places.of(int(np.argmax(repeats)))}, as when files are joined. "
        "Remove that row, or pass --no-header if both rows are data."
    )


def refuse_summary_row(frame: pd.DataFrame, kinds: dict[str, Kind], kept: set[str], where: str) -> None:
    """Looks at the last row. `kept` names the columns whose labels the user vouches for."""
    arrays = {name: column.array for name, column in frame.items()}
    last = {name: values[-1] for name, values in arrays.items()}
    filled = [name for name, value in last.items() if not pd.isna(value)]
    labels = [name for name in filled if kinds[name] in ("category", "text")]
    numbers = [np.asarray(arrays[name]) for name in filled if kinds[name] == "number"]
    for name in labels:
        is_average = _AVERAGE.fullmatch(last[name]) and any(map(_ends_in_mean, numbers))
        is_note = filled == list(last)[:1] and len(last) > 2 and " " in last[name]
        is_summary = _TOTAL.fullmatch(last[name]) or is_average or is_note
        if is_summary and name not in kept and (arrays[name] == last[name]).sum() == 1:
            raise InputError(
                f"Column {quoted(name)} has {quoted(last[name])} on {where}, which looks like a totals row or a note. "
                f"Remove that row, or pass --text {quoted(name)} if it is data."
            )
    sums = sum(map(_ends_in_sum, numbers))
    if (sums > max(1, len(numbers) / 2) or (sums == len(filled) == 1 < len(last))) and not kept & {*labels}:
        raise InputError(
            f"The numbers on {where} are the totals of the other rows. Remove that row, or move it away from the "
            "edge of the table if it is data."
        )


def refuse_subtotals(frame: pd.DataFrame, kinds: dict[str, Kind], kept: set[str], where: Callable[[int], str]) -> None:
    """A model would learn that such rows are large, and seem to predict. Their label may say so, or be blank."""
    frame = frame.head(_ROWS_SEARCHED)
    numbers = frame[[name for name, kind in kinds.items() if kind == "number"][:_COLUMNS_SEARCHED]]
    labelled = [name for name, kind in kinds.items() if kind != "empty" and name not in kept]
    for name in labelled[:_COLUMNS_SEARCHED]:
        codes, labels = pd.factorize(frame[name])
        labels = labels if kinds[name] in ("category", "text") else ()
        is_named = np.isin(codes, [code for code, label in enumerate(labels) if _SUBTOTAL.search(str(label))])
        for marks, fewest in ((is_named, 1), (codes < 0, 3)):
            if fewest <= marks.sum() <= len(marks) / 2 and (rows := _subtotals(numbers, marks, fewest)):
                raise InputError(
                    f"The numbers on {where(rows[0])} add up the rows beside it, as a subtotal's do. Remove such "
                    f"rows, or pass --text {quoted(name)} if they are data."
                )


def _subtotals(numbers: pd.DataFrame, marks: np.ndarray, fewest: int) -> list[int]:
    """The marked rows that are the sum of the unmarked ones just above or below, if most of them are."""
    values, places = np.nan_to_num(numbers.to_numpy(float), posinf=0, neginf=0), np.flatnonzero(marks)
    unmarked = np.vstack([np.zeros((1, values.shape[1])), np.where(marks[:, None], 0, values)])
    # Each stretch begins with a row of zeros: that of a marked row, or the one put on top.
    sums, terms = (np.add.reduceat(part, np.r_[0, places + 1], dtype=float) for part in (unmarked, unmarked != 0))
    for side in (slice(None, -1), slice(1, None)):
        rounding = np.minimum(0.5, np.abs(values[places]) / 200)
        is_sum = np.isclose(values[places], sums[side], rtol=1e-6, atol=rounding) & (terms[side] > 1)
        is_sum &= np.abs(values[places]) > 3  # small counts add up by chance
        for found in is_sum.T:
            if found.sum() >= max(fewest, len(places) / 2):
                return places[found].tolist()
    return []


def _ends_in_sum(values: np.ndarray) -> bool:
    with np.errstate(all="ignore"):
        total = np.nansum(values[:-1], dtype=np.float64)
        is_sum = np.isfinite(total) and total != 0 and abs(values[-1] - total) <= 1e-6 * abs(total)
    # Small counts add up by chance.
    return bool(is_sum and np.count_nonzero(np.nan_to_num(values[:-1])) >= 4 and abs(total) > 1)


def _ends_in_mean(values: np.ndarray) -> bool:
    above = values[:-1][np.isfinite(values[:-1])]
    return len(above) > 0 and bool(np.isclose(values[-1], above.mean(), rtol=1e-2))
