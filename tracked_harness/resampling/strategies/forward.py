"""Test windows that follow their training rows in time."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from tracked_harness.resampling.strategies.strategy import Kind, Pair, Strategy, codes, count_rows, require
from tracked_harness.text import counted


@dataclass(frozen=True)
class Forward(Strategy):
    """Train on the past, test on what follows. `gap` and `window` count timestamps, not rows.

    `time` is a column of X or an array; without it, the rows are taken to be in time order.
    """

    n_splits: int = 5
    gap: int = 0
    window: int | None = None
    time: Any = field(default=None, compare=False, repr=False)
    name: ClassVar[str] = "forward"

    def __post_init__(self) -> None:
        require(self.n_splits >= 1 and self.gap >= 0, "Forward chaining needs a window or more, and no negative gap.")
        require(self.window is None or self.window >= 1, f"window is 1 or more timestamps, not {self.window}.")

    def describe(self) -> str:
        extras = (f", gap {self.gap}" if self.gap else "") + (f", sliding {self.window}" if self.window else "")
        return f"forward × {self.n_splits}{extras}"

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def for_study(self, times: np.ndarray | None, has_classes: bool, seed: int) -> Strategy:
        return replace(self, time=times)

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Pair]:
        times = X[self.time] if isinstance(self.time, str) else self.time
        rank = np.arange(count_rows(X)) if times is None else codes(times, by_value=True)
        order = np.argsort(rank, kind="stable")
        stamps = int(rank.max()) + 1
        starts = np.searchsorted(rank[order], np.arange(stamps + 1))
        width = stamps // (self.n_splits + 1)
        first = stamps - self.n_splits * width
        require(
            width >= 1 and first > self.gap,
            f"{counted(stamps, 'timestamp')} cannot fill {self.n_splits} test windows with a gap of {self.gap}. "
            "Lower --folds or --gap.",
        )
        group = None if groups is None else codes(groups)
        for opening in range(first, stamps, width):
            end = opening - self.gap
            train = order[starts[max(0, end - self.window) if self.window else 0] : starts[end]]
            test = order[starts[opening] : starts[opening + width]]
            if group is not None:
                train = train[~np.isin(group[train], group[test])]
                require(
                    len(train) > 0,
                    "Every group in a training period appears again in its test window, so nothing is left to train "
                    "on. To forecast for known groups, leave out --group.",
                )
            yield train, test


KIND = Kind(
    Forward.name,
    lambda spec: Forward(spec.folds or 5, spec.gap or 0, spec.window),
    options=("folds", "gap", "window"),
    equivalents=("TimeSeriesSplit",),
    runs_forward=True,
)
