"""The built-in preparation: impute, encode and scale."""

import re
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.utils import _safe_indexing

from tracked_harness.text import unused_name

MOST_LEVELS = 64
TEXT_COLUMNS = 256
_ENCODED_CLASSES = 20
_CELL_BUDGET = 100_000_000
_LARGEST = 1e30  # trees compute in float32


Coded = tuple[np.ndarray, np.ndarray]


def _coded_labels(values: pd.Series) -> Coded:
    """Sorted labels, and each cell's place among them. 3, 3.0 and " 3" are one label, and a missing cell is ""."""
    codes, levels = pd.factorize(values)
    names = [str(int(level) if isinstance(level, float) and level.is_integer() else level).strip() for level in levels]
    labels, places = np.unique(np.array([*names, ""], dtype=object), return_inverse=True)
    return labels, places[codes]


def as_labels(values: pd.Series) -> np.ndarray:
    labels, places = _coded_labels(values)
    return labels[places]


def _common_levels(coded: Coded, width: int) -> tuple[dict[str, int], int]:
    """A column for each level, and the number of columns. Past `width`, the rarer levels share the last one."""
    labels, places = coded
    counts = np.bincount(places, minlength=len(labels))
    seen = np.count_nonzero(counts)
    kept = np.sort(np.argsort(-counts, kind="stable")[: seen if seen <= width else width - 1])
    return {label: column for column, label in enumerate(labels[kept])}, min(int(seen), width)


def _one_hot(coded: Coded, columns: dict[str, int], width: int) -> np.ndarray:
    """A new level counts as a rare one. OneHotEncoder would look at each cell in Python, and take most of the time."""
    labels, places = coded
    return (np.array([columns.get(label, len(columns)) for label in labels])[:, None] == np.arange(width))[places]


def _date_parts(values: pd.Series) -> list[pd.Series]:
    dates = pd.to_datetime(values, utc=True, format="ISO8601").dt
    return [
        (dates.tz_localize(None) - pd.Timestamp(0)).dt.total_seconds() / 86_400,
        dates.month,
        dates.day_of_week,
        dates.hour,
    ]


def _as_floats(values: pd.Series) -> np.ndarray:
    column = values.to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isinf(column), np.nan, column.clip(-_LARGEST, _LARGEST))


def _width(count: int, kinds: dict[str, str]) -> int:
    """Many wide columns share a budget, so that memory follows the table and not its number of levels."""
    wide = sum(kind in ("category", "text") for kind in kinds.values())
    return max(4, _CELL_BUDGET // (count * max(1, wide)))


def most_levels(count: int, kinds: dict[str, str]) -> int:
    """That get a column each, in a table of `count` rows."""
    return min(MOST_LEVELS, _width(count, kinds))


def cross_fitted(encoder: TargetEncoder, X: Any, y: Any, pairs: Iterable[Any]) -> np.ndarray:
    """Encodes each row without its own target. Rows that no split tests, the earliest in time, get the mean."""
    means = np.tile(encoder.target_mean_, encoder.n_features_in_)
    encoded = np.tile(means, (len(y), 1))
    for train, test in pairs:
        part = clone(encoder).set_params(target_type=encoder.target_type_)
        part.fit(_safe_indexing(X, train), _safe_indexing(y, train))
        seen = np.isin(encoder.classes_, part.classes_) if encoder.target_type_ == "multiclass" else [True]
        encoded[np.ix_(test, np.tile(seen, encoder.n_features_in_))] = part.transform(_safe_indexing(X, test))
    return encoded


class TargetMeans:
    """Categories as the target's mean in each level: one column, or one for each of the commonest classes."""

    def fit_transform(self, frame: pd.DataFrame, y: Any, task: str, cv: Any) -> np.ndarray:
        self.levels_ = {name: _coded_labels(values)[0].tolist() for name, values in frame.items()}
        codes, targets = self._codes(frame), [np.asarray(y)]
        if task == "classification":
            classes, counts = np.unique(y, return_counts=True)
            commonest = classes[np.argsort(-counts, kind="stable")[: 1 if len(classes) == 2 else _ENCODED_CLASSES]]
            targets = [(np.asarray(y) == label).astype(float) for label in commonest]
        splitter = KFold(min(cv, len(frame)), shuffle=True, random_state=0) if isinstance(cv, int) else cv
        pairs = list(splitter.split(codes))
        self.encoders_ = [TargetEncoder(target_type="continuous").fit(codes, target) for target in targets]
        fitted = zip(self.encoders_, targets, strict=True)
        return np.hstack([cross_fitted(encoder, codes, target, pairs) for encoder, target in fitted])

    def transform(self, frame: pd.DataFrame) -> np.ndarray:
        codes = self._codes(frame)
        return np.hstack([encoder.transform(codes) for encoder in self.encoders_])

    def _codes(self, frame: pd.DataFrame) -> np.ndarray:
        coded = [(_coded_labels(frame[name]), pd.Index(levels)) for name, levels in self.levels_.items()]
        return np.column_stack([levels.get_indexer(labels)[places] for (labels, places), levels in coded])


def _count_levels(coded: Coded) -> int:
    return int(np.count_nonzero(np.bincount(coded[1])))


class AnyPreparation(TransformerMixin, BaseEstimator):
    kinds: dict[str, str]
    task: str | None

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X, y)
        return self

    def _named(self, *kinds: str) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

    def _frame(self, X: Any) -> pd.DataFrame:
        names = [name for name, kind in self.kinds.items() if kind != "blank"]
        return X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, columns=names, copy=False)


class Preparation(AnyPreparation):
    """Turns the columns in `kinds` into dense numbers. All that it learns comes from the rows given to `fit`.

    Given the `task`, it encodes a category of many levels by the target. Without it, the rarer levels share a column.
    """

    def __init__(self, kinds: dict[str, str], task: str | None = None, cv: Any = 5) -> None:
        self.kinds = kinds
        self.task = task
        self.cv = cv

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        frame = self._frame(X)
        width, most = _width(len(frame), self.kinds), most_levels(len(frame), self.kinds)
        numbers, coded = self._numbers(frame), {name: _coded_labels(frame[name]) for name in self._named("category")}
        self.means_: TargetMeans | None = None
        if self.task and (many := [name for name in coded if _count_levels(coded[name]) > most]):
            self.means_ = TargetMeans()
            numbers = np.hstack([numbers, self.means_.fit_transform(frame[many], y, self.task, self.cv)])
        self.levels_ = [_common_levels(coded[name], most) for name in self._one_hot_names()]
        texts = self._named("text")
        self.words_ = HashingVectorizer(n_features=min(TEXT_COLUMNS, width), alternate_sign=False) if texts else None
        self.scaler_ = None
        if numbers.size:
            # Finding medians sorts every column; a complete table gets the mean, should a later row need it.
            strategy = "median" if np.isnan(numbers).any() else "mean"
            imputer = SimpleImputer(strategy=strategy, add_indicator=True, keep_empty_features=True, copy=False)
            self.scaler_ = make_pipeline(imputer, StandardScaler(copy=False))
            numbers = self.scaler_.fit_transform(numbers)
        return self._with_labels(numbers, frame, coded)

    def transform(self, X: Any) -> np.ndarray:
        frame = self._frame(X)
        numbers = self._numbers(frame)
        if self.means_:
            numbers = np.hstack([numbers, self.means_.transform(frame)])
        coded = {name: _coded_labels(frame[name]) for name in self._one_hot_names()}
        return self._with_labels(self.scaler_.transform(numbers) if self.scaler_ else numbers, frame, coded)

    def _one_hot_names(self) -> list[str]:
        return [name for name in self._named("category") if not self.means_ or name not in self.means_.levels_]

    def _numbers(self, frame: pd.DataFrame) -> np.ndarray:
        columns = [frame[name] for name in self._named("number", "boolean")]
        columns += [part for name in self._named("date") for part in _date_parts(frame[name])]
        numbers = np.zeros((len(frame), len(columns) + len(self._named("empty"))))
        for place, values in enumerate(columns):
            numbers[:, place] = _as_floats(values)
        return numbers

    def _with_labels(self, numbers: np.ndarray, frame: pd.DataFrame, coded: dict[str, Coded]) -> np.ndarray:
        categories = zip(self._one_hot_names(), self.levels_, strict=True)
        parts = [_one_hot(coded[name], *levels) for name, levels in categories]
        if self.words_:
            parts += [self.words_.transform(as_labels(frame[name])).toarray() for name in self._named("text")]
        return np.hstack([numbers, *parts]) if parts else numbers


class LightPreparation(AnyPreparation):
    """For estimators that see to missing values themselves, and to categories of up to `native_levels` levels.

    Every column in `kinds` keeps its place, a "blank" one as zeros. Where one becomes several, the rest go last.
    """

    def __init__(
        self,
        kinds: dict[str, str],
        task: str | None = None,
        native_levels: float = 0,
        labels_gaps: bool = False,
        cv: Any = 5,
    ) -> None:
        self.kinds = kinds
        self.task = task
        self.native_levels = native_levels
        self.labels_gaps = labels_gaps  # CatBoost takes no missing value in a category
        self.cv = cv

    def fit_transform(self, X: Any, y: Any = None) -> pd.DataFrame:
        frame = self._frame(X)
        width, most = _width(len(frame), self.kinds), most_levels(len(frame), self.kinds)
        self.words_ = HashingVectorizer(n_features=min(TEXT_COLUMNS, width), alternate_sign=False)
        self.native_, self.levels_, self.means_, encoded = {}, {}, {}, {}
        for name in self._named("category"):
            coded = _coded_labels(frame[name])
            if (count := _count_levels(coded)) <= self.native_levels:
                self.native_[name] = [label for label in coded[0] if label or self.labels_gaps]
            elif count <= most or not self.task:
                self.levels_[name] = _common_levels(coded, most)
            else:
                self.means_[name] = TargetMeans()
                encoded[name] = self.means_[name].fit_transform(frame[[name]], y, self.task, self.cv)
        return self._assembled(frame, encoded)

    def transform(self, X: Any) -> pd.DataFrame:
        frame = self._frame(X)
        return self._assembled(frame, {name: means.transform(frame) for name, means in self.means_.items()})

    def _assembled(self, frame: pd.DataFrame, encoded: dict[str, np.ndarray]) -> pd.DataFrame:
        made = {name: list(encoded[name].T) if name in encoded else self._columns(name, frame) for name in self.kinds}
        named = [(name, columns[0]) for name, columns in made.items()]
        named += [(f"{name}_{at}", one) for name, columns in made.items() for at, one in enumerate(columns[1:], 1)]
        columns: dict[str, Any] = {}
        for name, column in named:
            columns[unused_name(re.sub(r'[\[\]{}<":,]', "_", name), columns)] = column  # boosters refuse these
        return pd.DataFrame(columns, frame.index)

    def _columns(self, name: str, frame: pd.DataFrame) -> list[Any]:
        kind = self.kinds[name]
        if kind in ("blank", "empty"):
            return [np.zeros(len(frame))]
        if name in self.native_:
            labels, places = _coded_labels(frame[name])
            codes = pd.Index(self.native_[name], dtype=object).get_indexer(labels)[places]
            # A new level counts as a missing one, whose label sorts first.
            return [pd.Categorical.from_codes(codes.clip(0) if self.labels_gaps else codes, self.native_[name])]
        if name in self.levels_:
            return list(_one_hot(_coded_labels(frame[name]), *self.levels_[name]).T.astype(np.float32))
        if kind == "text":
            return list(self.words_.transform(as_labels(frame[name])).toarray().T)
        return [_as_floats(values) for values in (_date_parts(frame[name]) if kind == "date" else [frame[name]])]
