"""One metric's scores for several algorithms, and their intervals."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.inference.variance import formulas
from tracked_harness.inference.variance.class_shares import class_share_deviations
from tracked_harness.inference.variance.components import Variance, VarianceComponent, centred
from tracked_harness.inference.variance.out_of_fold import OutOfFoldRows
from tracked_harness.inference.variance.over_rows import FEWEST, rare_class_factors, variance_over_rows
from tracked_harness.inference.variance.over_time import SCORE_FACTOR, variance_over_time
from tracked_harness.record.result import Basis, Estimate
from tracked_harness.resampling.splits import Scheme
from tracked_harness.scoring.constants import best_constant
from tracked_harness.scoring.metric import Metric
from tracked_harness.scoring.prediction import Prediction

FEWEST_SPLITS = FEWEST
_MOST_REACH = 10


@dataclass(frozen=True, eq=False)
class Measurement:
    """Each array and list has a row for each of `names`."""

    metric: Metric
    names: list[str]
    made: list[list[Prediction]]
    scores: np.ndarray  # by split
    means: np.ndarray
    tested: OutOfFoldRows
    scheme: Scheme | None  # without one, a score is that of one fitted model
    basis: Basis
    variance: Variance | None = None
    squared: "Measurement | None" = None  # of the metric that this one is the root of, where that stands in

    @cached_property
    def usable(self) -> np.ndarray:
        return ~np.isnan(self.scores).all(axis=0)

    @cached_property
    def trials(self) -> float | None:
        return self.metric.trials(self.tested.rows.answers(self.tested.distinct)) if self.metric.trials else None

    @cached_property
    def over_rows(self) -> Variance | None:
        return variance_over_rows(self.metric, self.made, self.scores, self.tested, self.scheme)

    @cached_property
    def reach_of_constant(self) -> float:
        """The relative half-width for the loss of a constant, at most 1, which shows how long the target's tail is."""
        answers, perfect = self.tested.evenly_weighted, perfect_loss(self.metric)
        if answers.classes or perfect is None or not self.metric.tally or self.tested.windows:
            return 0
        constant = best_constant(self.metric, answers, self.metric.score, len(answers), seed=0)
        loss = abs(self.metric.score(answers, constant) - perfect)
        if not loss > 0:
            return 0
        variance = variance_over_rows(self.metric, [[constant]], np.empty((1, 0)), self.tested, self.scheme)
        return min(half_width(variance, 0) / loss, 1) if variance else 0

    def estimate(self, name: str) -> Estimate:
        row = self.names.index(name)
        mean, scores = float(self.means[row]), self.scores[row]
        usable = scores[~np.isnan(scores)]
        std = float(usable.std(ddof=1)) if len(usable) > 1 and not self.squared else None
        std = 0.0 if std and std < 1e-12 * abs(mean) else std
        listed = tuple(None if np.isnan(score) else score for score in scores.tolist())
        if self.variance is None:
            return Estimate(mean, std, scores=listed)
        low, high = np.sqrt(self.squared._interval(row)).tolist() if self.squared else self._interval(row)
        return Estimate(mean, std, low, high, listed)

    def _interval(self, row: int) -> tuple[float, float]:
        assert self.variance
        mean, half = float(self.means[row]), half_width(self.variance, row)
        perfect = perfect_loss(self.metric)
        low, high = (mean - half, mean + half) if perfect is None else self._skewed_interval(row, half, perfect)
        if self.trials:
            ends = formulas.wilson(mean, self.trials)
            low, high = min(low, ends[0]), max(high, ends[1])
        return max(low, float(self.metric.bounds[0])), min(high, float(self.metric.bounds[1]))

    def _skewed_interval(self, row: int, half: float, perfect: float) -> tuple[float, float]:
        """On the log scale. A sample that lacks the rare large losses has both a low mean and a low variance."""
        loss = abs(float(self.means[row]) - perfect)
        least = _on_log_scale(loss, half)[0]
        # An unstable model's other errors hide the tail, so the target's own sets the least reach on the bad side.
        most = _on_log_scale(loss, max(half, loss * self.reach_of_constant))[1]
        if self.basis.source == "splits" and self.metric.tally and self.over_rows:
            pooled = self.metric.score(self.tested.evenly_weighted, Prediction.join(self.made[row]))
            most = max(most, _on_log_scale(abs(pooled - perfect), half_width(self.over_rows, row))[1])
        return (perfect - most, perfect - least) if self.metric.greater_is_better else (perfect + least, perfect + most)


def perfect_loss(metric: Metric) -> float | None:
    """The best score of a metric that has one, and no worst."""
    return metric.perfect if np.isinf(metric.bounds).any() else None


def half_width(variance: Variance, row: int) -> float:
    se, degrees = variance.error([row], [1])
    return formulas.t_quantile(degrees) * se


def _on_log_scale(loss: float, half: float) -> tuple[float, float]:
    reach = min(half / loss, _MOST_REACH) if loss else 0.0
    # The error is itself too small where the loss is, so the bad side reaches further still.
    return loss * math.exp(-reach), loss * math.exp(reach + min(reach, 1) ** 2 / 2)


def predictions_of(fits: Sequence[Fit]) -> list[Prediction]:
    return [fit.prediction for fit in fits if fit.prediction]


def measure(
    metric: Metric, fits: Mapping[str, Sequence[Fit]], tested: OutOfFoldRows, scheme: Scheme | None
) -> Measurement:
    """Leaves out the algorithms that have no score. Without a `scheme`, the score is that of one fitted model."""
    able = {name: predictions_of(own) for name, own in fits.items() if all(map(metric.accepts, predictions_of(own)))}
    scores = np.array([[fit.scores[metric.name] for fit in fits[name]] for name in able])
    scores = scores.reshape(len(able), len(tested.splits))
    if metric.root_of and len(tested.splits) > 1 and np.isnan(scores).any():
        squares = [list(map(metric.root_of.score, tested.answers_by_split, parts)) for parts in able.values()]
        found = _measure(metric.root_of, able, np.array(squares), tested, scheme)
        kept, basis = [name in found.names for name in able], replace(found.basis, is_root=True)
        return replace(
            found, metric=metric, scores=scores[kept], means=np.sqrt(found.means), basis=basis, squared=found
        )
    return _measure(metric, able, scores, tested, scheme)


def _measure(
    metric: Metric, able: dict[str, list[Prediction]], scores: np.ndarray, tested: OutOfFoldRows, scheme: Scheme | None
) -> Measurement:
    usable = ~np.isnan(scores).all(axis=0)
    if usable.any():
        means = scores[:, usable].mean(axis=1)
    else:
        means = np.array([metric.score(tested.answers, Prediction.join(parts)) for parts in able.values()])
    found = with_scores(metric, able, scores, means, tested, scheme)
    if not found.names:
        return found
    if scheme is None or len(tested.splits) == 1:
        return from_rows(found)
    if usable.any():
        return _from_splits(found, scheme)
    return replace(from_rows(found), basis=Basis("pooled"))


def with_scores(
    metric: Metric,
    made: dict[str, list[Prediction]],
    scores: np.ndarray,
    means: np.ndarray,
    tested: OutOfFoldRows,
    scheme: Scheme | None,
) -> Measurement:
    """Of the algorithms that have a mean, and as yet without a spread."""
    scored = ~np.isnan(means)
    names = [name for name, has_score in zip(made, scored, strict=True) if has_score]
    parts = [made[name] for name in names]
    return Measurement(metric, names, parts, scores[scored], means[scored], tested, scheme, Basis("nothing"))


def from_rows(found: Measurement) -> Measurement:
    if found.over_rows is None:
        return replace(found, basis=Basis("too-few-rows"))
    return replace(found, variance=found.over_rows, basis=Basis("rows", len(found.tested.distinct)))


def _from_splits(found: Measurement, scheme: Scheme) -> Measurement:
    usable, metric = found.usable, found.metric
    count = int(usable.sum())
    source = "too-few-splits" if count < FEWEST_SPLITS else "windows" if found.tested.windows else "splits"
    found = replace(found, basis=Basis(source, count, len(usable) - count))
    if count < FEWEST_SPLITS:
        return found
    if found.tested.windows:
        return replace(found, variance=variance_over_time(found.scores[:, usable], SCORE_FACTOR))
    factor = formulas.variance_factor(count, scheme.coverage.test_share)
    deviations = centred(found.scores[:, usable], factor * rare_class_factors(metric, found.made, found.tested))
    if scheme.stratified and not (metric.needs == "ranking" and found.tested.rows.classes):
        shares = [class_share_deviations(metric, parts, found.tested, usable) for parts in found.made]
        deviations = np.hstack([deviations, shares])
    return replace(
        found, variance=Variance(VarianceComponent(deviations, count - 1, by_unit=found.tested.each_split_is_a_unit))
    )
