"""Users' text, made safe for each place that it is shown or stored."""

import hashlib
import re
from collections.abc import Iterable

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_URL_LOGIN = re.compile(r"(?<=://)[^\s/]*@|(?<=://)[^\s/:@]*:(?!\d+/)\S*@")
_URL_QUERY = re.compile(r"(://[^\s?#]*)[?#][^\s'\"]*")


def printable(text: object) -> str:
    """One line, with control characters spelled out so that they cannot drive a terminal."""
    return _CONTROL.sub(lambda match: match.group().encode("unicode_escape").decode(), str(text))


def shorten(text: str, width: int) -> str:
    """Cut from the middle, since variants of one algorithm differ at the end of their names."""
    if len(text) <= width:
        return text
    tail = (width - 1) // 2
    return f"{text[: width - 1 - tail]}…{text[len(text) - tail :]}"


def quoted(value: object) -> str:
    return f"'{shorten(printable(value), 80)}'"


def listing(values: Iterable[object], most: int = 8) -> str:
    names = [quoted(value) for value in values]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def number(value: float | None, signed: bool = False) -> str:
    """A score as every view shows it."""
    if value is None:
        return "n/a"
    size = abs(value)
    if size >= 1e12 or 0 < size < 1e-4:
        layout = ".2e"
    elif 0 < size < 0.01:
        layout = ".2g"
    else:
        layout = ",.0f" if size >= 1000 else ".1f" if size >= 100 else ".2f" if size >= 10 else ".3f"
    return format(value + 0.0, ("+" if signed else "") + layout)


def span(low: float | None, high: float | None) -> str:
    return "n/a" if low is None or high is None else f"{number(low)} to {number(high)}"


def without_secrets(text: str) -> str:
    """Remove the login and the query, where tokens travel, from every URL in the text."""
    return _URL_QUERY.sub(r"\1", _URL_LOGIN.sub("", text))


def is_secret(setting: object) -> bool:
    return bool(re.search(r"(^|_)(password|secret|token|api_?key|access_?key|credentials?)$", str(setting), re.I))


def markdown(text: object) -> str:
    """Character references stay text in every Markdown dialect, inside tables and links too."""
    special = r"[\\`*\[\]<>|&~$#!@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\."
    return re.sub(special, lambda match: f"&#{ord(match.group())};", printable(text))


def spreadsheet(text: str) -> str:
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def key(name: str) -> str:
    """One segment of an MLflow key. A name that had to change gets a hash, so two names never share a key."""
    safe = re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:60]
    return name if safe == name else f"{safe.strip('_')}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
