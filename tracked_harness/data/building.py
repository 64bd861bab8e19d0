"""From a typed table to features and rows, with each column's role decided."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tracked_harness.data.dataset import Column, Dataset, DataSummary, InputForm, Role
from tracked_harness.data.final_date import set_aside_from
from tracked_harness.data.given import Given
from tracked_harness.data.hashing import column_hashes, frame_hash, table_hash
from tracked_harness.data.reading import find_column
from tracked_harness.data.reading.cells.missing import LOST_BY_PANDAS
from tracked_harness.data.reading.names import matching
from tracked_harness.data.rows import NO_TARGET, SELECTION, Rows
from tracked_harness.data.screening import giveaways
from tracked_harness.data.screening.missing_codes import refuse_missing_codes
from tracked_harness.data.screening.time_columns import time_scale
from tracked_harness.data.table import Kind, Table
from tracked_harness.data.target.encoding import encode_target
from tracked_harness.data.target.task import guess_task
from tracked_harness.data.weights import row_weights
from tracked_harness.errors import InputError
from tracked_harness.spec import Spec, Task
from tracked_harness.text import counted, listing, quoted


def stack(table: Table, final: Table | None) -> pd.DataFrame:
    if final is None:
        return table.frame
    if absent := [name for name in table.frame if name not in final.frame]:
        raise InputError(f"The final-test file lacks {listing(absent)}. It needs every column of the main table.")
    return pd.concat([table.frame, final.frame[table.frame.columns]], ignore_index=True)


def stack_given(table: Table, final: Table | None) -> Given:
    return table.given if final is None else table.given.followed_by(final.given, final.frame)


def build_dataset(table: Table, final: Table | None, spec: Spec, layout: InputForm, hint: Task | None) -> Dataset:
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
    scales = {
        name: time_scale(values, table.kinds[name]) for name, values in table.frame.items() if name != table.target
    }
    is_timed = rows.time is not None or any(scales.values())
    for name, values in table.frame.items():
        if name == table.target:
            roles[name] = "target"
        elif name in kept:
            roles[name] = "feature"
        elif name in named:
            roles[name] = named[name]
        elif scales[name] != "date" and giveaways.is_identifier(values, table.kinds[name], rows, is_timed):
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
