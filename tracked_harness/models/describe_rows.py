"""Notes how the study's table reached an algorithm, so that its model can give new rows the same form."""

from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from tracked_harness.algorithms.adapting.abilities import is_pairwise
from tracked_harness.algorithms.algorithm import Algorithm
from tracked_harness.algorithms.fitting.fold import Fold
from tracked_harness.data.dataset import Dataset, DataSummary
from tracked_harness.data.reading.cells.missing import LOST_BY_PANDAS
from tracked_harness.data.reading.raw import spelled
from tracked_harness.data.spelling import Spelling
from tracked_harness.models.columns import Booleans, Column, Dates, Labels, Numbers, number_key
from tracked_harness.models.raw_rows import RawRows

_BY_KIND = {"number": Numbers, "boolean": Booleans, "date": Dates, "empty": Column}


def raw_rows_for(algorithm: Algorithm, fold: Fold, dataset: Dataset, markers: list[str]) -> RawRows:
    view, data = fold.task.view(algorithm.info), dataset.summary
    kept = fold.train if is_pairwise(algorithm.model) else None
    if view.layout == "sparse":
        return RawRows([], [], view.layout, {}, kept=kept)
    spellings, columns = _spellings(dataset), []
    for name, (_, values) in zip(view.names, view.frame.items(), strict=True):
        column = Column(name, _dtype_name(values), spellings.get(name, Spelling()), markers)
        is_raw = algorithm.info.handling.as_given and name in dataset.given.columns
        columns.append(_described(column, values, dataset, is_raw) if name in data.feature_kinds else column)
    sources: dict[str, int | None] = dict(zip_longest(data.feature_kinds, data.feature_places))
    return RawRows(columns, list(view.frame.columns), view.layout, sources, _width(data), kept)


def _width(data: DataSummary) -> int | None:
    """A target before a feature keeps its place. Rows that left it out would be read shifted, so they must not fit."""
    if not (places := data.feature_places):
        return None
    names = [column.name for column in data.columns]
    return len(names) if names.index(data.target) < places[-1] else places[-1] + 1


def _spellings(dataset: Dataset) -> dict[str, Spelling]:
    """A column of whole numbers shows no decimal mark, and takes that of the others."""
    marks = {spelling.decimal for spelling in dataset.spellings.values()} - {None}
    usual = marks.pop() if len(marks) == 1 else None
    return {name: replace(one, decimal=one.decimal or usual) for name, one in dataset.spellings.items()}


def _dtype_name(values: pd.Series) -> str:
    return "category" if str(values.dtype).startswith("dictionary<") else str(values.dtype)


def _described(column: Column, values: pd.Series, dataset: Dataset, is_raw: bool) -> Column:
    kind = dataset.summary.feature_kinds[column.name]
    holds_text = is_raw and infer_dtype(values) in ("string", "mixed", "mixed-integer")
    if kind in _BY_KIND and not holds_text and column.dtype != "category":
        return _BY_KIND[kind](**vars(column))
    levels = list(pd.unique(values.dropna().to_numpy(object)))
    gaps, stand_in = values[values.isna()], dataset.summary.gap_levels.get(column.name)
    labels = Labels(
        **vars(column),
        look_alikes=_look_alikes([*levels, *(marker for marker in column.markers if marker not in levels)]),
        by_text={spelled(level): level for level in levels if not isinstance(level, str) or level in LOST_BY_PANDAS},
        gap=stand_in or (None if len(gaps) and gaps.iloc[0] is None else np.nan),
        has_gaps=bool(len(gaps)),
        fills_gaps=stand_in is not None,
        doubts_gaps=dataset.hand_made,
        is_raw=is_raw or column.dtype == "category",
    )
    if column.dtype == "category":
        categorical = values.astype("category").cat
        labels.categories, labels.ordered = categorical.categories.to_numpy(object), categorical.ordered
    return labels


def _look_alikes(levels: list[Any]) -> dict[str, list[Any]]:
    texts = [spelled(level).strip() for level in levels]
    numbers = pd.to_numeric(pd.Series(texts, dtype=object), errors="coerce").astype(float)
    found: dict[str, list[Any]] = {}
    for level, text, number in zip(levels, texts, numbers, strict=True):
        if text.lower() in ("true", "false"):
            found.setdefault(text.lower(), []).append(level)
        elif not np.isnan(number):
            found.setdefault(number_key(number), []).append(level)
    return found
