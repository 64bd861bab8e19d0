"""CSV and its relatives → columns of cells."""

import csv
import io
import re
from array import array
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from tracked_harness import limits
from tracked_harness.data.reading.header import HEAD_ROWS, Start, Wanted, find_start, rows_naming, usual_width
from tracked_harness.data.reading.raw import Places, RawTable, enforce_size
from tracked_harness.errors import InputError
from tracked_harness.text import counted, quoted

# Commas come after the rarer marks, which win a tie: "1,5;2,5" splits evenly on either.
_SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
_HEAD_BYTES = 1 << 20
_BATCH_CELLS = 200_000

Record = tuple[int, list[str]]  # the number of its first line, and its cells


def read_delimited(content: bytes, name: str, wanted: Wanted) -> RawTable:
    """`content` is UTF-8 with line feeds."""
    if re.match(rb"\s*<(!doctype html|html|\?xml)", content, re.I):
        raise InputError(f"{name} is a web page or XML, not a table. Use the raw file, or save the table as CSV.")
    # The default limit of 128 KiB a cell is too small for free text.
    csv.field_size_limit(max(csv.field_size_limit(), min(limits.FILE_BYTES, 2**31 - 1)))
    separator = _given_separator(wanted.options.separator) or _find_separator(content, wanted.target)
    head = _head(content, separator)
    if not head:
        raise InputError(f"{name} is empty. Export the table again.")
    enforce_size(0, max(len(cells) for _, cells in head))
    lines = [line for line, _ in head]
    start = find_start([cells for _, cells in head], Places(name, "line", lines), wanted)
    if start.first_data_row == len(head):
        last = _lines(content, _offset_of_line(content, lines[-1]), separator)
        _check_quotes(list(last), separator, lines[-1], name)
        raise InputError(f"{name} has column names but no rows. Export the table again.")
    first_line = lines[start.first_data_row]
    body = content, _offset_of_line(content, first_line)
    columns, numbers = _read_regular(*body, first_line, separator, len(start.names)) or _read_irregular(
        *body, first_line, separator, start, name
    )
    word = next((word for word, mark in _SEPARATORS.items() if mark == separator), quoted(separator))
    notes = ([] if separator == "," else [f"The separator is the {word}."]) + start.notes
    places = Places(name, "line", numbers)
    return RawTable(
        start.names, dict(enumerate(columns)), places, start.has_header, notes, separator=separator, hand_made=True
    )


def _given_separator(given: str | None) -> str | None:
    if given is None:
        return None
    separator = {**_SEPARATORS, "\\t": "\t"}.get(given.lower(), given)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise InputError(f"The separator cannot be {quoted(given)}. Give --separator one ASCII character, or 'tab'.")
    return separator


def _find_separator(content: bytes, target: str | None) -> str:
    if declared := re.match(rb'"?sep=([\t;|,:^~])"?\n', content):
        return declared[1].decode()
    fits: dict[str, tuple[bool, float]] = {}
    for separator in _SEPARATORS.values():
        if (separator == " " and fits) or separator.encode() not in content[:_HEAD_BYTES]:
            continue
        rows = [cells for _, cells in _head(content, separator)]
        split = [row for row in rows if len(row) > 1]
        if not split:
            continue
        width = usual_width(split)
        names_target = separator != " " and bool(rows_naming(target, split[:30]))
        if names_target or len(split) > len(rows) / 2:
            fits[separator] = (names_target, sum(len(row) == width for row in rows) / len(rows))
    return max(fits, key=fits.__getitem__, default=",")


def _lines(content: bytes, offset: int, separator: str) -> Iterator[str]:
    stream = io.BytesIO(content)
    stream.seek(offset)
    lines = map(bytes.decode, stream)
    return (line.strip().replace("\t", " ") + "\n" for line in lines) if separator == " " else lines


def _head(content: bytes, separator: str) -> list[Record]:
    reader = csv.reader(_lines(content, 0, separator), delimiter=separator, skipinitialspace=True)
    head: list[Record] = []
    line, size = 1, 0
    for cells in reader:
        if filled := len("".join(cells).strip()):
            head.append((line, cells))
            size += filled + len(cells)
        if len(head) == HEAD_ROWS or (size > _HEAD_BYTES and len(head) > 20):
            break
        line = reader.line_num + 1
    return head


def _offset_of_line(content: bytes, line: int) -> int:
    return sum(map(len, islice(io.BytesIO(content), line - 1)))


def _read_regular(
    content: bytes, offset: int, first_line: int, separator: str, width: int
) -> tuple[list[pa.ChunkedArray], range] | None:
    """Arrow's fast reader, trusted only where every line gave exactly one row."""
    end = len(content)
    while content[end - 1] in b"\n " and content[end - 1] != ord(separator):
        end -= 1
    count = content.count(b"\n", offset, end) + 1
    if count > limits.ROWS or count * width > limits.CELLS:
        sample = content[offset : offset + _HEAD_BYTES].split(b"\n")[:-1]
        if all(line and line.count(b'"') % 2 == 0 for line in sample):
            enforce_size(count, width)
        return None
    has_space_before_quote = b'"' in content and any(
        opening + b'"' in content for opening in (separator.encode() + b" ", b"\n ", b"  ")
    )
    if separator == " " or has_space_before_quote:
        return None
    names = [str(position) for position in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(content)[offset:end]),
            pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 22, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    return (table.columns, range(first_line, first_line + count)) if table.num_rows == count else None


def _read_irregular(
    content: bytes, offset: int, first_line: int, separator: str, start: Start, name: str
) -> tuple[list[pa.ChunkedArray], np.ndarray]:
    """Row by row, for line breaks in cells and spaces before quotes, and to find the line that is wrong."""
    width = len(start.names)
    named = max((position + 1 for position, column in enumerate(start.names) if column), default=width)
    reader = csv.reader(_lines(content, offset, separator), delimiter=separator, skipinitialspace=True)
    numbers = array("q")

    def rows() -> Iterator[list[str]]:
        lines = _lines(content, offset, separator)
        lines_read = next_line = 0
        for cells in reader:
            line, next_line = next_line, reader.line_num
            if next_line - line > 1:
                spanned = list(islice(lines, line - lines_read, next_line - lines_read))
                lines_read = next_line
                _check_quotes(spanned, separator, first_line + line, name)
            if len(cells) != width:
                if not "".join(cells).strip():
                    continue
                if len(cells) < named or "".join(cells[width:]).strip():
                    raise InputError(
                        f"Line {first_line + line} of {name} has {counted(len(cells), 'cell')}, but the "
                        f"{'header' if start.has_header else 'first row'} has {width:,}. Mend or remove the line, "
                        f"quote any cell that holds {quoted(separator)}, or name another separator with --separator."
                    )
                cells = (cells + [""] * width)[:width]
            numbers.append(first_line + line)
            yield cells

    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    remaining = rows()
    while batch := list(islice(remaining, max(100, _BATCH_CELLS // width))):
        enforce_size(len(numbers), width)
        for column, cells in zip(chunks, zip(*batch, strict=True), strict=True):
            column.append(pa.array(cells, pa.string()))
    return [pa.chunked_array(column, pa.string()) for column in chunks], np.asarray(numbers)


def _check_quotes(lines: list[str], separator: str, line: int, name: str) -> None:
    """A quote that is left open swallows the rows after it, and lenient readers say nothing."""
    padding = re.compile(f'" +(?=[{re.escape(separator)}\n])')
    unpadded = (padding.sub('"', text) for text in lines)
    try:
        list(csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        raise InputError(
            f"A quote that opens on line {line} of {name} is not closed where its cell ends. Close or remove it."
        ) from None
