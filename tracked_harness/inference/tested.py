"""The test rows of some splits, end to end, and resamples of them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from tracked_harness.data.rows import Rows
from tracked_harness.resampling.splits import Split
from tracked_harness.scoring.metric import Metric
from tracked_harness.scoring.prediction import Prediction

DRAWS = 500
_MOST_UNITS = 500
_TIME_BLOCKS = 10


class Tested:
    def __init__(self, rows: Rows, splits: Sequence[Split], windows: bool) -> None:
        """`windows`: the splits are periods of time."""
        self.rows, self.splits, self._windows = rows, splits, windows
        self.positions = np.concatenate([split.test for split in splits])
        self.answers = rows.answers(self.positions)
        sizes = [split.n_test for split in splits]
        self.split_of = np.repeat(np.arange(len(splits)), sizes)
        ends = np.cumsum(sizes)
        self.answers_by_split = [
            self.answers.take(slice(end - size, end)) for end, size in zip(ends, sizes, strict=True)
        ]

    @cached_property
    def distinct(self) -> np.ndarray:
        return np.flatnonzero(np.bincount(self.positions))

    @property
    def rows_are_independent(self) -> bool:
        return self.rows.group is None and not self._windows

    @cached_property
    def unit(self) -> np.ndarray:
        """What is resampled whole: a row with its repeats, a group, or a period."""
        if self._windows and len(self.splits) > 1:
            return self.split_of
        owner = self.rows.time if self._windows else self.rows.group
        owners = self.positions if owner is None else owner[self.positions]
        unit = (np.cumsum(np.bincount(owners) > 0) - 1)[owners]
        count = int(unit.max()) + 1
        if self._windows:
            return unit * min(count, _TIME_BLOCKS) // count
        # Random bundles of units vary just as the units do, and bound the work.
        return unit if count <= _MOST_UNITS else (np.random.RandomState(0).permutation(count) % _MOST_UNITS)[unit]

    @cached_property
    def n_units(self) -> int:
        return int(self.unit.max()) + 1

    @cached_property
    def draws(self) -> np.ndarray:
        """How often each unit is drawn, a row for each resample. RandomState's stream never changes."""
        drawn = np.random.RandomState(1).randint(self.n_units, size=(DRAWS, self.n_units))
        cells = drawn + self.n_units * np.arange(DRAWS)[:, None]
        return np.bincount(cells.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(float)

    def draws_for(self, metric: Metric) -> np.ndarray:
        """A metric from elsewhere is called once for each resample, so it gets fewer."""
        return self.draws if metric.tally else self.draws[: int(np.clip(5e6 / len(self.answers), 20, 100))]

    def scores_under(self, weights: np.ndarray, metric: Metric, prediction: Prediction) -> np.ndarray:
        """The pooled score for each row of weights on the units; NaN where it has none."""
        if metric.tally and metric.finish:
            with np.errstate(all="ignore"):
                sums = weights @ metric.tally(self.answers, prediction, self.unit, self.n_units)
                scores = metric.finish(sums, self.answers)
            return np.where(np.isfinite(scores), scores, np.nan)
        samples = (np.repeat(np.arange(len(self.answers)), counts.astype(int)[self.unit]) for counts in weights)
        return np.array(
            [metric.score(self.answers.take(at), prediction.take(at)) if len(at) else np.nan for at in samples]
        )
