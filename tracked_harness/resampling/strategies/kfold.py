"""Folds that take turns as the test set."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import model_selection

from tracked_harness.resampling.strategies.shuffled import ShuffledStrategy, Units
from tracked_harness.resampling.strategies.strategy import Kind, Pair, require
from tracked_harness.shared_state import caught_warnings
from tracked_harness.text import counted


@dataclass(frozen=True)
class KFold(ShuffledStrategy):
    """Shuffled folds, stratified for classes. Each row is tested once in each repeat."""

    n_splits: int = 5
    n_repeats: int = 1

    def __post_init__(self) -> None:
        require(self.n_splits >= 2, f"K-fold needs 2 or more folds, not {self.n_splits}.")
        require(self.n_repeats >= 1, f"n_repeats is 1 or more, not {self.n_repeats}.")

    @property
    def name(self) -> str:
        return "kfold" if self.n_repeats == 1 else "repeated-kfold"

    def describe(self) -> str:
        return f"{self.n_splits}-fold" + (f" × {self.n_repeats}" if self.n_repeats > 1 else "")

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits * self.n_repeats

    def _split_units(self, units: Units, random: np.random.RandomState) -> Iterator[Pair]:
        require(
            self.n_splits <= units.count,
            f"{self.n_splits:,} folds are more than the {counted(units.count, units.noun)}. "
            "Lower --folds, or use --strategy loo.",
        )
        fits = units.strata is not None and np.bincount(units.strata).max() >= self.n_splits
        splitter = model_selection.StratifiedKFold if fits else model_selection.KFold
        for _ in range(self.n_repeats):
            folds = splitter(self.n_splits, shuffle=True, random_state=random).split(
                np.empty(units.count), units.strata
            )
            with caught_warnings():  # rare classes become a finding
                first = next(folds)
            yield first
            yield from folds


def _kind(name: str, repeats: int) -> Kind:
    return Kind(
        name,
        lambda spec, rows: KFold(spec.folds or 5, spec.repeats or repeats, stratify=spec.stratify),
        options=("folds", "repeats"),
        repeats_by_default=repeats > 1,
        tests_each_row_once=True,
    )


KINDS = (_kind("kfold", 1), _kind("repeated-kfold", 3))
