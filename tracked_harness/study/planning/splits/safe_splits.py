"""Where the splits are left to us, the groups and the order that stop a table's leaks."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from tracked_harness.data.codes import connected_groups, lies_within
from tracked_harness.data.dataset import Dataset, Role
from tracked_harness.data.layout import COPIES, DRIFT, ENTITY, FEWEST_UNITS, Leak, TableLayout
from tracked_harness.data.layout.dissimilarity import is_prose
from tracked_harness.data.rows import FINAL_TEST, Rows
from tracked_harness.errors import InputError
from tracked_harness.findings.leaks.leakage import keeps_apart, runs_forward
from tracked_harness.record.plan import Plan
from tracked_harness.resampling.build import build_splits, set_aside
from tracked_harness.resampling.choose import AUTO, choose_strategy, refuse_unused_options
from tracked_harness.resampling.strategies import kind_named
from tracked_harness.spec import Spec
from tracked_harness.text import printable, quoted

_REASONS = {
    COPIES: "copied rows must stay on one side",
    ENTITY: "the rows of one {} must stay on one side",
    DRIFT: "the target drifts along {}",
}


@dataclass(frozen=True, eq=False)
class GuardedTable:
    """The groups, units and times are in the rows, and so on the record: nothing is ever detected a second time."""

    dataset: Dataset
    layout: TableLayout

    @property
    def time_column(self) -> str | None:
        period, summary = self.layout.period, self.dataset.summary
        return period.column if period and period.guarded else next(iter(summary.columns_with("time")), None)

    def reason(self, usual: str) -> str:
        reasons = [_REASONS[leak.code].format(leak.name) for leak in self.layout.ties if leak.guarded]
        if (period := self.layout.period) and period.guarded:
            why = _REASONS[DRIFT] if period.size else "the rows follow each other along {}"
            return ", and ".join([*reasons, why.format(period.name)])
        return ", and ".join([usual, *reasons])

    def question(self, plan: Plan) -> str:
        """What the splits stand for, with the option for each other question."""
        layout = self.layout
        unit = next(iter([*self.dataset.summary.columns_with("group"), *(one.column for one in layout.units)]), None)
        period = self.time_column or (layout.period.column if layout.period else None)
        is_forward = runs_forward(layout, plan)
        is_apart = plan.rows.group is not None and bool(unit) and not is_forward
        is_apart |= bool(layout.units) and keeps_apart(layout.units[0], plan)
        if is_forward or is_apart:
            units = [f"new units of {quoted(unit)}"] if is_apart else []
            periods = [f"later periods{f' of {quoted(period)}' if period else ''}"] if is_forward else []
            asked = " in ".join([*units, *periods])
        else:
            asked = "new rows"
        shuffle = "--strategy repeated-kfold" + (" without --time" if plan.info.spec.time else "")
        ungrouped = " without --group" if plan.info.spec.group else ""
        others = {
            "new rows": (is_forward or is_apart) and shuffle + ungrouped,
            "new units": not is_apart and _option("--group", unit),
            "later periods": not is_forward and _option("--time", period) + (ungrouped if layout.is_panel else ""),
        }
        options = "; ".join(f"for {other}, {option}" for other, option in others.items() if option)
        return f"Scores are for {asked}. {options[0].upper()}{options[1:]}."


def _option(flag: str, column: str | None) -> str:
    return f"{flag} {shlex.quote(printable(column))}" if column else flag


def leaves_splits_open(spec: Spec, strategy: str, cv: object) -> bool:
    """--group, --repeats, --final-test and --seed say nothing about the kind of split, so they leave it open."""
    return strategy == AUTO and cv is None and not (spec.splits or spec.folds or spec.test_size)


def guard(dataset: Dataset, layout: TableLayout, spec: Spec, is_open: bool) -> GuardedTable:
    """Against as many of the leaks as still leaves the table possible to split, if the splits are open."""
    kept = dataset.named(spec.keep)
    for chosen in _choices(layout, dataset.rows, kept) if is_open else ():
        rows = _guarded_rows(dataset.rows, chosen)
        if not chosen or _can_be_split(rows, spec):
            dataset, layout = _with_roles(replace(dataset, rows=rows), chosen, kept), layout.guarding(chosen)
            break
    if dataset.rows.time is not None and layout.units:
        dataset = replace(dataset, rows=replace(dataset.rows, unit=layout.units[0].levels))
    return GuardedTable(dataset, layout)


def _choices(layout: TableLayout, rows: Rows, kept: set[str]) -> Iterator[Sequence[Leak]]:
    """A calendar comes first: a unit that recurs in every period is then normal, just as it is with --time."""
    if rows.time is not None:
        return
    ties = [leak for leak in layout.ties if leak.column not in kept and not lies_within(leak.levels, rows.group)]
    apart = [ties[:count] for count in range(len(ties), 0, -1)]
    if not layout.period:
        yield from apart
    elif not layout.is_panel:
        yield from (*([*some, layout.period] for some in (*apart, [])), *apart)
    else:
        # Either question is a fair one to ask of a panel, and --group or --keep says which.
        unit, copies = layout.units[0], [leak for leak in ties if leak is layout.copies]
        forward = [[*copies, layout.period], [layout.period]]
        if lies_within(unit.levels, rows.group):
            yield from (*apart, [])
        elif layout.is_calendar:
            yield from (*forward, *apart) if rows.group is None else (*apart, *forward)
        else:
            yield from apart if unit.column in kept else (*apart, *forward)


def _guarded_rows(rows: Rows, leaks: Sequence[Leak]) -> Rows:
    """A final-test file is the user's own split. Its rows get groups and times apart, and a finding if they overlap."""
    in_file = rows.role == FINAL_TEST

    def apart(levels: np.ndarray) -> np.ndarray:
        return np.where(in_file, levels + levels.max() + 1, levels)

    if ties := [apart(leak.levels) for leak in leaks if leak.code != DRIFT]:
        rows = replace(rows, group=reduce(connected_groups, ties, rows.group))
    for leak in leaks:
        if leak.code == DRIFT:
            rows = replace(rows, time=apart(np.maximum(leak.levels, 0)))
    return rows


def _can_be_split(rows: Rows, spec: Spec) -> bool:
    """Whether every split can be made, and trains on at least half of the rows that it would without groups."""
    if rows.time is None and rows.group is not None:
        sizes = np.bincount(rows.group[rows.order])
        if np.count_nonzero(sizes) < FEWEST_UNITS or sizes.max() > sizes.sum() / 2:
            return False
    try:
        if isinstance(spec.final_test, float):
            rows = set_aside(rows, spec.final_test, spec.stratify, spec.seed)
        strategy, reason = choose_strategy(AUTO, spec, rows)
        refuse_unused_options(spec, [kind_named(strategy.name)])
        _, splits = build_splits(strategy, reason, rows, None, spec.seed)
    except InputError:
        return False
    if rows.time is None or rows.group is None:
        return True
    return all(split.n_train >= split.test_ranges.min() / 2 for split in splits)


def _with_roles(dataset: Dataset, leaks: Sequence[Leak], kept: set[str]) -> Dataset:
    """As --group and --time would set them. A measurement or a text stays a feature, and so does the last feature."""
    summary = dataset.summary
    for leak in leaks:
        name, features = leak.column, summary.feature_kinds
        if not name or leak.is_measurement or name in kept or [*features] == [name] or is_prose(dataset.frame[name]):
            continue
        role: Role = "time" if leak.code == DRIFT else "group"
        columns = tuple(replace(column, role=role) if column.name == name else column for column in summary.columns)
        summary = replace(summary, columns=columns)
    return replace(dataset, summary=summary)
