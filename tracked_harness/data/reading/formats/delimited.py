"""CSV and its relatives → columns of cells."""

import csv
import io
import re
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import pyarrow as pa
import pyarrow.csv

from tracked_harness import limits
from tracked_harness.data.reading.formats.header import HEAD_ROWS, Hints, find_start, rows_naming, usual_width
from tracked_harness.data.reading.raw import Places, RawTable, enforce_size
from tracked_harness.errors import InputError
from tracked_harness.text import counted, quoted

# Commas come after the rarer marks, which win a tie: "1,5;2,5" splits evenly on either.
_SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
_HEAD_BYTES = 1 << 20
_BATCH_CELLS = 200_000


def read_delimited(content: bytes, name: str, hints: Hints) -> RawTable:
    """`content` is UTF-8 with line feeds."""
    if re.match(rb"\s*<(!doctype html|html|\?xml)", content, re.I):
        raise InputError(f"{name} is a web page or XML, not a table. Use the raw file, or save the table as CSV.")
    # The default limit of 128 KiB a cell is too small for free text.
    csv.field_size_limit(max(csv.field_size_limit(), min(limits.FILE_BYTES, 2**31 - 1)))
    given = _given_separator(hints.options.separator)
    body = _Body(content, given or _find_separator(content, hints.target), name, hints)
    try:
        return body.read()
    except InputError:
        # Tabs that do not give even rows may only be there to line the columns up.
        if not given and body.separator == "\t" and (b"\t\t" in content or b"  " in content):
            with suppress(InputError):
                aligned = _Body(content, " ", name, hints)
                if aligned.first_line <= body.first_line:
                    return aligned.read()
        raise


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
        rows = list(_head(content, separator).values())
        split = [row for row in rows if len(row) > 1]
        # Between tabs, cells such as "7.8   7.1" are numbers that were lined up with spaces too.
        is_padded = [bool(re.fullmatch(r"[-\d. ]*\d  +[-\d.][-\d. ]*", row[0])) for row in split]
        if separator == "\t" and sum(is_padded) > len(rows) / 2:
            return " "
        names_target = separator != " " and bool(rows_naming(target, split[:30]))
        if names_target or len(split) > len(rows) / 2:
            width = usual_width(split)
            fits[separator] = (names_target, sum(len(row) == width for row in rows) / len(rows))
    return max(fits, key=fits.__getitem__, default=",")


def _records(content: bytes, separator: str, first_line: int = 1) -> Iterator[tuple[int, list[str], list[str]]]:
    """Each row's first line number, its cells, and the lines that it spans."""
    spanned: list[str] = []

    def lines() -> Iterator[str]:
        for line in map(bytes.decode, islice(io.BytesIO(content), first_line - 1, None)):
            spanned.append(line.strip().replace("\t", " ") + "\n" if separator == " " else line)
            yield spanned[-1]

    number = first_line
    for cells in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
        yield number, cells, spanned
        number += len(spanned)
        spanned = []


def _head(content: bytes, separator: str) -> dict[int, list[str]]:
    """The first rows that are not empty, by line number."""
    head, size = {}, 0
    for line, cells, _ in _records(content, separator):
        if filled := len("".join(cells).strip()):
            head[line] = cells
            size += filled + len(cells)
        if len(head) == HEAD_ROWS or (size > _HEAD_BYTES and len(head) > 20):
            break
    return head


class _Body:
    """The rows below the titles and the header, under one separator."""

    def __init__(self, content: bytes, separator: str, name: str, hints: Hints) -> None:
        self.content, self.separator, self.name = content, separator, name
        head = _head(content, separator)
        if not head:
            raise InputError(f"{name} is empty. Export the table again.")
        enforce_size(0, max(map(len, head.values())))
        lines, (top, *rows) = list(head), head.values()
        # R gives its row names no heading. They are distinct, and quoted where a decimal comma could look the same.
        row_names = {row[0] for row in rows if len(row) == len(top) + 1 > 2 and row[-1].strip()}
        if len(row_names) == len(rows) > 1 and (separator in " \t" or content.count(b'\n"') >= len(rows)):
            top = ["", *top]
        self.table, first_row = find_start([top, *rows], Places(name, "line", lines), hints)
        if first_row == len(head):
            line, _, spanned = next(_records(content, separator, lines[-1]))
            self._check_quotes(spanned, line)
            raise InputError(f"{name} has column names but no rows. Export the table again.")
        self.width, self.first_line = len(self.table.names), lines[first_row]
        self.offset = sum(map(len, islice(io.BytesIO(content), self.first_line - 1)))
        self.end = len(content)
        while content[self.end - 1] in b"\n " and content[self.end - 1] != ord(separator):
            self.end -= 1
        self.line_count = content.count(b"\n", self.offset, self.end) + 1

    def read(self) -> RawTable:
        raw = self._line_by_line(quote='"') or self._with_stray_quotes() or self._row_by_row()
        word = next((word for word, mark in _SEPARATORS.items() if mark == self.separator), quoted(self.separator))
        if word != "comma":
            raw.notes.insert(0, f"The separator is the {word}.")
        return raw

    def _filled(self, columns: Iterable[pa.ChunkedArray], lines: range | array) -> RawTable:
        places = Places(self.name, "line", lines)
        return replace(self.table, columns=dict(enumerate(columns)), places=places, separator=self.separator)

    def _line_by_line(self, quote: str | bool) -> RawTable | None:
        """Arrow's fast reader, trusted only where every line gave exactly one row."""
        content, count = self.content, self.line_count
        if count > limits.ROWS or count * self.width > limits.CELLS:
            sample = content[self.offset : self.offset + _HEAD_BYTES].split(b"\n")[:-1]
            if all(line and line.count(b'"') % 2 == 0 for line in sample):
                enforce_size(count, self.width)
            return None
        padded_quotes = (f'{self.separator} "'.encode(), b'\n "', b'  "')
        if self.separator == " " or (quote and b'"' in content and any(padded in content for padded in padded_quotes)):
            return None
        names = [str(position) for position in range(self.width)]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(pa.py_buffer(content)[self.offset : self.end]),
                pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 22, use_threads=False),
                pyarrow.csv.ParseOptions(delimiter=self.separator, quote_char=quote, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None
        lines = range(self.first_line, self.first_line + count)
        return self._filled(table.columns, lines) if table.num_rows == count else None

    def _with_stray_quotes(self) -> RawTable | None:
        """If quotes are rare and every line is a whole row, a quote that runs over lines would swallow rows."""
        openings = self.content.count(f'{self.separator}"'.encode()) + self.content.count(b'\n"')
        if not 0 < openings < self.line_count / 2 or not (raw := self._line_by_line(quote=False)):
            return None
        for line, _, spanned in _records(self.content, self.separator, self.first_line):
            swallowed = "".join(spanned[1:]).count(self.separator)
            if len(spanned) > 1 and self.separator == "\t":
                raw.notes.append(f"Read quotes as text, since the one on line {line} does not close there.")
                return raw
            if swallowed > 1:  # one comma after a line break is ordinary text
                raise self._open_quote(line)
        return None

    def _row_by_row(self) -> RawTable:
        """For line breaks in cells and spaces before quotes, and to find the line that is wrong."""
        chunks: list[list[pa.Array]] = [[] for _ in range(self.width)]
        lines, rows = array("q"), self._checked_rows()
        while batch := dict(islice(rows, max(100, _BATCH_CELLS // self.width))):
            lines.extend(batch)
            enforce_size(len(lines), self.width)
            for column, cells in zip(chunks, zip(*batch.values(), strict=True), strict=True):
                column.append(pa.array(cells, pa.string()))
        return self._filled((pa.chunked_array(column, pa.string()) for column in chunks), lines)

    def _checked_rows(self) -> Iterator[tuple[int, list[str]]]:
        width = self.width
        named = max((position + 1 for position, column in enumerate(self.table.names) if column), default=width)
        for line, cells, spanned in _records(self.content, self.separator, self.first_line):
            if len(spanned) > 1:
                self._check_quotes(spanned, line)
            if len(cells) == width:
                yield line, cells
            elif "".join(cells).strip():
                if len(cells) < named or "".join(cells[width:]).strip():
                    raise InputError(
                        f"Line {line} of {self.name} has {counted(len(cells), 'cell')}, but the "
                        f"{'header' if self.table.has_header else 'first row'} has {width:,}. Mend or remove the line, "
                        f"quote any cell that holds {quoted(self.separator)}, or name another with --separator."
                    )
                yield line, (cells + [""] * width)[:width]

    def _check_quotes(self, spanned: list[str], line: int) -> None:
        """A quote that is left open swallows the rows after it, and lenient readers say nothing."""
        unpadded = (re.sub(f'" +(?=[{re.escape(self.separator)}\n])', '"', text) for text in spanned)
        try:
            list(csv.reader(unpadded, delimiter=self.separator, skipinitialspace=True, strict=True))
        except csv.Error:
            raise self._open_quote(line) from None

    def _open_quote(self, line: int) -> InputError:
        return InputError(
            f"A quote that opens on line {line} of {self.name} is not closed where its cell ends. Close or remove it."
        )
