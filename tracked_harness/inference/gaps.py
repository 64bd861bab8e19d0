"""Paired gaps between algorithms, each with its own interval and p-value."""

import numpy as np

from tracked_harness.inference import formulas
from tracked_harness.inference.measure import Measurement
from tracked_harness.inference.spread import Spread
from tracked_harness.record.result import Gap


class Pairing:
    """Gaps come from rows or groups, which are many, unless the splits are themselves the independent units."""

    def __init__(self, found: Measurement, is_tested: bool = True) -> None:
        self.found, self.metric = found, found.metric
        self.source, self._spread = _source_and_spread(found.squared or found) if is_tested else (None, None)

    def gap(self, first: str, second: str) -> Gap:
        found = self.found
        rows = [found.names.index(first), found.names.index(second)]
        means = found.means[rows]
        gap, noise = float(means[0] - means[1]), 1e-9 * float(np.abs(means).max())
        if self._spread is None:
            return Gap(first, second, gap)
        se, degrees = self._spread.error(*rows)
        se = se / float(means.sum()) if found.squared and means.any() else se
        if se <= noise:
            degrees = self._spread.parts[0].degrees  # or rounding errors would set them
            if abs(gap) <= noise:
                gap = se = 0.0
            elif found.trials:
                se = self._error_of_shares(means, found.trials)
            else:
                return Gap(first, second, gap)  # the same gap everywhere says nothing of its spread
        quantile = formulas.t_quantile(degrees)
        if found.trials and self.metric.needs == "values":
            # Two algorithms that agree on all of n labels may still differ on about 4 in n.
            se = max(se, formulas.wilson(0, found.trials)[1] / quantile)
        p = formulas.two_sided_p(gap, se, degrees) if se else 1.0
        return Gap(first, second, gap, se, gap - quantile * se, gap + quantile * se, p, degrees=degrees)

    def _error_of_shares(self, means: np.ndarray, trials: float) -> float:
        tested = self.found.tested
        independent = trials if tested.rows.group is None else min(trials, tested.n_units)
        reach = [np.abs(np.subtract(formulas.wilson(mean, independent), mean)).max() for mean in means]
        return float(np.hypot(*reach)) / formulas.Z


def _source_and_spread(found: Measurement) -> tuple[str | None, Spread | None]:
    tested = found.tested
    if found.basis.source in ("nothing", "pooled"):
        return None, None
    if tested.windows and len(tested.splits) > 1:
        return "windows", found.spread
    units = "periods" if tested.windows else "rows" if tested.rows.group is None else "groups"
    if tested.each_split_is_a_unit or found.basis.source == "rows":
        return units, found.spread
    return (units, found.over_rows) if found.over_rows else ("splits", found.spread)
