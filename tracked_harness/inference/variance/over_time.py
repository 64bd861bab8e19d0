"""The spread of a mean over periods, whose neighbours are alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft, special

from tracked_harness.inference.variance.components import Variance, VarianceComponent

_FEWEST_WAVES, _PERIODS_PER_WAVE = 4, 2.5
_CORRELATIONS = np.linspace(0, 0.93, 10)  # that neighbouring periods may have
# The windows share their training rows, which no wave shows. Part of that is common to two algorithms, and cancels.
SCORE_FACTOR, GAP_FACTOR = 3.0, 2.3


def variance_over_time(scores: np.ndarray, factor: float) -> Variance:
    """From the slowest cosine waves in the scores, since quick ones cancel out of a mean."""
    count = scores.shape[1]
    waves = min(count - 1, max(_FEWEST_WAVES, round(count / _PERIODS_PER_WAVE)))
    slowest = fft.dct(scores, norm="ortho")[:, 1 : waves + 1]
    return Variance(_Waves(slowest / np.sqrt(count), waves, periods=count, least_factor=factor))


@dataclass(frozen=True, eq=False, kw_only=True)
class _Waves(VarianceComponent):
    """The mean is the slowest wave of all, so it varies more than these do, the more alike the periods are."""

    periods: int
    least_factor: float

    def variance_and_degrees(self, rows: Sequence[int], weights: Sequence[float]) -> tuple[float, float]:
        """Each correlation implies a variance, and counts by how well it explains the waves' sizes."""
        squares = np.square(np.asarray(weights) @ self.deviations[list(rows)])
        if not squares.any():
            return 0.0, self.degrees
        expected = _wave_variances(self.periods, len(squares))
        variances = (squares / expected).mean(axis=1)
        likelihoods = special.softmax(-np.log(expected * variances[:, None]).sum(axis=1) / 2)
        return float(max(likelihoods @ variances, self.least_factor * squares.mean())), self.degrees


def _wave_variances(periods: int, waves: int) -> np.ndarray:
    """A row for each of the correlations: how much each wave of an AR(1) series varies, where its mean varies by 1."""
    rho, number = _CORRELATIONS[:, None], np.arange(waves + 1)
    cosine = np.cos(np.pi * number / periods)
    damping = 1 + rho**2 - 2 * rho * cosine
    from_ends = np.where(number, 2, 1) * rho * (1 - rho) ** 2 * (1 + cosine) * (1 - (-1) ** number * rho**periods)
    variances = (1 - rho**2) / damping - from_ends / (periods * damping**2)
    return variances[:, 1:] / variances[:, :1]
