"""A leak: rows that must not be on both sides of a split, or must not be shuffled."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from tracked_harness.text import quoted

COPIES, ENTITY, DRIFT = "duplicate-rows", "repeated-entity", "drift"


@dataclass(frozen=True, eq=False)
class Leak:
    code: str  # that of its finding
    levels: np.ndarray  # for each row, a number that its copies or its entity share; for drift, its date's rank
    size: float  # the number of repeats, or the share of the target that the unit or the period explains
    column: str | None = None  # None for copies, and for the file's order
    is_measurement: bool = False  # or it may be one, so it stays a feature
    guarded: bool = False  # the splits were chosen to stop it

    @property
    def name(self) -> str:
        return quoted(self.column) if self.column else "the file's order"


def own_levels(values: pd.Series) -> np.ndarray:
    """Numbers the values. Each missing one is a level of its own."""
    codes = pd.factorize(values)[0]
    missing = codes < 0
    codes[missing] = codes.max() + 1 + np.arange(missing.sum())
    return codes


def comes_in_blocks(values: pd.Series) -> bool:
    """Whether the rows of each level stand together in the file."""
    codes = pd.factorize(values)[0]
    return bool(0 < np.count_nonzero(np.diff(codes)) <= 1.1 * codes.max())


def joined(first: np.ndarray | None, second: np.ndarray) -> np.ndarray:
    """The smallest groups that cut no level of either. A negative level ties nothing."""
    if first is None:
        return second
    first, second = (own_levels(pd.Series(levels).where(levels >= 0)) for levels in (first, second))
    second = second + first.max() + 1
    count = second.max() + 1
    links = sparse.coo_array((np.ones(len(first), dtype=bool), (first, second)), shape=(count, count))
    return pd.factorize(sparse.csgraph.connected_components(links, directed=False)[1][first])[0]


def lies_within(levels: np.ndarray, groups: np.ndarray | None) -> bool:
    return groups is not None and joined(groups, levels).max() == joined(groups, groups).max()
