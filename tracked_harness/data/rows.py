"""What a study knows about each row, apart from its features. All of it goes on the record."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tracked_harness.spec import Task

Label = str | int | bool
ROLES = ("selection", "final-test", "no-target")
SELECTION, FINAL_TEST, NO_TARGET = range(len(ROLES))


def _labels(values: np.ndarray, classes: tuple[Label, ...]) -> np.ndarray:
    return np.array(classes)[values] if classes else values


@dataclass(frozen=True, eq=False)
class Answers:
    """What the predictions for some rows are scored against."""

    actual: np.ndarray
    classes: tuple[Label, ...] = ()
    positive: int | None = None
    weight: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.actual)

    @property
    def weight_or_ones(self) -> np.ndarray:
        return np.ones(len(self)) if self.weight is None else self.weight

    def with_actual(self, actual: np.ndarray) -> "Answers":
        """Made-up rows of equal weight. A metric is still given weights, if the real rows have them."""
        return replace(self, actual=actual, weight=None if self.weight is None else np.ones(len(actual)))

    def take(self, places: np.ndarray | slice) -> "Answers":
        return replace(self, actual=self.actual[places], weight=None if self.weight is None else self.weight[places])

    def labels(self, values: np.ndarray) -> np.ndarray:
        return _labels(values, self.classes)


@dataclass(frozen=True, eq=False)
class Segment:
    """A column by whose levels the scores are broken down."""

    name: str
    levels: tuple[str, ...]
    codes: np.ndarray  # for each row, a place in `levels`; -1 outside the selection


@dataclass(frozen=True, eq=False)
class Rows:
    """Arrays with one entry for each row of the user's table, so that a position means the same everywhere."""

    actual: np.ndarray  # positions in `classes` (-1 if missing), or numbers for regression
    role: np.ndarray
    classes: tuple[Label, ...] = ()
    positive: int | None = None
    group: np.ndarray | None = None  # numbered, because group names are often personal
    time: np.ndarray | None = None  # the timestamp's rank
    weight: np.ndarray | None = None
    segments: tuple[Segment, ...] = ()
    unit: np.ndarray | None = None  # under forward splits, whose series the row belongs to; numbered from 0

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"

    @cached_property
    def order(self) -> np.ndarray:
        """The rows that the algorithms are compared on, in time order where there is a time column."""
        positions = np.flatnonzero(self.role == SELECTION)
        return positions if self.time is None else positions[np.argsort(self.time[positions], kind="stable")]

    @cached_property
    def final_test(self) -> np.ndarray:
        return np.flatnonzero(self.role == FINAL_TEST)

    @cached_property
    def class_counts(self) -> np.ndarray:
        return np.bincount(self.actual[self.order], minlength=len(self.classes))

    def with_final_test(self, positions: np.ndarray) -> "Rows":
        role = self.role.copy()
        role[positions] = FINAL_TEST
        return replace(self, role=role)

    def answers(self, positions: np.ndarray) -> Answers:
        return Answers(self.actual, self.classes, self.positive, self.weight).take(positions)

    def labels(self, values: np.ndarray) -> np.ndarray:
        """Actual or predicted values as the user wrote them."""
        return _labels(values, self.classes)
