"""Training sets drawn with replacement, tested on the rows that were not drawn."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from tracked_harness.resampling.strategies.shuffled import ShuffledStrategy, Units, merge_singletons
from tracked_harness.resampling.strategies.strategy import Kind, Pair, require


@dataclass(frozen=True)
class Bootstrap(ShuffledStrategy):
    """Trains on rows that are drawn with replacement, and tests on the rest."""

    n_repeats: int = 50
    name: ClassVar[str] = "bootstrap"

    def __post_init__(self) -> None:
        require(self.n_repeats >= 1, f"n_repeats is 1 or more, not {self.n_repeats}.")

    def describe(self) -> str:
        return f"bootstrap × {self.n_repeats}"

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_repeats

    def _split_units(self, units: Units, random: np.random.RandomState) -> Iterator[Pair]:
        require(units.count >= 2, f"The bootstrap needs at least two {units.noun}s.")
        # A stratum of one would be drawn every time, and so never be tested.
        strata = np.zeros(units.count, dtype=int) if units.strata is None else merge_singletons(units.strata)
        pools = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
        made = 0
        while made < self.n_repeats:
            train = np.concatenate([random.choice(pool, len(pool)) for pool in pools])
            test = np.flatnonzero(np.bincount(train, minlength=units.count) == 0)
            if len(test):
                made += 1
                yield train, test


KIND = Kind(
    Bootstrap.name,
    lambda spec, rows: Bootstrap(spec.repeats or 50, stratify=spec.stratify),
    options=("repeats",),
    repeats_by_default=True,
    draws_each_split_anew=True,
    draws_with_replacement=True,
)
