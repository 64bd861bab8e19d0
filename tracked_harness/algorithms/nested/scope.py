"""Which training rows a part of a model is being fitted on, and which of them it hands to the parts in it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tracked_harness.algorithms.nested.inner_splits import TrainingRows
from tracked_harness.resampling.strategies import Pair
from tracked_harness.resampling.strategies.strategy import count_rows


@dataclass(eq=False)
class Scope:
    """One part's fit."""

    training: TrainingRows | None  # None if its rows cannot be told, as after a sampler
    weight: np.ndarray | None
    index: pd.Index | None
    split: Pair | None = None  # the inner split that it is working on

    def places_of(self, X: Any, y: Any, is_test: bool = False) -> np.ndarray | None:
        """Where the rows that it handed on stand among its own."""
        if self.training is None or y is None:
            return None
        actual = self.training.actual
        guesses = [np.arange(len(actual)), *(self.split or ())][:: -1 if is_test else 1]
        if self.index is not None and isinstance(X, pd.DataFrame) and self.index.is_unique:
            guesses.append(self.index.get_indexer(X.index))
        for places in guesses:
            if len(places) == count_rows(X) and places.min() >= 0 and _is_recoding(y, actual[places]):
                return places
        return None


def _is_recoding(y: Any, actual: np.ndarray) -> bool:
    """Wrappers renumber and merge classes, and transform numbers without changing their order."""
    order = np.argsort(actual, kind="stable")
    given = np.asarray(y).reshape(len(actual), -1)[order, 0]
    if actual.dtype.kind == "f":
        return bool((given[1:] >= given[:-1]).all() or (given[1:] <= given[:-1]).all())
    return bool((given[1:] == given[:-1])[np.diff(actual[order]) == 0].all())


class _Split(tuple[np.ndarray, np.ndarray]):
    """Fits run one after another, so the split that was last unpacked is the one in use."""

    opened: Any

    def __iter__(self) -> Iterator[np.ndarray]:
        self.opened()
        return super().__iter__()


@dataclass(eq=False)
class Splitter:
    """Stands in for a part's `cv` during its fit."""

    scope: Scope
    pairs: list[Pair]

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self.pairs)

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Pair]:
        for pair in self.pairs:
            split = _Split(pair)
            split.opened = partial(setattr, self.scope, "split", pair)
            yield split

    def __deepcopy__(self, memo: Any) -> "Splitter":
        return self
