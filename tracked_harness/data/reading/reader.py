"""From any source to a Table: choose the format, name the columns, type them."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from tracked_harness.data.reading import bucket, database, sources
from tracked_harness.data.reading.cells.kinds import ColumnReader, meant_as
from tracked_harness.data.reading.cells.labels import STRINGS
from tracked_harness.data.reading.cells.request import ColumnRequest
from tracked_harness.data.reading.formats import arff_file, not_data, typed_formats, workbook
from tracked_harness.data.reading.formats.delimited import read_delimited
from tracked_harness.data.reading.formats.header import Hints
from tracked_harness.data.reading.names import column_names, find_column, find_target, folded, matching
from tracked_harness.data.reading.raw import RawTable
from tracked_harness.data.spelling import Spelling
from tracked_harness.data.table import Kind, Table
from tracked_harness.errors import InputError
from tracked_harness.spec import ReadOptions
from tracked_harness.text import listing

_EXPLAINED_COLUMNS = 10


def read_table(
    source: Any,
    options: ReadOptions,
    target: str | None,
    like: Table | None = None,
    dropped: Sequence[str] = (),
    group: str | None = None,
) -> Table:
    """Read a path, a URL, a query, a DataFrame, a 2-D array or a list of rows.

    `target` is a column's name, "last", a position in digits, or None. With `like`, columns take the names and
    kinds that they have in that table. A column in `dropped` never stops the reading. Labels that are nearly alike
    stop it only in the target and in `group`.
    """
    raw, location = _load_rows(source, Hints(options, target, like.has_header if like else None))
    names = column_names(raw)
    if like:
        names = _named_like(like, names, raw.has_header)
    target = None if target is None else find_target(target, names, raw)
    as_written = {find_column(name, list(names.values()), raw.places.source) for name in options.text}

    reader = ColumnReader(raw, options)
    columns: dict[str, pd.Series] = {}
    kinds: dict[str, Kind] = {}
    spellings: dict[str, Spelling] = {}
    problems: dict[str, str] = {}
    for position, name in names.items():
        column = raw.columns.pop(position)
        expected = like.kinds.get(name) if like else meant_as(column, is_target=name == target)
        is_strict = name == target or bool(group and matching(group, [name]))
        request = ColumnRequest(name, expected, name in as_written, position in raw.declared_labels, is_strict)
        try:
            columns[name], kinds[name] = reader.read(column, request)
            spellings[name] = request.spelling
        except InputError as error:
            if matching(name, dropped):
                columns[name], kinds[name] = reader.read(column, ColumnRequest(name, as_written=True))
            else:
                problems[name] = str(error)
        del column
        if len(raw.places.numbers) > 100_000:
            # Arrow would keep the memory of the cells that were just typed.
            pa.default_memory_pool().release_unused()
    if problems:
        explained, others = list(problems.values())[:_EXPLAINED_COLUMNS], list(problems)[_EXPLAINED_COLUMNS:]
        if others:
            explained.append(f"These cannot be read as they are, either: {listing(others, len(others))}.")
        raise InputError(" ".join(explained))
    frame = pd.DataFrame(columns, copy=False)
    if raw.hand_made and target is not None and len(frame) >= 3:
        not_data.refuse_summary_row(frame, kinds, as_written, raw.places.of(-1))
        not_data.refuse_summary_row(frame.iloc[::-1], kinds, as_written, raw.places.of(0))
        not_data.refuse_subtotals(frame, kinds, as_written, raw.places.of)
    notes = (*raw.notes, *reader.notes())
    idle = [name for name in ("separator", "sheet") if getattr(options, name) is not None and name != raw.laid_out_by]
    if options.header not in (None, raw.has_header):
        idle.append("header")
    return Table(
        frame, kinds, target, location, notes, raw.has_header, spellings, raw.hand_made, tuple(idle), raw.file_sha256
    )


def read_cells(source: Any, options: ReadOptions, known_column: str | None) -> pd.DataFrame:
    """The columns untyped: text as it is written, and other cells with the types that their source gives them."""
    raw, _ = _load_rows(source, Hints(options, known_column, known_column is not None))
    columns = {name: raw.columns[position] for position, name in column_names(raw).items()}
    return pd.DataFrame(
        {
            name: column if isinstance(column, pd.Series) else pd.array(column.fill_null(""), dtype=STRINGS)
            for name, column in columns.items()
        }
    )


def _load_rows(source: Any, hints: Hints) -> tuple[RawTable, str]:
    raw, location = _load(source, hints)
    if raw.hand_made:
        not_data.drop_gaps(raw)
        not_data.refuse_repeated_header(raw)
    if not raw.columns or not len(raw.places.numbers):
        raise InputError(f"There are no rows of data in {raw.places.source}. Check that it is the whole table.")
    return raw, location


def _load(source: Any, hints: Hints) -> tuple[RawTable, str]:
    if isinstance(source, pd.DataFrame):
        return typed_formats.read_frame(source, "the DataFrame"), "DataFrame"
    if isinstance(source, database.Query):
        frame, location = database.run_query(source)
        return typed_formats.read_frame(frame, "the query's sorted result"), location
    if not isinstance(source, str | os.PathLike):
        return typed_formats.read_rows(source, hints), "array"
    source = source if isinstance(source, str) else Path(source)
    location, name = sources.identify(source)
    if location.lower().startswith("s3://"):
        with bucket.downloaded(str(source), name) as copy:
            return _load_file(copy, str(copy), name, hints), location
    return _load_file(source, location, name, hints), location


def _load_file(source: str | Path, location: str, name: str, hints: Hints) -> RawTable:
    if os.path.isdir(location):  # noqa: PTH112 (Path's own raises for a name that is too long)
        return typed_formats.read_parquet(Path(location), name)
    notes: list[str] = []
    content, charsets = sources.fetch(source, location, name)
    file_sha256 = hashlib.sha256(content).hexdigest()
    content = sources.unpack(content, name, notes)
    if content.startswith(workbook.SIGNATURES):
        raw = workbook.read_workbook(content, name, hints)
        raw.laid_out_by = "sheet"
    elif content.startswith(b"PAR1\x15") or (content.startswith(b"PAR1") and content.endswith(b"PAR1")):
        raw = typed_formats.read_parquet(content, name)
    elif typed_formats.STATA_START.match(content):
        raw = typed_formats.read_stata(content, name)
    else:
        text = sources.decode(content, charsets, name, notes)
        del content  # at most two copies of a large file are alive at once
        if arff_file.START.match(text):
            raw = arff_file.read_arff(text, name)
        elif typed_formats.JSON_START.match(text) and not hints.options.separator:
            raw = typed_formats.read_json(text, name, hints)
        else:
            content = text.encode(errors="replace")
            del text
            raw = read_delimited(content, name, hints)
            raw.laid_out_by = "separator"
    raw.notes[:0], raw.file_sha256 = notes, file_sha256
    return raw


def _named_like(like: Table, names: dict[int, str], has_header: bool) -> dict[int, str]:
    if not has_header and len(names) == len(like.kinds):
        return dict(zip(names, like.kinds, strict=True))
    own = set(names.values())
    unclaimed = {folded(name): name for name in like.kinds if name not in own}
    return {at: name if name in like.kinds else unclaimed.pop(folded(name), name) for at, name in names.items()}
