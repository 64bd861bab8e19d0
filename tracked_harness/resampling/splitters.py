"""The resampling strategies. Each is a scikit-learn splitter, and keeps groups whole when given them."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn import model_selection
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import type_of_target

from tracked_harness.errors import InputError
from tracked_harness.text import counted

Pair = tuple[np.ndarray, np.ndarray]


def _length(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def _codes(values: Any, by_value: bool = False) -> np.ndarray:
    return pd.factorize(np.asarray(values).ravel(), sort=by_value, use_na_sentinel=False)[0]


def _require(holds: bool, message: str) -> None:
    if not holds:
        raise InputError(message)


class Strategy(ABC):
    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int: ...

    @abstractmethod
    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Pair]: ...


@dataclass(frozen=True)
class _Units:
    """What is dealt out whole: rows, or groups of rows."""

    count: int
    noun: str
    strata: np.ndarray | None


@dataclass(frozen=True, kw_only=True)
class ShuffledStrategy(Strategy):
    stratify: bool = True
    random_state: int | None = None

    @abstractmethod
    def _split_units(self, units: _Units, random: np.random.RandomState) -> Iterator[Pair]: ...

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Pair]:
        has_classes = self.stratify and y is not None and type_of_target(y) in ("binary", "multiclass")
        strata = _codes(y, by_value=True) if has_classes else None
        if strata is not None and strata.max() >= max(2, len(strata) / 2):
            strata = None  # whole numbers that hardly repeat are quantities
        random = np.random.RandomState() if self.random_state is None else check_random_state(self.random_state)
        if groups is None:
            for train, test in self._split_units(_Units(_length(X), "row", strata), random):
                yield np.sort(train), np.sort(test)
            return
        group = _codes(groups)
        count = int(group.max()) + 1
        units = _Units(count, "group", None if strata is None else _group_strata(group, strata))
        for sides in self._split_units(units, random):
            train, test = (
                np.repeat(np.arange(len(group)), np.bincount(side, minlength=count)[group]) for side in sides
            )
            yield train, test


def _group_strata(group: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Each group stands for the class that it holds the largest share of, so rare classes get spread out."""
    shares = pd.Series(1 / np.bincount(strata)[strata]).groupby([group, strata]).sum()
    largest = shares.sort_values(ascending=False, kind="stable").reset_index().drop_duplicates("level_0")
    return largest.sort_values("level_0")["level_1"].to_numpy()


def _merge_singletons(strata: np.ndarray) -> np.ndarray:
    counts = np.bincount(strata)
    return np.where(counts[strata] < 2, counts.argmax(), strata)


@dataclass(frozen=True)
class Holdout(ShuffledStrategy):
    test_size: float = 0.25
    n_repeats: int = 1

    def __post_init__(self) -> None:
        _require(0 < self.test_size < 1, f"test_size is a share between 0 and 1, not {self.test_size}.")
        _require(self.n_repeats >= 1, f"n_repeats is 1 or more, not {self.n_repeats}.")

    @property
    def name(self) -> str:
        return "holdout" if self.n_repeats == 1 else "repeated-holdout"

    def describe(self) -> str:
        return f"{self.test_size * 100:g}% holdout" + (f" × {self.n_repeats}" if self.n_repeats > 1 else "")

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_repeats

    def _split_units(self, units: _Units, random: np.random.RandomState) -> Iterator[Pair]:
        tested = int(np.ceil(round(self.test_size * units.count, 9)))
        _require(
            0 < tested < units.count,
            f"Testing on {self.test_size:.0%} of {counted(units.count, units.noun)} leaves one side empty. "
            "Change --test-size, or bring more data.",
        )
        strata = None if units.strata is None else _merge_singletons(units.strata)
        fits = strata is not None and 1 < len(np.unique(strata)) <= min(tested, units.count - tested)
        splitter = model_selection.StratifiedShuffleSplit if fits else model_selection.ShuffleSplit
        yield from splitter(self.n_repeats, test_size=tested, random_state=random).split(np.empty(units.count), strata)


@dataclass(frozen=True)
class KFold(ShuffledStrategy):
    n_splits: int = 5
    n_repeats: int = 1

    def __post_init__(self) -> None:
        _require(self.n_splits >= 2, f"K-fold needs 2 or more folds, not {self.n_splits}.")
        _require(self.n_repeats >= 1, f"n_repeats is 1 or more, not {self.n_repeats}.")

    @property
    def name(self) -> str:
        return "kfold" if self.n_repeats == 1 else "repeated-kfold"

    def describe(self) -> str:
        return f"{self.n_splits}-fold" + (f" × {self.n_repeats}" if self.n_repeats > 1 else "")

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits * self.n_repeats

    def _split_units(self, units: _Units, random: np.random.RandomState) -> Iterator[Pair]:
        _require(
            self.n_splits <= units.count,
            f"{self.n_splits:,} folds are more than the {counted(units.count, units.noun)}. "
            f"Lower --folds, or use --strategy loo.",
        )
        fits = units.strata is not None and np.bincount(units.strata).max() >= self.n_splits
        splitter = model_selection.StratifiedKFold if fits else model_selection.KFold
        for _ in range(self.n_repeats):
            folds = splitter(self.n_splits, shuffle=True, random_state=random).split(
                np.empty(units.count), units.strata
            )
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # rare classes become a finding
                first = next(folds)
            yield first
            yield from folds


@dataclass(frozen=True)
class Bootstrap(ShuffledStrategy):
    n_repeats: int = 50
    name: ClassVar[str] = "bootstrap"

    def __post_init__(self) -> None:
        _require(self.n_repeats >= 1, f"n_repeats is 1 or more, not {self.n_repeats}.")

    def describe(self) -> str:
        return f"bootstrap × {self.n_repeats}"

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_repeats

    def _split_units(self, units: _Units, random: np.random.RandomState) -> Iterator[Pair]:
        _require(units.count >= 2, f"The bootstrap needs at least two {units.noun}s.")
        # A stratum of one would be drawn every time, and so never be tested.
        strata = np.zeros(units.count, dtype=int) if units.strata is None else _merge_singletons(units.strata)
        pools = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
        made = 0
        while made < self.n_repeats:
            train = np.concatenate([random.choice(pool, len(pool)) for pool in pools])
            test = np.flatnonzero(np.bincount(train, minlength=units.count) == 0)
            if len(test):
                made += 1
                yield train, test


@dataclass(frozen=True)
class LeaveOneOut(Strategy):
    name: ClassVar[str] = "loo"

    def describe(self) -> str:
        return "leave-one-out"

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return _length(X) if groups is None else int(_codes(groups).max()) + 1

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Pair]:
        _require(self.get_n_splits(X, y, groups) >= 2, "Leave-one-out needs at least two rows, or two groups.")
        yield from model_selection.LeaveOneGroupOut().split(
            X, groups=np.arange(_length(X)) if groups is None else _codes(groups)
        )


@dataclass(frozen=True)
class Forward(Strategy):
    """Train on the past, test on what follows. `gap` and `window` count timestamps, not rows.

    `time` is a column of X or an array; without it, the rows are taken to be in time order.
    """

    n_splits: int = 5
    gap: int = 0
    window: int | None = None
    time: Any = field(default=None, compare=False, repr=False)
    name: ClassVar[str] = "forward"

    def __post_init__(self) -> None:
        _require(self.n_splits >= 1 and self.gap >= 0, "Forward chaining needs a window or more, and no negative gap.")
        _require(self.window is None or self.window >= 1, f"window is 1 or more timestamps, not {self.window}.")

    def describe(self) -> str:
        extras = (f", gap {self.gap}" if self.gap else "") + (f", sliding {self.window}" if self.window else "")
        return f"forward × {self.n_splits}{extras}"

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Pair]:
        times = X[self.time] if isinstance(self.time, str) else self.time
        rank = np.arange(_length(X)) if times is None else _codes(times, by_value=True)
        order = np.argsort(rank, kind="stable")
        stamps = int(rank.max()) + 1
        starts = np.searchsorted(rank[order], np.arange(stamps + 1))
        width = stamps // (self.n_splits + 1)
        first = stamps - self.n_splits * width
        _require(
            width >= 1 and first > self.gap,
            f"{counted(stamps, 'timestamp')} cannot fill {self.n_splits} test windows with a gap of {self.gap}. "
            "Lower --folds or --gap.",
        )
        group = None if groups is None else _codes(groups)
        for opening in range(first, stamps, width):
            end = opening - self.gap
            train = order[starts[max(0, end - self.window) if self.window else 0] : starts[end]]
            test = order[starts[opening] : starts[opening + width]]
            if group is not None:
                train = train[~np.isin(group[train], group[test])]
                _require(
                    len(train) > 0,
                    "Every group in a training period appears again in its test window, so nothing is left to train "
                    "on. To forecast for known groups, leave out --group.",
                )
            yield train, test


class KFoldCrossValidation:
    """An iterator of `(train_data, test_data)`: k unshuffled folds along axis 0 of an array or a nested list."""

    def __init__(self, X: Any, k: int) -> None:
        _require(2 <= k <= _length(X), f"k is between 2 and the number of rows ({_length(X)}), not {k}.")
        self._data = X
        self._k = k
        self._folds = model_selection.KFold(k).split(np.empty(_length(X)))

    def __len__(self) -> int:
        return self._k

    def __iter__(self) -> "KFoldCrossValidation":
        return self

    def __next__(self) -> tuple[Any, Any]:
        train, test = next(self._folds)
        return self._take(train), self._take(test)

    def _take(self, positions: np.ndarray) -> Any:
        if hasattr(self._data, "take"):
            return self._data.take(positions, axis=0)
        return [self._data[position] for position in positions]
