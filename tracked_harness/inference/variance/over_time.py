"""The spread of a mean over periods, whose neighbours are alike."""

import numpy as np
from scipy import fft

from tracked_harness.inference.variance.spread import Part, Spread

_FEWEST_WAVES, _PERIODS_PER_WAVE = 4, 2.5
# The windows share their training rows, which no wave shows. Part of that is common to two algorithms, and cancels.
SCORE_FACTOR, GAP_FACTOR = 3.0, 2.3


def spread_over_time(scores: np.ndarray, factor: float) -> Spread:
    """From the slowest cosine waves in the scores, since quick ones cancel out of a mean (Lazarus and others, 2018)."""
    count = scores.shape[1]
    waves = min(count - 1, max(_FEWEST_WAVES, round(count / _PERIODS_PER_WAVE)))
    slowest = fft.dct(scores, norm="ortho")[:, 1 : waves + 1]
    return Spread(Part(slowest * np.sqrt(factor / (waves * count)), waves))
