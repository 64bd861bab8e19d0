"""The columns that may put the rows in time order, and whether the target moves along them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tracked_harness.data import vocabulary
from tracked_harness.data.clocks import Clock, clock_of
from tracked_harness.data.dataset import Column, Dataset
from tracked_harness.data.layout.leak import DRIFT, Leak
from tracked_harness.data.layout.outcomes import is_outcome_date
from tracked_harness.data.trend import explained_by_order, follows_itself, variogram
from tracked_harness.data.vocabulary import is_called, mentions

_FEWEST_PERIODS = 6  # five test windows, and one to train on
_FEWEST_WANDERING, _MOST_COLUMNS = 30, 40
_NOTABLE_FOR_A_NUMBER = 0.1  # a year may only describe its row, so it must tell as much as a unit
_SPANS = {"period", "week", "month", "quarter", "year"}  # as in "week ended"


def _usable(dataset: Dataset) -> list[Column]:
    return [column for column in dataset.summary.columns if column.role in ("feature", "identifier", "dropped")]


def _along(dataset: Dataset, column: Column, clock: Clock | None) -> Leak:
    """A row without a value has rank -1. A year may describe its row, as a car's does, and so may an age."""
    ranks = pd.factorize(dataset.frame[column.name], sort=True)[0]
    return Leak(DRIFT, ranks, 0, column.name, is_measurement=clock != "date" and column.role == "feature")


def calendars(dataset: Dataset) -> list[Leak]:
    """The columns of a time that all units share."""
    clocks = {column: clock_of(dataset.frame[column.name], column.kind) for column in _usable(dataset)}
    clocks = {column: clock for column, clock in clocks.items() if clock}
    found = []
    for column, clock in clocks.items():
        # When something ended is seldom when it had to be predicted.
        is_ending = mentions(column.name, vocabulary.ENDINGS) and (len(clocks) > 1 or dataset.rows.classes)
        if (is_ending and not mentions(column.name, _SPANS)) or is_outcome_date(column, clock, dataset):
            continue
        found.append(_along(dataset, column, clock))
        found += _within_years(dataset, found[-1]) if clock == "year" else []
    return found


def _within_years(dataset: Dataset, period: Leak) -> Iterator[Leak]:
    """The year with its month, and then with its day, where those are columns of their own."""
    for words in vocabulary.PARTS_OF_A_YEAR:
        parts = [one for one in _usable(dataset) if one.kind == "number" and is_called(one.name, words)]
        if not parts:
            return
        part = max((_along(dataset, one, None).levels for one in parts), key=np.max)
        moments = pd.Series(period.levels * (part.max() + 2) + part).where(period.levels >= 0)
        yield (period := replace(period, levels=pd.factorize(moments, sort=True)[0]))


def occasions(dataset: Dataset) -> list[Leak]:
    """The columns that may count each unit's own time, such as a visit's number."""
    named = [one for one in _usable(dataset) if one.kind != "empty" and is_called(one.name, vocabulary.OCCASIONS)]
    return [_along(dataset, column, None) for column in named if column.kind == "number"]


def find_period(
    dataset: Dataset, periods: Sequence[Leak], tied: np.ndarray | None, kept: Collection[str]
) -> Leak | None:
    """The one along which the target drifts most, or the rows form a series. A kept number is a measurement."""
    found = []
    for period in periods:
        if period.is_measurement and (period.column in kept or period.levels.max() + 1 < _FEWEST_PERIODS):
            continue
        period = with_drift(period, dataset, tied)
        order = dataset.rows.order[np.argsort(period.levels[dataset.rows.order], kind="stable")]
        is_series = tied is None and len(pd.unique(period.levels[order])) >= 0.95 * len(order)
        if is_series and not period.size:
            target, *features = _columns_in(dataset, order, period.column)
            if follows_itself(target):
                period = replace(period, size=(1 - variogram(target, 1)) ** 2)
            is_series = bool(period.size) or sum(map(follows_itself, features)) > len(features) / 2
        if is_series or period.size > (_NOTABLE_FOR_A_NUMBER if period.is_measurement else 0):
            found.append(period)
    if found or periods or tied is not None:
        return max(found, key=lambda period: (not period.is_measurement, period.size), default=None)
    return _file_order(dataset)


def with_drift(period: Leak, dataset: Dataset, tied: np.ndarray | None) -> Leak:
    return replace(period, size=explained_by_order(period.levels, dataset.rows, tied))


def _columns_in(dataset: Dataset, order: np.ndarray, but: str | None) -> list[np.ndarray]:
    """The target, and then the numeric features that are no clocks."""
    kinds, frame = dataset.summary.feature_kinds, dataset.frame
    names = [name for name in kinds if kinds[name] == "number" and name != but][:_MOST_COLUMNS]
    names = [name for name in names if not is_called(name, vocabulary.STEPS) and not clock_of(frame[name], "number")]
    return [dataset.rows.actual[order].astype(float), *(frame[name].to_numpy(dtype=float)[order] for name in names)]


def _file_order(dataset: Dataset) -> Leak | None:
    """A series wanders: rows grow steadily less alike with their distance. Those of a sorted file do not."""
    order = dataset.rows.order
    if len(order) < _FEWEST_WANDERING:
        return None

    def wanders(values: np.ndarray) -> bool:
        return int((~np.isnan(values)).sum()) > 4 and variogram(values, 1) < min(0.2, variogram(values, 4) / 2)

    def is_sorted(values: np.ndarray) -> bool:
        steps = np.sign(np.diff(values[~np.isnan(values)]))
        return bool(abs(steps.sum()) > 0.8 * abs(steps).sum())

    if not follows_itself(dataset.rows.actual[order].astype(float)):
        return None
    target, *features = _columns_in(dataset, order, None)
    is_series = sum(map(wanders, features)) > max(1, len(features) / 2) if dataset.rows.classes else wanders(target)
    if not is_series or any(map(is_sorted, [target, *features])):
        return None
    counters = [name for name in dataset.summary.columns_with("identifier") if _rises(dataset.frame[name])]
    return Leak(DRIFT, np.arange(len(dataset.frame)), (1 - variogram(target, 1)) ** 2, next(iter(counters), None))


def _rises(values: pd.Series) -> bool:
    return values.dtype.kind in "iuf" and values.is_monotonic_increasing
