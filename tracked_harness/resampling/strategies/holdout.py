"""One random test set, or several."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import model_selection

from tracked_harness.resampling.strategies.shuffled import ShuffledStrategy, Units, merge_singletons
from tracked_harness.resampling.strategies.strategy import Kind, Pair, require
from tracked_harness.text import counted


@dataclass(frozen=True)
class Holdout(ShuffledStrategy):
    """Tests on a random share of the rows, which is drawn anew in each repeat."""

    test_size: float = 0.25
    n_repeats: int = 1

    def __post_init__(self) -> None:
        require(0 < self.test_size < 1, f"test_size is a share between 0 and 1, not {self.test_size}.")
        require(self.n_repeats >= 1, f"n_repeats is 1 or more, not {self.n_repeats}.")

    @property
    def name(self) -> str:
        return "holdout" if self.n_repeats == 1 else "repeated-holdout"

    def describe(self) -> str:
        return f"{self.test_size * 100:g}% holdout" + (f" × {self.n_repeats}" if self.n_repeats > 1 else "")

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_repeats

    def _split_units(self, units: Units, random: np.random.RandomState) -> Iterator[Pair]:
        tested = int(np.ceil(round(self.test_size * units.count, 9)))
        require(
            0 < tested < units.count,
            f"Testing on {self.test_size:.0%} of {counted(units.count, units.noun)} leaves one side empty. "
            "Change --test-size, or bring more data.",
        )
        strata = None if units.strata is None else merge_singletons(units.strata)
        fits = strata is not None and 1 < len(np.unique(strata)) <= min(tested, units.count - tested)
        splitter = model_selection.StratifiedShuffleSplit if fits else model_selection.ShuffleSplit
        yield from splitter(self.n_repeats, test_size=tested, random_state=random).split(np.empty(units.count), strata)


SINGLE = Kind(
    "holdout",
    lambda spec, rows: Holdout(spec.test_size or 0.25, spec.repeats or 1, stratify=spec.stratify),
    options=("test_size", "repeats"),
)
REPEATED = Kind(
    "repeated-holdout",
    lambda spec, rows: Holdout(spec.test_size or 0.25, spec.repeats or 20, stratify=spec.stratify),
    options=("test_size", "repeats"),
    repeats_by_default=True,
    draws_each_split_anew=True,
)
KINDS = (SINGLE, REPEATED)
