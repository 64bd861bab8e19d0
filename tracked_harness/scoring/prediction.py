"""What an algorithm said about some rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True, eq=False)
class Prediction:
    values: np.ndarray  # positions in the study's classes, or numbers
    probabilities: np.ndarray | None = None  # a column for each of the study's classes
    decision: np.ndarray | None = None  # two classes only: larger means the second class
    is_float32: bool = False  # the model gave its probabilities so, and those near 0 or 1 may have been rounded
    scale: np.ndarray | None = None  # the naive forecast's error in training; `Plan.scored` adds it where it is needed

    def take(self, positions: np.ndarray) -> "Prediction":
        parts = (*self.extras, self.scale)
        probabilities, decision, scale = (None if part is None else part[positions] for part in parts)
        return replace(self, values=self.values[positions], probabilities=probabilities, decision=decision, scale=scale)

    @property
    def extras(self) -> tuple[np.ndarray | None, np.ndarray | None]:
        return self.probabilities, self.decision

    @staticmethod
    def join(parts: Sequence["Prediction"]) -> "Prediction":
        probabilities, decision, scale = (
            None if any(part is None for part in column) else np.concatenate(column)
            for column in zip(*((*part.extras, part.scale) for part in parts), strict=True)
        )
        values = np.concatenate([part.values for part in parts])
        return Prediction(values, probabilities, decision, all(part.is_float32 for part in parts), scale)


def distance(first: Prediction | None, second: Prediction | None) -> float:
    """The largest difference, relative to the size of the values. Infinite if a label differs or a part is absent."""
    if first is None or second is None:
        return 0.0 if first is second else np.inf
    largest = 0.0
    for one, other in zip((first.values, *first.extras), (second.values, *second.extras), strict=True):
        if one is None and other is None:
            continue
        if one is None or other is None or one.shape != other.shape or (one.dtype.kind == "i" and (one != other).any()):
            return np.inf
        largest = np.max([largest, np.abs(one - other).max() / (np.abs(one).max() or 1)])
    return float(largest)
