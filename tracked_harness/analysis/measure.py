"""One metric for several algorithms on the same splits: the scores, and how far their means may be off."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tracked_harness.analysis import formulas
from tracked_harness.analysis.class_shares import class_share_spread
from tracked_harness.analysis.result import Estimate, Gap
from tracked_harness.analysis.tested import Tested
from tracked_harness.metrics.base import Metric, Prediction
from tracked_harness.metrics.builtin import BUILT_IN
from tracked_harness.resampling.splits import Scheme

FEWEST_SPLITS = 3


@dataclass(frozen=True, eq=False)
class Measurement:
    """Each array has a row for each of `names`."""

    metric: Metric
    names: list[str]
    scores: np.ndarray
    means: np.ndarray
    method: str
    # The length of a row is that mean's standard error; the distance between two rows is their gap's.
    spread: np.ndarray | None = None
    degrees: int = 0
    trials: float | None = None
    independent_trials: float | None = None
    testable: bool = True
    squared: bool = False  # the spread is that of the squared means: RMSE, judged as MSE

    def estimate(self, name: str) -> Estimate:
        row = self.names.index(name)
        mean, scores = float(self.means[row]), self.scores[row]
        usable = scores[~np.isnan(scores)]
        std = float(usable.std(ddof=1)) if len(usable) > 1 and not self.squared else None
        std = 0.0 if std and std < 1e-12 * abs(mean) else std
        listed = tuple(None if np.isnan(score) else score for score in scores.tolist())
        if self.spread is None:
            return Estimate(mean, std, scores=listed)
        half = formulas.t_quantile(self.degrees) * float(np.linalg.norm(self.spread[row]))
        low, high = mean - half, mean + half
        if self.squared:
            low, high = max(mean**2 - half, 0) ** 0.5, (mean**2 + half) ** 0.5
        if self.trials:
            ends = formulas.wilson(mean, self.trials)
            low, high = min(low, ends[0]), max(high, ends[1])
        return Estimate(
            mean, std, max(low, float(self.metric.bounds[0])), min(high, float(self.metric.bounds[1])), listed
        )

    def gap(self, first: str, second: str) -> Gap:
        rows = [self.names.index(first), self.names.index(second)]
        means = self.means[rows]
        gap, noise = float(means[0] - means[1]), 1e-9 * float(np.abs(means).max())
        if self.spread is None or not self.testable:
            return Gap(first, second, gap)
        se = float(np.linalg.norm(self.spread[rows[0]] - self.spread[rows[1]]))
        se = se / float(means.sum()) if self.squared and means.any() else se
        if se <= noise and abs(gap) <= noise:
            gap = se = 0.0
        elif se <= noise:
            # The same gap on every split says nothing of its spread. For a share, the number of rows still does.
            if not self.independent_trials:
                return Gap(first, second, gap)
            reach = [np.abs(np.subtract(formulas.wilson(mean, self.independent_trials), mean)).max() for mean in means]
            se = float(np.hypot(*reach)) / formulas.Z
        quantile = formulas.t_quantile(self.degrees)
        if self.trials and self.metric.needs == "values":
            # Two algorithms that agree on all of n labels may still differ on about 4 in n.
            se = max(se, formulas.wilson(0, self.trials)[1] / quantile)
        p = formulas.two_sided_p(gap, se, self.degrees) if se else 1.0
        return Gap(first, second, gap, se, gap - quantile * se, gap + quantile * se, p)


def measure(
    metric: Metric, predictions: Mapping[str, Sequence[Prediction]], tested: Tested, scheme: Scheme | None
) -> Measurement:
    """Leaves out the algorithms that have no score. Without a `scheme`, the score is that of one fitted model."""
    rows = tested.rows
    able = {name: parts for name, parts in predictions.items() if not any(map(metric.lacks, parts))}
    scores = np.array(
        [
            [metric.score(*pair, rows) for pair in zip(tested.actual_by_split, parts, strict=True)]
            for parts in able.values()
        ]
    ).reshape(len(able), len(tested.splits))
    usable = ~np.isnan(scores).all(axis=0)
    if metric is BUILT_IN["rmse"] and able and len(tested.splits) > 1 and not usable.all():
        squares = measure(BUILT_IN["mse"], able, tested, scheme)
        method = "One-row splits have no RMSE, so it is the root of the mean MSE, and is tested as the MSE."
        kept, means = [name in squares.names for name in able], np.sqrt(squares.means)
        return replace(squares, metric=metric, scores=scores[kept], means=means, squared=True, method=method)
    if usable.any():
        means = scores[:, usable].mean(axis=1)
    else:
        means = np.array([metric.score(tested.actual, Prediction.join(parts), rows) for parts in able.values()])
    scored = ~np.isnan(means)
    names = [name for name, has_score in zip(able, scored, strict=True) if has_score]
    found = Measurement(metric, names, scores[scored], means[scored], "No algorithm has this score.")
    if not names:
        return found
    if metric.trials:
        trials = metric.trials(rows.actual[tested.distinct], rows)
        found = replace(
            found, trials=trials, independent_trials=trials if rows.group is None else min(trials, tested.n_units)
        )
    parts = [able[name] for name in names]
    if scheme is None or len(tested.splits) == 1:
        split = tested.splits[0]
        return _from_rows(found, parts, tested, 1 + split.n_test / split.n_train if scheme else 1)
    if usable.any():
        return _from_splits(found, parts, tested, scheme, usable)
    method = "No single split has a value, so it is pooled over all of them. Pooling biases it, so it is not tested."
    return replace(_from_rows(found, parts, tested, 2), testable=False, method=method)


def _centred(samples: np.ndarray, factor: float) -> np.ndarray:
    """Rows whose squared lengths are `factor` times the sample variances."""
    return (samples - samples.mean(axis=1, keepdims=True)) * np.sqrt(factor / (samples.shape[1] - 1))


def _from_splits(
    found: Measurement, parts: list[Sequence[Prediction]], tested: Tested, scheme: Scheme, usable: np.ndarray
) -> Measurement:
    count = int(usable.sum())
    left_out = f" It has no value on {len(usable) - count} of {len(usable)} splits." if count < len(usable) else ""
    if count < FEWEST_SPLITS:
        return replace(found, method=f"Under {FEWEST_SPLITS} usable splits there is no interval or test.{left_out}")
    share = 1 / len(usable) if scheme.strategy == "forward" else scheme.coverage.test_share
    spread = _centred(found.scores[:, usable], formulas.variance_factor(count, share))
    if scheme.stratified and found.metric.needs != "ranking":
        spread = np.hstack([spread, [class_share_spread(found.metric, part, tested, usable) for part in parts]])
    method = f"Mean of {count:,} splits, with a t-interval corrected for their overlap.{left_out}"
    return replace(found, spread=spread, degrees=count - 1, method=method)


def _from_rows(found: Measurement, parts: list[Sequence[Prediction]], tested: Tested, factor: float) -> Measurement:
    """`factor` widens the test rows' own variance by what other training rows would add."""
    metric, pooled = found.metric, (Prediction.join(part) for part in parts)
    if metric.per_row and tested.rows_are_independent and len(tested.actual) >= FEWEST_SPLITS:
        samples = np.array([metric.per_row(tested.actual, prediction, tested.rows) for prediction in pooled])
        # The triangular factor keeps every length and distance in far fewer numbers.
        spread = np.transpose(np.linalg.qr(_centred(samples, factor / len(tested.actual)).T, mode="r"))
        method = f"One test set, with a t-interval from its {len(tested.actual):,} rows."
        return replace(found, spread=spread, degrees=len(tested.actual) - 1, method=method)
    if tested.n_units >= FEWEST_SPLITS:
        samples = np.array([tested.scores_under(tested.draws_for(metric), metric, prediction) for prediction in pooled])
        samples = samples[:, ~np.isnan(samples).any(axis=0)]
        if samples.shape[1] >= 10:
            spread = _centred(samples, factor * tested.n_units / (tested.n_units - 1))
            method = "One test set, with an interval from a paired bootstrap of its rows, groups or periods."
            return replace(
                found, spread=spread, degrees=min(tested.n_units - 1, _class_degrees(metric, tested)), method=method
            )
    return replace(found, method="The test set has too few rows or groups for an interval or a test.")


def _class_degrees(metric: Metric, tested: Tested) -> int:
    """A metric that weighs each class is known only as well as its rare classes are (Welch and Satterthwaite)."""
    if not tested.rows.classes or metric.per_row:
        return len(tested.distinct)
    counts = np.unique(tested.rows.actual[tested.distinct], return_counts=True)[1].astype(float)
    return max(2, round((1 / counts).sum() ** 2 / (1 / (counts**2 * np.maximum(counts - 1, 1))).sum()))
