"""What the strategies that shuffle have in common: they deal out rows or whole groups, by class."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import type_of_target

from tracked_harness.resampling.strategies.strategy import Pair, Strategy, codes, unit_codes


@dataclass(frozen=True)
class Units:
    """What is dealt out whole: rows, or groups of rows."""

    count: int
    noun: str
    strata: np.ndarray | None


@dataclass(frozen=True, kw_only=True)
class ShuffledStrategy(Strategy):
    stratify: bool | None = None  # None stratifies classes; True also a numeric target, by its quantiles
    random_state: int | None = None

    @abstractmethod
    def _split_units(self, units: Units, random: np.random.RandomState) -> Iterator[Pair]: ...

    def for_study(self, times: np.ndarray | None, has_classes: bool, seed: int) -> Strategy:
        seed = seed if self.random_state is None else self.random_state
        by_class = has_classes and self.stratify is not False
        return replace(self, random_state=seed, stratify=None if by_class else bool(self.stratify))

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Pair]:
        strata = None if y is None or self.stratify is False else _strata(y, numbers_too=bool(self.stratify))
        random = np.random.RandomState() if self.random_state is None else check_random_state(self.random_state)
        unit = unit_codes(X, groups)
        if groups is not None and strata is not None:
            strata = _group_strata(unit, strata)
        units = Units(int(unit.max(initial=-1)) + 1, "row" if groups is None else "group", strata)
        for train, test in self._split_units(units, random):
            yield _rows_of(train, unit), _rows_of(test, unit)


def quantile_bins(values: np.ndarray) -> np.ndarray:
    """Each value's stratum: up to ten of about equal size, with equal values together."""
    count = int(np.clip(len(values) // 10, 2, 10))
    edges = np.sort(values)[np.arange(1, count) * len(values) // count]
    # Where most values are the largest, every edge is that one, and the smaller ones would not be set apart.
    return codes(np.searchsorted(edges, values) + (values == values.max()) * (edges[-1] == values.max()), by_value=True)


def _strata(target: Any, numbers_too: bool) -> np.ndarray | None:
    kind, y = type_of_target(target), np.asarray(target).ravel()
    if kind in ("binary", "multiclass") and not (numbers_too and y.dtype.kind == "f"):
        strata = codes(y, by_value=True)
        if strata.max() < max(2, len(strata) / 2):  # whole numbers that hardly repeat are quantities
            return strata
    is_numeric = y.dtype.kind in "iuf" and kind in ("continuous", "binary", "multiclass")
    return quantile_bins(y) if numbers_too and is_numeric else None


def _rows_of(drawn: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Each row, as often as its group was drawn."""
    times_drawn = np.bincount(drawn, minlength=group.max() + 1)
    return np.repeat(np.arange(len(group)), times_drawn[group])


def _group_strata(group: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Each group stands for the class that it holds the largest share of, so rare classes get spread out."""
    shares = pd.Series(1 / np.bincount(strata)[strata]).groupby([group, strata]).sum()
    largest = shares.sort_values(ascending=False, kind="stable").reset_index().drop_duplicates("level_0")
    return largest.sort_values("level_0")["level_1"].to_numpy()


def merge_singletons(strata: np.ndarray) -> np.ndarray:
    counts = np.bincount(strata)
    return np.where(counts[strata] < 2, counts.argmax(), strata)
