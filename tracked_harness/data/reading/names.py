"""Column names: making them, and finding the one that the user means."""

import unicodedata
from collections.abc import Iterable, Sequence

from tracked_harness.data.reading.raw import RawTable
from tracked_harness.errors import InputError, suggestion
from tracked_harness.text import counted, listing, quoted, unused_name


def tidy(text: str) -> str:
    """Remove the differences that nobody can see."""
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ").strip()


def folded(name: str) -> str:
    return tidy(name).casefold()


def matching(name: str, columns: Iterable[str]) -> list[str]:
    wanted = folded(name)
    found = [column for column in columns if folded(column) == wanted]
    same_case = [column for column in found if tidy(column) == tidy(name)]
    return [column for column in found if column == name] or same_case or found


def find_column(name: str, columns: Sequence[str], source: str) -> str:
    """The column of that name, forgiving letter case and surrounding spaces."""
    found = matching(name, columns)
    if not found:
        raise InputError(f"Column {quoted(name)} is not in {source}. {suggestion(name, columns)}")
    if len(found) > 1:
        raise InputError(f"Column {quoted(name)} could be any of {listing(found)} in {source}. Spell it exactly.")
    return found[0]


def is_position(target: str) -> bool:
    digits = target.strip()
    return digits.isascii() and digits.isdigit() and len(digits) < 20


def is_name(target: str | None) -> bool:
    return target is not None and not is_position(target) and folded(target) != "last"


def column_names(raw: RawTable) -> dict[int, str]:
    positions: dict[str, int] = {}
    written = set(raw.names)
    for position in raw.columns:
        name = raw.names[position] if raw.names[position].strip() else unused_name(f"column_{position}", written)
        if name in positions:
            raise InputError(
                f"Two columns of {raw.places.source} are named {quoted(name)}, at positions {positions[name]} and "
                f"{position}. Rename or remove one. If that row is data and not names, pass --no-header."
            )
        positions[name] = position
    return {position: name for name, position in positions.items()}


def find_target(target: str, names: dict[int, str], raw: RawTable) -> str:
    columns, source = list(names.values()), raw.places.source
    if not matching(target, columns):
        if folded(target) == "last":
            return columns[-1]
        if is_position(target):
            if int(target) not in names:
                raise InputError(
                    f"{source} has no values at position {int(target)}. It has {counted(len(names), 'column')}, "
                    f"at positions {min(names)} to {max(names)}."
                )
            return names[int(target)]
        if not raw.has_header:
            raise InputError(
                f"Column {quoted(target)} is not in {source}, which seems to have no header. Give the target as "
                "'last' or as a position counted from 0, or pass --header if the first row holds names."
            )
    return find_column(target, columns, source)
