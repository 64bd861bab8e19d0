"""The test rows of some splits, end to end, and resamples of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from tracked_harness.data.rows import Answers, Rows
from tracked_harness.record.plan import Plan
from tracked_harness.resampling.splits import Split
from tracked_harness.scoring.metric import Metric
from tracked_harness.scoring.prediction import Prediction

DRAWS = 500
_MOST_UNITS = 500
_MOST_BUNDLES = 1_000
_TIME_BLOCKS, _FEWEST_PERIODS = 10, 5


@dataclass(frozen=True, eq=False)
class Bundles:
    """Units, or random bundles of them where they are many. Those vary just as the units do, and bound the work."""

    of_row: np.ndarray  # for each tested row
    size: np.ndarray  # in units
    stratum: np.ndarray

    @property
    def count(self) -> int:
        return len(self.size)


class OutOfFoldRows:
    def __init__(self, rows: Rows, splits: Sequence[Split], windows: bool, only: np.ndarray | None = None) -> None:
        """`windows`: the splits are periods of time. `only` marks some of the table's rows, a few in each split."""
        if windows and len(splits) == 1 and rows.time is not None:
            # A month or two cannot show how periods differ. Their rows can still show which model is better in them.
            windows = len(np.unique(rows.time[splits[0].test])) >= _FEWEST_PERIODS
        self.rows, self.splits, self.windows, self.is_subset = rows, splits, windows, only is not None
        tests = [split.test for split in splits]
        tests = tests if only is None else [test[only[test]] for test in tests]
        self.positions = np.concatenate(tests)
        self.answers = rows.answers(self.positions)
        sizes = [len(test) for test in tests]
        self.split_of = np.repeat(np.arange(len(splits)), sizes)
        ends = np.cumsum(sizes)
        self.answers_by_split = [
            self.answers.take(slice(end - size, end)) for end, size in zip(ends, sizes, strict=True)
        ]
        self._bundles: dict[bool, Bundles] = {}

    @classmethod
    def of(cls, plan: Plan, splits: Sequence[Split] | None = None, only: np.ndarray | None = None) -> Self:
        return cls(plan.rows, plan.splits if splits is None else splits, plan.runs_forward, only)

    @cached_property
    def distinct(self) -> np.ndarray:
        return np.flatnonzero(np.bincount(self.positions))

    @property
    def has_repeats(self) -> bool:
        return len(self.distinct) < len(self.positions)

    @cached_property
    def tested_per_trained(self) -> float:
        """The rows that any split tests, as a multiple of those that one split trains on."""
        if self.is_subset:
            return sum(split.n_test / split.n_train for split in self.splits)
        return len(self.distinct) / float(np.mean([split.n_train for split in self.splits]))

    @cached_property
    def evenly_weighted(self) -> Answers:
        """Weighted so that each split counts alike, as in the mean of their scores. A subset's score is pooled."""
        totals = np.bincount(self.split_of, self.answers.weight)
        if self.is_subset or (self.answers.weight is None and np.ptp(totals) <= 0.01 * totals.min()):
            return self.answers
        scale = np.divide(totals.mean(), totals, out=np.zeros(len(totals)), where=totals > 0)[self.split_of]
        return replace(self.answers, weight=scale * self.answers.weight_or_ones)

    @cached_property
    def owner(self) -> np.ndarray:
        """For each tested row, the number of its independent unit: the row with its repeats, a group, or a period."""
        if self.windows and len(self.splits) > 1:
            return self.split_of
        names = self.rows.time if self.windows else self.rows.unit if self.rows.group is None else self.rows.group
        owners = self.positions if names is None else names[self.positions]
        owner = (np.cumsum(np.bincount(owners) > 0) - 1)[owners]
        count = int(owner.max()) + 1
        return owner * min(count, _TIME_BLOCKS) // count if self.windows else owner

    @cached_property
    def n_owners(self) -> int:
        return int(self.owner.max()) + 1

    @cached_property
    def each_split_is_a_unit(self) -> bool:
        """As under leave-one-out, and for forward windows."""
        starts = np.searchsorted(self.split_of, np.arange(len(self.splits)))
        return 1 < self.n_owners == len(self.splits) and bool((self.owner[starts][self.split_of] == self.owner).all())

    @cached_property
    def _shuffled(self) -> np.ndarray:
        return np.random.RandomState(0).permutation(self.n_owners)

    def bundles(self, by_class: bool) -> Bundles:
        """`by_class` keeps the classes apart. Groups that hold several classes are then a stratum of their own."""
        if by_class not in self._bundles:
            stratum = np.zeros(self.n_owners, int)
            if by_class:
                stratum[self.owner] = self.answers.actual
                stratum[self.owner[stratum[self.owner] != self.answers.actual]] = len(self.rows.classes)
            counts = np.bincount(stratum)
            shares = np.maximum(counts * _MOST_BUNDLES // self.n_owners, _MOST_BUNDLES // (2 * len(counts)) + 2)
            allowed = np.minimum(counts, shares)
            order = self._shuffled[np.argsort(stratum[self._shuffled], kind="stable")]
            bundle = np.empty(self.n_owners, int)
            dealt = np.arange(self.n_owners) % np.repeat(allowed, counts)
            bundle[order] = np.repeat(np.cumsum(allowed) - allowed, counts) + dealt
            strata = np.repeat(np.arange(len(counts)), allowed)
            self._bundles[by_class] = Bundles(bundle[self.owner], np.bincount(bundle), strata)
        return self._bundles[by_class]

    @cached_property
    def unit(self) -> np.ndarray:
        """What is resampled whole: an owner, or a random bundle of them."""
        return self.owner if self.n_owners <= _MOST_UNITS else (self._shuffled % _MOST_UNITS)[self.owner]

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
