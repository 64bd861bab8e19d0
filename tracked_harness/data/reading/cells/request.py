"""How one column is to be read, and what was decided on the way."""

from dataclasses import dataclass, field

from tracked_harness.data.spelling import Spelling
from tracked_harness.data.table import Kind


@dataclass
class ColumnRequest:
    name: str
    expected: Kind | None = None  # its kind in the table that this one must resemble; a cell of another kind stops
    as_written: bool = False
    nominal: bool = False  # the file declares that it holds labels
    is_strict: bool = False  # "Yes" beside "yes" stops the reading
    notes: list[str] = field(default_factory=list)
    spelling: Spelling = field(default_factory=Spelling)
