"""Scores on some of the rows, or on the first splits. `PairedTest` gives the gaps of either."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.inference.variance.measure import Measurement, from_rows, measure, predictions_of, with_scores
from tracked_harness.inference.variance.out_of_fold import OutOfFoldRows
from tracked_harness.inference.variance.over_rows import FEWEST
from tracked_harness.inference.variance.over_time import SCORE_FACTOR, variance_over_time
from tracked_harness.record.plan import Fits, Plan
from tracked_harness.record.result import Basis
from tracked_harness.scoring.prediction import Prediction


def on_first_splits(plan: Plan, fits: Fits, names: Sequence[str], count: int) -> Measurement:
    """The deciding metric. Each of `names` has a scored prediction for those splits."""
    made = {name: [fits[name, index] for index in range(count)] for name in names}
    return measure(plan.metric, made, OutOfFoldRows.of(plan, plan.splits[:count]), plan.info.scheme)


def on_rows(plan: Plan, complete: Mapping[str, Sequence[Fit]], only: np.ndarray) -> Measurement | None:
    """The deciding metric on the table's rows that `only` marks; None if none of them is tested.

    A split may hold just a few of them, so their predictions are pooled. A ranking means nothing across models, so
    it is the mean of the splits where it has a value.
    """
    metric = plan.metric
    kept = {split.index: marks for split in plan.splits if (marks := only[split.test]).any()}
    if not kept:
        return None
    tested = OutOfFoldRows.of(plan, [plan.splits[index] for index in kept], only)
    able = {name: predictions_of(own) for name, own in complete.items()}
    made = {
        name: [parts[index].take(marks) for index, marks in kept.items()]
        for name, parts in able.items()
        if all(map(metric.accepts, parts))
    }
    scores = np.array([list(map(metric.score, tested.answers_by_split, parts)) for parts in made.values()])
    scores = scores.reshape(len(made), len(kept))
    usable = scores[:, ~np.isnan(scores).all(axis=0)]
    if metric.needs == "ranking":
        means = usable.mean(axis=1) if usable.size else np.full(len(made), np.nan)
    else:
        means = np.array([metric.score(tested.answers, Prediction.join(parts)) for parts in made.values()])
    found = with_scores(metric, made, scores, means, tested, plan.info.scheme)
    if not found.names:
        return found
    if not (tested.windows and len(kept) > 1):
        return from_rows(found)
    by_window = found.scores[:, ~np.isnan(found.scores).any(axis=0)]
    if by_window.shape[1] < FEWEST:
        return replace(found, basis=Basis("too-few-splits", by_window.shape[1]))
    return replace(
        found, variance=variance_over_time(by_window, SCORE_FACTOR), basis=Basis("windows", by_window.shape[1])
    )
