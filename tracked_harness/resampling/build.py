"""Draws a study's splits from a strategy, a scikit-learn splitter or index pairs, and checks them."""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit

from tracked_harness import limits
from tracked_harness.data.rows import Rows
from tracked_harness.errors import InputError
from tracked_harness.resampling.splits import Scheme, Split, broken_promises, coverage, fingerprint, to_ranges
from tracked_harness.resampling.strategies import (
    CUSTOM,
    Holdout,
    Pair,
    ShuffledStrategy,
    Strategy,
    kind_like,
    kind_named,
)

_FEWER_SPLITS = "Use --strategy kfold, or fewer folds or repeats."


@dataclass(frozen=True, eq=False)
class StoredSplits:
    """Another study's splits, which keep their strategy and so their kind of interval."""

    scheme: Scheme
    splits: tuple[Split, ...]


def build_splits(cv: Any, reason: str, rows: Rows, features: Any, seed: int) -> tuple[Scheme, tuple[Split, ...]]:
    # Splits from elsewhere may well be stratified, and assuming so only widens intervals.
    kind, stratified = CUSTOM, bool(rows.classes)
    if isinstance(cv, Strategy):
        cv = _for_study(cv, rows, seed)
        kind, stratified = kind_named(cv.name), isinstance(cv, ShuffledStrategy) and cv.stratify is not False
        label = ("stratified " if stratified else "") + ("grouped " if rows.group is not None else "") + cv.describe()
        pairs = _draw(cv, np.empty((len(rows.order), 0)), rows)
    elif isinstance(cv, StoredSplits):
        kind, label, stratified = cv.scheme.kind, cv.scheme.label, cv.scheme.stratified
        pairs = _places_of(cv.splits, rows)
    elif hasattr(cv, "split") and not isinstance(cv, PredefinedSplit):
        kind, label = kind_like(cv), type(cv).__name__
        stratified &= "Stratified" in label or not type(cv).__module__.startswith("sklearn.")
        pairs = _draw(_seeded(cv, seed), features.iloc[rows.order], rows)
    else:
        label = "given splits"
        pairs = _places_of(cv.split() if isinstance(cv, PredefinedSplit) else cv, rows)
    splits = _number(pairs, rows, each_is_a_repeat=kind.draws_each_split_anew)
    if problem := next(broken_promises(splits, rows, kind), None):
        raise InputError(f"{problem}, so its score would be false. Correct those rows, or let --strategy split them.")
    return Scheme(kind.name, label, reason, stratified, fingerprint(splits), coverage(splits)), splits


def _for_study(strategy: Strategy, rows: Rows, seed: int) -> Strategy:
    """Give a strategy the study's seed, task and times."""
    runs_forward = kind_named(strategy.name).runs_forward
    if runs_forward and rows.time is None:
        raise InputError("Forward chaining needs to know the order of the rows. Name the column with --time.")
    if not runs_forward and rows.time is not None:
        raise InputError(
            f"{strategy.name} would train on the future, and --time says that order matters. "
            "Use --strategy forward, or leave out --time."
        )
    return strategy.for_study(None if rows.time is None else rows.time[rows.order], bool(rows.classes), seed)


def _seeded(splitter: Any, seed: int) -> Any:
    if getattr(splitter, "random_state", 0) is None:
        splitter = copy(splitter)
        splitter.random_state = seed
    return splitter


def _draw(splitter: Any, X: Any, rows: Rows) -> Iterator[Pair]:
    y = rows.labels(rows.actual[rows.order])
    groups = None if rows.group is None else rows.group[rows.order]
    try:
        if hasattr(splitter, "get_n_splits"):
            limits.enforce(splitter.get_n_splits(X, y, groups), limits.SPLITS, "splits", _FEWER_SPLITS)
        for pair in splitter.split(X, y, groups):
            train, test = (_indices(side, len(rows.order)) for side in pair)
            yield train, test
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{type(splitter).__name__} cannot split this table: {error}") from error


def _indices(side: Any, size: int) -> np.ndarray:
    values = np.asarray(side)
    if values.dtype == bool and values.shape == (size,):
        return np.flatnonzero(values)
    if values.ndim != 1 or (values.size and values.dtype.kind not in "iu"):
        raise InputError("A split is a pair (train, test) of lists of whole row positions.")
    if values.size and not 0 <= values.min() <= values.max() < size:
        wrong = values.min() if values.min() < 0 else values.max()
        raise InputError(f"A split names row {wrong}, but the rows are 0 to {size - 1}. Is it for another table?")
    return values.astype(np.int64)


def _places_of(pairs: Any, rows: Rows) -> Iterator[Pair]:
    """The user's pairs count every row of the table; rows outside the selection drop out."""
    place = np.full(len(rows.role), -1)
    place[rows.order] = np.arange(len(rows.order))
    try:
        for train, test in pairs:
            train, test = (place[_indices(side, len(place))] for side in (train, test))
            yield train[train >= 0], test[test >= 0]
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError("cv is a strategy's name, a number of folds, a splitter or (train, test) pairs.") from error


def _number(pairs: Iterable[Pair], rows: Rows, each_is_a_repeat: bool) -> tuple[Split, ...]:
    """A new repeat begins when a row is tested again."""
    splits: list[Split] = []
    tested_in = np.full(len(rows.order), -1)
    repeat, fold, stored = 0, 0, 0
    for index, (train, test) in enumerate(pairs):
        if index and (each_is_a_repeat or (tested_in[test] == repeat).any()):
            repeat, fold = repeat + 1, 0
        tested_in[test] = repeat
        splits.append(Split(index, repeat, fold, to_ranges(train), to_ranges(test), rows.order))
        fold += 1
        stored += splits[-1].train_ranges.size + 2 * len(test)
        limits.enforce(len(splits), limits.SPLITS, "splits", _FEWER_SPLITS)
        limits.enforce(stored, limits.STORED_VALUES, "stored row positions", _FEWER_SPLITS)
    if not splits:
        raise InputError("There are no splits. A generator can be used only once; pass a list.")
    return tuple(splits)


def set_aside(rows: Rows, share: float, stratify: bool | None, seed: int) -> Rows:
    """Mark the final test rows: the latest in time, else a stratified draw of rows or whole groups."""
    order = rows.order
    if rows.time is None:
        holdout = _for_study(Holdout(share, stratify=stratify), rows, seed)
        try:
            final = order[next(_draw(holdout, order, rows))[1]]
        except InputError as error:
            raise InputError(str(error).replace("--test-size", "--final-test")) from None
    else:
        first = order[min(round(len(order) * (1 - share)), len(order) - 1)]
        final = order[rows.time[order] >= rows.time[first]]
        if len(final) == len(order):
            raise InputError("The final test would take every timestamp. Lower --final-test.")
    return rows.with_final_test(final)
