"""K-fold for a caller who wants the data itself, and not positions."""

from typing import Any

import numpy as np
from sklearn import model_selection

from tracked_harness.resampling.strategies.strategy import count_rows, require


class KFoldCrossValidation:
    """An iterator of `(train_data, test_data)`: k unshuffled folds along axis 0 of an array or a nested list."""

    def __init__(self, X: Any, k: int) -> None:
        require(2 <= k <= count_rows(X), f"k is between 2 and the number of rows ({count_rows(X)}), not {k}.")
        self._data = X
        self._k = k
        self._folds = model_selection.KFold(k).split(np.empty(count_rows(X)))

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
