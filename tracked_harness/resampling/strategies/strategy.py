"""What every strategy is: a scikit-learn splitter, and the traits of the splits that it makes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tracked_harness.data.rows import Rows
from tracked_harness.errors import InputError
from tracked_harness.spec import Spec

Pair = tuple[np.ndarray, np.ndarray]


def count_rows(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def codes(values: Any, by_value: bool = False) -> np.ndarray:
    return pd.factorize(np.asarray(values).ravel(), sort=by_value, use_na_sentinel=False)[0]


def unit_codes(X: Any, groups: Any) -> np.ndarray:
    """Without groups, each row is one of its own."""
    return np.arange(count_rows(X)) if groups is None else codes(groups)


def require(holds: bool, message: str) -> None:
    if not holds:
        raise InputError(message)


class Strategy(ABC):
    @property
    @abstractmethod
    def name(self) -> str:
        """That of its `Kind`."""

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int: ...

    @abstractmethod
    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Pair]: ...

    def for_study(self, times: np.ndarray | None, has_classes: bool, seed: int) -> "Strategy":
        """With what only the study knows filled in."""
        return self


@dataclass(frozen=True)
class Kind:
    """A strategy as `--strategy` and the record name it. Code elsewhere asks for its traits, and never for its name."""

    name: str
    build: Callable[[Spec, Rows], Strategy] | None = None
    options: tuple[str, ...] = ()  # the settings that it takes
    equivalents: tuple[str, ...] = ()  # scikit-learn's splitters that make such splits
    repeats_by_default: bool = False
    tests_each_row_once: bool = False  # in every repeat
    draws_each_split_anew: bool = False
    draws_with_replacement: bool = False
    leaves_one_out: bool = False
    runs_forward: bool = False
