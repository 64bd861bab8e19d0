"""Stratified splits all have the sample's class shares, and so hide that another sample's would differ.

For a numeric target, its quantile bins take the place of classes.
"""

from collections.abc import Sequence

import numpy as np

from tracked_harness.data.rows import Answers
from tracked_harness.inference.variance.out_of_fold import OutOfFoldRows
from tracked_harness.resampling.strategies.shuffled import quantile_bins
from tracked_harness.scoring.metric import Metric
from tracked_harness.scoring.prediction import Prediction

_STEP = 1e-5
_MOST_SPLITS, _MOST_ROWS = 5, 20_000


def class_share_deviations(
    metric: Metric, parts: Sequence[Prediction], tested: OutOfFoldRows, usable: np.ndarray
) -> np.ndarray:
    """From the score's slope along each class's weight. For a mean over rows, its square is Σ π (m_k − m)² / n."""
    rows, answers = tested.rows, tested.answers
    stratum, count = rows.actual, len(rows.classes)
    if not rows.classes:
        stratum = np.zeros(len(rows.actual), int)
        stratum[rows.order] = quantile_bins(rows.actual[rows.order])
        count = int(stratum.max()) + 1
    if metric.tally and metric.finish:
        by_class = metric.tally(answers, Prediction.join(parts), stratum[tested.positions], count)
        with np.errstate(all="ignore"):
            more, less = (metric.finish(by_class.sum(axis=0) + step * by_class, answers) for step in (_STEP, -_STEP))
            slopes = np.nan_to_num((more - less) / (2 * _STEP))
    else:
        splits = np.flatnonzero(usable)[:_MOST_SPLITS]
        tests = [(tested.answers_by_split[at], parts[at], stratum[tested.splits[at].test]) for at in splits]
        slopes = np.mean([_slopes_by_doubling(metric, *test, count) for test in tests], 0)
    counts = np.bincount(stratum[tested.distinct], minlength=count)
    return slopes.round(8) / np.sqrt(np.maximum(counts, 1))


def is_total(metric: Metric, answers: Answers, prediction: Prediction) -> bool:
    """Such as a sum of costs, which grows with the rows."""
    sample = np.arange(0, len(answers), 1 + len(answers) // _MOST_ROWS)
    once, twice = (metric.score(answers.take(at), prediction.take(at)) for at in (sample, np.r_[sample, sample]))
    return bool(once and np.isclose(twice, 2 * once, atol=0))


def _slopes_by_doubling(
    metric: Metric, answers: Answers, prediction: Prediction, stratum: np.ndarray, count: int
) -> np.ndarray:
    """A metric from elsewhere takes no weights, so it sees one class twice, and then all the others twice."""
    sample = np.arange(0, len(stratum), 1 + len(stratum) // _MOST_ROWS)

    def score(twice: np.ndarray) -> float:
        at = np.r_[sample, twice]
        return metric.score(answers.take(at), prediction.take(at))

    grows = is_total(metric, answers, prediction)
    slopes = np.zeros(count)
    for label in np.unique(stratum[sample]):
        sides = sample[stratum[sample] == label], sample[stratum[sample] != label]
        more, less = (score(side) * (len(stratum) / (len(sample) + len(side)) if grows else 1) for side in sides)
        slopes[label] = (more - less) / np.log(4)
    return np.nan_to_num(slopes)
