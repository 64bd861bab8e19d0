"""Predictions, and the shape that every metric has."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tracked_harness.data.rows import Rows
from tracked_harness.spec import Task


@dataclass(frozen=True, eq=False)
class Prediction:
    values: np.ndarray  # positions in the study's classes, or numbers
    probabilities: np.ndarray | None = None  # a column for each of the study's classes
    decision: np.ndarray | None = None  # two classes only: larger means the second class

    def take(self, positions: np.ndarray) -> "Prediction":
        probabilities, decision = (None if part is None else part[positions] for part in self.extras)
        return Prediction(self.values[positions], probabilities, decision)

    @property
    def extras(self) -> tuple[np.ndarray | None, np.ndarray | None]:
        return self.probabilities, self.decision

    @staticmethod
    def join(parts: Sequence["Prediction"]) -> "Prediction":
        probabilities, decision = (
            None if any(part is None for part in column) else np.concatenate(column)
            for column in zip(*(part.extras for part in parts), strict=True)
        )
        return Prediction(np.concatenate([part.values for part in parts]), probabilities, decision)


def distance(first: Prediction | None, second: Prediction | None) -> float:
    """The largest difference, relative to the size of the values. Infinite if a label differs or a part is absent."""
    if first is None or second is None:
        return 0.0 if first is second else np.inf
    largest = 0.0
    for one, other in zip(vars(first).values(), vars(second).values(), strict=True):
        if one is None and other is None:
            continue
        if one is None or other is None or one.shape != other.shape or (one.dtype.kind == "i" and (one != other).any()):
            return np.inf
        largest = np.max([largest, np.abs(one - other).max() / (np.abs(one).max() or 1)])
    return float(largest)


Score = Callable[[np.ndarray, Prediction, Rows], float]
Tally = Callable[[np.ndarray, Prediction, Rows, np.ndarray, int], np.ndarray]


@dataclass(frozen=True)
class MetricInfo:
    """What the record says of a metric."""

    name: str
    greater_is_better: bool
    origin: Literal["built-in", "scikit-learn", "own"] = "built-in"


@dataclass(frozen=True, eq=False, kw_only=True)
class Metric:
    """A metric is `finish` of sums that `tally` takes for each unit of rows.

    Sums add up, so thousands of resamples of the units cost one matrix product. A metric from elsewhere has
    only `exact`; one whose tally approximates has both.
    """

    name: str
    greater_is_better: bool
    origin: Literal["built-in", "scikit-learn", "own"] = "built-in"
    task: Task | None = None
    needs: Literal["values", "ranking", "probabilities"] = "values"
    bounds: tuple[float, float] = (-np.inf, np.inf)
    per_row: Callable[[np.ndarray, Prediction, Rows], np.ndarray] | None = None  # set if the metric is its mean
    tally: Tally | None = None
    finish: Callable[[np.ndarray, Rows], np.ndarray] | None = None
    exact: Score | None = None
    is_defined: Callable[[np.ndarray, Rows], bool] = lambda actual, rows: True
    trials: Callable[[np.ndarray, Rows], float] | None = None  # Wilson's n, for a metric that is like a share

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

    def lacks(self, prediction: Prediction) -> str | None:
        """Why the algorithm that made this prediction cannot be scored."""
        if self.needs == "values" or prediction.probabilities is not None:
            return None
        if self.needs == "ranking" and prediction.decision is not None:
            return None
        return "it gives no probabilities"

    def score(self, actual: np.ndarray, prediction: Prediction, rows: Rows) -> float:
        """NaN where the metric has no value on these rows."""
        if self.lacks(prediction) or not self.is_defined(actual, rows):
            return np.nan
        with np.errstate(all="ignore"):
            if self.exact:
                value = self.exact(actual, prediction, rows)
            else:
                assert self.tally and self.finish
                value = float(self.finish(self.tally(actual, prediction, rows, np.zeros(len(actual), int), 1), rows)[0])
        return value if np.isfinite(value) else np.nan
