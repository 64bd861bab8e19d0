"""Where a table starts among the first rows of a text file or a sheet, and whether it starts with names."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from tracked_harness.data.reading.cells.dates import DATE
from tracked_harness.data.reading.cells.missing import MARKERS
from tracked_harness.data.reading.names import folded, is_name, is_position, tidy
from tracked_harness.data.reading.raw import Places, RawTable
from tracked_harness.errors import InputError
from tracked_harness.spec import ReadOptions
from tracked_harness.text import counted

HEAD_ROWS = 200
_JUDGED_COLUMNS = 300
_VALUE = re.compile(r"[-+\u2212(]?[$€£¥]?[.,]?\d[\d.,'\s]*(e[-+]?\d+)?[-%)]?|[-+]?inf(inity)?|true|false", re.I)

Grid = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Hints:
    """What the caller knows about the table."""

    options: ReadOptions
    target: str | None
    header_if_unsure: bool | None = None


def usual_width(rows: Grid) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width))


def rows_naming(target: str | None, rows: Grid) -> list[int]:
    if target is None or not is_name(target):
        return []
    name = folded(target)
    return [index for index, row in enumerate(rows) if any(folded(cell) == name for cell in row)]


def find_start(head: Grid, places: Places, hints: Hints) -> tuple[RawTable, int]:
    """The table without its columns, and its first row's position in `head`, the first rows that are not empty."""
    rows = [[cell.strip() for cell in row] for row in head]
    has_header, markers = hints.options.header, {*MARKERS, *hints.options.missing}
    top = None if has_header is False else _row_with_target(rows, hints.target)
    if top is not None:
        has_header = True
    else:
        width = usual_width(rows)
        top = next((index for index in range(len(rows)) if not _is_title(rows, index, width)), 0)
    if has_header is None:
        has_header = _holds_names(rows[top], rows[top + 1 :], markers)
        # A target such as 2020 is no position in a narrow table, so the row that holds it may be the header.
        digits = (hints.target or "").strip()
        if not has_header and digits in rows[top] and is_position(digits) and int(digits) >= len(rows[top]):
            has_header = None
    if has_header is None:
        has_header = hints.header_if_unsure
    if has_header is None and is_name(hints.target):
        # A name that no row holds is most likely misspelled, and the names are needed to say so.
        has_header = not any(map(_is_value, rows[top]))
    if has_header is None:
        if set(_compare(rows[top], rows[top + 1 :], markers)) != {"recurring"}:
            raise InputError(
                f"It is unclear whether {places.of(top)} holds column names or data. Pass --header or --no-header."
            )
        has_header = False
    notes = [f"Skipped {counted(top, 'title line')} above the table."] if top else []
    if not has_header:
        notes.append("There is no header, so columns are named by position.")
    names = [tidy(cell) for cell in rows[top]] if has_header else [""] * len(rows[top])
    return RawTable(names, {}, places, has_header, notes, hand_made=True), top + has_header


def _is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell) or DATE.fullmatch(cell))


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _row_with_target(rows: Grid, target: str | None) -> int | None:
    found = rows_naming(target, rows)
    if not found:
        return None
    # A title, or a line such as "Target: Churn", can hold the name too.
    fullest = max(_filled(rows[index]) for index in found)
    top = next(index for index in found if _filled(rows[index]) > fullest * 2 / 3)
    stands_alone = found == [top] and all(_filled(row) < _filled(rows[top]) for row in rows[:top])
    # In a file without a header, the word that was given may be one of the labels.
    below = [row for row in rows[top + 1 :] if row != rows[top]]
    is_data = not stands_alone and _holds_names(rows[top], below, set(MARKERS)) is False
    return None if is_data else top


def _is_title(rows: Grid, index: int, width: int) -> bool:
    row = rows[index]
    if row[0].startswith(("#", "sep=")) and (len(row) != width or _filled(row) <= width / 2):
        return True
    if _is_value(row[0]):
        return False
    if len(row) < width and _filled(row) <= width / 2:
        return True
    is_label = any(later[0] == row[0] for later in rows[index + 1 :])
    return width > 1 and bool(row[0]) and _filled(row) == 1 and not is_label


def _compare(first: Sequence[str], below: Grid, markers: set[str]) -> dict[str, list[tuple[str, list[str]]]]:
    """The first row's cells, each with the cells below it, sorted by how the two compare."""
    found = defaultdict(list)
    columns = zip_longest(*(row[:_JUDGED_COLUMNS] for row in below), fillvalue="")
    for cell, column in zip(first, columns, strict=False):
        cells = [other for other in column if other and other not in markers]
        if not cell or cell in markers or not cells:
            continue
        if cell in cells and not _is_value(cell):
            found["recurring"].append((cell, cells))
        elif sum(map(_is_value, cells)) > len(cells) / 2:
            found["value above values" if _is_value(cell) else "word above values"].append((cell, cells))
        elif len(set(cells)) * 5 <= len(cells):
            found["new above levels"].append((cell, cells))
        elif len(set(cells)) * 2 <= len(cells) or (" " not in cell and " " in max(cells, key=len)):
            found["odd"].append((cell, cells))
    return found


def _holds_names(first: Sequence[str], below: Grid, markers: set[str]) -> bool | None:
    """Whether the first row is unlike the rows below it. None if that cannot be told."""
    if not below:
        return not any(map(_is_value, first))
    found = _compare(first, below, markers)
    recurring, new_above_levels = len(found["recurring"]), len(found["new above levels"])
    words_above_values, values_above_values = len(found["word above values"]), found["value above values"]
    if values_above_values:
        has_names = words_above_values or new_above_levels > recurring
        return None if has_names or _could_be_numbered_names(values_above_values) else False
    if words_above_values:
        return True if words_above_values + new_above_levels > recurring else None
    if recurring > max(new_above_levels, len(first[:_JUDGED_COLUMNS]) / 2):
        return False
    return True if new_above_levels > 1 and not recurring else None


def _could_be_numbered_names(columns: list[tuple[str, list[str]]]) -> bool:
    """Names can be numbers: 0, 1, 2 from pandas, or years."""
    if len(columns) < 2 or not all(cell.isdecimal() and len(cell) < 10 for cell, _ in columns):
        return False
    numbers = [int(cell) for cell, _ in columns]
    if any(second != first + 1 for first, second in pairwise(numbers)):
        return False
    fractions_below = any(not other.lstrip("-").isdecimal() for _, cells in columns for other in cells)
    return fractions_below or numbers[0] > 1800 or len(numbers) > (2 if numbers[0] == 0 else 4)
