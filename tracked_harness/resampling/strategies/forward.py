"""Test windows that follow their training rows in time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from tracked_harness.data.rows import Rows
from tracked_harness.resampling.strategies.strategy import Kind, Pair, Strategy, codes, count_rows, require
from tracked_harness.spec import Spec
from tracked_harness.text import counted

_FEWEST_WINDOWS, _MOST_WINDOWS = 5, 20
_ROWS_PER_WINDOW, _RAREST_PER_WINDOW = 20, 5
_ENOUGH_WINDOWS = 10  # fewer seldom decide, so up to this many they may be half as large


@dataclass(frozen=True)
class Forward(Strategy):
    """Train on the past, test on what follows. `gap`, `window` and `horizon` count timestamps, not rows.

    `horizon` is the length of a test window; without it, the windows and the first training period are alike.
    `time` is a column of X or an array; without it, the rows are taken to be in time order.
    """

    n_splits: int = 5
    gap: int = 0
    window: int | None = None
    time: Any = field(default=None, compare=False, repr=False)
    horizon: int | None = None
    name: ClassVar[str] = "forward"

    def __post_init__(self) -> None:
        require(self.n_splits >= 1 and self.gap >= 0, "Forward chaining needs a window or more, and no negative gap.")
        require(self.window is None or self.window >= 1, f"window is 1 or more timestamps, not {self.window}.")
        require(self.horizon is None or self.horizon >= 1, f"horizon is 1 or more timestamps, not {self.horizon}.")

    def describe(self) -> str:
        extras = {"horizon": self.horizon, "gap": self.gap, "sliding": self.window}
        return f"forward × {self.n_splits}" + "".join(f", {name} {size}" for name, size in extras.items() if size)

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
        group = None if groups is None else codes(groups)
        for opening, close in pairwise(self._edges(stamps)):
            end = opening - self.gap
            train = order[starts[max(0, end - self.window) if self.window else 0] : starts[end]]
            test = order[starts[opening] : starts[close]]
            if group is not None:
                train = train[~np.isin(group[train], group[test])]
                require(
                    len(train) > 0,
                    "Every group in a training period appears again in its test window, so nothing is left to train "
                    "on. To forecast for known groups, leave out --group.",
                )
            yield train, test

    def _edges(self, stamps: int) -> Sequence[int]:
        """The timestamp at which each window opens, and that after the last."""
        width = self.horizon or stamps // (self.n_splits + 1)
        first = stamps - self.n_splits * width
        length, remedy = (f" of {width}", "--folds, --horizon") if self.horizon else ("", "--folds")
        require(
            width >= 1 and first > self.gap,
            f"{counted(stamps, 'timestamp')} cannot fill {counted(self.n_splits, 'test window')}{length} with a gap "
            f"of {self.gap}. Lower {remedy} or --gap.",
        )
        return range(first, stamps + 1, width)


@dataclass(frozen=True)
class ForwardFrom(Forward):
    """Its windows share all the timestamps from `start` on, and the earlier ones only train."""

    start: int = 1

    @classmethod
    def of(cls, spec: Spec, rows: Rows, new: np.ndarray) -> "ForwardFrom":
        """`new` are the positions of the latest rows. Too few windows cannot be tested, so they become one."""
        assert rows.time is not None
        stamps, tested = (len(np.unique(rows.time[part])) for part in (rows.order, new))
        count = min(tested // spec.horizon if spec.horizon else _windows_filled(rows, new), tested, _MOST_WINDOWS)
        count = spec.folds or (count if count >= _FEWEST_WINDOWS else 1)
        return cls(
            count, spec.gap or 0, spec.window, horizon=spec.horizon if count > 1 else None, start=stamps - tested
        )

    def _edges(self, stamps: int) -> Sequence[int]:
        first = max(self.start, stamps - self.n_splits * self.horizon) if self.horizon else self.start
        require(
            stamps - self.start >= self.n_splits * (self.horizon or 1) and first > self.gap,
            f"{counted(stamps - self.start, 'new timestamp')} cannot fill {counted(self.n_splits, 'test window')} "
            f"with a gap of {self.gap}. Lower --folds, --horizon or --gap.",
        )
        return np.linspace(first, stamps, self.n_splits + 1).round().astype(int).tolist()


def _windows_filled(rows: Rows, positions: np.ndarray, share: float = 1) -> int:
    """By that share of these rows."""
    filled = len(positions) * share / _ROWS_PER_WINDOW
    filled = max(filled, min(2 * filled, _ENOUGH_WINDOWS))
    if rows.classes:
        filled = min(
            filled, np.unique(rows.actual[positions], return_counts=True)[1].min() * share / _RAREST_PER_WINDOW
        )
    return int(filled)


def _as_the_data_allows(spec: Spec, rows: Rows) -> Forward:
    """More windows decide more. They share what follows the first sixth of the time, which only trains."""
    given = Forward(spec.folds or _FEWEST_WINDOWS, spec.gap or 0, spec.window, horizon=spec.horizon)
    if spec.folds or rows.time is None:
        return given
    stamps = len(np.unique(rows.time[rows.order]))
    tested = stamps - max(stamps // 6, given.gap + 1)
    if spec.horizon:
        return replace(given, n_splits=min(max(tested // spec.horizon, 1), _MOST_WINDOWS))
    count = min(_windows_filled(rows, rows.order, tested / stamps), tested, _MOST_WINDOWS)
    return replace(given, n_splits=count, horizon=tested // count) if count > _FEWEST_WINDOWS else given


KIND = Kind(
    Forward.name,
    _as_the_data_allows,
    options=("folds", "gap", "window", "horizon", "test_from"),
    equivalents=("TimeSeriesSplit",),
    runs_forward=True,
)
