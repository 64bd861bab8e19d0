"""A tree whose probabilities can be believed."""

from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier


class SmoothedTree(DecisionTreeClassifier):
    """Each leaf has one more row, shared among the classes as the whole table is. So no class is ever ruled out."""

    def predict_proba(self, X: Any, check_input: bool = True) -> np.ndarray:
        sizes = self.tree_.n_node_samples[self.apply(X, check_input), None]
        return (sizes * super().predict_proba(X, check_input) + self.tree_.value[0]) / (sizes + 1)

    def predict(self, X: Any, check_input: bool = True) -> np.ndarray:
        return self.classes_[self.predict_proba(X, check_input).argmax(axis=1)]
