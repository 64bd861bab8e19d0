"""What is put around an estimator so that it can take the study's table and labels."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.decomposition import TruncatedSVD
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler

from tracked_harness.algorithms.adapting.abilities import (
    Abilities,
    abilities_of,
    is_known,
    readers,
    sees_to_its_columns,
)
from tracked_harness.algorithms.adapting.boosters import booster_of, gives_margins, refuses_name
from tracked_harness.algorithms.adapting.parts import kind_of, parts, settings_of, tags_of, with_parts_replaced
from tracked_harness.algorithms.adapting.preparing import LightPreparation, Preparation, most_levels
from tracked_harness.algorithms.adapting.wrappers import NumberedLabels, RawMargins
from tracked_harness.algorithms.nested.search import searched_names, wrap_inside
from tracked_harness.data.dataset import Dataset
from tracked_harness.data.rows import Rows

_SPARSE_COMPONENTS = 100


def with_numbered_labels(model: Any, rows: Rows) -> Any:
    """Only around the steps that need it, so that a sampler or `class_weight` elsewhere still sees the user's."""
    reverse = rows.positive == 0
    is_numbered = rows.classes == (0, 1)  # with more classes, a training set may lack one
    is_searched = any(name.endswith("scale_pos_weight") for part in parts(model) for name in searched_names(part))

    def numbered(part: Any) -> Any:
        if not booster_of(part) or kind_of(part) != "classifier":
            return part
        if gives_margins(part):
            return RawMargins(part, reverse)
        weights_positives = is_searched or settings_of(part).get("scale_pos_weight") not in (None, 1)
        is_needed = (weights_positives and reverse) or (booster_of(part) == "xgboost" and not is_numbered)
        return NumberedLabels(part, reverse) if is_needed else part

    return with_parts_replaced(model, numbered)


def needs_preparation(model: Any, dataset: Dataset) -> bool:
    if dataset.given.matrix is not None:
        return not _takes_sparse(model) and all(map(is_known, readers(model))) and not sees_to_its_columns(model)
    if sees_to_its_columns(model):
        return False
    abilities, first = abilities_of(model), list(readers(model))
    for name in dataset.summary.feature_kinds:
        if not _can_take(abilities, first, name, dataset) or any(refuses_name(part, name) for part in first):
            return True
    return False


def _takes_sparse(model: Any) -> bool:
    return all((tags := tags_of(part)) and tags.input_tags.sparse for part in readers(model))


def _can_take(abilities: Abilities, first: list[Any], name: str, dataset: Dataset) -> bool:
    values = dataset.given.columns.get(name, dataset.frame[name])
    if isinstance(values.dtype, pd.CategoricalDtype) and abilities.levels:
        # CatBoost has to be told which columns are categories.
        return dataset.level_counts[name] <= abilities.levels and "catboost" not in map(booster_of, first)
    if values.dtype.kind not in "biuf":
        may_convert = abilities.converts or dataset.summary.layout == "array"
        if not (may_convert and name in dataset.given.columns and values.dtype.kind in "OU"):
            return False
    with suppress(TypeError, ValueError):
        numbers = values.astype(float).to_numpy()
        return (abilities.missing or not np.isnan(numbers).any()) and (
            abilities.infinite or not np.isinf(numbers).any()
        )
    return False


def prepared(model: Any, dataset: Dataset, named: bool, blanked: tuple[str, ...]) -> Any:
    if (matrix := dataset.given.matrix) is None:
        step = _step(model, dataset, named, blanked)
    else:
        step = MaxAbsScaler() if _takes_sparse(model) else TruncatedSVD(min(_SPARSE_COMPONENTS, matrix.shape[1]))
    return with_first_step(model, step)


def with_first_step(model: Any, step: Any) -> Any:
    return wrap_inside(model, lambda bare: Pipeline([("prepare", step), ("model", bare)]), "model__")


def _step(model: Any, dataset: Dataset, named: bool, blanked: tuple[str, ...]) -> Any:
    kinds: dict[str, str] = dict(dataset.summary.feature_kinds)
    abilities = Abilities() if named else abilities_of(model)
    levels = max((dataset.level_counts[name] for name, kind in kinds.items() if kind == "category"), default=0)
    has_many = levels > max(abilities.levels, most_levels(len(dataset.frame), kinds))
    task = dataset.rows.task if has_many else None
    if not abilities.missing:
        return Preparation(kinds, task)
    order = [column.name for column in dataset.summary.columns]
    kinds = {name: kinds.get(name, "blank") for name in order if name in kinds or name in blanked}
    catboosts = [part for part in readers(model) if booster_of(part) == "catboost"]
    categories = tuple(place for place, kind in enumerate(kinds.values()) if kind == "category")
    for part in catboosts if categories and abilities.levels else ():
        part.set_params(cat_features=categories)
    return LightPreparation(kinds, task, abilities.levels, labels_gaps=bool(catboosts))
