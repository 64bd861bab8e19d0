"""Paired gaps between algorithms, each with its own interval and p-value."""

import numpy as np
from scipy import special

from tracked_harness.inference.variance import formulas
from tracked_harness.inference.variance.components import StandardError, Variance
from tracked_harness.inference.variance.measure import Measurement, half_width, perfect_loss
from tracked_harness.inference.variance.over_time import GAP_FACTOR, variance_over_time
from tracked_harness.record.result import Gap

_SKEW, _MOST_REACH = 2, 1


class PairedTest:
    """Gaps come from rows or groups, which are many, unless the splits are themselves the independent units."""

    def __init__(self, found: Measurement, is_tested: bool = True) -> None:
        self.found, self.metric = found, found.metric
        self.source, self._variance = _source_and_variance(found.squared or found) if is_tested else (None, None)

    def gap(self, first: str, second: str) -> Gap:
        found = self.found
        rows = [found.names.index(first), found.names.index(second)]
        means = found.means[rows]
        gap, noise = float(means[0] - means[1]), 1e-9 * float(np.abs(means).max())
        if self._variance is None:
            return Gap(first, second, gap)
        plain = self._error(rows, [1, -1])
        se, degrees = min(plain, self._error(rows, self._of_ratio(rows))) if self.source == "windows" else plain
        if se <= noise:
            degrees = self._variance.parts[0].degrees  # or rounding errors would set them
            if abs(gap) <= noise:
                gap = se = 0.0
            elif found.trials:
                se = self._error_of_shares(means, found.trials)
            else:
                return Gap(first, second, gap)  # the same gap everywhere says nothing of its spread
        quantile = formulas.t_quantile(degrees)
        if found.trials and self.metric.needs == "values":
            # Two algorithms that agree on all of n labels may still differ on about 4 in n.
            unseen = formulas.wilson(0, found.trials)[1] / quantile
            se = float(np.hypot(se, unseen)) if len(found.tested.splits) == 1 else max(se, unseen)
        p = formulas.two_sided_p(gap, se, degrees) if se else 1.0
        near, far = quantile * se, quantile * se * self._stretch(rows[int(self.metric.sign * gap > 0)])
        if self.source == "windows" and gap:
            # A ratio shows which is better. By how much is known no better than the difference is, on the log scale.
            half = quantile * plain.se
            near, far = max(near, -abs(gap) * float(np.expm1(-half / abs(gap)))), max(far, half)
            se = near / quantile
        low, high = (gap - near, gap + far) if gap > 0 else (gap - far, gap + near)
        return Gap(first, second, gap, se, low, high, p, degrees=degrees)

    def _error(self, rows: list[int], contrast: list[float]) -> StandardError:
        assert self._variance
        error, total = self._variance.error(rows, contrast), float(self.found.means[rows].sum())
        return error._replace(se=error.se / total) if self.found.squared and total else error

    def _of_ratio(self, rows: list[int]) -> list[float]:
        """Over time, losses swell and shrink by factors, so the ratio of their means may be steadier than their gap.

        A score's loss is its distance from a perfect one. Their logarithmic mean scales the error back to the gap's.
        """
        perfect = self.metric.perfect
        if perfect is None:
            return [1, -1]
        least = 0.5 / self.found.trials if self.found.trials else 0  # no mistake at all counts as half of one
        first, second = np.maximum(np.abs((self.found.squared or self.found).means[rows] - perfect), least)
        if not first or not second:
            return [1, -1]
        between = second * special.exprel(np.log(first / second))
        return [between / first, -between / second]

    def _stretch(self, worse: int) -> float:
        """A gap is skewed as the larger loss is, so its far end reaches further the less that loss is known."""
        found, perfect = self.found.squared or self.found, perfect_loss(self.metric)
        if perfect is None or self._variance is None or found.means[worse] == perfect:
            return 1
        reach = min(half_width(self._variance, worse) / abs(float(found.means[worse]) - perfect), _MOST_REACH)
        return float(special.exprel(_SKEW * reach))

    def _error_of_shares(self, means: np.ndarray, trials: float) -> float:
        tested = self.found.tested
        independent = trials if tested.rows.group is None else min(trials, tested.n_units)
        reach = [np.abs(np.subtract(formulas.wilson(mean, independent), mean)).max() for mean in means]
        return float(np.hypot(*reach)) / formulas.Z


def _source_and_variance(found: Measurement) -> tuple[str | None, Variance | None]:
    tested = found.tested
    if found.basis.source in ("nothing", "pooled"):
        return None, None
    if tested.windows and len(tested.splits) > 1:
        by_window = found.scores[:, ~np.isnan(found.scores).any(axis=0)]
        return "windows", found.variance and variance_over_time(by_window, GAP_FACTOR)
    units = "periods" if tested.windows else "rows" if tested.rows.group is None else "groups"
    if tested.each_split_is_a_unit or found.basis.source == "rows":
        return units, found.variance
    return (units, found.over_rows) if found.over_rows else ("splits", found.variance)
