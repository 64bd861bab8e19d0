"""One fit, asked for more than its test predictions: about its training rows, and about rows with a column shuffled."""

from dataclasses import replace
from typing import Any

import numpy as np

from tracked_harness.algorithms.adapting.abilities import is_pairwise
from tracked_harness.algorithms.adapting.outputs import predict
from tracked_harness.algorithms.adapting.view import View
from tracked_harness.algorithms.algorithm import Algorithm, Function
from tracked_harness.algorithms.fitting.averaging import has_one_view
from tracked_harness.algorithms.fitting.fold import Fold
from tracked_harness.algorithms.fitting.seeding import seeded
from tracked_harness.algorithms.fitting.thresholds import threshold_for
from tracked_harness.scoring.series import naive_errors


class Probe:
    """It scores on the study's deciding metric. A plain function keeps no model, so it is called anew each time."""

    def __init__(self, fold: Fold, algorithm: Algorithm) -> None:
        self._fold, self._algorithm, self._view = fold, algorithm, fold.task.view(algorithm.info)
        self._model, self._threshold = algorithm.model, None
        if not has_one_view(fold.task, algorithm):
            raise ValueError("its members take the table in different forms")
        if not isinstance(algorithm.model, Function):
            self._model = fold.fit_whole(algorithm)
            self._threshold = threshold_for(fold, algorithm, self._model)

    @property
    def columns(self) -> list[str]:
        """Those that can be shuffled: none of a sparse matrix or a precomputed kernel."""
        if self._view.matrix is not None or is_pairwise(self._algorithm.model):
            return []
        return [name for name in self._view.names if name not in self._algorithm.info.handling.blanked]

    def score(self, positions: np.ndarray) -> float:
        if isinstance(self._model, Function):
            return self._score(self._view.as_lists(positions), positions)
        return self._score(self._fold.inputs(self._algorithm, positions), positions)

    def score_with(self, column: str, donors: np.ndarray, positions: np.ndarray) -> float:
        """Each row has its donor's value in the column."""
        whole, place = self._view.frame, self._view.names.index(column)
        frame = whole.take(positions)
        frame.isetitem(place, whole.iloc[donors, place].array)
        view: View = replace(self._view, frame=frame)
        take = view.as_lists if isinstance(self._model, Function) else view.take
        return self._score(take(np.arange(len(positions))), positions)

    def _score(self, inputs: Any, positions: np.ndarray) -> float:
        task, model = self._fold.task, self._model
        rows, answers = task.rows, task.rows.answers(positions)
        with seeded(self._fold.seed_for(self._algorithm)):
            if isinstance(model, Function):
                prediction = self._fold.call(self._algorithm, inputs)
            elif task.metric.of_estimator:
                whole = task.labelling.around(model, self._threshold, rows)
                return task.metric.of_estimator(whole, inputs, answers.labels(answers.actual), answers.weight)
            else:
                prediction = predict(model, inputs, len(positions), rows)
        if task.metric.is_scaled:
            prediction = replace(prediction, scale=naive_errors(rows, self._fold.train, positions))
        return task.metric.score(answers, task.labelling.applied(prediction, self._threshold, rows))
