"""From a typed table to features and rows, with each column's role decided."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from tracked_harness.data.final_date import set_aside_from
from tracked_harness.data.given import Given
from tracked_harness.data.hashing import column_hashes, frame_hash, table_hash
from tracked_harness.data.reading import find_column
from tracked_harness.data.reading.cells.missing import LOST_BY_PANDAS
from tracked_harness.data.reading.names import matching
from tracked_harness.data.rows import NO_TARGET, SELECTION, Rows
from tracked_harness.data.screening import giveaways
from tracked_harness.data.screening.missing_codes import refuse_missing_codes
from tracked_harness.data.screening.time_columns import clock_of
from tracked_harness.data.spelling import Spelling
from tracked_harness.data.table import Kind, Lineage, Table
from tracked_harness.data.target.encoding import encode_target
from tracked_harness.data.target.task import guess_task
from tracked_harness.data.weights import row_weights
from tracked_harness.errors import InputError
from tracked_harness.spec import Spec, Task
from tracked_harness.text import counted, listing, quoted

Role = Literal["feature", "target", "group", "time", "identifier", "dropped", "weight", "champion"]
Layout = Literal["frame", "array", "vector", "series", "polars", "sparse"]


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
    layout: Layout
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


def stack(table: Table, final: Table | None) -> pd.DataFrame:
    if final is None:
        return table.frame
    if absent := [name for name in table.frame if name not in final.frame]:
        raise InputError(f"The final-test file lacks {listing(absent)}. It needs every column of the main table.")
    return pd.concat([table.frame, final.frame[table.frame.columns]], ignore_index=True)


def stack_given(table: Table, final: Table | None) -> Given:
    return table.given if final is None else table.given.followed_by(final.given, final.frame)


def build_dataset(table: Table, final: Table | None, spec: Spec, layout: Layout, hint: Task | None) -> Dataset:
    assert table.target is not None
    frame, kind = stack(table, final), table.kinds[table.target]

    def find(name: str) -> str:
        return find_column(name, list(frame.columns), table.source)

    if kind == "number" and table.target not in map(find, spec.keep):
        refuse_missing_codes(frame[table.target])
    weight = find(spec.weight) if spec.weight else None
    champion = next(iter(matching(spec.champion, frame)), None) if spec.champion else None
    unused = (*spec.drop, spec.group, spec.time, weight, champion)
    task, reason = (spec.task, "you chose it") if spec.task else guess_task(table, hint, unused)
    rows = encode_target(table.frame[table.target], kind, task, spec.positive)
    if final:
        rows = _with_final_targets(rows, frame[table.target], kind)
    group, time = (find(name) if name else None for name in (spec.group, spec.time))
    in_final = (np.arange(len(frame)) >= len(table.frame)) & (rows.role == SELECTION)
    if final and not in_final.any():
        raise InputError(f"No row of the final-test file has a value for {quoted(table.target)}. Add the answers.")
    rows = replace(
        rows.with_final_test(np.flatnonzero(in_final)),
        group=_number_levels(frame[group], rows, "--group", by_value=False) if group else None,
        time=_rank_times(frame[time], table.kinds[time], rows) if time else None,
        weight=row_weights(frame[weight], table.kinds[weight], rows) if weight else None,
    )
    if spec.final_test_date:
        rows = set_aside_from(rows, spec.final_test_date, frame[time] if time else None)
    named: list[tuple[str | None, Role]] = [(group, "group"), (time, "time")]
    named += [(find(name), "dropped") for name in spec.drop]
    named += [(weight, "weight"), (champion, "champion")]
    roles = _assign_roles(table, rows, {name: role for name, role in named if name}, set(map(find, spec.keep)))
    hashes = column_hashes(table.frame)
    missing = table.frame.isna().sum()
    columns = tuple(Column(name, table.kinds[name], roles[name], int(missing[name]), hashes[name]) for name in frame)
    summary = DataSummary(
        table.source, table_hash(hashes), len(table.frame), table.target, reason, columns, table.notes, layout
    )
    summary = replace(summary, final_sha256=frame_hash(final.frame) if final else None).read_from(table, final)
    summary = _with_gap_levels(summary, table)
    return Dataset(frame, rows, summary, stack_given(table, final), table.spellings, table.hand_made)


def _with_gap_levels(summary: DataSummary, table: Table) -> DataSummary:
    """pandas reads a level such as None as missing. A model that told the two apart would disagree with its study."""
    levels = {}
    for name, kind in summary.feature_kinds.items() if table.hand_made else ():
        if kind in ("category", "text") and not table.spellings[name].is_verbatim:
            values = table.frame[name]
            if len(lost := values[values.isin(LOST_BY_PANDAS)].unique()) == 1:
                levels[name] = str(lost[0])
    notes = [
        f"Counted the missing cells of {quoted(name)} as its level {quoted(level)}, since pandas reads the two alike; "
        "--text keeps them apart."
        for name, level in levels.items()
        if table.frame[name].hasnans
    ]
    return replace(summary, gap_levels=levels, notes=(*summary.notes, *notes))


def _with_final_targets(rows: Rows, values: pd.Series, kind: Kind) -> Rows:
    """The main table alone sets the classes and the positive one, or held-out rows would shape the selection."""
    stacked = encode_target(values, kind, rows.task, None)
    if unseen := [label for label in stacked.classes if str(label) not in map(str, rows.classes)]:
        raise InputError(
            f"The final-test file has labels that the main table lacks: {listing(unseen)}. Correct or remove them."
        )
    return replace(stacked, positive=rows.positive)


def _number_levels(values: pd.Series, rows: Rows, option: str, by_value: bool) -> np.ndarray:
    codes = pd.factorize(values, sort=by_value)[0]
    if len(lacking := np.flatnonzero((codes < 0) & (rows.role != NO_TARGET))):
        raise InputError(
            f"The {option} column {quoted(values.name)} is empty in {counted(len(lacking), 'row')}, first at row "
            f"position {lacking[0]}. Such rows cannot be placed in a split: fill them in or remove them."
        )
    return codes


def _rank_times(values: pd.Series, kind: Kind, rows: Rows) -> np.ndarray:
    if kind not in ("date", "number"):
        raise InputError(
            f"The --time column {quoted(values.name)} holds neither dates nor numbers, so its order is unknown. "
            "Write its dates as 2024-03-31."
        )
    return _number_levels(values, rows, "--time", by_value=True)


def _assign_roles(table: Table, rows: Rows, named: dict[str, Role], kept: set[str]) -> dict[str, Role]:
    if table.target in named:
        raise InputError(
            f"{quoted(table.target)} is the target, so it can have no other part, such as group or weight."
        )
    if clash := [name for name in kept if named.get(name) in ("dropped", "group", "champion")]:
        raise InputError(f"{listing(clash)} cannot be kept as a feature, and be dropped, grouped on or the champion.")
    roles: dict[str, Role] = {}
    clocks = {name: clock_of(values, table.kinds[name]) for name, values in table.frame.items() if name != table.target}
    is_timed = rows.time is not None or any(clocks.values())
    for name, values in table.frame.items():
        if name == table.target:
            roles[name] = "target"
        elif name in kept:
            roles[name] = "feature"
        elif name in named:
            roles[name] = named[name]
        elif clocks[name] != "date" and giveaways.is_identifier(values, table.kinds[name], rows, is_timed):
            roles[name] = "identifier"
        elif giveaways.recodes_target(values, table.kinds[name], rows):
            raise InputError(
                f"[target-copy] Column {quoted(name)} is a copy or a recoding of the target, so every score would be "
                "false. Leave it out with --drop, or use --keep if it is known in advance."
            )
        else:
            roles[name] = "feature"
    if "feature" not in roles.values():
        others = [f"{name} ({role})" for name, role in roles.items() if role != "target"]
        hint = f"Left out: {listing(others)}. --keep brings one back." if others else "Is --separator right?"
        raise InputError(f"No column is left to predict from. {hint}")
    return roles
