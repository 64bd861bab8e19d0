"""The spread of scores from the rows, or groups, that they were measured on."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from tracked_harness.data.rows import Answers
from tracked_harness.inference.variance.class_shares import is_total
from tracked_harness.inference.variance.components import Variance, VarianceComponent, centred
from tracked_harness.inference.variance.out_of_fold import Bundles, OutOfFoldRows
from tracked_harness.resampling.splits import Scheme
from tracked_harness.scoring.built_in.sums import class_sizes, effective_sizes
from tracked_harness.scoring.metric import Metric
from tracked_harness.scoring.prediction import Prediction

FEWEST = 3  # splits, rows or groups that an interval needs
_FEWEST_RESAMPLES = 10
_SHARE_OF_SPLITS = 0.25
_PER_EXTRA_CALL, _NEGLIGIBLE = 0.3, 0.02


def variance_over_rows(
    metric: Metric,
    made: Sequence[Sequence[Prediction]],
    scores: np.ndarray,
    tested: OutOfFoldRows,
    scheme: Scheme | None,
) -> Variance | None:
    """`made` and `scores` have a row for each algorithm. Without a `scheme`, each is one fitted model."""
    if tested.n_units < FEWEST or not (metric.tally or metric.exact):
        return None
    # Other rows would also train other models. At most, that adds as much variance as testing on them does.
    factor = np.ones((len(made), 1))
    if scheme:
        factor = (1 + min(1, tested.tested_per_trained)) * rare_class_factors(metric, made, tested)
    others = []
    usable = scores[:, ~np.isnan(scores).any(axis=0)]
    if tested.has_repeats and usable.shape[1] >= FEWEST:
        # A row's mean over its repeats hides how unstable the models are, and the splits' scores show it.
        share_tested = len(tested.answers) / len(tested.splits) / len(tested.distinct)
        others.append(VarianceComponent(centred(usable, factor * _SHARE_OF_SPLITS * share_tested), usable.shape[1] - 1))
        factor *= 1 - _SHARE_OF_SPLITS
    if not metric.tally:
        part = _by_resampling(metric, made, tested, factor)
        return Variance(part, *others) if part else None
    by_class = bool(scheme and scheme.stratified and tested.rows.classes and len(tested.splits) > 1)
    bundles, answers = tested.bundles(by_class), tested.evenly_weighted
    influence = np.array([_influence(metric, answers, _pooled(metric, own), bundles) for own in made])
    if by_class:
        # The class shares reach the test rows, but barely change what is learnt, so they count once.
        influence, between = _within_and_between_classes(influence, bundles)
        others.append(VarianceComponent(between, bundles.count - 1))
    return Variance(VarianceComponent(influence * np.sqrt(factor), bundles.count - 1, by_unit=True), *others)


def rare_class_factors(metric: Metric, made: Sequence[Sequence[Prediction]], tested: OutOfFoldRows) -> np.ndarray:
    """A column of factors for the algorithms' variances.

    A model that calls a rare class far more often than it occurs draws its line through the bulk of the other rows.
    The same few rare rows place that line in every split, so neither rows nor splits show how far it could move.
    """
    factors, rows = np.ones((len(made), 1)), tested.rows
    if not rows.classes or metric.needs == "ranking":
        return factors
    largest = int(rows.class_counts.argmax())
    n_rare = max(rows.class_counts.sum() - rows.class_counts[largest], 1)
    share_rare = np.mean(tested.answers.actual != largest)
    for factor, parts in zip(factors, made, strict=True):
        share_called = sum(np.count_nonzero(part.values != largest) for part in parts) / len(tested.answers)
        extra = _PER_EXTRA_CALL * (share_called - share_rare) * len(tested.distinct) / n_rare
        if extra > _NEGLIGIBLE:
            factor += extra * _share_of_variance(metric, parts, tested, largest)
    return factors


def _share_of_variance(metric: Metric, parts: Sequence[Prediction], tested: OutOfFoldRows, label: int) -> float:
    """That comes from one class. Where the classes cannot be told apart, it is taken to be all."""
    if not metric.tally:
        return 1
    bundles = tested.bundles(by_class=True)
    influence = _influence(metric, tested.evenly_weighted, Prediction.join(parts), bundles)
    squares = np.square(_within_and_between_classes(influence[None], bundles)[0][0])
    is_of_class = np.isin(bundles.stratum, [label, len(tested.rows.classes)])
    return float(squares[is_of_class].sum() / squares.sum()) if squares.sum() > 1e-12 * influence @ influence else 0


def _within_and_between_classes(influence: np.ndarray, bundles: Bundles) -> tuple[np.ndarray, np.ndarray]:
    totals = np.array([np.bincount(bundles.stratum, own) for own in influence])
    counts = np.maximum(np.bincount(bundles.stratum, bundles.size), 1)
    return influence - (totals / counts)[:, bundles.stratum] * bundles.size, totals / np.sqrt(counts)


def _pooled(metric: Metric, parts: Sequence[Prediction]) -> Prediction:
    """Each split's model has a scale of its own, so a ranking is pooled by its ranks within the split."""
    if metric.needs != "ranking" or len(parts) == 1:
        return Prediction.join(parts)
    return Prediction.join([_as_ranks(part) for part in parts])


def _as_ranks(prediction: Prediction) -> Prediction:
    def ranks(values: np.ndarray) -> np.ndarray:
        return (rankdata(values, axis=0) - 0.5) / len(values)

    values = ranks(prediction.values) if prediction.values.dtype.kind == "f" else prediction.values
    probabilities, decision = (None if part is None else ranks(part) for part in prediction.extras)
    return Prediction(values, probabilities, decision)


def _influence(metric: Metric, answers: Answers, prediction: Prediction, bundles: Bundles) -> np.ndarray:
    """Each bundle's influence on the score: the jackknife, scaled so that the squares add up to a variance."""
    assert metric.tally and metric.finish
    sums = metric.tally(answers, prediction, bundles.of_row, bundles.count)
    total = sums.sum(axis=0, keepdims=True)
    with np.errstate(all="ignore"):
        influence = metric.finish(total, answers) - metric.finish(total - sums, answers)
    return np.where(np.isfinite(influence), influence, 0) * np.sqrt(1 - 1 / bundles.count)


def _by_resampling(
    metric: Metric, made: Sequence[Sequence[Prediction]], tested: OutOfFoldRows, factor: np.ndarray
) -> VarianceComponent | None:
    """A metric from elsewhere may be a median or the like, for which the bootstrap holds and the jackknife does not."""
    joined = [Prediction.join(own) for own in made]
    samples = np.array([tested.scores_under(tested.draws_for(metric), metric, prediction) for prediction in joined])
    samples = samples[:, ~np.isnan(samples).any(axis=0)]
    if samples.shape[1] < _FEWEST_RESAMPLES:
        return None
    if not tested.is_subset and any(is_total(metric, tested.answers, prediction) for prediction in joined[:2]):
        samples /= len(tested.splits)
    degrees = min(tested.n_units - 1, samples.shape[1] - 1, _degrees_of(tested.rows.answers(tested.distinct)))
    return VarianceComponent(centred(samples, factor * tested.n_units / (tested.n_units - 1)), degrees)


def _degrees_of(answers: Answers) -> float:
    """A metric that may weigh each class is known only as well as its rare classes are (Welch and Satterthwaite)."""
    sizes = class_sizes(answers) if answers.classes else effective_sizes(answers, np.zeros(len(answers), int))
    return max(2.0, float((1 / sizes).sum() ** 2 / (1 / (sizes**2 * np.maximum(sizes - 1, 1))).sum()))
