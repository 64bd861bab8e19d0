"""The few estimators that scikit-learn lacks."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.metaestimators import available_if


class RandomGuess(BaseEstimator):
    """Guesses among the distinct training labels or values."""

    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        self.choices_ = np.unique(y)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return check_random_state(self.random_state).choice(self.choices_, np.shape(X)[0])


class NumberedLabels(ClassifierMixin, BaseEstimator):
    """For classifiers such as XGBoost's, which take only the labels 0, 1, 2 ... and hold 1 to be the positive one.

    `reverse` is for a positive class that sorts first. It names no label, since wrappers around this renumber them.
    """

    def __init__(self, estimator: Any, reverse: bool = False) -> None:
        self.estimator = estimator
        self.reverse = reverse

    def set_params(self, **params: Any) -> Self:
        """A search goes on naming the estimator's settings as if this were not around it."""
        own = ("estimator", "reverse")
        paths = {name: name if name.partition("__")[0] in own else f"estimator__{name}" for name in params}
        super().set_params(**{paths[name]: value for name, value in params.items()})
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        codes = len(self.classes_) - 1 - codes if self.reverse else codes
        estimator = clone(self.estimator)
        if isinstance(weights := getattr(estimator, "class_weight", None), dict):
            labels = enumerate(self.classes_[:: -1 if self.reverse else 1])
            estimator.set_params(class_weight={code: weights.get(label, 1) for code, label in labels})
        self.estimator_ = estimator.fit(X, codes, sample_weight=sample_weight)
        return self

    @property
    def feature_importances_(self) -> np.ndarray:
        return self.estimator_.feature_importances_

    @property
    def n_features_in_(self) -> int:
        return self.estimator_.n_features_in_

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[:: -1 if self.reverse else 1][np.ravel(self.estimator_.predict(X))]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        return self.estimator_.predict_proba(X)[:, :: -1 if self.reverse else 1]


class RawMargins(NumberedLabels):
    """For a booster whose objective makes `predict_proba` give raw scores. LightGBM's `predict` then does so too."""

    @available_if(lambda self: False)
    def predict_proba(self, X: Any) -> np.ndarray:
        raise NotImplementedError

    def decision_function(self, X: Any) -> np.ndarray:
        margins = self.estimator_.predict_proba(X)
        if len(self.classes_) > 2:
            return margins
        return margins.reshape(len(margins), -1)[:, -1] * (-1 if self.reverse else 1)

    def predict(self, X: Any) -> np.ndarray:
        made = self.estimator_.predict(X)
        if made.dtype.kind == "f":
            made = made.argmax(axis=1) if made.ndim == 2 else (made > 0).astype(int)
        return self.classes_[:: -1 if self.reverse else 1][made]


def in_layout(frame: pd.DataFrame, layout: str) -> Any:
    """The features in the form that the user gave them."""
    if layout == "polars":
        import polars

        return polars.from_pandas(frame)
    columns = frame.iloc[:, 0] if layout in ("vector", "series") else frame
    return columns.to_numpy() if layout in ("vector", "array") else columns
