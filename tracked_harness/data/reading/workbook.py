"""A workbook → the columns of the sheet that is meant."""

import io
import re
import warnings
import zipfile
import zlib
from dataclasses import dataclass
from typing import Any

from tracked_harness import limits
from tracked_harness.data.reading.header import HEAD_ROWS, Wanted, find_start, rows_naming
from tracked_harness.data.reading.names import is_name, matching
from tracked_harness.data.reading.raw import Places, RawColumn, RawTable, as_cells, as_numbers, enforce_size, spelled
from tracked_harness.data.reading.sources import enforce_bytes
from tracked_harness.errors import InputError, suggestion
from tracked_harness.text import listing, quoted

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class _Sheet:
    rows: list[list[Any]]
    numbers: list[int]
    head: list[list[str]]


def read_workbook(content: bytes, name: str, wanted: Wanted) -> RawTable:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if content.startswith(b"PK"):
            _enforce_unpacked_size(content, name)
        # Newer versions announce a change to merged ranges, which are not used, and older ones lack the setting.
        quietly = warnings.catch_warnings(action="ignore", category=DeprecationWarning)
        with quietly, CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            titles = _named_sheets(book.sheet_names, name, wanted.options.sheet)
            sheets = {title: _load(book.get_sheet_by_name(title)) for title in titles}
    except (CalamineError, zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError):
        raise InputError(
            f"{name} is not a workbook that can be read: it is damaged, locked with a password, or another kind of "
            "archive. Save it again as xlsx or CSV, or unpack it."
        ) from None
    title = _choose({title: sheet for title, sheet in sheets.items() if sheet.rows}, name, wanted.target)
    sheet, source = sheets[title], f"sheet {quoted(title)} of {name}"
    start = find_start(sheet.head, Places(source, "row", sheet.numbers), wanted)
    cells = zip(*sheet.rows[start.first_data_row :], strict=True)
    columns = {position: _column(column, wanted.options.decimal) for position, column in enumerate(cells)}
    places = Places(source, "row", sheet.numbers[start.first_data_row :])
    notes = [f"Read sheet {quoted(title)}.", *start.notes]
    return RawTable(start.names, columns, places, start.has_header, notes, hand_made=True)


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


def _named_sheets(titles: list[str], name: str, given: str | None) -> list[str]:
    found = titles if given is None else matching(given, titles)
    if given is not None and not found:
        raise InputError(f"Sheet {quoted(given)} is not in {name}. {suggestion(given, titles)}")
    return found


def _load(sheet: Any) -> _Sheet:
    enforce_size(sheet.height - 1, sheet.width)
    first = sheet.start[0] + 1 if sheet.start else 1
    rows = {
        number: row for number, row in enumerate(sheet.to_python(), first) if any(str(cell).strip() for cell in row)
    }
    filled = list(rows.values())
    return _Sheet(filled, list(rows), [[spelled(cell) for cell in row] for row in filled[:HEAD_ROWS]])


def _choose(sheets: dict[str, _Sheet], name: str, target: str | None) -> str:
    if not sheets:
        raise InputError(f"{name} has no cells to read. Check the file, and --sheet if it was given.")
    tables = [title for title, sheet in sheets.items() if target is None or len(sheet.head[0]) > 1] or list(sheets)
    with_target = [title for title in tables if rows_naming(target, sheets[title].head)]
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
