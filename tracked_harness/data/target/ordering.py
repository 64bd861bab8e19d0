"""Whether the features treat a target's whole numbers as a scale or as names.

Along a scale, rows with neighbouring values are alike, so a feature's mean changes smoothly from value to value. Among
class codes, 7 is no nearer to 8 than to 21. The test is that for lack of fit, summed over the columns.
"""

from typing import Literal

import numpy as np
import pandas as pd
from scipy import stats

from tracked_harness.data.table import Kind

Ordering = Literal["scale", "names", "perhaps names", "mixed", "unknown"]

_MOST_ROWS = 3_000
_MOST_COLUMNS = 200
_LEVELS_A_COLUMN = 20
_WORD_BUCKETS = 128
_TEXT_LENGTH = 300
_CLEAR, _SUGGESTIVE = 0.001, 0.05


def find_ordering(target: pd.Series, features: pd.DataFrame, kinds: dict[str, Kind]) -> Ordering:
    """`target` has no gaps, and its index names rows of `features`. The cost is that of a sample of fixed size."""
    target = target.sample(min(len(target), _MOST_ROWS), random_state=0)
    columns = _standardised(features.iloc[:, _spread(features.shape[1])].loc[target.index], kinds)
    _, codes, counts = np.unique(target, return_inverse=True, return_counts=True)
    smooth_df = min(2 + len(counts) // 12, 6, (len(counts) - 1) // 2)
    rough_df, within_df = len(counts) - 1 - smooth_df, len(codes) - len(counts)
    if not columns.size or smooth_df < 1 or within_df < 1:
        return "unknown"

    weights = np.sqrt(counts)[:, None]
    means = pd.DataFrame(columns).groupby(codes).mean().to_numpy() * weights
    middle_ranks = (counts.cumsum() - counts / 2) / len(codes)
    curves, _ = np.linalg.qr(np.vander(middle_ranks, smooth_df + 1) * weights)
    smooth = ((curves.T @ means) ** 2).sum(axis=0)
    rough = (means**2).sum(axis=0) - smooth
    noise = np.maximum((len(codes) - smooth - rough) / within_df, 1e-9)
    # Columns that move together count as fewer.
    independent = columns.size**2 / ((columns.T @ columns) ** 2).sum()

    def p_value(squares: np.ndarray, df: int) -> float:
        return stats.f.sf(squares.sum() / df / noise.sum(), df * independent, within_df * independent)

    if p_value(rough, rough_df) < _CLEAR:
        smooth_signal = (smooth - smooth_df * noise).sum()
        smooth_share = smooth_signal / (smooth_signal + (rough - rough_df * noise).sum())
        if smooth_share > 0.85:
            return "scale"
        return "names" if smooth_share < 0.6 else "mixed"
    is_smoother = smooth.sum() / smooth_df > 3 * rough.sum() / rough_df
    if is_smoother and p_value(smooth, smooth_df) < _CLEAR:
        return "scale"
    if p_value(rough, rough_df) < _SUGGESTIVE and not is_smoother:
        return "perhaps names"
    # One column that follows the scale is lost in a sum over many that do not.
    alone = stats.f.sf(smooth / smooth_df / np.maximum(noise, rough / rough_df), smooth_df, within_df)
    return "scale" if alone.min() * len(alone) < _CLEAR else "unknown"


def _standardised(features: pd.DataFrame, kinds: dict[str, Kind]) -> np.ndarray:
    blocks = [np.empty((len(features), 0))]
    blocks += [_encoded(values, kinds[name]) for name, values in features.items()]
    columns = np.hstack(blocks)
    columns = columns[:, np.ptp(columns, axis=0) > 0]
    columns = columns[:, _spread(columns.shape[1])]
    return (columns - columns.mean(axis=0)) / columns.std(axis=0)


def _spread(count: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, _MOST_COLUMNS)).round().astype(int)


def _encoded(values: pd.Series, kind: Kind) -> np.ndarray:
    if kind == "text":
        from sklearn.feature_extraction.text import HashingVectorizer

        starts = values.astype("string").fillna("").str[:_TEXT_LENGTH]
        return HashingVectorizer(n_features=_WORD_BUCKETS).transform(starts).toarray()
    if kind == "category":
        codes = pd.factorize(values, use_na_sentinel=False)[0]
        counts = np.bincount(codes)
        commonest = np.argsort(-counts, kind="stable")[:_LEVELS_A_COLUMN]
        return codes[:, None] == commonest[counts[commonest] >= 5]
    return values.rank(na_option="top").to_numpy()[:, None]
