"""The built-in preparation: impute, encode and scale. A saved model carries this file with it."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

MOST_LEVELS = 64
TEXT_COLUMNS = 256
_CELL_BUDGET = 100_000_000
_LARGEST = 1e30  # trees compute in float32


def _coded_labels(values: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Sorted labels, and each cell's place among them. 3, 3.0 and " 3" are one label, and a missing cell is ""."""
    codes, levels = pd.factorize(values)
    names = [str(int(level) if isinstance(level, float) and level.is_integer() else level).strip() for level in levels]
    labels, places = np.unique(np.array([*names, ""], dtype=object), return_inverse=True)
    return labels, places[codes]


def as_labels(values: pd.Series) -> np.ndarray:
    labels, places = _coded_labels(values)
    return labels[places]


def _common_levels(values: pd.Series, width: int) -> tuple[dict[str, int], int]:
    """A column for each level, and the number of columns. Past `width`, the rarer levels share the last one."""
    labels, places = _coded_labels(values)
    counts = np.bincount(places, minlength=len(labels))
    seen = np.count_nonzero(counts)
    kept = np.sort(np.argsort(-counts, kind="stable")[: seen if seen <= width else width - 1])
    return {label: column for column, label in enumerate(labels[kept])}, min(int(seen), width)


def _one_hot(values: pd.Series, columns: dict[str, int], width: int) -> np.ndarray:
    """A new level counts as a rare one. OneHotEncoder would look at each cell in Python, and take most of the time."""
    labels, places = _coded_labels(values)
    return np.array([columns.get(label, len(columns)) for label in labels])[places, None] == np.arange(width)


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
        self.levels_ = [_common_levels(frame[name], min(MOST_LEVELS, width)) for name in categories]
        self.words_ = HashingVectorizer(n_features=min(TEXT_COLUMNS, width), alternate_sign=False) if texts else None
        self.scaler_ = None
        if (numbers := self._numbers(frame)).size:
            # Finding medians sorts every column; a complete table gets the mean, should a later row need it.
            strategy = "median" if np.isnan(numbers).any() else "mean"
            imputer = SimpleImputer(strategy=strategy, add_indicator=True, keep_empty_features=True, copy=False)
            self.scaler_ = make_pipeline(imputer, StandardScaler(copy=False))
            numbers = self.scaler_.fit_transform(numbers)
        return self._with_labels(numbers, frame)

    def transform(self, X: Any) -> np.ndarray:
        frame = self._frame(X)
        numbers = self._numbers(frame)
        return self._with_labels(self.scaler_.transform(numbers) if self.scaler_ else numbers, frame)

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

    def _with_labels(self, numbers: np.ndarray, frame: pd.DataFrame) -> np.ndarray:
        categories = zip(self._named("category"), self.levels_, strict=True)
        parts = [_one_hot(frame[name], *levels) for name, levels in categories]
        if self.words_:
            parts += [self.words_.transform(as_labels(frame[name])).toarray() for name in self._named("text")]
        return np.hstack([numbers, *parts]) if parts else numbers
