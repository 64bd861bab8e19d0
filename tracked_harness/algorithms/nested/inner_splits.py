"""Splits inside a training set, which keep the study's promises: groups whole, time in order, copies together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from tracked_harness.data.rows import Rows
from tracked_harness.errors import InputError
from tracked_harness.resampling.strategies import Forward, Holdout, KFold, Pair, Strategy


def count_folds(cv: Any) -> int:
    if isinstance(cv, int):
        return cv
    return max(2, getattr(cv, "n_splits", 5))


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """Some training rows. Splits of them are positions within `positions`."""

    rows: Rows
    positions: np.ndarray
    seed: int
    gap: int = 0

    def take(self, places: np.ndarray) -> "TrainingRows":
        return replace(self, positions=self.positions[places])

    def unrelated(self, y: Any) -> "TrainingRows":
        """Rows of which only the targets are known."""
        actual = np.unique(y, return_inverse=True)[1] if self.rows.classes else np.asarray(y)
        rows = Rows(actual, np.zeros(len(actual), np.int8), self.rows.classes)
        return TrainingRows(rows, np.arange(len(actual)), self.seed)

    @property
    def actual(self) -> np.ndarray:
        return self.rows.actual[self.positions]

    @cached_property
    def groups(self) -> np.ndarray | None:
        """A bootstrap's copies of one row are a group of their own."""
        if self.rows.group is not None:
            return self.rows.group[self.positions]
        return self.positions if np.bincount(self.positions).max() > 1 else None

    @cached_property
    def times(self) -> np.ndarray | None:
        return None if self.rows.time is None else self.rows.time[self.positions]

    @property
    def is_constrained(self) -> bool:
        return self.groups is not None or self.times is not None

    def splits_for(self, cv: Any, X: Any, y: Any) -> list[Pair]:
        """The estimator's own splits if they keep the promises, and otherwise as many of ours."""
        if isinstance(cv, float) or (isinstance(cv, Holdout) and self.times is not None):
            return [self.validation(cv if isinstance(cv, float) else cv.test_size)]
        if isinstance(cv, Strategy) and (self.times is None or isinstance(cv, Forward)):
            return self._drawn(replace(cv, gap=max(cv.gap, self.gap)) if isinstance(cv, Forward) else cv)
        if hasattr(cv, "split") and not isinstance(cv, Strategy):
            takes_groups = not isinstance(cv, BaseCrossValidator) or "Group" in type(cv).__name__
            if all(map(self._keeps_promises, own := list(cv.split(X, y, self.groups if takes_groups else None)))):
                return own
        return self.folds(count_folds(cv))

    def folds(self, count: int) -> list[Pair]:
        """Fewer where the groups or timestamps are few. With too few for any, what can be kept is kept."""
        if self.times is None:
            units = len(self.positions if self.groups is None else np.unique(self.groups))
            return self._drawn(KFold(min(count, units))) if units > 1 else self._freed("group").folds(count)
        for fewer in range(count, 0, -1):
            try:
                return self._drawn(Forward(fewer, self.gap))
            except InputError:
                continue
        return self._freed("time" if self.rows.group is None else "group").folds(count)

    def partition(self, pairs: Sequence[Pair]) -> list[Pair]:
        """For stacking, which wants every row tested. The earliest rows have no past, so the next ones stand in."""
        untested = np.setdiff1d(np.arange(len(self.positions)), np.concatenate([test for _, test in pairs]))
        if self.times is None or not len(untested):
            return list(pairs)
        return [(pairs[0][1], untested), *pairs]

    def validation(self, share: float) -> Pair:
        """The rows to learn from, and about `share` of them to stop on."""
        if self.times is not None:
            return self.folds(max(1, round(1 / share) - 1))[-1]
        if self.groups is not None and len(np.unique(self.groups)) == 1:
            return self._freed("group").validation(share)
        return self._drawn(Holdout(share))[0]

    def _freed(self, promise: str) -> "TrainingRows":
        if getattr(self.rows, promise) is None:
            raise ValueError("a single training row cannot be split")
        nothing: dict[str, Any] = {promise: None}
        return replace(self, rows=replace(self.rows, **nothing))

    def _drawn(self, strategy: Strategy) -> list[Pair]:
        strategy = strategy.for_study(self.times, bool(self.rows.classes), self.seed)
        return list(strategy.split(self.positions, self.actual, self.groups))

    def _keeps_promises(self, pair: Pair) -> bool:
        train, test = pair
        if self.groups is not None and np.isin(self.groups[test], self.groups[train]).any():
            return False
        if self.times is None:
            return True
        between = (self.times > self.times[train].max()) & (self.times < self.times[test].min())
        in_order = self.times[train].max() < self.times[test].min()
        return bool(in_order and len(np.unique(self.times[between])) >= self.gap)
