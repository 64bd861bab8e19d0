"""How much of the target is told by a row's place in some order."""

import numpy as np
import pandas as pd
from scipy import stats

from tracked_harness.data.codes import interaction, is_first
from tracked_harness.data.rows import Rows

_SAMPLE, _MOST_CLASSES = 50_000, 20
_SIGNIFICANCE = 0.001
# A number of periods, and the share that they must explain. Short periods also catch harmless things, like weekdays.
_SCALES = ((8, 0.02), (40, 0.05), (_SAMPLE, 0.15))
_FEWEST_ROWS_EACH = 4


def explained_by_order(ranks: np.ndarray, rows: Rows, tied: np.ndarray | None = None) -> float:
    """The share of the target's variance that lies between periods, or zero if that is slight or may be chance.

    Rows with a negative rank are left out. Rows that are `tied` count once in a period.
    """
    sample = np.random.RandomState(0).permutation(rows.order[ranks[rows.order] >= 0])[:_SAMPLE]
    if len(sample) < 2 * _FEWEST_ROWS_EACH:
        return 0
    values = _target_columns(rows, sample)
    earlier = stats.rankdata(ranks[sample], "min") - 1
    units = len(sample) if tied is None else len(pd.unique(tied[sample]))
    shares = [0.0]
    for count, least in _SCALES:
        period = (earlier * min(count, max(8, units // _FEWEST_ROWS_EACH), len(sample) // 4)).astype(int) // len(sample)
        counted = np.ones(len(sample), dtype=bool) if tied is None else is_first(interaction(tied[sample], period))
        share = _variance_explained(values[counted], pd.factorize(period[counted])[0])
        shares.append(share if share >= least else 0)
    return max(shares)


def explained_by_levels(levels: np.ndarray, rows: Rows) -> float:
    """The same share, between levels that have no order."""
    sample = rows.order[np.argsort(levels[rows.order], kind="stable")[:_SAMPLE]]
    return _variance_explained(_target_columns(rows, sample), pd.factorize(levels[sample])[0])


def variogram(values: np.ndarray, lag: int) -> float:
    """How unlike values are that lie `lag` rows apart: 0 if they are equal, and 1 if they are unrelated."""
    ranks = stats.rankdata(values[~np.isnan(values)][:_SAMPLE])
    return float(np.mean((ranks[lag:] - ranks[:-lag]) ** 2) / 2 / ranks.var()) if len(set(ranks)) > 1 else 1


def is_autocorrelated(values: np.ndarray) -> bool:
    """Whether each value is more like the one before it than chance explains."""
    count = min(int((~np.isnan(values)).sum()), _SAMPLE)
    return count > 1 and 1 - variogram(values, 1) > max(float(stats.norm.isf(_SIGNIFICANCE) / count**0.5), 0.15)


def _target_columns(rows: Rows, sample: np.ndarray) -> np.ndarray:
    actual = rows.actual[sample]
    if rows.classes:
        return (actual[:, None] == np.argsort(-np.bincount(actual))[:_MOST_CLASSES]).astype(float)
    return stats.rankdata(actual)[:, None]


def _variance_explained(values: np.ndarray, period: np.ndarray) -> float:
    """An analysis of variance. The share is net of what chance would explain."""
    sizes, centred = np.bincount(period), values - values.mean(axis=0)
    total = float((centred**2).sum())
    between = sum(float((np.bincount(period, column) ** 2 / sizes).sum()) for column in centred.T)
    df_between, df_within = len(sizes) - 1, len(period) - len(sizes)
    if not total or not df_between or not df_within:
        return 0
    within = max(total - between, 1e-12 * total) / df_within
    if stats.f.sf(between / df_between / within, df_between, df_within) > _SIGNIFICANCE:
        return 0
    return 1 - within / (total / (len(period) - 1))
