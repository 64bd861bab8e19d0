"""Fits one algorithm on one split and keeps its predictions."""

import random
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from tracked_harness.algorithms.algorithm import Algorithm, Function, fit_seed
from tracked_harness.algorithms.estimators import in_layout
from tracked_harness.algorithms.outputs import checked_values, predict
from tracked_harness.algorithms.search import chosen_params, inner_folds, search_in
from tracked_harness.data.rows import Answers, Rows
from tracked_harness.resampling.build import has_repeats, inner_splits
from tracked_harness.resampling.strategies import Strategy
from tracked_harness.scoring.estimator_scorers import score_estimator
from tracked_harness.scoring.metric import Metric
from tracked_harness.scoring.prediction import Prediction
from tracked_harness.shared_state import caught_warnings
from tracked_harness.text import shorten, without_secrets

_SMALL_TABLE = 1_000_000  # cells; below this, a second copy costs less than going through pandas for every fit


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
    scores: dict[str, float] = field(default_factory=dict)  # by metric; `Plan.scored` adds them, and no file keeps them


@dataclass(frozen=True, eq=False)
class Problem:
    """All that a worker needs to fit anything, sent to it once."""

    features: pd.DataFrame
    layout: str
    rows: Rows
    metric: Metric
    seed: int
    gap: int = 0
    scorers: tuple[Metric, ...] = ()  # the metrics that need the fitted estimator

    def inputs(self, positions: np.ndarray) -> Any:
        if self.layout != "frame" and self.features.size <= _SMALL_TABLE:
            return self._as_array[positions]
        if self.layout != "array":
            return in_layout(self.features.take(positions), self.layout)
        # Filled a column at a time: going through a DataFrame would hold three copies of a large training set.
        array = np.empty((len(positions), self.features.shape[1]), self.features.head(1).to_numpy().dtype)
        for place, (_, values) in enumerate(self.features.items()):
            array[:, place] = values.take(positions).to_numpy(array.dtype)
        return array

    @cached_property
    def _as_array(self) -> Any:
        return in_layout(self.features, self.layout)

    def labels(self, positions: np.ndarray) -> np.ndarray:
        return self.rows.labels(self.rows.actual[positions])

    @cached_property
    def _text_cells(self) -> set[str]:
        columns = self.features.select_dtypes(exclude=["number", "bool", "datetime"])
        return {str(cell) for _, values in columns.items() for cell in values.dropna().unique()}

    def for_the_record(self, kind: type, message: object) -> str:
        """One line, without the feature values that libraries quote in their messages."""
        text = re.sub(r"array=\[.*", "…", " ".join(str(message).split()))
        text = re.sub(r"(['\"])(.*?)\1", lambda quote: "'…'" if quote[2] in self._text_cells else quote[0], text)
        return shorten(without_secrets(f"{kind.__name__}: {text}"), 400)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seeds the global generators, and puts back what they held."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


class Fold:
    """One split's rows. It prepares them once for all the algorithms that prepare alike."""

    def __init__(self, problem: Problem, index: int, train: np.ndarray, test: np.ndarray) -> None:
        self.problem, self.index, self.train, self.test = problem, index, train, test
        self._prepared: tuple[str, Any, Any] | None = None
        self._steps: Any = None

    def fit(self, algorithm: Algorithm) -> Fit:
        seed = fit_seed(self.problem.seed, algorithm.name, self.index)
        prediction, error, chosen, scores = None, None, dict[str, str](), dict[str, float]()
        with caught_warnings() as caught:
            started = time.perf_counter()
            try:
                shared = self._shared_inputs(algorithm)
                started = time.perf_counter()
                with seeded(seed):
                    prediction, chosen, scores = self._predict(algorithm, seed, shared)
            except (Exception, SystemExit) as raised:
                error = self.problem.for_the_record(type(raised), raised)
            seconds = time.perf_counter() - started
        distinct = [(category, text) for category, text in dict.fromkeys(caught) if category is not ResourceWarning]
        notes = tuple(self.problem.for_the_record(category, text) for category, text in distinct[:5])
        return Fit(algorithm.name, self.index, seed, seconds, prediction, error, notes, chosen, scores)

    def fit_whole(self, algorithm: Algorithm) -> Any:
        """The model that `fit` predicts with, as one estimator."""
        seed, model = fit_seed(self.problem.seed, algorithm.name, self.index), algorithm.model
        with caught_warnings():
            shared = self._shared_inputs(algorithm)
            with seeded(seed):
                if not shared:
                    return self._fit_model(model, seed, self.problem.inputs(self.train))
                return Pipeline([*self._steps.steps, (model.steps[-1][0], self._fit_model(model[-1], seed, shared[0]))])

    def _fit_model(self, model: Any, seed: int, inputs: Any) -> Any:
        model = clone(model, safe=False)
        _fill_in(model, seed)
        if (search := search_in(model)) is not None:
            self._nest(search, seed)
        model.fit(inputs, self.problem.labels(self.train))
        return model

    def _predict(
        self, algorithm: Algorithm, seed: int, shared: Any
    ) -> tuple[Prediction, dict[str, str], dict[str, float]]:
        problem, model = self.problem, algorithm.model
        if isinstance(model, Function):
            return Prediction(checked_values(self._call(model), len(self.test), problem.rows)), {}, {}
        if shared:
            model, (train, test) = model.steps[-1][1], shared
        elif algorithm.info.is_reference:
            train, test = np.empty((len(self.train), 0)), np.empty((len(self.test), 0))
        else:
            train, test = problem.inputs(self.train), problem.inputs(self.test)
        fitted = self._fit_model(model, seed, train)
        search = search_in(fitted)
        prediction = predict(fitted, test, len(self.test), problem.rows)
        whole = Pipeline([*self._steps.steps, (algorithm.model.steps[-1][0], fitted)]) if shared else fitted
        answers = problem.rows.answers(self.test)
        scores = score_estimator(problem.scorers, whole, lambda: problem.inputs(self.test), answers)
        return prediction, {} if search is None else chosen_params(search), scores

    def _shared_inputs(self, algorithm: Algorithm) -> tuple[Any, Any] | None:
        if algorithm.shared_steps is None:
            return None
        if self._prepared is None or self._prepared[0] != algorithm.shared_steps:
            self._prepared = None
            self._steps = steps = clone(Pipeline(algorithm.model.steps[:-1]))
            with seeded(fit_seed(self.problem.seed, "preparation", self.index)):
                train = steps.fit_transform(self.problem.inputs(self.train), self.problem.labels(self.train))
                test = steps.transform(self.problem.inputs(self.test)) if len(self.test) else None
            self._prepared = (algorithm.shared_steps, train, test)
        final = algorithm.model.steps[-1][1]
        leaves_input_alone = type(final).__module__.startswith("sklearn.") and all(
            value for name, value in final.get_params().items() if name.endswith(("copy", "copy_X"))
        )
        return self._prepared[1:] if leaves_input_alone and not algorithm.info.code else deepcopy(self._prepared[1:])

    def _call(self, function: Function) -> Any:
        def as_lists(positions: np.ndarray, labels: list[Any]) -> list[list[Any]]:
            cells = self.problem.features.take(positions).to_numpy(dtype=object, copy=True)
            cells[pd.isna(cells)] = None
            return [[*row, label] for row, label in zip(cells.tolist(), labels, strict=True)]

        train = as_lists(self.train, self.problem.labels(self.train).tolist())
        test = as_lists(self.test, [None] * len(self.test))
        return function.call(train, test, *deepcopy(function.args), **deepcopy(function.kwargs))

    def _nest(self, search: Any, seed: int) -> None:
        """Give a search the study's metric, and inner splits that keep the study's promises."""
        rows, metric = self.problem.rows, self.problem.metric
        answers = rows.answers(self.train)
        constrained = rows.group is not None or rows.time is not None or has_repeats(self.train)
        if constrained or isinstance(search.cv, Strategy):
            pairs = inner_splits(rows, self.train, inner_folds(search), seed, self.problem.gap)
            search.cv = [pair for pair in pairs if metric.is_defined(answers.take(pair[1]))]
            if not search.cv:
                raise ValueError(f"{metric.name} has no value on any inner fold; use fewer inner folds")
        if search.scoring is None:
            search.scoring = _Scorer(metric, rows)


@dataclass(frozen=True)
class _Scorer:
    metric: Metric
    rows: Rows

    def __call__(self, model: Any, X: Any, y: np.ndarray) -> float:
        if self.metric.of_estimator:
            return self.metric.sign * self.metric.of_estimator(model, X, y, None)
        prediction = predict(model, X, len(y), self.rows)
        if self.metric.lack_in(prediction) == "no-probabilities":
            raise ValueError(f"it cannot be tuned on {self.metric.name}: it gives no probabilities")
        answers = Answers(checked_values(y, len(y), self.rows), self.rows.classes, self.rows.positive)
        return self.metric.sign * self.metric.score(answers, prediction)


def _fill_in(model: Any, seed: int) -> None:
    """Set every seed that the user left open, and keep other libraries to the worker's one thread."""
    if not hasattr(model, "get_params"):
        return
    params = model.get_params()
    settings = {}
    for path, value in params.items():
        owner, _, name = path.rpartition("__")
        if value is None and name == "random_state":
            settings[path] = seed
        elif (
            value is None
            and name == "n_jobs"
            and not params.get(owner, model).__init__.__module__.startswith("sklearn.")
        ):
            settings[path] = 1
    if settings:
        model.set_params(**settings)
