"""Columns that were filled in once the outcome was known."""

import numpy as np
import pandas as pd
from scipy import stats

from tracked_harness.data.dataset import Column, Dataset
from tracked_harness.data.rows import Rows
from tracked_harness.data.screening import vocabulary
from tracked_harness.data.screening.time_columns import TimeScale, time_scale
from tracked_harness.data.screening.trend import explained_by_order

_BEYOND_CHANCE = 1e-6
_TIMES_AS_OFTEN = 50
_FEWEST_AMOUNTS = 10


def find_outcomes(dataset: Dataset) -> dict[str, str]:
    """For each such feature, what shows it, worded to follow its name."""
    rows, found = dataset.rows, {}
    outcome = _two_outcomes(rows)
    for column in (column for column in dataset.summary.columns if column.role == "feature"):
        values = dataset.frame[column.name]
        if is_outcome_date(column, time_scale(values, column.kind), dataset):
            found[column.name] = "is a date that follows from the outcome"
        elif outcome is None:
            continue
        elif column.missing:
            is_missing = values.isna().to_numpy()[rows.order]
            if _marks_one_outcome(~is_missing, outcome, 0.1):
                found[column.name] = "is filled in for one outcome only"
            elif rows.classes and _marks_one_outcome(is_missing, outcome, 0.5):
                found[column.name] = "is empty for one outcome only"
        elif column.kind == "number" and rows.classes:
            is_amount = values.to_numpy()[rows.order] != 0
            # Honest counts are often nearly all zero in one class, so here no exception is allowed.
            is_pure = (is_amount & outcome).any() != (is_amount & ~outcome).any()
            if is_pure and _marks_one_outcome(is_amount, outcome, 0.5) and values.nunique() > _FEWEST_AMOUNTS:
                found[column.name] = "is zero for all but one outcome"
    return found


def _two_outcomes(rows: Rows) -> np.ndarray | None:
    """The commonest class against the rest; for an amount, whether there was any."""
    actual = rows.actual[rows.order]
    outcome = actual == (np.argmax(rows.class_counts) if rows.classes else 0)
    return outcome if outcome.any() and not outcome.all() else None


def _marks_one_outcome(marked: np.ndarray, outcome: np.ndarray, least_share: float) -> bool:
    for own in (outcome, ~outcome):
        share, elsewhere = marked[own].mean(), marked[~own].mean()
        if share >= max(least_share, _TIMES_AS_OFTEN * elsewhere):
            return _is_beyond_chance(marked, own)
    return False


def _is_beyond_chance(marked: np.ndarray, own: np.ndarray) -> bool:
    return bool(stats.hypergeom.sf((marked & own).sum() - 1, len(own), own.sum(), marked.sum()) < _BEYOND_CHANCE)


def is_outcome_date(column: Column, scale: TimeScale | None, dataset: Dataset) -> bool:
    """Cases that are still open all carry a late date, so the earlier half of the dates holds one outcome alone."""
    rows = dataset.rows
    if scale != "date" or not rows.classes or (outcome := _two_outcomes(rows)) is None:
        return False
    ranks = pd.factorize(dataset.frame[column.name], sort=True)[0]
    if vocabulary.mentions(column.name, vocabulary.ENDINGS) and explained_by_order(ranks, rows) >= 0.1:
        return True
    own = ranks[rows.order]
    early = (own >= 0) & (own < own.max() / 2)
    # A rare class that has only lately begun to appear is a drift.
    return bool(early.any() and not outcome[early].any() and _is_beyond_chance(early, ~outcome))
