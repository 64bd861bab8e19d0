"""The built-in preparation: impute, encode and scale. A saved model carries this file with it."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

MOST_LEVELS = 64
TEXT_COLUMNS = 256
_CELL_BUDGET = 100_000_000
_LARGEST = 1e30  # trees compute in float32


def as_labels(values: pd.Series) -> np.ndarray:
    """Text for each cell and "" for a missing one. 3, 3.0 and " 3" are one label, however a reader typed them."""
    codes, levels = pd.factorize(values)
    names = [str(int(level) if isinstance(level, float) and level.is_integer() else level).strip() for level in levels]
    return np.array([*names, ""], dtype=object)[codes]


def _date_parts(values: pd.Series) -> list[pd.Series]:
    dates = pd.to_datetime(values, utc=True, format="ISO8601").dt
    return [
        (dates.tz_localize(None) - pd.Timestamp(0)).dt.total_seconds() / 86_400,
        dates.month,
        dates.day_of_week,
        dates.hour,
    ]


class Preparation(TransformerMixin, BaseEstimator):
    """Turns the columns in `kinds` into dense numbers. All that it learns comes from the rows given to `fit`."""

    def __init__(self, kinds: dict[str, str]) -> None:
        self.kinds = kinds

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        frame = self._frame(X)
        categories, texts = self._named("category"), self._named("text")
        # Many wide columns share a budget, so that memory follows the table and not its number of levels.
        width = max(4, _CELL_BUDGET // (len(frame) * max(1, len(categories) + len(texts))))
        self.scaler_ = self.encoder_ = None
        parts = []
        if self._named("number", "boolean", "date", "empty"):
            numbers = self._numbers(frame)
            # Finding medians sorts every column; a complete table gets the mean, should a later row need it.
            strategy = "median" if np.isnan(numbers).any() else "mean"
            imputer = SimpleImputer(strategy=strategy, add_indicator=True, keep_empty_features=True, copy=False)
            self.scaler_ = make_pipeline(imputer, StandardScaler(copy=False))
            parts.append(self.scaler_.fit_transform(numbers))
        if categories or texts:
            one_hot = OneHotEncoder(
                max_categories=min(MOST_LEVELS, width), handle_unknown="infrequent_if_exist", sparse_output=False
            )
            words = HashingVectorizer(n_features=min(TEXT_COLUMNS, width), alternate_sign=False)
            steps: list[Any] = [("levels", one_hot, list(range(len(categories))))]
            steps += [(f"words{place}", words, len(categories) + place) for place in range(len(texts))]
            self.encoder_ = ColumnTransformer(steps, sparse_threshold=0)
            parts.append(self.encoder_.fit_transform(self._labels(frame)))
        return _side_by_side(parts)

    def transform(self, X: Any) -> np.ndarray:
        frame = self._frame(X)
        steps = ((self.scaler_, self._numbers), (self.encoder_, self._labels))
        return _side_by_side([step.transform(columns(frame)) for step, columns in steps if step is not None])

    def _named(self, *kinds: str) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

    def _frame(self, X: Any) -> pd.DataFrame:
        return X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, columns=list(self.kinds), copy=False)

    def _numbers(self, frame: pd.DataFrame) -> np.ndarray:
        columns = [frame[name] for name in self._named("number", "boolean")]
        columns += [part for name in self._named("date") for part in _date_parts(frame[name])]
        numbers = np.zeros((len(frame), len(columns) + len(self._named("empty"))))
        for place, values in enumerate(columns):
            column = values.to_numpy(dtype=float, na_value=np.nan)
            numbers[:, place] = np.where(np.isinf(column), np.nan, column.clip(-_LARGEST, _LARGEST))
        return numbers

    def _labels(self, frame: pd.DataFrame) -> np.ndarray:
        return np.column_stack([as_labels(frame[name]) for name in self._named("category") + self._named("text")])


def _side_by_side(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.hstack(parts)
