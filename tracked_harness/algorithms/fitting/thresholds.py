"""Chooses the score from which a fit calls a row positive."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from tracked_harness.algorithms.algorithm import Algorithm
from tracked_harness.algorithms.catalogue.baselines import BestConstant
from tracked_harness.algorithms.champion import FixedPredictions
from tracked_harness.algorithms.ensemble.blend import as_prediction, keeps_held_out, own_held_out
from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.scoring.prediction import Prediction
from tracked_harness.scoring.thresholds import ALWAYS, NEVER, best_threshold, positive_scores

if TYPE_CHECKING:
    from tracked_harness.algorithms.fitting.fold import Fold


def threshold_for(fold: "Fold", algorithm: Algorithm, fitted: Any) -> float | None:
    """From the training rows alone. None leaves the labels to the algorithm."""
    labelling, rows = fold.task.labelling, fold.task.rows
    has_probabilities = hasattr(fitted, "predict_proba")
    if rows.positive is None or not labelling.is_set or labelling.metric is None:
        return None
    if isinstance(algorithm.model, BestConstant) and labelling.metric is fold.task.metric:
        said = np.unique(fitted.values)  # its labels are already the best
        return None if len(said) > 1 else ALWAYS if said[0] == rows.classes[rows.positive] else NEVER
    if algorithm.info.is_baseline and (labelling.tunes or labelling.costs):  # the better of the two constants
        constant = Prediction(np.zeros(len(fold.train), int), np.full((len(fold.train), 2), 0.5))
        return best_threshold(labelling.metric, rows.answers(fold.train), constant)
    if not labelling.tunes:
        return labelling.fixed if has_probabilities else None
    if not has_probabilities and not (hasattr(fitted, "decision_function") and len(fitted.classes_) == 2):
        return None
    if keeps_held_out(algorithm):
        numbers = own_held_out(fitted, rows)
        places = np.flatnonzero(~np.isnan(numbers[:, 0]))
        made = as_prediction(numbers[places], rows)
    else:
        places, made = fold.inner_predictions(algorithm)
    if not len(places) or positive_scores(made, rows.positive) is None:
        return None
    return best_threshold(labelling.metric, rows.answers(fold.train[places]), made)


def looked_up(fold: "Fold", fit: Fit, known: FixedPredictions) -> Fit:
    """Bare scores get a threshold as an algorithm's would, or a challenger could win by its threshold alone."""
    labelling, rows, prediction = fold.task.labelling, fold.task.rows, known.prediction.take(fold.test)
    if known.has_labels or labelling.metric is None:
        return replace(fit, prediction=prediction)
    threshold = labelling.fixed
    if labelling.tunes or prediction.probabilities is None or (known.needs_threshold and threshold is None):
        if not len(train := fold.train[known.is_given[fold.train]]):
            raise ValueError("it has no score for any training row, so no threshold can be chosen")
        threshold = best_threshold(labelling.metric, rows.answers(train), known.prediction.take(train))
    return replace(fit, prediction=labelling.applied(prediction, threshold, rows), threshold=threshold)
