"""What a study knows about each row, apart from its features. All of it goes on the record."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tracked_harness.spec import Task

Label = str | int | bool
ROLES = ("selection", "final-test", "no-target")
SELECTION, FINAL_TEST, NO_TARGET = range(len(ROLES))


@dataclass(frozen=True, eq=False)
class Rows:
    """Arrays with one entry for each row of the user's table, so that a position means the same everywhere."""

    actual: np.ndarray  # positions in `classes` (-1 if missing), or numbers for regression
    role: np.ndarray
    classes: tuple[Label, ...] = ()
    positive: int | None = None
    group: np.ndarray | None = None  # numbered, because group names are often personal
    time: np.ndarray | None = None  # the timestamp's rank

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"

    @cached_property
    def order(self) -> np.ndarray:
        """The rows that the algorithms are compared on, in time order where there is a time column."""
        return self.in_order(np.flatnonzero(self.role == SELECTION))

    @cached_property
    def final_test(self) -> np.ndarray:
        return np.flatnonzero(self.role == FINAL_TEST)

    @cached_property
    def class_counts(self) -> np.ndarray:
        return np.bincount(self.actual[self.order], minlength=len(self.classes))

    def in_order(self, positions: np.ndarray) -> np.ndarray:
        return positions if self.time is None else positions[np.argsort(self.time[positions], kind="stable")]

    def labels(self, values: np.ndarray) -> np.ndarray:
        """Actual or predicted values as the user wrote them."""
        return np.array(self.classes)[values] if self.classes else values
