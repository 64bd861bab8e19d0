"""A model that was loaded from a store."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import sklearn
from sklearn.pipeline import Pipeline

from tracked_harness.data.reading.raw import spelled
from tracked_harness.shared_state import caught_warnings

_MADE_UP_NAME = re.compile(r"(Column_|f)?\d+")  # what a booster calls the columns of an array


@dataclass(frozen=True)
class LoadedModel:
    predict: Callable[[pd.DataFrame], Any]  # as MLflow would serve it
    estimator: Any  # the library's own object, or None for a flavour that has none
    metadata: Mapping[str, Any]  # one of ours has its study, seal and algorithm here
    uri: str  # with any alias replaced by the version that it names now
    signature: Mapping[str | int, str | None] = field(default_factory=dict)  # each input's dtype, by name or position
    sklearn_version: str | None = None  # that saved it
    training_rows: bytes | None = None  # the file in which one of ours has their fingerprints
    running: Callable[[], AbstractContextManager[Any]] = caught_warnings  # to be entered around any use of it

    @property
    def input_names(self) -> list[str]:
        """Empty if it does not say."""
        if names := [name for name in self.signature if isinstance(name, str)]:
            return names
        for attribute in ("feature_names_in_", "feature_names_", "feature_names", "feature_name"):
            if (own := getattr(self.estimator, attribute, None)) is not None:
                names = list(map(str, own() if callable(own) else own))
                return [] if all(map(_MADE_UP_NAME.fullmatch, names)) else names
        return []

    def columns_among(self, columns: Sequence[str]) -> list[str]:
        """The table's name for each input. LightGBM writes spaces as underscores."""
        known = {column.replace(" ", "_"): column for column in columns} | {column: column for column in columns}
        return [known.get(name, name) for name in self.input_names]

    def in_own_types(self, rows: pd.DataFrame) -> pd.DataFrame:
        """A file keeps no types, and neither MLflow nor a booster takes another than the one that the model had."""
        typed = {
            name: _cast(values, self.signature.get(name) or self.signature.get(place))
            for place, (name, values) in enumerate(rows.items())
        }
        for name, levels in _native_categories(self.estimator, rows).items():
            by_text = {spelled(level): level for level in levels}
            typed[name] = pd.Categorical([by_text.get(spelled(cell), cell) for cell in rows[name]])
        return pd.DataFrame(typed, rows.index)

    @property
    def remedy(self) -> str:
        """For a failure to predict, if another version of scikit-learn may be the cause."""
        if self.sklearn_version in (None, sklearn.__version__):
            return ""
        return (
            f" It was saved with scikit-learn {self.sklearn_version}, and this is {sklearn.__version__}: "
            "install the packages in its requirements.txt."
        )

    def probabilities(self, rows: pd.DataFrame) -> pd.DataFrame | None:
        """A column for each class that it knows."""
        if not hasattr(self.estimator, "predict_proba"):
            return None
        return pd.DataFrame(self.estimator.predict_proba(rows), columns=self.estimator.classes_)


def _cast(values: pd.Series, dtype: str | None) -> pd.Series:
    """Left as it is where that would lose a gap or a fraction."""
    if dtype == "str":
        return values.astype(object).map(spelled, na_action="ignore")
    if dtype is None or values.dtype.kind not in "biuf" or not dtype.startswith(("float", "int", "bool")):
        return values
    is_safe = dtype.startswith("float") or (not values.hasnans and (values.astype(dtype) == values).all())
    return values.astype(dtype) if is_safe else values


def _native_categories(estimator: Any, rows: pd.DataFrame) -> dict[str, Sequence[Any]]:
    """The columns that LightGBM or XGBoost takes as pandas' categories, with the levels that it knows."""
    last = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    booster = last.get_booster() if hasattr(last, "get_booster") else getattr(last, "booster_", last)
    if levels := getattr(booster, "pandas_categorical", None) or []:
        places = booster.params.get("categorical_column") or booster.params.get("categorical_feature") or []
        own = [name for place, name in enumerate(booster.feature_name()) if place in places]
    elif "c" in (kinds := getattr(booster, "feature_types", None) or []):
        own = [name for name, kind in zip(booster.feature_names or [], kinds, strict=False) if kind == "c"]
    else:
        return {}
    names = [name for name in rows if rows[name].dtype.kind == "O" or {name, name.replace(" ", "_")} & {*own}]
    return dict(zip(names, levels, strict=True)) if len(names) == len(levels) else dict.fromkeys(names, ())
