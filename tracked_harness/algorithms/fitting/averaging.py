"""Fits an ensemble on one split, from the fits of its members."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn import config_context, get_config

from tracked_harness.algorithms.algorithm import Algorithm
from tracked_harness.algorithms.ensemble.average import WeightedAverage
from tracked_harness.algorithms.ensemble.blend import Blend, as_numbers, keeps_held_out, own_held_out
from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.algorithms.fitting.task import LearningTask
from tracked_harness.algorithms.fitting.thresholds import threshold_for
from tracked_harness.algorithms.recipes.configuration import settings_with
from tracked_harness.text import quoted

if TYPE_CHECKING:
    from tracked_harness.algorithms.fitting.fold import Fold

_Made = tuple[Any, np.ndarray | None]  # a member's model or predictions, and what it predicted on inner splits


def averaged(fold: "Fold", fit: Fit, ensemble: Algorithm) -> Fit:
    """Its seconds are also those of its members, since nobody can have it without them."""
    task, earlier = fold.task, dict(fold.made)
    blend = _blend(fold, ensemble, _member_predictions)
    threshold, scores = threshold_for(fold, ensemble, blend.model()), {}
    if task.scorers and has_one_view(task, ensemble):
        whole = task.labelling.around(fold.fit_whole(ensemble), threshold, task.rows)
        scores = fold.estimator_scores(ensemble, whole)
    return replace(
        fit,
        seconds=sum(
            made.seconds for name, made in earlier.items() if name in blend.weights and made is fold.made[name]
        ),
        prediction=task.labelling.applied(blend.prediction(), threshold, task.rows),
        estimator_scores=scores,
        threshold=threshold,
        weights=blend.weights,
    )


def averaged_model(fold: "Fold", ensemble: Algorithm) -> WeightedAverage:
    return _blend(fold, ensemble, _member_model).model()


def has_one_view(task: LearningTask, algorithm: Algorithm) -> bool:
    """Whether one X suits all its members."""
    own, views = task.view(algorithm.info), (task.view(one.info) for one in algorithm.members)
    return all(view is own or (view.layout == own.layout and view.frame.equals(own.frame)) for view in views)


def _blend(fold: "Fold", ensemble: Algorithm, make: Callable[["Fold", Algorithm], _Made]) -> Blend:
    """The weights come from inner splits of the training rows, so its score is as honest as any other."""
    made, held_out, rows = {}, {}, fold.task.rows
    for member in ensemble.members:
        try:
            if member.name in fold.made and (error := fold.made[member.name].error):
                raise ValueError(error)
            with config_context(**settings_with(member.info.handling.config, get_config())):
                made[member.name], numbers = make(fold, member)
                if numbers is None:
                    places, inner = fold.inner_predictions(member)
                    numbers = np.full((len(fold.train), len(rows.classes) or 1), np.nan)
                    numbers[places] = as_numbers(inner, rows)
            held_out[member.name] = numbers
        except (Exception, SystemExit):
            warnings.warn(f"{quoted(member.name)} failed, on all or part of the rows, and has no weight.", stacklevel=1)
    return Blend.of(made, held_out, rows.answers(fold.train))


def _member_predictions(fold: "Fold", member: Algorithm) -> _Made:
    if member.name not in fold.made or (keeps_held_out(member) and fold.made[member.name].held_out is None):
        fold.fit(member)
    if (fit := fold.made[member.name]).prediction is None:
        raise ValueError(fit.error)
    return as_numbers(fit.prediction, fold.task.rows), fit.held_out


def _member_model(fold: "Fold", member: Algorithm) -> _Made:
    fitted = fold.fit_whole(member)
    return fitted, own_held_out(fitted, fold.task.rows) if keeps_held_out(member) else None
