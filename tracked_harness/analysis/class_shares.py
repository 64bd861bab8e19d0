"""Stratified splits all have the sample's class shares, and so hide that another sample's would differ."""

from collections.abc import Sequence

import numpy as np

from tracked_harness.analysis.tested import Tested
from tracked_harness.data.rows import Rows
from tracked_harness.metrics.base import Metric, Prediction

_STEP = 1e-5
_MOST_SPLITS, _MOST_ROWS = 5, 20_000


def class_share_spread(metric: Metric, parts: Sequence[Prediction], tested: Tested, usable: np.ndarray) -> np.ndarray:
    """From the score's slope along each class's weight. For a mean over rows, its square is Σ π (m_k − m)² / n."""
    rows = tested.rows
    if metric.tally and metric.finish:
        by_class = metric.tally(tested.actual, Prediction.join(parts), rows, tested.actual, len(rows.classes))
        with np.errstate(all="ignore"):
            more, less = (metric.finish(by_class.sum(axis=0) + step * by_class, rows) for step in (_STEP, -_STEP))
            slopes = np.nan_to_num((more - less) / (2 * _STEP))
    else:
        splits = np.flatnonzero(usable)[:_MOST_SPLITS]
        slopes = np.mean([_slopes_by_doubling(metric, tested.actual_by_split[at], parts[at], rows) for at in splits], 0)
    counts = np.bincount(rows.actual[tested.distinct], minlength=len(rows.classes))
    return slopes.round(8) / np.sqrt(np.maximum(counts, 1))


def _slopes_by_doubling(metric: Metric, actual: np.ndarray, prediction: Prediction, rows: Rows) -> np.ndarray:
    """A metric from elsewhere takes no weights, so it sees one class twice, and then all the others twice."""
    sample = np.arange(0, len(actual), 1 + len(actual) // _MOST_ROWS)

    def score(twice: np.ndarray) -> float:
        at = np.r_[sample, twice]
        return metric.score(actual[at], prediction.take(at), rows)

    is_total = np.isclose(score(sample), 2 * score(sample[:0]), atol=0)  # such as a cost, which grows with the rows
    slopes = np.zeros(len(rows.classes))
    for label in np.unique(actual[sample]):
        sides = sample[actual[sample] == label], sample[actual[sample] != label]
        more, less = (score(side) * (len(actual) / (len(sample) + len(side)) if is_total else 1) for side in sides)
        slopes[label] = (more - less) / np.log(4)
    return np.nan_to_num(slopes)
