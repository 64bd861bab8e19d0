"""Where the splits are left to us, the groups and the order that stop a table's leaks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from tracked_harness.data.dataset import Dataset, Role
from tracked_harness.data.leaks import COPIES, DRIFT, ENTITY, Leak, joined
from tracked_harness.data.leaks.unlikeness import is_prose
from tracked_harness.data.reading import find_column
from tracked_harness.data.rows import FINAL_TEST, Rows
from tracked_harness.errors import InputError
from tracked_harness.resampling.build import build_splits, set_aside
from tracked_harness.resampling.choose import AUTO, choose_strategy, refuse_unused_options
from tracked_harness.resampling.strategies import kind_named
from tracked_harness.spec import Spec
from tracked_harness.text import quoted

_FEWEST_GROUPS = 5
_REASONS = {
    COPIES: "copied rows must stay on one side",
    ENTITY: "the rows of one {} must stay on one side",
    DRIFT: "the target drifts along {}",
}


@dataclass(frozen=True, eq=False)
class Guarded:
    """The groups and times are in the rows, and so on the record: nothing is ever detected a second time."""

    dataset: Dataset
    leaks: Sequence[Leak]

    def reason(self, usual: str) -> str:
        guarded = [leak for leak in self.leaks if leak.guarded]
        reasons = [_REASONS[leak.code].format(quoted(leak.column)) for leak in guarded]
        return ", and ".join(reasons if any(leak.code == DRIFT for leak in guarded) else [usual, *reasons])


def leaves_splits_open(spec: Spec, strategy: str, cv: object) -> bool:
    """--group, --repeats, --final-test and --seed say nothing about the kind of split, so they leave it open."""
    return strategy == AUTO and cv is None and not (spec.splits or spec.folds or spec.test_size)


def guard(dataset: Dataset, leaks: Sequence[Leak], spec: Spec) -> Guarded:
    """Against as many of the leaks as still leaves the table possible to split."""
    kept = {find_column(name, list(dataset.frame.columns), dataset.summary.source) for name in spec.keep}
    for chosen in _choices(leaks, kept):
        rows = _guarded_rows(dataset.rows, chosen)
        if _can_be_split(rows, spec):
            marked = [replace(leak, guarded=leak in chosen) for leak in leaks]
            return Guarded(_with_roles(replace(dataset, rows=rows), chosen, kept), marked)
    return Guarded(dataset, leaks)


def _choices(leaks: Sequence[Leak], kept: set[str]) -> Iterator[Sequence[Leak]]:
    """Time comes first: an entity that recurs in every period is then normal, just as it is with --time."""
    drifts = [leak for leak in leaks if leak.code == DRIFT]
    ties = [leak for leak in leaks if leak.code != DRIFT and leak.column not in kept]
    if drifts:
        yield from ([*ties[:count], *drifts] for count in range(len(ties), -1, -1))
    yield from (ties[:count] for count in range(len(ties), 0, -1))


def _guarded_rows(rows: Rows, leaks: Sequence[Leak]) -> Rows:
    """A final-test file is the user's own split. Its rows get groups and times apart, and a finding if they overlap."""
    in_file = rows.role == FINAL_TEST

    def apart(levels: np.ndarray) -> np.ndarray:
        return np.where(in_file, levels + levels.max() + 1, levels)

    if ties := [apart(leak.levels) for leak in leaks if leak.code != DRIFT]:
        rows = replace(rows, group=reduce(joined, ties, rows.group))
    for leak in leaks:
        if leak.code == DRIFT:
            rows = replace(rows, time=apart(np.maximum(leak.levels, 0)))
    return rows


def _can_be_split(rows: Rows, spec: Spec) -> bool:
    """Whether every split can be made, and trains on at least half of the rows that it would without groups."""
    if rows.time is None and rows.group is not None:
        sizes = np.bincount(rows.group[rows.order])
        if np.count_nonzero(sizes) < _FEWEST_GROUPS or sizes.max() > sizes.sum() / 2:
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
    """As --group and --time would set them. A text stays a feature, and so does the last feature."""
    summary = dataset.summary
    for leak in leaks:
        name, features = leak.column, summary.feature_kinds
        if name is None or name in kept or list(features) == [name] or is_prose(dataset.frame[name]):
            continue
        role: Role = "time" if leak.code == DRIFT else "group"
        columns = tuple(replace(column, role=role) if column.name == name else column for column in summary.columns)
        summary = replace(summary, columns=columns)
    return replace(dataset, summary=summary)
