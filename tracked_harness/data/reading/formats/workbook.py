"""A workbook → the columns of the sheet that is meant."""

import io
import re
import zipfile
from dataclasses import replace
from itertools import islice
from typing import Any

from tracked_harness import limits
from tracked_harness.data.reading.formats.header import HEAD_ROWS, Hints, find_start, rows_naming
from tracked_harness.data.reading.names import is_name, matching
from tracked_harness.data.reading.raw import Places, RawColumn, RawTable, as_cells, as_numbers, enforce_size, spelled
from tracked_harness.data.reading.sources import enforce_bytes, unless_damaged
from tracked_harness.errors import InputError, suggestion
from tracked_harness.shared_state import caught_warnings
from tracked_harness.text import listing, quoted

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

Sheet = dict[int, list[Any]]  # the rows that are not empty, by number


def read_workbook(content: bytes, name: str, hints: Hints) -> RawTable:
    from python_calamine import CalamineWorkbook

    with unless_damaged(name, "workbook", "Save it again as xlsx or CSV, without a password."):
        if content.startswith(b"PK"):
            _enforce_unpacked_size(content, name)
        # Newer versions announce a change to merged ranges, which are not used, and older ones lack the setting.
        with caught_warnings(), CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            given = hints.options.sheet
            titles = book.sheet_names if given is None else matching(given, book.sheet_names)
            if given is not None and not titles:
                raise InputError(f"Sheet {quoted(given)} is not in {name}. {suggestion(given, book.sheet_names)}")
            sheets = {title: _load(book.get_sheet_by_name(title)) for title in titles}
    heads = {title: _head(sheet) for title, sheet in sheets.items() if sheet}
    title = _choose(heads, name, hints.target)
    numbers, rows = list(sheets[title]), list(sheets[title].values())
    table, first = find_start(heads[title], Places(f"sheet {quoted(title)} of {name}", "row", numbers), hints)
    table.notes.insert(0, f"Read sheet {quoted(title)}.")
    columns = [_column(cells, hints.options.decimal) for cells in zip(*rows[first:], strict=True)]
    return replace(table, columns=dict(enumerate(columns)), places=replace(table.places, numbers=numbers[first:]))


def _enforce_unpacked_size(content: bytes, name: str) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        enforce_bytes(sum(part.file_size for part in archive.infolist()), f"{name}, once unpacked,")
        for part in archive.namelist():
            if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", part):
                continue
            # A sheet is loaded as a full rectangle, so one cell in a far corner can exhaust the memory.
            with archive.open(part) as sheet:
                corner = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', sheet.read(4096))
            if corner:
                width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(corner[1])))
                remedy = "Delete the rows and columns beyond the table, or save the sheet as CSV."
                limits.enforce(width * int(corner[2]), limits.CELLS, f"cells in a sheet of {name}", remedy)


def _load(sheet: Any) -> Sheet:
    enforce_size(sheet.height - 1, sheet.width)
    rows = enumerate(sheet.to_python(), start=sheet.start[0] + 1 if sheet.start else 1)
    return {number: row for number, row in rows if any(str(cell).strip() for cell in row)}


def _head(sheet: Sheet) -> list[list[str]]:
    return [[spelled(cell) for cell in row] for row in islice(sheet.values(), HEAD_ROWS)]


def _choose(heads: dict[str, list[list[str]]], name: str, target: str | None) -> str:
    if not heads:
        raise InputError(f"{name} has no cells to read. Check the file, and --sheet if it was given.")
    tables = [title for title, head in heads.items() if target is None or len(head[0]) > 1] or list(heads)
    with_target = [title for title in tables if rows_naming(target, heads[title])]
    if len(with_target or tables) == 1:
        return (with_target or tables)[0]
    if with_target:
        problem = f"Column {quoted(target)} is on several sheets of {name}: {listing(with_target, 20)}."
    elif is_name(target):
        problem = f"Column {quoted(target)} is on none of the sheets of {name}: {listing(tables, 20)}."
    else:
        problem = f"{name} has several sheets: {listing(tables, 20)}."
    raise InputError(f"{problem} Choose one with --sheet.")


def _column(cells: tuple[Any, ...], decimal: str | None) -> RawColumn:
    if all(type(cell) in (float, int) or cell == "" for cell in cells) and any(cell != "" for cell in cells):
        return as_numbers([None if cell == "" else cell for cell in cells])
    return as_cells([spelled(cell, decimal) for cell in cells])
