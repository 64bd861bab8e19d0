"""ARFF → columns, with the labels and the date formats that it declares."""

import re
from contextlib import suppress

import pandas as pd

from tracked_harness.data.reading.raw import Places, RawColumn, RawTable, as_cells, as_numbers, enforce_size
from tracked_harness.errors import InputError
from tracked_harness.text import printable, quoted, shorten

START = re.compile(r"\s*+(?:%[^\n]*+\s*+)*+@relation\s", re.I)
_ATTRIBUTE = r"""(?im)^([ \t]*@attribute\s+(?>'[^'\n]*'|"[^"\n]*"|\S+)[ \t]+)"""
_CELL = r"""(?>[ \t]*(?:'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*")?[^,\n]*)"""
_FIELDS = {"yy": "%y", "MMMM": "%B", "MMM": "%b", "EEEE": "%A", "T": "T"}  # Java's; the letters below may repeat
_FIELDS |= {java: f"%{ours}" for java, ours in zip("yMdHhmsSaEzZX", "YmdHIMSfpaZzz", strict=True)}


def read_arff(text: str, name: str) -> RawTable:
    import arff

    formats = [found[2] or "" for found in re.finditer(_ATTRIBUTE + r"(?:date[ \t]+(.*))?", text)]
    enforce_size(len(re.findall(r"(?m)^[ \t]*[^\s%@]", text)), len(formats))
    # liac-arff knows no dates, cuts the fraction off an "integer", and takes a row's final comma for one more cell.
    text = re.sub(_ATTRIBUTE + r"date\b.*", r"\1string", text)
    text = re.sub(_ATTRIBUTE + r"integer\b.*", r"\1real", text)
    text = re.sub(rf"(?m)^((?:{_CELL},){{{len(formats) - 1}}}{_CELL}),[ \t]*$", r"\1", text)
    try:
        loaded = arff.loads(text)
    except (arff.ArffException, ValueError, IndexError, TypeError) as error:
        reason = f"line {getattr(error, 'line', '?')} does not fit the attributes."
        with suppress(TypeError, ValueError):  # liac-arff cannot format its message if the cell holds a percent sign
            reason = shorten(printable(error), 200)
        raise InputError(f"{name} is not valid ARFF: {reason} Mend the file, or save it as CSV.") from None
    names, kinds = zip(*loaded["attributes"], strict=True)
    columns = dict(enumerate(map(_column, zip(*loaded["data"], strict=True), kinds, formats, names)))
    nominal = frozenset(position for position, kind in enumerate(kinds) if isinstance(kind, list))
    places = Places(name, "data row", range(1, len(loaded["data"]) + 1))
    return RawTable(list(names), columns, places, True, declared_labels=nominal)


def _column(cells: tuple, kind: str | list[str], declared: str, name: str) -> RawColumn:
    form = re.sub(r"""^(["'])(.*)\1$""", r"\2", declared.strip()).replace("\\", "")
    if not {"d", "y"} <= {*form} or re.fullmatch(r"yyyy\W?MM?\W?d('[TZ]'|[^'])*", form):  # read as in any other file
        return as_numbers(cells) if kind in ("NUMERIC", "REAL") else as_cells(cells)
    with suppress(KeyError, ValueError, re.error):
        pattern = re.sub(r"'(.*?)'|([a-zA-Z])\2*", lambda part: part[1] or _FIELDS.get(part[0], _FIELDS[part[2]]), form)
        return pd.to_datetime(pd.Series(cells), format=pattern, utc=True).dt.tz_localize(None)
    raise InputError(f"Column {quoted(name)} cannot be read as the {quoted(form)} that it declares. Mend either.")
