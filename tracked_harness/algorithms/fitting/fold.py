"""Fits one algorithm on one split and keeps its predictions."""

import re
import time
import warnings
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from tracked_harness.algorithms.adapting.abilities import is_pairwise
from tracked_harness.algorithms.adapting.boosters import copy_of
from tracked_harness.algorithms.adapting.outputs import BadPredictions, checked_values, gives_probabilities, predict
from tracked_harness.algorithms.adapting.view import View
from tracked_harness.algorithms.algorithm import Algorithm, Function, fit_seed
from tracked_harness.algorithms.candidate import Candidate
from tracked_harness.algorithms.catalogue.baselines import BestConstant, LastValue
from tracked_harness.algorithms.champion import FixedPredictions
from tracked_harness.algorithms.ensemble.blend import Blend, as_numbers, as_prediction, keeps_held_out, own_held_out
from tracked_harness.algorithms.fitting.seeding import fill_in, seeded
from tracked_harness.algorithms.nested.inner_splits import TrainingRows, count_folds
from tracked_harness.algorithms.nested.labelling import TUNING_FOLDS, Labelling
from tracked_harness.algorithms.nested.routing import Router
from tracked_harness.algorithms.nested.search import chosen_params, search_in
from tracked_harness.algorithms.nested.tuning import Scorer
from tracked_harness.algorithms.recipes.configuration import settings_with
from tracked_harness.data.given import Given
from tracked_harness.data.rows import Rows
from tracked_harness.resampling.strategies import Strategy
from tracked_harness.scoring.metric import Metric
from tracked_harness.scoring.outside.estimator_scorers import score_estimator
from tracked_harness.scoring.prediction import Prediction
from tracked_harness.scoring.thresholds import ALWAYS, NEVER, best_threshold, positive_scores
from tracked_harness.shared_state import caught_warnings
from tracked_harness.text import quoted, settings_without_secrets, shorten, without_secrets

_MOST_HELD_OUT = 10  # rows for each test row that a fit takes with it, or leave-one-out's would grow as their square


@dataclass(frozen=True, eq=False)
class Fit:
    algorithm: str
    split: int
    seed: int
    seconds: float = 0.0
    prediction: Prediction | None = None
    error: str | None = None
    warnings: tuple[str, ...] = ()
    chosen: dict[str, str] = field(default_factory=dict)
    estimator_scores: dict[str, float] = field(default_factory=dict)  # by metric, of those that need the estimator
    threshold: float | None = None  # on the positive class's score, if the study set its labels
    weights: dict[str, float] = field(default_factory=dict)  # of an ensemble's members, but for those that failed
    held_out: np.ndarray | None = None  # what it predicted on inner splits as it tuned itself, for an ensemble
    diagnostics: dict[str, float] = field(default_factory=dict)  # the numbers that the user's `on_fit` returned
    files: dict[str, bytes] = field(default_factory=dict)  # the rest of what it returned
    fingerprint: str | None = None  # equal for fits that are proved to be the same
    reused_from: str | None = None  # the study that had made this very fit, if it was not made again
    scores: dict[str, float] = field(default_factory=dict)  # by metric; `Plan.scored` adds them, and no file keeps them


@dataclass(frozen=True, eq=False)
class LearningTask:
    """All that a worker needs to fit anything, sent to it once."""

    features: pd.DataFrame
    layout: str
    rows: Rows
    metric: Metric
    seed: int
    gap: int = 0
    scorers: tuple[Metric, ...] = ()  # the metrics that need the fitted estimator
    given: Given = field(default_factory=Given)
    columns: tuple[str, ...] = ()  # all of the table's, in order
    tuning: dict[str, Metric] = field(default_factory=dict)  # by algorithm, what its search optimises
    labelling: Labelling = field(default_factory=Labelling)
    _views: dict[Any, View] = field(default_factory=dict, init=False)

    def view(self, info: Candidate) -> View:
        if (key := (info.handling.as_given, info.handling.blanked, info.variant.features)) not in self._views:
            self._views[key] = View.of(info, self.features, self.layout, self.given, self.columns)
        return self._views[key]

    @cached_property
    def for_inner_fits(self) -> "LearningTask":
        return replace(self, scorers=(), labelling=Labelling())

    def labels(self, positions: np.ndarray) -> np.ndarray:
        return self.rows.labels(self.rows.actual[positions])

    @cached_property
    def _text_cells(self) -> set[str]:
        columns = self.features.select_dtypes(exclude=["number", "bool", "datetime"])
        own = [values for values in self.given.columns.values() if values.dtype.kind == "O"]
        every = [*own, *(values for _, values in columns.items())]
        return {str(cell) for values in every for cell in values.dropna().unique()}

    def for_the_record(self, kind: type, message: object, secrets: frozenset[str]) -> str:
        """One line, without the secrets and the feature values that libraries quote in their messages."""
        text = re.sub(r"array=\[.*", "…", " ".join(without_secrets(str(message), secrets).split()))
        text = re.sub(r"(['\"])(.*?)\1", lambda quote: "'…'" if quote[2] in self._text_cells else quote[0], text)
        return shorten(f"{kind.__name__}: {text}", 400)


def _leaves_input_alone(model: Any, info: Candidate) -> bool:
    if info.code or not type(model).__module__.startswith(("sklearn.", "tracked_harness.algorithms.catalogue.")):
        return False
    return all(value for name, value in model.get_params().items() if name.endswith(("copy", "copy_X")))


class Fold:
    """One split's rows. It prepares them once for all the algorithms that prepare alike."""

    def __init__(self, task: LearningTask, index: int, train: np.ndarray, test: np.ndarray) -> None:
        self.task, self.index, self.train, self.test = task, index, train, test
        self._prepared: tuple[object, Any, Any] | None = None
        self._steps: Any = None
        self.latest_model: Any = None
        self._made: dict[str, Fit] = {}
        self._inner: dict[str, tuple[np.ndarray, Prediction]] = {}
        self._inner_folds: dict[int, list[tuple[np.ndarray, Fold]]] = {}  # by seed, each after its test places

    def accept(self, fits: Iterable[Fit]) -> None:
        """Fits of an ensemble's members that were made elsewhere. One that failed is not tried again."""
        self._made = {fit.algorithm: fit for fit in fits} | self._made

    def seed_for(self, algorithm: Algorithm, purpose: str | None = None) -> int:
        """That of its fit, or of a step that all algorithms share."""
        study_seed, name = algorithm.info.fitted_as(self.task.seed)
        return fit_seed(study_seed, purpose or name, self.index)

    def fit(self, algorithm: Algorithm) -> Fit:
        seed = self.seed_for(algorithm)
        fit, self.latest_model = Fit(algorithm.name, self.index, seed), None
        with caught_warnings() as caught:
            started = time.perf_counter()
            try:
                shared = self._shared_inputs(algorithm)
                started = time.perf_counter()
                with seeded(seed):
                    fit = self._predicted(fit, algorithm, shared)
            except (Exception, SystemExit) as raised:
                fit = replace(fit, error=self.task.for_the_record(type(raised), raised, algorithm.secrets))
            seconds = time.perf_counter() - started
        distinct = [(category, text) for category, text in dict.fromkeys(caught) if category is not ResourceWarning]
        notes = tuple(self.task.for_the_record(category, text, algorithm.secrets) for category, text in distinct[:5])
        fit = self._made[algorithm.name] = replace(fit, seconds=fit.seconds + seconds, warnings=notes)
        return fit if len(self.train) <= _MOST_HELD_OUT * len(self.test) else replace(fit, held_out=None)

    def fit_whole(self, algorithm: Algorithm) -> Any:
        """The model that `fit` predicts with, as one estimator."""
        if isinstance(algorithm.model, LastValue) and self.task.rows.unit is not None:
            raise ValueError("each unit's last value is a look-up in your own table, and makes no model")
        seed = self.seed_for(algorithm)
        with caught_warnings():
            if algorithm.members:
                return self._blend(algorithm, self._member_model).model()
            shared = self._shared_inputs(algorithm)
            with seeded(seed):
                if not shared:
                    return self._fit_model(algorithm.info, algorithm.model, seed, self.inputs(algorithm, self.train))
                return self._whole(algorithm, self._fit_model(algorithm.info, algorithm.model[-1], seed, shared[0]))

    def inputs(self, algorithm: Algorithm, positions: np.ndarray) -> Any:
        """X for some rows. A precomputed kernel keeps only the columns of the training rows."""
        inputs = self.task.view(algorithm.info).take(positions)
        if not is_pairwise(algorithm.model):
            return inputs
        if inputs.shape[1] != len(self.task.rows.role):
            raise ValueError("a precomputed kernel or distance needs a square X, with a column for each row")
        return inputs.iloc[:, self.train] if isinstance(inputs, pd.DataFrame) else inputs[:, self.train]

    def _whole(self, algorithm: Algorithm, last: Any) -> Pipeline:
        return Pipeline([*self._steps.steps, (algorithm.model.steps[-1][0], last)])

    def _fit_model(self, info: Candidate, model: Any, seed: int, inputs: Any) -> Any:
        model, task = copy_of(model), self.task
        if isinstance(model, BestConstant):
            return model.fitted(
                task.metric, task.rows, self.train, self.test, seed, lambda at: task.view(info).take(at)
            )
        fill_in(model, seed, everywhere=info.handling.routed)
        if (search := search_in(model)) is not None:
            scorer = Scorer(task.tuning.get(info.name, task.metric), task.rows)
            search.scoring = scorer if search.scoring is None else search.scoring
            training = TrainingRows(task.rows, self.train, seed, task.gap)
            if not info.handling.routed and (training.is_constrained or isinstance(search.cv, Strategy)):
                search.cv = scorer.usable(training, training.folds(count_folds(search.cv)))
        self._call_on_training_rows(info, model, "fit", inputs, seed)
        return model

    def _call_on_training_rows(self, info: Candidate, model: Any, method: str, inputs: Any, seed: int) -> Any:
        """The one place where an estimator learns."""
        rows, labels = self.task.rows, self.task.labels(self.train)
        if not info.handling.routed:
            return getattr(model, method)(inputs, labels)
        weight = None if rows.weight is None else rows.weight[self.train]
        router = Router(TrainingRows(rows, self.train, seed, self.task.gap), weight, info.handling.weighted)
        return router.fit(model, inputs, labels, method)

    def _predicted(self, fit: Fit, algorithm: Algorithm, shared: Any) -> Fit:
        task, model = self.task, algorithm.model
        if algorithm.members:
            return self._averaged(fit, algorithm)
        if isinstance(model, Function):
            return replace(fit, prediction=Prediction(checked_values(self._call(algorithm), len(self.test), task.rows)))
        if isinstance(model, FixedPredictions):
            return self._looked_up(fit, model)
        if shared:
            model, (train, test) = model.steps[-1][1], shared
        elif algorithm.info.is_reference:
            train, test = np.empty((len(self.train), 0)), np.empty((len(self.test), 0))
        else:
            train, test = self._bare_inputs(algorithm)
        fitted = self._fit_model(algorithm.info, model, fit.seed, train)
        search = search_in(fitted)
        prediction = predict(fitted, test, len(self.test), task.rows)
        if task.labelling.is_set and prediction.probabilities is None and gives_probabilities(fitted):
            raise BadPredictions("its predict_proba gives no probabilities, so a threshold or costs cannot apply")
        threshold = self.threshold_for(algorithm, fitted)
        whole = task.labelling.around(self._whole(algorithm, fitted) if shared else fitted, threshold, task.rows)
        self.latest_model = whole
        scores = self._estimator_scores(algorithm, whole) if task.scorers else {}
        return replace(
            fit,
            prediction=task.labelling.applied(prediction, threshold, task.rows),
            chosen={} if search is None else settings_without_secrets(chosen_params(search), algorithm.secrets),
            estimator_scores=scores,
            threshold=threshold,
            held_out=own_held_out(fitted, task.rows) if keeps_held_out(algorithm) else None,
        )

    def _averaged(self, fit: Fit, ensemble: Algorithm) -> Fit:
        """Its seconds are also those of its members, since nobody can have it without them."""
        task, earlier = self.task, dict(self._made)
        blend = self._blend(ensemble, self._member_predictions)
        threshold, scores = self.threshold_for(ensemble, blend.model()), {}
        if task.scorers and self.has_one_view(ensemble):
            whole = task.labelling.around(self.fit_whole(ensemble), threshold, task.rows)
            scores = self._estimator_scores(ensemble, whole)
        return replace(
            fit,
            seconds=sum(
                made.seconds for name, made in earlier.items() if name in blend.weights and made is self._made[name]
            ),
            prediction=task.labelling.applied(blend.prediction(), threshold, task.rows),
            estimator_scores=scores,
            threshold=threshold,
            weights=blend.weights,
        )

    def has_one_view(self, algorithm: Algorithm) -> bool:
        """Whether one X suits all its members."""
        own, views = self.task.view(algorithm.info), (self.task.view(one.info) for one in algorithm.members)
        return all(view is own or (view.layout == own.layout and view.frame.equals(own.frame)) for view in views)

    def _blend(self, ensemble: Algorithm, make: Callable[[Algorithm], tuple[Any, np.ndarray | None]]) -> Blend:
        """The weights come from inner splits of the training rows, so its score is as honest as any other."""
        made, held_out, rows = {}, {}, self.task.rows
        for member in ensemble.members:
            try:
                if member.name in self._made and (error := self._made[member.name].error):
                    raise ValueError(error)
                with config_context(**settings_with(member.info.handling.config, get_config())):
                    made[member.name], numbers = make(member)
                    if numbers is None:
                        places, inner = self._inner_predictions(member)
                        numbers = np.full((len(self.train), len(rows.classes) or 1), np.nan)
                        numbers[places] = as_numbers(inner, rows)
                held_out[member.name] = numbers
            except (Exception, SystemExit):
                warnings.warn(
                    f"{quoted(member.name)} failed, on all or part of the rows, and has no weight.", stacklevel=1
                )
        return Blend.of(made, held_out, rows.answers(self.train))

    def _member_predictions(self, member: Algorithm) -> tuple[np.ndarray, np.ndarray | None]:
        if member.name not in self._made or (keeps_held_out(member) and self._made[member.name].held_out is None):
            self.fit(member)
        if (fit := self._made[member.name]).prediction is None:
            raise ValueError(fit.error)
        return as_numbers(fit.prediction, self.task.rows), fit.held_out

    def _member_model(self, member: Algorithm) -> tuple[Any, np.ndarray | None]:
        fitted = self.fit_whole(member)
        return fitted, own_held_out(fitted, self.task.rows) if keeps_held_out(member) else None

    def _estimator_scores(self, algorithm: Algorithm, model: Any) -> dict[str, float]:
        """Unless they follow in time, the rows are shuffled, since a scorer may favour the first of tied ones."""
        task, test = self.task, self.test
        if task.rows.time is None and self.train.max() > test.min():
            test = np.random.RandomState(fit_seed(task.seed, "scorers", self.index)).permutation(test)
        return score_estimator(task.scorers, model, lambda: self.inputs(algorithm, test), task.rows.answers(test))

    def threshold_for(self, algorithm: Algorithm, fitted: Any) -> float | None:
        """From the training rows alone. None leaves the labels to the algorithm."""
        labelling, rows = self.task.labelling, self.task.rows
        has_probabilities = hasattr(fitted, "predict_proba")
        if rows.positive is None or not labelling.is_set or labelling.metric is None:
            return None
        if isinstance(algorithm.model, BestConstant) and labelling.metric is self.task.metric:
            said = np.unique(fitted.values)  # its labels are already the best
            return None if len(said) > 1 else ALWAYS if said[0] == rows.classes[rows.positive] else NEVER
        if algorithm.info.is_baseline and (labelling.tunes or labelling.costs):  # the better of the two constants
            constant = Prediction(np.zeros(len(self.train), int), np.full((len(self.train), 2), 0.5))
            return best_threshold(labelling.metric, rows.answers(self.train), constant)
        if not labelling.tunes:
            return labelling.fixed if has_probabilities else None
        if not has_probabilities and not (hasattr(fitted, "decision_function") and len(fitted.classes_) == 2):
            return None
        if keeps_held_out(algorithm):
            numbers = own_held_out(fitted, rows)
            places = np.flatnonzero(~np.isnan(numbers[:, 0]))
            made = as_prediction(numbers[places], rows)
        else:
            places, made = self._inner_predictions(algorithm)
        if not len(places) or positive_scores(made, rows.positive) is None:
            return None
        return best_threshold(labelling.metric, rows.answers(self.train[places]), made)

    def _inner_predictions(self, algorithm: Algorithm) -> tuple[np.ndarray, Prediction]:
        """Places among the training rows, each predicted by a model that has not seen it."""
        if algorithm.name in self._inner:
            return self._inner[algorithm.name]
        task = self.task
        seed = self.seed_for(algorithm, "threshold")
        if seed not in self._inner_folds:
            self._inner_folds[seed] = [
                (test, Fold(task.for_inner_fits, self.index, self.train[train], self.train[test]))
                for train, test in TrainingRows(task.rows, self.train, seed, task.gap).folds(TUNING_FOLDS)
            ]
        held_out, made = [], []
        for test, fold in self._inner_folds[seed]:
            if (fit := fold.fit(algorithm)).prediction is None:
                raise ValueError(f"its threshold cannot be tuned, since it fails on part of the rows ({fit.error})")
            held_out.append(test)
            made.append(fit.prediction)
        return self._inner.setdefault(algorithm.name, (np.concatenate(held_out), Prediction.join(made)))

    def _looked_up(self, fit: Fit, known: FixedPredictions) -> Fit:
        """Bare scores get a threshold as an algorithm's would, or a challenger could win by its threshold alone."""
        labelling, rows, prediction = self.task.labelling, self.task.rows, known.prediction.take(self.test)
        if known.has_labels or labelling.metric is None:
            return replace(fit, prediction=prediction)
        threshold = labelling.fixed
        if labelling.tunes or prediction.probabilities is None or (known.needs_threshold and threshold is None):
            if not len(train := self.train[known.is_given[self.train]]):
                raise ValueError("it has no score for any training row, so no threshold can be chosen")
            threshold = best_threshold(labelling.metric, rows.answers(train), known.prediction.take(train))
        return replace(fit, prediction=labelling.applied(prediction, threshold, rows), threshold=threshold)

    def _shared_inputs(self, algorithm: Algorithm) -> tuple[Any, Any] | None:
        if algorithm.shared_steps is None:
            return None
        seed = self.seed_for(algorithm, "preparation")
        if self._prepared is None or self._prepared[0] != (algorithm.shared_steps, seed):
            self._prepared = None
            self._steps = steps = clone(Pipeline(algorithm.model.steps[:-1]))
            with seeded(seed):
                train = self.inputs(algorithm, self.train)
                train = self._call_on_training_rows(algorithm.info, steps, "fit_transform", train, seed)
                test = steps.transform(self.inputs(algorithm, self.test)) if len(self.test) else None
            self._prepared = ((algorithm.shared_steps, seed), train, test)
        may_share = _leaves_input_alone(algorithm.model[-1], algorithm.info)
        return self._prepared[1:] if may_share else deepcopy(self._prepared[1:])

    def _bare_inputs(self, algorithm: Algorithm) -> tuple[Any, Any]:
        info, model = algorithm.info, algorithm.model
        is_plain = _leaves_input_alone(model, info) and not (is_pairwise(model) or info.inner_fits)
        view = self.task.view(info) if is_plain else object()
        if self._prepared is None or self._prepared[0] is not view:
            self._prepared = None
            self._prepared = (view, self.inputs(algorithm, self.train), self.inputs(algorithm, self.test))
        return self._prepared[1:]

    def _call(self, algorithm: Algorithm) -> Any:
        function, view = algorithm.model, self.task.view(algorithm.info)
        labels = self.task.labels(self.train).tolist()
        train = [[*row, label] for row, label in zip(view.as_lists(self.train), labels, strict=True)]
        test = [[*row, None] for row in view.as_lists(self.test)]
        return function.call(train, test, *deepcopy(function.args), **deepcopy(function.kwargs))
