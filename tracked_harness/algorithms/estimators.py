"""The few estimators that scikit-learn lacks. A saved model carries this file with it."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.metaestimators import available_if

from tracked_harness.algorithms.preparation import as_labels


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

    reverse = False  # for a model that was saved without it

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
        self.estimator_ = clone(self.estimator).fit(X, codes, sample_weight=sample_weight)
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


class RawRows(TransformerMixin, BaseEstimator):
    """The first step of a saved model: gives raw rows the types that the study's table had."""

    def __init__(
        self,
        kinds: dict[str, str],
        missing: dict[str, list[str]],
        layout: str,
        categorical: list[str],
        places: list[int],
    ) -> None:
        self.kinds = kinds
        self.missing = missing
        self.layout = layout
        self.categorical = categorical
        self.places = places

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        raw = pd.DataFrame(X)
        raw = raw.iloc[:, self.places].set_axis(list(self.kinds), axis=1) if self.places else raw
        typed = pd.DataFrame({name: self._typed(name, raw[name]) for name in self.kinds})
        return in_layout(typed, self.layout)

    def _typed(self, name: str, values: pd.Series) -> pd.Series:
        kind = self.kinds[name]
        values = values.dt.total_seconds() if values.dtype.kind == "m" else values
        cells = pd.Series(as_labels(values), index=values.index)
        is_missing = cells.isin(["", *self.missing[name]])
        if name in self.categorical:
            return values.mask(is_missing).astype("category")
        if kind in ("number", "boolean") and values.dtype.kind in "biuf":
            return values.mask(is_missing) if is_missing.any() else values
        cells = cells.mask(is_missing)
        try:
            if kind == "date":
                return pd.to_datetime(cells, utc=True, format="ISO8601").dt.tz_localize(None)
            if kind == "boolean":
                return cells.map(lambda cell: {"true": 1, "false": 0}.get(str(cell).casefold(), cell)).astype(float)
            return cells.astype(float) if kind == "number" else cells.infer_objects()
        except ValueError as error:
            raise ValueError(f"Column {name!r} takes a {kind} (as in 1234.5 or 2024-03-31): {error}") from None


def in_layout(frame: pd.DataFrame, layout: str) -> Any:
    """The features in the form that the user gave them."""
    if layout == "polars":
        import polars

        return polars.from_pandas(frame)
    columns = frame.iloc[:, 0] if layout in ("vector", "series") else frame
    return columns.to_numpy() if layout in ("vector", "array") else columns
