"""Splits as a value: compact, fingerprinted, and checked against the rows."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tracked_harness.data.rows import SELECTION, Rows
from tracked_harness.resampling.strategies import Kind, kind_named


def to_ranges(places: np.ndarray) -> np.ndarray:
    """Runs of consecutive numbers as [start, stop) pairs. They keep order and repeats, and leave-one-out takes two."""
    if not len(places):
        return np.empty((0, 2), dtype=np.int32)
    breaks = np.flatnonzero(np.diff(places) != 1) + 1
    return np.column_stack([places[np.r_[0, breaks]], places[np.r_[breaks - 1, -1]] + 1]).astype(np.int32)


def from_ranges(ranges: np.ndarray) -> np.ndarray:
    lengths = ranges[:, 1] - ranges[:, 0]
    return np.repeat(ranges[:, 1] - np.cumsum(lengths), lengths) + np.arange(lengths.sum())


@dataclass(frozen=True, eq=False)
class Split:
    """`train` and `test` are row positions in the user's table."""

    index: int
    repeat: int
    fold: int
    train_ranges: np.ndarray = field(repr=False)
    test_ranges: np.ndarray = field(repr=False)
    order: np.ndarray = field(repr=False)  # the rows that the ranges count along

    @property
    def train(self) -> np.ndarray:
        return self.order[from_ranges(self.train_ranges)]

    @property
    def test(self) -> np.ndarray:
        return self._test.copy()

    @cached_property
    def _test(self) -> np.ndarray:
        """Kept, since it is no larger than one algorithm's predictions. The training rows may be far more."""
        return self.order[from_ranges(self.test_ranges)]

    @cached_property
    def n_train(self) -> int:
        return int(np.diff(self.train_ranges).sum())

    @cached_property
    def n_test(self) -> int:
        return int(np.diff(self.test_ranges).sum())

    def __iter__(self) -> Iterator[np.ndarray]:
        """Unpacks as (train, test), so a study's splits can be passed to scikit-learn as `cv`."""
        return iter((self.train, self.test))


@dataclass(frozen=True)
class Coverage:
    never_tested: int
    never_trained: int
    test_share: float  # the mean share of a split's distinct rows that are tested; the bootstrap's out-of-bag share


@dataclass(frozen=True)
class Scheme:
    """How the splits were made."""

    strategy: str
    label: str
    reason: str
    stratified: bool
    sha256: str
    coverage: Coverage
    question: str = ""  # whether the scores are for new rows, new units or later periods

    @property
    def kind(self) -> Kind:
        return kind_named(self.strategy)


def fingerprint(splits: Sequence[Split]) -> str:
    digest = hashlib.sha256(splits[0].order.astype("<i8").tobytes())
    for split in splits:
        for ranges in (split.train_ranges, split.test_ranges):
            digest.update(len(ranges).to_bytes(8, "little") + ranges.astype("<i8").tobytes())
    return digest.hexdigest()


def _marks(ranges: np.ndarray, size: int) -> np.ndarray:
    marks = np.zeros(size, dtype=bool)
    marks[from_ranges(ranges)] = True
    return marks


def coverage(splits: Sequence[Split]) -> Coverage:
    size = len(splits[0].order)
    tested, trained, shares = np.zeros(size, dtype=bool), np.zeros(size, dtype=bool), []
    for split in splits:
        train, test = _marks(split.train_ranges, size), _marks(split.test_ranges, size)
        tested |= test
        trained |= train
        shares.append(split.n_test / (split.n_test + np.count_nonzero(train)))
    return Coverage(int((~tested).sum()), int((~trained).sum()), round(float(np.mean(shares)), 12))


def leak_between(train: np.ndarray, test: np.ndarray, rows: Rows) -> str | None:
    """Which promise a pair of row sets breaks, worded to follow "Split 3"."""
    if not len(train) or not len(test):
        return f"has an empty {'test' if len(train) else 'training'} set"
    tested = np.zeros(len(rows.role), dtype=bool)
    tested[test] = True
    if np.count_nonzero(tested) < len(test):
        return "tests a row twice"
    if tested[train].any():
        return f"has row {train[tested[train]][0]} in both its training and its test set"
    if rows.group is not None and np.isin(rows.group[train], rows.group[test]).any():
        return "has one group on both sides"
    if rows.time is not None and rows.time[train].max() >= rows.time[test].min():
        return "trains on rows that are not earlier than all of its test rows"
    return None


def broken_promises(splits: Sequence[Split], rows: Rows, kind: Kind) -> Iterator[str]:
    for split in splits:
        if problem := leak_between(split.train, split.test, rows):
            yield f"Split {split.index + 1} {problem}"
    if len(rows.final_test) and (problem := leak_between(rows.order, rows.final_test, rows)):
        yield f"The final test {problem}"
    if kind.tests_each_row_once:
        by_repeat: dict[int, list[np.ndarray]] = {}
        for split in splits:
            by_repeat.setdefault(split.repeat, []).append(split.test)
        for repeat, tests in by_repeat.items():
            if (np.bincount(np.concatenate(tests), minlength=len(rows.role)) != (rows.role == SELECTION)).any():
                yield f"Repeat {repeat + 1} does not test every row exactly once"
