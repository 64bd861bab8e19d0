"""What is in production, as predictions that are known before any fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tracked_harness.algorithms.algorithm import Algorithm
from tracked_harness.algorithms.candidate import Candidate, Source
from tracked_harness.data.reading.raw import spelled
from tracked_harness.data.rows import Rows
from tracked_harness.errors import InputError
from tracked_harness.scoring.prediction import Prediction
from tracked_harness.text import listing

CHAMPION = "champion"


@dataclass(frozen=True, eq=False)
class FixedPredictions:
    """A prediction for each row of the table that `is_given` marks. It stands where an algorithm's model would."""

    prediction: Prediction
    is_given: np.ndarray
    has_labels: bool  # False for bare scores, which the study's threshold turns into labels


def is_model(champion: str) -> bool:
    return champion.startswith("models:/")


def champion_algorithm(source: str, known: FixedPredictions) -> Algorithm:
    origin = Source("stored model" if is_model(source) else "fixed predictions", source)
    info = Candidate(CHAMPION, origin, "champion", source, {"champion": source}, {"source": source})
    return Algorithm(info, known)


def known_from(values: pd.Series, rows: Rows, owner: str) -> FixedPredictions:
    """From numbers, labels, or scores for the positive class. `owner` names them in a message."""
    is_given = values.notna().to_numpy()
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    are_numbers = values.dtype.kind != "M" and np.array_equal(np.isfinite(numbers), is_given)
    if not rows.classes:
        if not are_numbers:
            raise InputError(f"{owner} must give a finite number for each row, as the target has.")
        return FixedPredictions(Prediction(np.nan_to_num(numbers)), is_given, has_labels=True)
    codes, levels = pd.factorize(values)
    places = [class_place(level, rows) for level in levels]
    if None not in places:
        return FixedPredictions(Prediction(np.array([*places, 0], dtype=np.int32)[codes]), is_given, has_labels=True)
    if rows.positive is None or not are_numbers:
        strays = [level for level, place in zip(levels, places, strict=True) if place is None]
        scores = "" if rows.positive is None else ", or a score for the positive class"
        raise InputError(
            f"{owner} gives {listing(strays, 3)}, and the classes are {listing(rows.classes)}. "
            f"It must give one of them{scores}."
        )
    return _from_scores(np.nan_to_num(numbers), is_given, rows.positive)


def class_place(label: Any, rows: Rows) -> int | None:
    names, text = [str(name) for name in rows.classes], spelled(label).strip()
    folded = [name.casefold() for name in names]
    if text in names or text.casefold() in folded:
        return names.index(text) if text in names else folded.index(text.casefold())
    flags = {"1": True, "true": True, "0": False, "false": False}
    if rows.positive is None or text.casefold() not in flags or type(rows.classes[0]) is int:
        return None
    yes = rows.classes.index(True) if isinstance(rows.classes[0], bool) else rows.positive
    return yes if flags[text.casefold()] else 1 - yes


def _from_scores(scores: np.ndarray, is_given: np.ndarray, positive: int) -> FixedPredictions:
    if scores.min() >= 0 and scores.max() <= 1:
        probabilities = np.column_stack([1 - scores, scores] if positive else [scores, 1 - scores])
        prediction = Prediction(probabilities.argmax(axis=1).astype(np.int32), probabilities)
    else:
        prediction = Prediction(np.zeros(len(scores), np.int32), decision=scores if positive else -scores)
    return FixedPredictions(prediction, is_given, has_labels=False)
