"""What the estimators that tune themselves have in common."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator


class SelfTuning(BaseEstimator):
    """Chooses a setting on inner splits, and keeps what it predicted there, which spares an ensemble those fits."""

    cv: Any  # a number of folds. Under groups or time, the study puts its own splits here.
    held_out_: np.ndarray  # for each training row, a value or the classes' probabilities; NaN if no split tested it

    def _inner_splits(self, X: Any, strata: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """StratifiedKFold would refuse a table in which every class is rare."""
        if not isinstance(self.cv, int):
            return [(train, test) for train, test in self.cv.split(X)]
        order = np.lexsort((np.random.default_rng(0).random(len(strata)), strata))
        folds = np.argsort(order) % self.cv
        count = min(self.cv, len(strata)) if len(strata) > 1 else 0
        return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(count)]


class SelfTuningLinear(SelfTuning):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def relative(weight: np.ndarray | None, count: int) -> np.ndarray:
    """With a mean of one, so that the weights' unit does not change a penalty."""
    return np.ones(count) if weight is None else np.asarray(weight) / np.mean(weight)
