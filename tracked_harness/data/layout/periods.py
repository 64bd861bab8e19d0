"""The columns that may put the rows in time order, and whether the target moves along them."""

from collections.abc import Collection, Iterator, Sequence, Set
from dataclasses import replace

import numpy as np
import pandas as pd

from tracked_harness.data.codes import comes_in_blocks
from tracked_harness.data.dataset import Column, Dataset
from tracked_harness.data.layout.leak import DRIFT, Leak
from tracked_harness.data.layout.outcomes import is_outcome_date
from tracked_harness.data.screening import vocabulary
from tracked_harness.data.screening.time_columns import TimeScale, time_scale
from tracked_harness.data.screening.trend import explained_by_order, is_autocorrelated, variogram
from tracked_harness.data.screening.vocabulary import is_called, mentions

_FEWEST_PERIODS = 6  # five test windows, and one to train on
_SHORTEST_WALK, _MOST_COLUMNS = 30, 40
_NOTABLE_FOR_A_NUMBER = 0.1  # a year may only describe its row, so it must tell as much as a unit
_SPANS = {"period", "week", "month", "quarter", "year"}  # as in "week ended"


def _usable(dataset: Dataset) -> list[Column]:
    return [column for column in dataset.summary.columns if column.role in ("feature", "identifier", "dropped")]


def _numbers_called(dataset: Dataset, words: Set[str]) -> list[Column]:
    return [column for column in _usable(dataset) if column.kind == "number" and is_called(column.name, words)]


def _along(dataset: Dataset, column: Column, scale: TimeScale | None) -> Leak:
    """A row without a value has rank -1. A year may describe its row, as a car's does, and so may an age."""
    ranks = pd.factorize(dataset.frame[column.name], sort=True)[0]
    return Leak(DRIFT, ranks, 0, column.name, is_measurement=scale != "date" and column.role == "feature")


def calendars(dataset: Dataset) -> list[Leak]:
    """The columns of a time that all units share."""
    scales = {column: time_scale(dataset.frame[column.name], column.kind) for column in _usable(dataset)}
    scales = {column: scale for column, scale in scales.items() if scale}
    found = [period for column in _usable(dataset) if (period := _spelled_out(dataset, column))]
    for column, scale in scales.items():
        # When something ended is seldom when it had to be predicted.
        is_ending = mentions(column.name, vocabulary.ENDINGS) and (len(scales) > 1 or dataset.rows.classes)
        if (is_ending and not mentions(column.name, _SPANS)) or is_outcome_date(column, scale, dataset):
            continue
        found.append(_along(dataset, column, scale))
        found += _within_years(dataset, found[-1]) if scale == "year" else []
    return sorted(found, key=lambda period: bool(period.finer))  # a date goes before the parts that spell it


def _spelled_out(dataset: Dataset, column: Column) -> Leak | None:
    """Labels such as `1970 Q1`, which first appear in the order of their years."""
    if column.kind not in ("category", "text") or not is_called(column.name, vocabulary.STEPS):
        return None
    ranks, labels = pd.factorize(dataset.frame[column.name])
    years = pd.Series(labels.astype(str)).str.extract(r"(?<!\d)((?:1[5-9]|20)\d\d)(?!\d)")[0].astype(float)
    is_in_order = years.is_monotonic_increasing and years.nunique() > 1 and len(labels) >= _FEWEST_PERIODS
    return Leak(DRIFT, ranks, 0, column.name) if is_in_order else None


def _within_years(dataset: Dataset, period: Leak) -> Iterator[Leak]:
    """The year with its month, and then with its day, where those are columns of their own."""
    for words in vocabulary.PARTS_OF_A_YEAR:
        if not (parts := _numbers_called(dataset, words)):
            return
        part = max((_along(dataset, one, None) for one in parts), key=lambda one: one.levels.max())
        moments = pd.Series(period.levels * (part.levels.max() + 2) + part.levels).where(period.levels >= 0)
        levels, finer = pd.factorize(moments, sort=True)[0], (*period.finer, str(part.column))
        yield (period := replace(period, levels=levels, finer=finer))


def occasions(dataset: Dataset) -> list[Leak]:
    """The columns that may count each unit's own time, such as a visit's number."""
    return [_along(dataset, column, None) for column in _numbers_called(dataset, vocabulary.OCCASIONS)]


def find_period(
    dataset: Dataset, periods: Sequence[Leak], tied: np.ndarray | None, kept: Collection[str]
) -> Leak | None:
    """The one along which the target drifts most, or the rows form a series. A kept number is a measurement."""
    found, keys = [], dataset.summary.columns_with("identifier")
    for period in periods:
        if period.is_measurement and (period.column in kept or period.levels.max() + 1 < _FEWEST_PERIODS):
            continue
        period = with_drift(period, dataset, tied)
        order = dataset.rows.order[np.argsort(period.levels[dataset.rows.order], kind="stable")]
        is_series = tied is None and len(pd.unique(period.levels[order])) >= 0.95 * len(order)
        if is_series and not period.size:
            target, *features = _columns_in(dataset, order, period.column)
            if is_autocorrelated(target):
                period = replace(period, size=(1 - variogram(target, 1)) ** 2)
            # Any table may note a date for each row, and only a series counts its periods.
            is_series = bool(period.size) or period.column in keys or any(map(is_autocorrelated, features))
        may_describe = period.is_measurement and not is_called(str(period.column), vocabulary.COUNTERS)
        if is_series or period.size > (_NOTABLE_FOR_A_NUMBER if may_describe else 0):
            found.append(period)
    if found or periods or tied is not None:
        # A date goes before a counter, and a counter before a year.
        return max(found, key=lambda one: (not one.is_measurement, one.column not in keys, one.size), default=None)
    return _file_order(dataset)


def short_drift(dataset: Dataset, kept: Collection[str]) -> Leak | None:
    """A year or counter that moves the target, and has too few values for forward windows."""
    short = [one for one in calendars(dataset) if one.column not in kept and one.levels.max() + 1 < _FEWEST_PERIODS]
    drifting = (with_drift(period, dataset, dataset.rows.group) for period in short)
    return next((period for period in drifting if period.size > _NOTABLE_FOR_A_NUMBER), None)


def with_drift(period: Leak, dataset: Dataset, tied: np.ndarray | None) -> Leak:
    return replace(period, size=explained_by_order(period.levels, dataset.rows, tied))


def _columns_in(dataset: Dataset, order: np.ndarray, but: str | None) -> list[np.ndarray]:
    """The target, and then the numeric features that do not tell the time."""
    kinds, frame = dataset.summary.feature_kinds, dataset.frame
    names = [name for name in kinds if kinds[name] == "number" and name != but][:_MOST_COLUMNS]
    names = [name for name in names if not is_called(name, vocabulary.STEPS) and not time_scale(frame[name], "number")]
    return [dataset.rows.actual[order].astype(float), *(frame[name].to_numpy(dtype=float)[order] for name in names)]


def _file_order(dataset: Dataset) -> Leak | None:
    """Where no column tells the time, a series still shows in the way that its columns wander."""
    order = dataset.rows.order
    if not is_autocorrelated(dataset.rows.actual[order].astype(float)):
        return None
    target, *features = _columns_in(dataset, order, None)
    by_itself = _is_random_walk(target) and not any(map(_is_sorted, features)) and not _is_grouped(dataset)
    if not by_itself and sum(map(_is_random_walk, features)) < max(2, len(features) / 2):
        return None
    counters = [name for name in dataset.summary.columns_with("identifier") if _rises(dataset.frame[name])]
    return Leak(DRIFT, np.arange(len(dataset.frame)), (1 - variogram(target, 1)) ** 2, next(iter(counters), None))


def _is_sorted(values: np.ndarray) -> bool:
    steps = np.sign(np.diff(values[~np.isnan(values)]))
    return bool(abs(steps.sum()) > max(1, 0.8 * abs(steps).sum()))


def _is_grouped(dataset: Dataset) -> bool:
    kinds = dataset.summary.feature_kinds
    return any(comes_in_blocks(dataset.frame[name]) for name in kinds if kinds[name] == "category")


def _is_random_walk(values: np.ndarray) -> bool:
    """Each value starts from the one before. Scatter about a sorted column would undo each step with the next."""
    steps = np.diff(values[~np.isnan(values)])
    if len(steps) < _SHORTEST_WALK - 1 or np.mean(steps != 0) < 0.75 or _is_sorted(values):
        return False
    return variogram(values, 1) < min(0.2, variogram(values, 4) / 2) and variogram(steps, 1) < 1.2


def _rises(values: pd.Series) -> bool:
    return values.dtype.kind in "iuf" and values.is_monotonic_increasing
