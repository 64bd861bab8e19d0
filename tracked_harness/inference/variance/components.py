"""How far the algorithms' scores would move on another sample, in a form that gives any gap's error too."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class StandardError(NamedTuple):
    se: float
    degrees: float


@dataclass(frozen=True, eq=False)
class VarianceComponent:
    """A row for each algorithm. Its length is a standard error, and the distance between two rows is their gap's."""

    deviations: np.ndarray
    degrees: float
    by_unit: bool = False  # each column is an independent unit, so a few that carry the variance leave few degrees

    def variance_and_degrees(self, rows: Sequence[int], weights: Sequence[float]) -> tuple[float, float]:
        squares = np.square(np.asarray(weights) @ self.deviations[list(rows)])
        variance = float(squares.sum())
        if not (self.by_unit and variance):
            return variance, self.degrees
        unevenness = float(np.square(squares / variance).sum()) - 1 / len(squares)  # (kurtosis − 1) / n
        return variance, min(self.degrees, 2 / max(unevenness, 1e-12))


class Variance:
    """Parts whose variances add up."""

    def __init__(self, *parts: VarianceComponent) -> None:
        self.parts = parts

    def error(self, rows: Sequence[int], weights: Sequence[float]) -> StandardError:
        """Of a weighted sum of scores: (1, −1) for a gap. The degrees of freedom are Satterthwaite's."""
        found = [part.variance_and_degrees(rows, weights) for part in self.parts]
        total = sum(variance for variance, _ in found)
        if not total:
            return StandardError(0.0, found[0][1])
        return StandardError(total**0.5, 1 / sum((variance / total) ** 2 / degrees for variance, degrees in found))


def centred(samples: np.ndarray, factor: float | np.ndarray) -> np.ndarray:
    """Rows whose squared lengths are `factor` times the sample variances."""
    return (samples - samples.mean(axis=1, keepdims=True)) * np.sqrt(factor / (samples.shape[1] - 1))
