"""Metrics of predicted probabilities."""

import numpy as np

from tracked_harness.data.rows import Answers
from tracked_harness.scoring.built_in.sums import LOSS, mean_of
from tracked_harness.scoring.prediction import Prediction


def _chance_of_actual(answers: Answers, prediction: Prediction) -> np.ndarray:
    assert prediction.probabilities is not None
    return prediction.probabilities[np.arange(len(answers)), answers.actual]


def _log_loss(answers: Answers, prediction: Prediction) -> np.ndarray:
    least = float(np.finfo(np.float32 if prediction.is_float32 else float).eps)  # as in scikit-learn
    return -np.log(np.clip(_chance_of_actual(answers, prediction), least, 1 - least))


def _brier(answers: Answers, prediction: Prediction) -> np.ndarray:
    assert prediction.probabilities is not None
    total = np.square(prediction.probabilities).sum(axis=1) - 2 * _chance_of_actual(answers, prediction) + 1
    return total / 2 if len(answers.classes) == 2 else total


METRICS = (
    mean_of("log_loss", _log_loss, task="classification", needs="probabilities", **LOSS),
    mean_of("brier", _brier, aliases=("brier_score",), task="classification", needs="probabilities", **LOSS),
)
