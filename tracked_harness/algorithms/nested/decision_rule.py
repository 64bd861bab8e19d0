"""A fitted classifier that gives its labels as the study did. A saved model carries this file with it."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if


class DecisionRule(ClassifierMixin, BaseEstimator):
    """By a `threshold` on the positive class's score or, without one, by the least expected cost."""

    def __init__(
        self, estimator: Any, labels: list[Any], positive: int | None, threshold: float | None, costs: Any
    ) -> None:
        self.estimator = estimator
        self.labels = labels
        self.positive = positive
        self.threshold = threshold
        self.costs = costs

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, X: Any, y: Any) -> "DecisionRule":
        self.estimator.fit(X, y)
        return self

    @property
    def classes_(self) -> np.ndarray:
        return np.array(self.labels)

    def predict(self, X: Any) -> np.ndarray:
        if self.threshold is None or self.positive is None:
            return self.classes_[(self.predict_proba(X) @ np.array(self.costs)).argmin(axis=1)]
        if hasattr(self, "predict_proba"):
            scores = self.predict_proba(X)[:, self.positive]
        else:
            scores = self.decision_function(X) if self.positive else -self.decision_function(X)
        return self.classes_[np.where(scores >= self.threshold, self.positive, 1 - self.positive)]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        given = self.estimator.predict_proba(X)
        probabilities = np.zeros((len(given), len(self.labels)))
        probabilities[:, [self.labels.index(label) for label in self.estimator.classes_]] = given
        return probabilities

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        values = self.estimator.decision_function(X)
        is_reversed = len(self.labels) == 2 and self.estimator.classes_[0] == self.labels[1]
        return -values if is_reversed else values
