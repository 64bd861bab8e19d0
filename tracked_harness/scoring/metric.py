"""The shape that every metric has. Code elsewhere asks for a metric's traits, and never for its name."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np

from tracked_harness.data.rows import Answers
from tracked_harness.scoring.prediction import Prediction
from tracked_harness.spec import Task

Score = Callable[[Answers, Prediction], float]
RowScores = Callable[[Answers, Prediction], np.ndarray]
Tally = Callable[[Answers, Prediction, np.ndarray, int], np.ndarray]  # also takes each row's unit, and their number
EstimatorScore = Callable[[Any, Any, Any, np.ndarray | None], float]  # the fitted estimator, X, y and the weights
CostMatrix = tuple[tuple[float, ...], ...]  # by actual class, then by predicted class
MetricOrigin = Literal["built-in", "scikit-learn", "own"]


@dataclass(frozen=True)
class MetricInfo:
    """What the record says of a metric."""

    name: str
    greater_is_better: bool
    origin: MetricOrigin = "built-in"
    stands_for: str | None = None  # the usual name of a metric that the user renamed
    scorer_code: str | None = None  # a hash of a `scorer(estimator, X, y)`, whose values are kept with the fits
    costs: CostMatrix | None = None
    knows_classes: bool = False  # scikit-learn's function is told them, so a split that lacks one has a score too


def mean_actual(answers: Answers) -> float:
    return float(np.average(answers.actual, weights=answers.weight))


@dataclass(frozen=True, eq=False, kw_only=True)
class Metric:
    """A metric is `finish` of sums that `tally` takes for each unit of rows.

    Sums add up, so thousands of resamples of the units cost one matrix product. A metric from elsewhere has
    only `exact`; one whose tally approximates has both. One that needs the fitted estimator has only `of_estimator`:
    it has a value for each fit, and none for other sets of rows.
    """

    name: str
    greater_is_better: bool
    aliases: tuple[str, ...] = ()
    origin: MetricOrigin = "built-in"
    stands_for: str | None = None
    scorer_code: str | None = None
    costs: CostMatrix | None = None  # set for the metric that is their mean
    knows_classes: bool = False
    task: Task | None = None
    needs: Literal["values", "positive values", "ranking", "probabilities"] = "values"
    bounds: tuple[float, float] = (-np.inf, np.inf)
    per_row: RowScores | None = None  # set if the metric is its weighted mean
    tally: Tally | None = None
    finish: Callable[[np.ndarray, Answers], np.ndarray] | None = None
    exact: Score | None = None
    of_estimator: EstimatorScore | None = None
    why_unsuitable: Callable[[Answers], str | None] = lambda answers: None  # for such a target
    is_defined: Callable[[Answers], bool] = lambda answers: True
    trials: Callable[[Answers], float] | None = None  # Wilson's n, for a metric that is like a share
    root_of: "Metric | None" = None  # the metric that this one is the square root of
    best_constant: Callable[[Answers], float] | None = None  # of a numeric target; without it, that is searched for
    rewards_any_order: bool = False  # a random order scores more on average than ties do
    is_scaled: bool = False  # it needs each prediction's `scale`
    no_information: Score | None = None  # the mean of `per_row` over all pairs of an actual value and a prediction

    @property
    def info(self) -> MetricInfo:
        return MetricInfo(**{field.name: getattr(self, field.name) for field in fields(MetricInfo)})

    @property
    def sign(self) -> int:
        return 1 if self.greater_is_better else -1

    @property
    def perfect(self) -> float | None:
        """The best score that there can be, if that is known."""
        best = self.bounds[self.greater_is_better]
        return float(best) if np.isfinite(best) else None

    @property
    def is_computable(self) -> bool:
        """False for a user's own metric that is known only from a record."""
        return bool(self.exact or self.tally or self.of_estimator)

    def lack_in(self, prediction: Prediction) -> Literal["no-probabilities", "not-positive"] | None:
        if self.needs == "positive values":
            return None if (prediction.values > 0).all() else "not-positive"
        if self.needs == "values" or prediction.probabilities is not None:
            return None
        can_rank = prediction.decision is not None or prediction.values.dtype.kind == "f"
        return None if self.needs == "ranking" and can_rank else "no-probabilities"

    def accepts(self, prediction: Prediction) -> bool:
        return self.lack_in(prediction) is None

    def score(self, answers: Answers, prediction: Prediction) -> float:
        """NaN where the metric has no value on these rows."""
        if self.of_estimator or not self.accepts(prediction) or not self.is_defined(answers):
            return np.nan
        with np.errstate(all="ignore"):
            if self.exact:
                value = self.exact(answers, prediction)
            else:
                assert self.tally and self.finish
                sums = self.tally(answers, prediction, np.zeros(len(answers), int), 1)
                value = float(self.finish(sums, answers)[0])
        return value if np.isfinite(value) else np.nan
