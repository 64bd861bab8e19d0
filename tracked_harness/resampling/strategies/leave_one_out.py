"""Each row, or each group, as a test set of its own."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from sklearn import model_selection

from tracked_harness.resampling.strategies.strategy import Kind, Pair, Strategy, require, unit_codes


@dataclass(frozen=True)
class LeaveOneOut(Strategy):
    """Tests each row, or each group, on its own."""

    name: ClassVar[str] = "loo"

    def describe(self) -> str:
        return "leave-one-out"

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return int(unit_codes(X, groups).max(initial=-1)) + 1

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Pair]:
        require(self.get_n_splits(X, y, groups) >= 2, "Leave-one-out needs at least two rows, or two groups.")
        yield from model_selection.LeaveOneGroupOut().split(X, groups=unit_codes(X, groups))


KIND = Kind(
    LeaveOneOut.name,
    lambda spec, rows: LeaveOneOut(),
    equivalents=("LeaveOneOut", "LeaveOneGroupOut"),
    tests_each_row_once=True,
    leaves_one_out=True,
)
