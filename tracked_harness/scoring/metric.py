"""The shape that every metric has. Code elsewhere asks for a metric's traits, and never for its name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tracked_harness.data.rows import Answers
from tracked_harness.scoring.prediction import Prediction
from tracked_harness.spec import Task

Score = Callable[[Answers, Prediction], float]
RowScores = Callable[[Answers, Prediction], np.ndarray]
Tally = Callable[[Answers, Prediction, np.ndarray, int], np.ndarray]  # also takes each row's unit, and their number
MetricOrigin = Literal["built-in", "scikit-learn", "own"]


@dataclass(frozen=True)
class MetricInfo:
    """What the record says of a metric."""

    name: str
    greater_is_better: bool
    origin: MetricOrigin = "built-in"


def mean_actual(answers: Answers) -> float:
    return float(np.average(answers.actual, weights=answers.weight))


@dataclass(frozen=True, eq=False, kw_only=True)
class Metric:
    """A metric is `finish` of sums that `tally` takes for each unit of rows.

    Sums add up, so thousands of resamples of the units cost one matrix product. A metric from elsewhere has
    only `exact`; one whose tally approximates has both.
    """

    name: str
    greater_is_better: bool
    aliases: tuple[str, ...] = ()
    origin: MetricOrigin = "built-in"
    task: Task | None = None
    needs: Literal["values", "ranking", "probabilities"] = "values"
    bounds: tuple[float, float] = (-np.inf, np.inf)
    per_row: RowScores | None = None  # set if the metric is its weighted mean
    tally: Tally | None = None
    finish: Callable[[np.ndarray, Answers], np.ndarray] | None = None
    exact: Score | None = None
    is_defined: Callable[[Answers], bool] = lambda answers: True
    trials: Callable[[Answers], float] | None = None  # Wilson's n, for a metric that is like a share
    root_of: "Metric | None" = None  # the metric that this one is the square root of
    best_constant: Callable[[Answers], float] = mean_actual  # of a numeric target
    unrelated: Score | None = None  # the mean of `per_row` over all pairs of an actual value and a prediction

    @property
    def info(self) -> MetricInfo:
        return MetricInfo(self.name, self.greater_is_better, self.origin)

    @property
    def sign(self) -> int:
        return 1 if self.greater_is_better else -1

    @property
    def is_computable(self) -> bool:
        """False for a user's own metric that is known only from a record."""
        return bool(self.exact or self.tally)

    def accepts(self, prediction: Prediction) -> bool:
        """False if it needs probabilities or decision values that the prediction lacks."""
        if self.needs == "values" or prediction.probabilities is not None:
            return True
        return self.needs == "ranking" and prediction.decision is not None

    def score(self, answers: Answers, prediction: Prediction) -> float:
        """NaN where the metric has no value on these rows."""
        if not self.accepts(prediction) or not self.is_defined(answers):
            return np.nan
        with np.errstate(all="ignore"):
            if self.exact:
                value = self.exact(answers, prediction)
            else:
                assert self.tally and self.finish
                sums = self.tally(answers, prediction, np.zeros(len(answers), int), 1)
                value = float(self.finish(sums, answers)[0])
        return value if np.isfinite(value) else np.nan
