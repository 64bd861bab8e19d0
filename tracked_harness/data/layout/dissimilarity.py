"""How unlike two rows are, on scales that no outlier or unit can sway."""

import numpy as np
import pandas as pd

from tracked_harness.data.dataset import Dataset
from tracked_harness.data.rows import Rows

_MOST_COLUMNS = 40


def _ranks(values: pd.Series) -> np.ndarray:
    return values.rank(pct=True).fillna(0.5).to_numpy(dtype=np.float32)


class FeatureDissimilarity:
    """For labels, whether they differ; for the rest, the squared gap in rank. Rows are places in `positions`."""

    def __init__(self, dataset: Dataset, positions: np.ndarray) -> None:
        kinds = dataset.summary.feature_kinds
        names = list(kinds)
        self.names = names[:: -(-len(names) // _MOST_COLUMNS)]
        columns = []
        for name in self.names:
            values = dataset.frame[name].take(positions)
            columns.append(_ranks(values) if kinds[name] in ("number", "date") else pd.factorize(values)[0])
        self._values = np.column_stack(columns).astype(np.float32)

    def between(self, first: np.ndarray | int, second: np.ndarray | slice) -> np.ndarray:
        """A row for each pair, and a column for each of `names`."""
        return np.minimum((self._values[first] - self._values[second]) ** 2, 1)


class TargetDissimilarity:
    def __init__(self, rows: Rows, positions: np.ndarray) -> None:
        actual = rows.actual[positions]
        self._values = actual.astype(np.float32) if rows.classes else _ranks(pd.Series(actual))

    def between(self, first: np.ndarray | int, second: np.ndarray) -> np.ndarray:
        return np.minimum((self._values[first] - self._values[second]) ** 2, 1)


def is_clearly_positive(differences: np.ndarray) -> bool:
    """Whether their mean is three standard errors above zero."""
    return bool(differences.mean() > 3 * differences.std() / np.sqrt(len(differences)))


def is_prose(values: pd.Series) -> bool:
    """Three words or more to a label, on average."""
    if values.dtype.kind in "biufM":
        return False
    words = [len(str(label).split()) for label in values.iloc[:200].dropna().unique()]
    return bool(words and np.mean(words) >= 3)
