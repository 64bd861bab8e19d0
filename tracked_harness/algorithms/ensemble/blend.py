"""An ensemble's weights, from what its members predicted for training rows that they had not seen.

Predictions are held here as numbers that can be averaged: one column of values, or a column for each class.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import nnls

from tracked_harness.algorithms.adapting.outputs import checked_values
from tracked_harness.algorithms.algorithm import Algorithm
from tracked_harness.algorithms.catalogue.self_tuning import SelfTuning
from tracked_harness.algorithms.ensemble.average import WeightedAverage
from tracked_harness.algorithms.nested.search import last_step
from tracked_harness.data.rows import Answers, Rows
from tracked_harness.scoring.prediction import Prediction

_MOST_CELLS = 200_000  # of each member's predictions: more would not move a weight
_NEGLIGIBLE = 0.005  # a weight that is not worth its member's place in a model


@dataclass(frozen=True, eq=False)
class Blend:
    made: dict[str, Any]  # by each member that has a weight: its model, or its predictions for the test rows
    weights: dict[str, float]
    held_out: np.ndarray
    answers: Answers  # of the training rows

    @classmethod
    def of(cls, made: Mapping[str, Any], held_out: Mapping[str, np.ndarray], answers: Answers) -> "Blend":
        if not held_out:
            raise ValueError("all its members failed")
        weights = best_weights(held_out, answers)
        made = {name: made[name] for name, weight in weights.items() if weight}
        return cls(made, weights, np.sum([weights[name] * held_out[name] for name in made], axis=0), answers)

    def prediction(self) -> Prediction:
        return as_prediction(
            np.sum([self.weights[name] * one for name, one in self.made.items()], axis=0), self.answers
        )

    def model(self) -> WeightedAverage:
        model = WeightedAverage(self.made, self.weights, list(self.answers.classes))
        model.held_out_ = self.held_out
        return model


def keeps_held_out(algorithm: Algorithm) -> bool:
    """In a Pipeline that is not ours, a sampler may have changed the rows."""
    is_named = algorithm.info.source.kind == "catalogue"
    return bool(algorithm.members) or (is_named and isinstance(last_step(algorithm.model), SelfTuning))


def own_held_out(fitted: Any, rows: Rows) -> np.ndarray:
    """Lined up with the study's classes."""
    if not rows.classes:
        return last_step(fitted).held_out_
    seen = checked_values(fitted.classes_, len(fitted.classes_), rows)
    return (last_step(fitted).held_out_ @ np.eye(len(rows.classes))[seen]).astype(np.float32)


def as_numbers(prediction: Prediction, rows: Rows) -> np.ndarray:
    if rows.classes and prediction.probabilities is None:
        raise ValueError("it gives no probabilities")
    return prediction.values[:, None] if prediction.probabilities is None else prediction.probabilities


def as_prediction(numbers: np.ndarray, rows: Rows | Answers) -> Prediction:
    if not rows.classes:
        return Prediction(numbers[:, 0])
    return Prediction(numbers.argmax(axis=1).astype(np.int32), numbers.astype(float).clip(0, 1))


def best_weights(held_out: Mapping[str, np.ndarray], answers: Answers) -> dict[str, float]:
    """Non-negative, adding up to one, and with the least squared error on the rows that all have predicted."""
    known = np.flatnonzero(~np.any([np.isnan(numbers[:, 0]) for numbers in held_out.values()], axis=0))
    if not len(known):
        return dict.fromkeys(held_out, 1 / len(held_out))
    known = known[:: 1 + len(known) * max(1, len(answers.classes)) // _MOST_CELLS]
    actual = np.eye(len(answers.classes))[answers.actual[known]] if answers.classes else answers.actual[known, None]
    roots = 1 if answers.weight is None else np.sqrt(answers.weight[known, None])
    errors = np.column_stack([((numbers[known] - actual) * roots).ravel() for numbers in held_out.values()])
    sizes = np.linalg.norm(errors, axis=0)
    if sizes.min() == 0:
        return {name: float(place == sizes.argmin()) for place, name in enumerate(held_out)}
    # Asking for small errors and a sum near one gives a multiple of the best weights that sum to exactly one.
    weights = nnls(np.vstack([errors / sizes, sizes.min() / sizes]), np.r_[np.zeros(len(errors)), 1])[0] / sizes
    weights[weights < min(_NEGLIGIBLE * weights.sum(), weights.max())] = 0
    return dict(zip(held_out, (weights / weights.sum()).tolist(), strict=True))


def mean_weights(by_split: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Over the splits that have any. A member that failed on one has none there."""
    known = [weights for weights in by_split if weights]
    names = dict.fromkeys(name for weights in known for name in weights)
    return {name: float(np.mean([weights.get(name, 0) for weights in known])) for name in names}
