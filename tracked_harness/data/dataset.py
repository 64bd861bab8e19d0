"""A study's features and rows, and what the record says of them."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import pandas as pd

from tracked_harness.data.given import Given
from tracked_harness.data.reading.names import matching
from tracked_harness.data.rows import Rows
from tracked_harness.data.spelling import Spelling
from tracked_harness.data.table import Kind, Lineage, Table

Role = Literal["feature", "target", "group", "time", "identifier", "dropped", "weight", "champion"]
InputForm = Literal["frame", "array", "vector", "series", "polars", "sparse"]


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    role: Role
    missing: int
    sha256: str


@dataclass(frozen=True)
class DataSummary:
    """How the table was understood. It holds no feature values."""

    source: str
    sha256: str
    n_rows: int
    target: str
    task_reason: str
    columns: tuple[Column, ...]
    notes: tuple[str, ...]
    layout: InputForm
    final_source: str | None = None
    final_sha256: str | None = None
    # Of the files' bytes, as `sha256sum` gives them. `sha256` is of the table, however it was saved.
    file_sha256: str | None = None
    final_file_sha256: str | None = None
    gap_levels: dict[str, str] = field(default_factory=dict)  # by column, the level that missing cells count as
    lineage: Lineage = field(default_factory=Lineage)

    @property
    def feature_kinds(self) -> dict[str, Kind]:
        return {column.name: column.kind for column in self.columns if column.role == "feature"}

    @property
    def feature_places(self) -> list[int]:
        """Where the features stand in a table without column names; empty if it has names."""
        features = {place: column.name for place, column in enumerate(self.columns) if column.role == "feature"}
        return list(features) if all(name in (f"column_{at}", str(at)) for at, name in features.items()) else []

    def with_features(self, names: Collection[str] | None) -> "DataSummary":
        """As if the other features had been dropped. None keeps them all."""
        unused = set() if names is None else self.feature_kinds.keys() - set(names)
        return replace(
            self, columns=tuple(replace(one, role="dropped") if one.name in unused else one for one in self.columns)
        )

    def read_from(self, table: Table, final: Table | None) -> "DataSummary":
        """With where the tables are now."""
        source, sha256 = (final.source, final.file_sha256) if final else (None, None)
        summary = replace(self, source=table.source, lineage=table.lineage, file_sha256=table.file_sha256)
        return replace(summary, final_source=source, final_file_sha256=sha256)

    def columns_with(self, role: Role) -> list[str]:
        return [column.name for column in self.columns if column.role == role]


@dataclass(frozen=True, eq=False)
class Dataset:
    frame: pd.DataFrame  # the user's rows, then those of a final-test file
    rows: Rows
    summary: DataSummary
    given: Given = field(default_factory=Given)
    spellings: dict[str, Spelling] = field(default_factory=dict)
    hand_made: bool = False

    def with_features(self, names: Collection[str] | None) -> "Dataset":
        return self if names is None else replace(self, summary=self.summary.with_features(names))

    def named(self, names: Collection[str]) -> set[str]:
        """The columns that the user means by these names."""
        return {column for name in names for column in matching(name, self.frame)}

    @property
    def left_out(self) -> tuple[str, ...]:
        """The columns that are no features, although the user would count them when naming a position."""
        unused = [column for column in self.summary.columns if column.role not in ("feature", "target", "dropped")]
        by_us = [column.name for column in unused if column.role in ("identifier", "group", "time")]
        kept = {*self.given.in_x, *(name for name in by_us if not matching(name, self.given.named))}
        return tuple(column.name for column in unused if column.name in kept)

    @cached_property
    def level_counts(self) -> dict[str, int]:
        """Of each category, where a missing value counts as one."""
        names = [name for name, kind in self.summary.feature_kinds.items() if kind == "category"]
        return {name: self.frame[name].nunique(dropna=False) for name in names}

    @property
    def features(self) -> pd.DataFrame:
        features = self.frame[list(self.summary.feature_kinds)]
        return features.fillna(self.summary.gap_levels) if self.summary.gap_levels else features
