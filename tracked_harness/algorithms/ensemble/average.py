"""Fitted models and their weights, as one model. A saved model carries this file with it."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.metaestimators import available_if


class WeightedAverage(BaseEstimator):
    """Of predictions, or where there are `labels`, of their probabilities. Both dicts go by the members' names."""

    held_out_: np.ndarray  # the same average of what they predicted on inner splits, on which a threshold is tuned

    def __init__(self, members: dict[str, Any], weights: dict[str, float], labels: list[Any]) -> None:
        self.members = members
        self.weights = weights
        self.labels = labels

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.labels:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        for member in self.members.values():
            member.fit(X, y)
        return self

    @property
    def classes_(self) -> np.ndarray:
        if not self.labels:
            raise AttributeError("classes_")
        return np.array(self.labels)

    def predict(self, X: Any) -> np.ndarray:
        if self.labels:
            return self.classes_[self.predict_proba(X).argmax(axis=1)]
        return self._mean_of(lambda member: np.ravel(member.predict(X)).astype(float))

    @available_if(lambda self: bool(self.labels))
    def predict_proba(self, X: Any) -> np.ndarray:
        def lined_up(member: Any) -> np.ndarray:
            return member.predict_proba(X) @ np.eye(len(self.labels))[list(map(self.labels.index, member.classes_))]

        return self._mean_of(lined_up).clip(0, 1)

    def _mean_of(self, ask: Callable[[Any], np.ndarray]) -> np.ndarray:
        return np.sum([self.weights[name] * ask(member) for name, member in self.members.items()], axis=0)
