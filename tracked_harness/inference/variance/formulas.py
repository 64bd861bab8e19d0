"""The textbook formulas."""

import numpy as np
from scipy import special

ALPHA = 0.05
Z = float(special.ndtri(1 - ALPHA / 2))
VARIANCE_FLOOR = 1.75


def variance_factor(n_splits: int, test_share: float, floor: float = VARIANCE_FLOOR) -> float:
    """Nadeau and Bengio's factor for scores whose training sets overlap.

    Without the floor, more repeats of the same rows would make certainty out of nothing.
    """
    return max(1 / n_splits + test_share / (1 - test_share), floor * test_share)


def t_quantile(degrees: float, tail: float = ALPHA / 2) -> float:
    return float(special.stdtrit(degrees, 1 - tail))


def two_sided_p(gap: float, se: float, degrees: float) -> float:
    return max(float(2 * special.stdtr(degrees, -abs(gap) / se)), 1e-300)


def wilson(share: float, trials: float) -> tuple[float, float]:
    share = min(max(share, 0.0), 1.0)
    centre = share + Z**2 / (2 * trials)
    half = Z * (share * (1 - share) / trials + Z**2 / (4 * trials**2)) ** 0.5
    scale = 1 + Z**2 / trials
    return (centre - half) / scale, (centre + half) / scale


def holm(p_values: list[float], size: int = 0) -> list[float]:
    """`size` is that of the family, if it has more tests than these."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * (max(size, len(order)) - np.arange(len(order))))
    return np.minimum(adjusted, 1).tolist()


def point_632(out_of_bag: float, apparent: float, no_information: float) -> tuple[float, float]:
    """Efron and Tibshirani's .632 and .632+ estimates of a loss."""
    plain = 0.368 * apparent + 0.632 * out_of_bag
    capped = min(out_of_bag, no_information)
    overfit = (capped - apparent) / (no_information - apparent) if capped > apparent else 0.0
    return plain, plain + (capped - apparent) * 0.368 * 0.632 * overfit / (1 - 0.368 * overfit)
