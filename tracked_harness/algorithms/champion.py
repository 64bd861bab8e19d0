"""What is in production, as predictions that are known before any fit."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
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
    needs_threshold: bool = False  # they lie between 0 and 1, yet 0.5 is not where the classes part


@dataclass(frozen=True)
class ChampionReading:
    """How a champion is understood. It is settled once and recorded, so that a replay reads it alike."""

    codes: Mapping[str, str] = field(default_factory=dict)  # what a value of its output stands for
    columns: tuple[str, ...] = ()  # the table's columns that a model takes, if it does not name them itself
    needs_threshold: bool = False


@dataclass(frozen=True, eq=False)
class ChampionOutput:
    """What a champion says of each row, in its own words."""

    owner: str  # names it in a message
    values: pd.Series
    probabilities: pd.DataFrame | None = None  # a column for each value that it can give
    has_labels: bool = True  # False if `values` are only the likeliest of those

    @property
    def numbers(self) -> np.ndarray | None:
        numbers = pd.to_numeric(self.values, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
        are_numbers = self.values.dtype.kind != "M" and np.array_equal(np.isfinite(numbers), self.values.notna())
        return numbers if are_numbers else None


def is_model(champion: str) -> bool:
    return champion.startswith("models:/")


def champion_algorithm(source: str, output: ChampionOutput, rows: Rows, reading: ChampionReading) -> Algorithm:
    settings = {name: value for name, value in asdict(reading).items() if value}
    origin = Source("stored model" if is_model(source) else "fixed predictions", source, settings or None)
    params = {"source": source} | {name: str(value) for name, value in settings.items()}
    info = Candidate(CHAMPION, origin, "champion", source, {"champion": source}, params)
    return Algorithm(info, fixed_predictions(output, rows, reading))


def as_code(value: Any) -> str:
    text = spelled(value).strip()
    return {"false": "0", "true": "1"}.get(text.casefold(), text)


def fixed_predictions(output: ChampionOutput, rows: Rows, reading: ChampionReading) -> FixedPredictions:
    """From numbers, labels, or scores for the positive class."""

    def place_of(value: Any) -> int | None:
        return class_place(reading.codes.get(as_code(value), value), rows)

    is_given, numbers = output.values.notna().to_numpy(), output.numbers
    if not rows.classes:
        if numbers is None:
            raise InputError(f"{output.owner} must give a finite number for each row, as the target has.")
        return FixedPredictions(Prediction(_with_codes_replaced(numbers, reading.codes)), is_given, has_labels=True)
    codes, levels = pd.factorize(output.values)
    if None not in (places := list(map(place_of, levels))):
        labels, probabilities = np.array([*places, 0], dtype=np.int32)[codes], None
        if output.probabilities is not None and None not in (columns := list(map(place_of, output.probabilities))):
            probabilities = output.probabilities.to_numpy(float) @ np.eye(len(rows.classes))[np.array(columns)]
        return FixedPredictions(Prediction(labels, probabilities), is_given, output.has_labels, reading.needs_threshold)
    if rows.positive is None or numbers is None or output.probabilities is not None:
        strays = [level for level, place in zip(levels, places, strict=True) if place is None]
        scores = "" if rows.positive is None else ", or a score for the positive class"
        raise InputError(
            f"{output.owner} gives {listing(strays, 3)}, and the classes are {listing(rows.classes)}. It must give one "
            f"of them{scores}. Or say which class each value stands for, with --champion-code VALUE=CLASS."
        )
    higher = class_place(reading.codes["1"], rows) if "1" in reading.codes else rows.positive
    scores_by_code = {code: meaning for code, meaning in reading.codes.items() if code not in ("0", "1")}
    prediction = _from_scores(_with_codes_replaced(numbers, scores_by_code), higher == 1)
    return FixedPredictions(prediction, is_given, False, reading.needs_threshold)


def _with_codes_replaced(numbers: np.ndarray, codes: Mapping[str, str]) -> np.ndarray:
    try:
        meanings = {float(code): float(meaning) for code, meaning in codes.items()}
    except ValueError as error:
        raise InputError(
            f"The champion gives numbers, so each --champion-code is NUMBER=NUMBER, as in -999=50 ({error})."
        ) from None
    return np.nan_to_num(pd.Series(numbers).replace(meanings).to_numpy())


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


def _from_scores(scores: np.ndarray, are_for_second_class: bool) -> Prediction:
    if scores.min() >= 0 and scores.max() <= 1:
        probabilities = np.column_stack([1 - scores, scores] if are_for_second_class else [scores, 1 - scores])
        return Prediction(probabilities.argmax(axis=1).astype(np.int32), probabilities)
    return Prediction(np.zeros(len(scores), np.int32), decision=scores if are_for_second_class else -scores)
