"""Has a search optimise the study's metric."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tracked_harness.algorithms.adapting.outputs import checked_values, predict
from tracked_harness.algorithms.nested.inner_splits import TrainingRows
from tracked_harness.data.rows import Answers, Rows
from tracked_harness.resampling.strategies import Pair
from tracked_harness.scoring.costs import with_cheapest_labels
from tracked_harness.scoring.metric import Metric


@dataclass(frozen=True)
class Scorer:
    metric: Metric
    rows: Rows

    def __call__(self, model: Any, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> float:
        if self.metric.of_estimator:
            return self.metric.sign * self.metric.of_estimator(model, X, y, sample_weight)
        prediction = predict(model, X, len(y), self.rows)
        if self.metric.lack_in(prediction) == "no-probabilities":
            raise ValueError(f"it cannot be tuned on {self.metric.name}: it gives no probabilities")
        if self.metric.costs:  # or the search would favour whatever happens to suit a threshold of one half
            prediction = with_cheapest_labels(prediction, self.metric.costs)
        answers = Answers(checked_values(y, len(y), self.rows), self.rows.classes, self.rows.positive, sample_weight)
        return self.metric.sign * self.metric.score(answers, prediction)

    def usable(self, training: TrainingRows, pairs: list[Pair]) -> list[Pair]:
        answers = self.rows.answers(training.positions)
        if not (defined := [pair for pair in pairs if self.metric.is_defined(answers.take(pair[1]))]):
            raise ValueError(f"{self.metric.name} has no value on any inner fold; use fewer inner folds")
        return defined
