"""Arithmetic on codes: whole numbers, one for each row, that rows of the same level share. A missing one is -1."""

from functools import reduce

import numpy as np
import pandas as pd
from scipy import sparse


def interaction(*codes: np.ndarray) -> np.ndarray:
    """A code for each combination of levels that occurs. Here, a missing value is a level."""
    return reduce(lambda left, right: pd.factorize((left + 1) * (right.max() + 2) + right + 1)[0], codes)


def is_first(codes: np.ndarray) -> np.ndarray:
    """Whether each row is the first of its level."""
    return ~pd.Series(codes).duplicated().to_numpy()


def tied_pairs(codes: np.ndarray) -> float:
    """The number of pairs of rows that share a level."""
    counts = np.bincount(codes[codes >= 0]).astype(float)
    return float(counts @ (counts - 1)) / 2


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


def connected_groups(first: np.ndarray | None, second: np.ndarray) -> np.ndarray:
    """The smallest groups that cut no level of either. A negative level ties nothing."""
    if first is None:
        return second
    first, second = (own_levels(pd.Series(levels).where(levels >= 0)) for levels in (first, second))
    second = second + first.max() + 1
    count = second.max() + 1
    links = sparse.coo_array((np.ones(len(first), dtype=bool), (first, second)), shape=(count, count))
    return pd.factorize(sparse.csgraph.connected_components(links, directed=False)[1][first])[0]


def lies_within(levels: np.ndarray, groups: np.ndarray | None) -> bool:
    return groups is not None and connected_groups(groups, levels).max() == connected_groups(groups, groups).max()
