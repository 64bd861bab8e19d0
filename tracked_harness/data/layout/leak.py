"""A leak: rows that must not be on both sides of a split, or must not be shuffled."""

from dataclasses import dataclass

import numpy as np

from tracked_harness.text import quoted

COPIES, ENTITY, DRIFT = "duplicate-rows", "repeated-entity", "drift"


@dataclass(frozen=True, eq=False)
class Leak:
    code: str  # that of its finding
    levels: np.ndarray  # for each row, a number that its copies or its entity share; for drift, its date's rank
    size: float  # the number of repeats, or the share of the target that the unit or the period explains
    column: str | None = None  # None for copies, and for the file's order
    is_measurement: bool = False  # or it may be one, so it stays a feature
    guarded: bool = False  # the splits were chosen to stop it
    finer: tuple[str, ...] = ()  # the columns that divide a year, such as its month

    @property
    def name(self) -> str:
        return " and ".join(map(quoted, (self.column, *self.finer))) if self.column else "the file's order"
