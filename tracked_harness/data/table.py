"""A table as it was understood: typed columns, and how they came to be so."""

from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from tracked_harness.data.given import Given
from tracked_harness.data.spelling import Spelling

Kind = Literal["number", "boolean", "date", "category", "text", "empty"]


@dataclass(frozen=True)
class Lineage:
    """What a table's address does not say about where it came from."""

    query: str | None = None
    dataset: dict[str, str] = field(default_factory=dict)  # an MLflow dataset's name, digest, source and source_type


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame
    kinds: dict[str, Kind]
    target: str | None
    source: str
    notes: tuple[str, ...]
    has_header: bool
    spellings: dict[str, Spelling] = field(default_factory=dict)
    hand_made: bool = False  # a text file or a sheet
    idle_options: tuple[str, ...] = ()  # those that were given, and mean nothing for its format
    file_sha256: str | None = None  # of the bytes that it was read from
    given: Given = field(default_factory=Given)
    lineage: Lineage = field(default_factory=Lineage)
