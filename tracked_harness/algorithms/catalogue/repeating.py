"""Fitted baselines, which repeat their answers whatever the features. A saved model carries this file with it."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin


class _Repeated(BaseEstimator):
    def __init__(self, values: np.ndarray, probabilities: Any = None, classes: Any = None) -> None:
        self.values, self.probabilities, self.classes = values, probabilities, classes

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, X: Any, y: Any) -> Self:
        return self

    def predict(self, X: Any) -> np.ndarray:
        return np.resize(self.values, np.shape(X)[0])


class RepeatedNumbers(RegressorMixin, _Repeated):
    pass


class RepeatedLabels(ClassifierMixin, _Repeated):
    @property
    def classes_(self) -> np.ndarray:
        return self.classes

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.resize(self.probabilities, (np.shape(X)[0], len(self.classes)))
