"""One metric for several algorithms on the same splits: the scores, and how far their means may be off."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tracked_harness.algorithms.fitting import Fit
from tracked_harness.inference import formulas
from tracked_harness.inference.class_shares import class_share_spread
from tracked_harness.inference.tested import Tested
from tracked_harness.record.result import Basis, Estimate, Gap
from tracked_harness.resampling.splits import Scheme
from tracked_harness.scoring.metric import Metric
from tracked_harness.scoring.prediction import Prediction

FEWEST_SPLITS = 3


@dataclass(frozen=True, eq=False)
class Measurement:
    """Each array has a row for each of `names`."""

    metric: Metric
    names: list[str]
    scores: np.ndarray
    means: np.ndarray
    basis: Basis
    # The length of a row is that mean's standard error; the distance between two rows is their gap's.
    spread: np.ndarray | None = None
    degrees: int = 0
    trials: float | None = None
    independent_trials: float | None = None
    testable: bool = True

    def estimate(self, name: str) -> Estimate:
        row = self.names.index(name)
        mean, scores = float(self.means[row]), self.scores[row]
        usable = scores[~np.isnan(scores)]
        std = float(usable.std(ddof=1)) if len(usable) > 1 and not self.basis.is_root else None
        std = 0.0 if std and std < 1e-12 * abs(mean) else std
        listed = tuple(None if np.isnan(score) else score for score in scores.tolist())
        if self.spread is None:
            return Estimate(mean, std, scores=listed)
        half = formulas.t_quantile(self.degrees) * float(np.linalg.norm(self.spread[row]))
        low, high = mean - half, mean + half
        if self.basis.is_root:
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
        se = se / float(means.sum()) if self.basis.is_root and means.any() else se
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


def predictions_of(fits: Sequence[Fit]) -> list[Prediction]:
    return [fit.prediction for fit in fits if fit.prediction]


def measure(metric: Metric, fits: Mapping[str, Sequence[Fit]], tested: Tested, scheme: Scheme | None) -> Measurement:
    """Leaves out the algorithms that have no score. Without a `scheme`, the score is that of one fitted model."""
    able = {name: predictions_of(own) for name, own in fits.items() if all(map(metric.accepts, predictions_of(own)))}
    scores = np.array([[fit.scores[metric.name] for fit in fits[name]] for name in able])
    scores = scores.reshape(len(able), len(tested.splits))
    if metric.root_of and len(tested.splits) > 1 and np.isnan(scores).any():
        squares = [list(map(metric.root_of.score, tested.answers_by_split, parts)) for parts in able.values()]
        found = _measure(metric.root_of, able, np.array(squares), tested, scheme)
        kept, basis = [name in found.names for name in able], replace(found.basis, is_root=True)
        return replace(found, metric=metric, scores=scores[kept], means=np.sqrt(found.means), basis=basis)
    return _measure(metric, able, scores, tested, scheme)


def _measure(
    metric: Metric, able: dict[str, list[Prediction]], scores: np.ndarray, tested: Tested, scheme: Scheme | None
) -> Measurement:
    usable = ~np.isnan(scores).all(axis=0)
    if usable.any():
        means = scores[:, usable].mean(axis=1)
    else:
        means = np.array([metric.score(tested.answers, Prediction.join(parts)) for parts in able.values()])
    scored = ~np.isnan(means)
    names = [name for name, has_score in zip(able, scored, strict=True) if has_score]
    found = Measurement(metric, names, scores[scored], means[scored], Basis("nothing"))
    if not names:
        return found
    if metric.trials:
        trials = metric.trials(tested.rows.answers(tested.distinct))
        independent = trials if tested.rows.group is None else min(trials, tested.n_units)
        found = replace(found, trials=trials, independent_trials=independent)
    parts: list[Sequence[Prediction]] = [able[name] for name in names]
    if scheme is None or len(tested.splits) == 1:
        split = tested.splits[0]
        return _from_rows(found, parts, tested, 1 + split.n_test / split.n_train if scheme else 1)
    if usable.any():
        return _from_splits(found, parts, tested, scheme, usable)
    return replace(_from_rows(found, parts, tested, 2), testable=False, basis=Basis("pooled"))


def _centred(samples: np.ndarray, factor: float) -> np.ndarray:
    """Rows whose squared lengths are `factor` times the sample variances."""
    return (samples - samples.mean(axis=1, keepdims=True)) * np.sqrt(factor / (samples.shape[1] - 1))


def _from_splits(
    found: Measurement, parts: list[Sequence[Prediction]], tested: Tested, scheme: Scheme, usable: np.ndarray
) -> Measurement:
    count = int(usable.sum())
    basis = Basis("too-few-splits" if count < FEWEST_SPLITS else "splits", count, len(usable) - count)
    if count < FEWEST_SPLITS:
        return replace(found, basis=basis)
    share = 1 / len(usable) if scheme.kind.runs_forward else scheme.coverage.test_share
    spread = _centred(found.scores[:, usable], formulas.variance_factor(count, share))
    if scheme.stratified and found.metric.needs != "ranking":
        spread = np.hstack([spread, [class_share_spread(found.metric, part, tested, usable) for part in parts]])
    return replace(found, spread=spread, degrees=count - 1, basis=basis)


def _from_rows(found: Measurement, parts: list[Sequence[Prediction]], tested: Tested, factor: float) -> Measurement:
    """`factor` widens the test rows' own variance by what other training rows would add."""
    metric, pooled = found.metric, (Prediction.join(part) for part in parts)
    is_plain_mean = tested.rows_are_independent and tested.answers.weight is None
    if metric.per_row and is_plain_mean and len(tested.answers) >= FEWEST_SPLITS:
        samples = np.array([metric.per_row(tested.answers, prediction) for prediction in pooled])
        # The triangular factor keeps every length and distance in far fewer numbers.
        spread = np.transpose(np.linalg.qr(_centred(samples, factor / len(tested.answers)).T, mode="r"))
        return replace(found, spread=spread, degrees=len(tested.answers) - 1, basis=Basis("rows", len(tested.answers)))
    if tested.n_units >= FEWEST_SPLITS:
        samples = np.array([tested.scores_under(tested.draws_for(metric), metric, prediction) for prediction in pooled])
        samples = samples[:, ~np.isnan(samples).any(axis=0)]
        if samples.shape[1] >= 10:
            spread = _centred(samples, factor * tested.n_units / (tested.n_units - 1))
            return replace(
                found,
                spread=spread,
                degrees=min(tested.n_units - 1, _class_degrees(metric, tested)),
                basis=Basis("resamples"),
            )
    return replace(found, basis=Basis("too-few-rows"))


def _class_degrees(metric: Metric, tested: Tested) -> int:
    """A metric that weighs each class is known only as well as its rare classes are (Welch and Satterthwaite)."""
    if not tested.rows.classes or metric.per_row:
        return len(tested.distinct)
    counts = np.unique(tested.rows.actual[tested.distinct], return_counts=True)[1].astype(float)
    return max(2, round((1 / counts).sum() ** 2 / (1 / (counts**2 * np.maximum(counts - 1, 1))).sum()))
