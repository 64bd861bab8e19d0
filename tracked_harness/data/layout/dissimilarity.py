"""How unlike two rows are, on scales that no outlier or unit can sway."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tracked_harness.data.dataset import Dataset
from tracked_harness.data.rows import Rows

_MOST_COLUMNS = 40


def _ranks(values: pd.Series) -> np.ndarray:
    return values.rank(pct=True).fillna(0.5).to_numpy(dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Dissimilarity:
    """For labels, whether they differ; for the rest, the squared gap in rank. Rows are places in `positions`."""

    values: np.ndarray
    names: Sequence[str] = ()  # of features, the columns of `values`

    @classmethod
    def of_features(cls, dataset: Dataset, positions: np.ndarray) -> Self:
        kinds = dataset.summary.feature_kinds
        names, columns = list(kinds)[:: math.ceil(len(kinds) / _MOST_COLUMNS)], []
        for name in names:
            values = dataset.frame[name].take(positions)
            columns.append(_ranks(values) if kinds[name] in ("number", "date") else pd.factorize(values)[0])
        return cls(np.column_stack(columns).astype(np.float32), names)

    @classmethod
    def of_target(cls, rows: Rows, positions: np.ndarray) -> Self:
        actual = rows.actual[positions]
        return cls(actual.astype(np.float32) if rows.classes else _ranks(pd.Series(actual)))

    def between(self, first: np.ndarray | int, second: np.ndarray | slice) -> np.ndarray:
        """One entry for each pair, which for features is a row with a column for each of `names`."""
        return np.minimum((self.values[first] - self.values[second]) ** 2, 1)


def is_clearly_positive(differences: np.ndarray) -> bool:
    """Whether their mean is three standard errors above zero."""
    return bool(differences.mean() > 3 * differences.std() / np.sqrt(len(differences)))


def is_prose(values: pd.Series) -> bool:
    """Three words or more to a label, on average."""
    if values.dtype.kind in "biufM":
        return False
    words = [len(str(label).split()) for label in values.iloc[:200].dropna().unique()]
    return bool(words and np.mean(words) >= 3)
