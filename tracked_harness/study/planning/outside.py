"""Models that were fitted elsewhere on a study's splits. Their predictions enter it as fits that are given."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from tracked_harness.algorithms.algorithm import fit_seed
from tracked_harness.algorithms.candidate import Candidate, Source
from tracked_harness.algorithms.champion import class_place
from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.data.hashing import frame_hash
from tracked_harness.data.reading import find_column, read_table
from tracked_harness.errors import InputError
from tracked_harness.record.plan import FINAL, Plan
from tracked_harness.scoring.prediction import Prediction
from tracked_harness.spec import ReadOptions
from tracked_harness.study.design import Design
from tracked_harness.text import listing, quoted

_CHANCE, _LIKE_CHANCE = "probability_", re.compile(r"(?i)^probability[_ .-]?")
_ROUNDING = 0.01  # by which a row's probabilities may miss 1


@dataclass(frozen=True, eq=False)
class Predictions:
    source: Any


def predictions(source: Any) -> Predictions:
    """A model that was fitted elsewhere: a DataFrame or a file with split, row, predicted and probability_CLASS."""
    return Predictions(source)


def outside_candidates(sources: Mapping[str, Any], others: list[Candidate]) -> list[Candidate]:
    if taken := [one.name for one in others if one.name in sources]:
        raise InputError(f"The study already has {listing(taken)}. Give the predictions another name.")
    origin = Source("fixed predictions", settings={"sha256": None})
    return [Candidate(name, origin, "challenger", "fitted elsewhere", {}, simplicity=2) for name in sources]


def with_outside_fits(design: Design, sources: Mapping[str, Any]) -> Design:
    """A plan that already has their hashes takes only the same predictions."""
    plan, infos, done = design.plan, dict(design.plan.algorithms), dict(design.done)
    for name, source in sources.items():
        options = ReadOptions(header=True, text=("predicted",) if plan.rows.classes else ())
        table = read_table(source.source if isinstance(source, Predictions) else source, options, None)
        origin = Source("fixed predictions", table.source, {"sha256": frame_hash(table.frame)})
        if infos[name].source.settings not in (origin.settings, {"sha256": None}):
            raise InputError(f"These are not the predictions that the study began with for {quoted(name)}.")
        infos[name] = replace(infos[name], source=origin, params={"predictions": table.source})
        done |= {(name, fit.split): fit for fit in _Lines(name, table.frame, plan).fits()}
    return replace(design, done=done).with_info(algorithms=tuple(infos.values()))


class _Lines:
    def __init__(self, name: str, frame: pd.DataFrame, plan: Plan) -> None:
        self._name, self._frame, self._plan, self._owner = name, frame, plan, f"The predictions of {quoted(name)}"
        self._splits, self._rows = (self._column(column).to_numpy() for column in ("split", "row"))
        if {self._splits.dtype.kind, self._rows.dtype.kind} - set("iuf") or (
            (self._splits % 1) + (self._rows % 1)
        ).any():
            raise InputError(f"{self._owner} need a whole number for split and row on every line, as 'splits' wrote.")

    def fits(self) -> list[Fit]:
        """The final test may be left out whole, and then it does not score this model."""
        plan, name, whole = self._plan, self._name, self._prediction()
        known = plan.steps_and_final
        self._refuse(~np.isin(self._splits, known), "in no split of the study. Splits count from 0")
        if plan.metric.scorer_code or not plan.metric.accepts(whole):
            raise InputError(
                f"{self._owner} are not enough for {plan.metric.name}. Add a column {_CHANCE}CLASS for each class, "
                "or decide with another --metric."
            )
        fits, lines = [], self._frame.groupby(self._splits).indices
        for step in (step for step in known if step != FINAL or step in lines):
            prediction, threshold = whole.take(self._lined_up(step, lines.get(step, np.empty(0, int)))), None
            if prediction.probabilities is not None:  # a tuned threshold takes training rows, so that is its author's
                threshold = plan.labelling.fixed
                prediction = plan.labelling.applied(prediction, threshold, plan.rows)
            fits.append(Fit(name, step, fit_seed(plan.info.seed, name, step), 0.0, prediction, threshold=threshold))
        return fits

    def _lined_up(self, step: int, lines: np.ndarray) -> np.ndarray:
        split, rows = self._plan.split(step), pd.Index(self._rows[lines])
        for line in lines[~rows.isin(split.test)][:1]:
            what = "a training row" if self._rows[line] in split.train else "no test row"
            self._stop(line, f"{what} there. Predict only the rows whose part is test")
        for line in lines[rows.duplicated()][:1]:
            self._stop(line, "there twice. Keep one line for it")
        if len(lacking := split.test[(places := rows.get_indexer(split.test)) < 0]):
            raise InputError(
                f"{self._owner} lack row {lacking[0]} of split {step}, and {len(lacking) - 1:,} more of its test rows. "
                "Predict every row whose part is test."
            )
        return lines[places]

    def _prediction(self) -> Prediction:
        if not self._plan.rows.classes:
            return Prediction(self._numbers("predicted"))
        labels = self._column("predicted")
        codes, levels = pd.factorize(labels)
        places = np.array([*map(self._place, levels), -1], dtype=np.int32)[codes]
        for line in np.flatnonzero(places < 0)[:1]:
            self._stop(line, f"given {quoted(labels.iloc[line])}. Give one of {listing(self._plan.rows.classes)}")
        return Prediction(places, self._probabilities())

    def _place(self, label: object) -> int:
        """0 and 1 stand for no named class, since frameworks number them differently."""
        rows = self._plan.rows
        rows = rows if isinstance(rows.classes[0], bool) else replace(rows, positive=None)
        found = (class_place(text, rows) for text in (label, str(label).removesuffix(".0")))
        return next((place for place in found if place is not None), -1)

    def _probabilities(self) -> np.ndarray | None:
        classes, names = self._plan.rows.classes, list(filter(_LIKE_CHANCE.match, self._frame))
        if not (given := {self._place(_LIKE_CHANCE.sub("", name)): self._numbers(name) for name in names}):
            return None
        if len(classes) == 2 and len(names) == 1 and -1 not in given:
            given |= {1 - place: 1 - values for place, values in given.items()}
        if sorted(given) != list(range(len(classes))):
            wanted = listing(f"{_CHANCE}{label}" for label in classes)
            raise InputError(f"{self._owner} have {listing(names)}. Name their probabilities {wanted}.")
        chances = np.column_stack([given[place] for place in sorted(given)])
        totals = chances.sum(axis=1, keepdims=True)
        are_wrong = (chances < 0).any(axis=1) | (abs(totals[:, 0] - 1) > _ROUNDING)
        self._refuse(are_wrong, "given probabilities that are negative or do not add up to 1. Give no raw scores")
        return np.where(abs(totals - 1) > 1e-6, chances / totals, chances).clip(max=1)

    def _column(self, name: str) -> pd.Series:
        return self._frame[find_column(name, list(self._frame), f"the predictions of {quoted(self._name)}")]

    def _numbers(self, name: str) -> np.ndarray:
        numbers = pd.to_numeric(self._column(name), errors="coerce").to_numpy(dtype=float, na_value=np.nan)
        self._refuse(~np.isfinite(numbers), f"without a finite number for {quoted(name)}. Fill it in")
        return numbers

    def _refuse(self, are_wrong: np.ndarray, problem: str) -> None:
        if are_wrong.any():
            self._stop(int(are_wrong.argmax()), problem)

    def _stop(self, line: int, problem: str) -> NoReturn:
        where = f"row {self._rows[line]:.0f} of split {self._splits[line]:.0f}"
        raise InputError(f"In the predictions of {quoted(self._name)}, {where} is {problem}.")
