"""A table as it was understood: typed columns, and how they came to be so."""

from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from tracked_harness.data.given import Given

Kind = Literal["number", "boolean", "date", "category", "text", "empty"]


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame
    kinds: dict[str, Kind]
    target: str | None
    source: str
    notes: tuple[str, ...]
    has_header: bool
    given: Given = field(default_factory=Given)
