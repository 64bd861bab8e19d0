"""Fits one algorithm on one split and keeps its predictions."""

import time
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from tracked_harness.algorithms.adapting.abilities import is_pairwise
from tracked_harness.algorithms.adapting.boosters import copy_of
from tracked_harness.algorithms.adapting.outputs import BadPredictions, checked_values, gives_probabilities, predict
from tracked_harness.algorithms.algorithm import Algorithm, Function, fit_seed
from tracked_harness.algorithms.candidate import Candidate
from tracked_harness.algorithms.catalogue.baselines import BestConstant, LastValue
from tracked_harness.algorithms.champion import FixedPredictions
from tracked_harness.algorithms.ensemble.blend import keeps_held_out, own_held_out
from tracked_harness.algorithms.fitting.averaging import averaged, averaged_model
from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.algorithms.fitting.seeding import fill_in, seeded
from tracked_harness.algorithms.fitting.task import LearningTask
from tracked_harness.algorithms.fitting.thresholds import looked_up, threshold_for
from tracked_harness.algorithms.nested.inner_splits import TrainingRows, count_folds
from tracked_harness.algorithms.nested.labelling import TUNING_FOLDS
from tracked_harness.algorithms.nested.routing import Router
from tracked_harness.algorithms.nested.search import chosen_params, search_in
from tracked_harness.algorithms.nested.tuning import Scorer
from tracked_harness.resampling.strategies import Strategy
from tracked_harness.scoring.outside.estimator_scorers import score_estimator
from tracked_harness.scoring.prediction import Prediction
from tracked_harness.shared_state import caught_warnings
from tracked_harness.text import settings_without_secrets

_MOST_HELD_OUT = 10  # rows for each test row that a fit takes with it, or leave-one-out's would grow as their square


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
        self.made: dict[str, Fit] = {}
        self._inner: dict[str, tuple[np.ndarray, Prediction]] = {}
        self._inner_folds: dict[int, list[tuple[np.ndarray, Fold]]] = {}  # by seed, each after its test places

    def accept(self, fits: Iterable[Fit]) -> None:
        """Fits of an ensemble's members that were made elsewhere. One that failed is not tried again."""
        self.made = {fit.algorithm: fit for fit in fits} | self.made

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
        fit = self.made[algorithm.name] = replace(fit, seconds=fit.seconds + seconds, warnings=notes)
        return fit if len(self.train) <= _MOST_HELD_OUT * len(self.test) else replace(fit, held_out=None)

    def fit_whole(self, algorithm: Algorithm) -> Any:
        """The model that `fit` predicts with, as one estimator."""
        if isinstance(algorithm.model, LastValue) and self.task.rows.unit is not None:
            raise ValueError("each unit's last value is a look-up in your own table, and makes no model")
        seed = self.seed_for(algorithm)
        with caught_warnings():
            if algorithm.members:
                return averaged_model(self, algorithm)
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
            return averaged(self, fit, algorithm)
        if isinstance(model, Function):
            return replace(fit, prediction=self.call(algorithm, task.view(algorithm.info).as_lists(self.test)))
        if isinstance(model, FixedPredictions):
            return looked_up(self, fit, model)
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
        threshold = threshold_for(self, algorithm, fitted)
        whole = task.labelling.around(self._whole(algorithm, fitted) if shared else fitted, threshold, task.rows)
        self.latest_model = whole
        scores = self.estimator_scores(algorithm, whole) if task.scorers else {}
        return replace(
            fit,
            prediction=task.labelling.applied(prediction, threshold, task.rows),
            chosen={} if search is None else settings_without_secrets(chosen_params(search), algorithm.secrets),
            estimator_scores=scores,
            threshold=threshold,
            held_out=own_held_out(fitted, task.rows) if keeps_held_out(algorithm) else None,
        )

    def estimator_scores(self, algorithm: Algorithm, model: Any) -> dict[str, float]:
        """Unless they follow in time, the rows are shuffled, since a scorer may favour the first of tied ones."""
        task, test = self.task, self.test
        if task.rows.time is None and self.train.max() > test.min():
            test = np.random.RandomState(fit_seed(task.seed, "scorers", self.index)).permutation(test)
        return score_estimator(task.scorers, model, lambda: self.inputs(algorithm, test), task.rows.answers(test))

    def inner_predictions(self, algorithm: Algorithm) -> tuple[np.ndarray, Prediction]:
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

    def call(self, algorithm: Algorithm, test: list[list[Any]]) -> Prediction:
        """What a plain function predicts for these rows."""
        function, features = algorithm.model, self.task.view(algorithm.info).as_lists(self.train)
        train = [[*row, label] for row, label in zip(features, self.task.labels(self.train).tolist(), strict=True)]
        args, kwargs = deepcopy((function.args, function.kwargs))
        made = function.call(train, [[*row, None] for row in test], *args, **kwargs)
        return Prediction(checked_values(made, len(test), self.task.rows))
