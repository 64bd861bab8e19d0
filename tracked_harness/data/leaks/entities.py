"""A column whose levels are things with several rows each, such as patients. A name alone never makes it one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tracked_harness.data import screening
from tracked_harness.data.dataset import Column, Dataset
from tracked_harness.data.leaks.leak import ENTITY, Leak, own_levels
from tracked_harness.data.leaks.unlikeness import FeatureUnlikeness, TargetUnlikeness, is_clearly_positive, is_prose

_FEWEST_LEVELS, _MANY_LEVELS = 8, 20  # counted as if all were of one size
_FEWEST_PAIRS, _MOST_PAIRS = 15, 1_000
_NOTABLE_SHARE, _FEW_ROWS_EACH = 0.05, 20
_SAMPLE = 10_000
_LAST_PART = r"[-_/ ][^-_/ ]*$"


@dataclass(frozen=True, eq=False)
class _Pairs:
    """Rows of the sample, each with three partners."""

    rows: np.ndarray
    same: np.ndarray  # of its own level
    near: np.ndarray  # of the next level up: alike for a measurement, and unrelated for a name
    anywhere: np.ndarray
    levels: float


def find_entity(dataset: Dataset, tied: np.ndarray | None) -> Leak | None:
    """`tied` numbers the rows that are already known to belong together."""
    sample, scores = _Sample(dataset, tied), {}
    for column in dataset.summary.columns:
        if _may_name_entities(column, values := dataset.frame[column.name]):
            scores[column] = sample.evidence(column.name, _entity_names(column, values, sample.positions))
    for column in sorted((column for column in scores if scores[column]), key=lambda column: -scores[column]):
        levels = own_levels(_entity_names(column, dataset.frame[column.name], np.arange(len(dataset.frame))))
        sizes = np.bincount(levels[dataset.rows.order])
        if sizes[sizes > 1].sum() >= _NOTABLE_SHARE * sizes.sum():
            return Leak(ENTITY, levels, int(np.count_nonzero(sizes)), column.name)
    return None


def _may_name_entities(column: Column, values: pd.Series) -> bool:
    """Dropping a column does not stop a model from recognising its entities by the others."""
    if column.role not in ("feature", "dropped", "identifier", "group") or column.kind in ("boolean", "empty"):
        return False
    return column.kind != "number" or screening.is_whole(values)


def _entity_names(column: Column, values: pd.Series, positions: np.ndarray) -> pd.Series:
    """Where every row has a label of its own, that often starts with its entity's, as in `S01_3`."""
    if column.kind == "category" and values.iloc[:_MOST_PAIRS].is_unique and values.is_unique:
        return values.take(positions).astype("string").str.replace(_LAST_PART, "", regex=True)
    return values.take(positions)


class _Sample:
    def __init__(self, dataset: Dataset, tied: np.ndarray | None) -> None:
        self._dataset, self._random = dataset, np.random.RandomState(0)
        order = dataset.rows.order
        # The number of pairs that a sample keeps goes with its square, so this many rows keep some hundreds.
        self.positions = self._random.permutation(order)[: max(_SAMPLE, int(30 * np.sqrt(len(order))))]
        self._share = len(self.positions) / len(order)
        if tied is not None:
            self.positions = self.positions[~pd.Series(tied[self.positions]).duplicated().to_numpy()]
        self._target = TargetUnlikeness(dataset.rows, self.positions)

    @cached_property
    def _features(self) -> FeatureUnlikeness:
        return FeatureUnlikeness(self._dataset, self.positions)

    def evidence(self, name: str, values: pd.Series) -> float:
        """Zero unless the rows of one level share their target, and do so as an entity's would."""
        if not (pairs := self._pairs(values)):
            return 0
        same, near, anywhere = (
            self._target.between(pairs.rows, partners) for partners in (pairs.same, pairs.near, pairs.anywhere)
        )
        if not is_clearly_positive(anywhere - same) or (shared := 1 - same.mean() / anywhere.mean()) < 0.1:
            return 0
        likeness = self._likeness(name, pairs)
        typical = np.sort(likeness)[(len(likeness) - 1) // 2] if len(likeness) > 1 else 0
        are_many = pairs.levels >= _MANY_LEVELS
        are_small = len(self.positions) / self._share / pairs.levels <= _FEW_ROWS_EACH
        are_near_copies = typical >= max(0.25 if are_many else 0.5, 3 / np.sqrt(len(pairs.rows)))
        have_marks = are_many and are_small and shared >= 0.3 and np.count_nonzero(likeness >= 0.7) >= 3
        # A level that only shifts the target leaves more of it open than this.
        constant = 0.5 if is_prose(values) and are_small else 0.7 if self._dataset.rows.classes else 0.99
        # A measurement can settle the target too, but then the next value up has much the same.
        is_label = (near - same).mean() >= 0.4 * anywhere.mean() or screening.has_identifier_name(name)
        own_the_target = are_many and shared >= constant and is_label
        if not (are_near_copies or have_marks or own_the_target):
            return 0
        return float(1 + shared + (likeness.mean() if len(likeness) else 0))

    def _pairs(self, values: pd.Series) -> _Pairs | None:
        is_ordered = values.dtype.kind in "iufM"
        codes = pd.factorize(values, sort=is_ordered)[0]
        known = np.flatnonzero(codes >= 0)
        counts = np.bincount(codes[known])
        if len(counts) < max(_FEWEST_LEVELS, 2 * len(self._dataset.rows.classes)):
            return None
        levels = len(known) ** 2 / float(counts @ counts)
        if levels < _FEWEST_LEVELS or len(known) - len(counts) < _FEWEST_PAIRS:
            return None
        by_level = known[np.argsort(codes[known], kind="stable")]
        firsts = np.flatnonzero(np.diff(codes[by_level]) == 0)
        firsts = firsts[:: -(-len(firsts) // _MOST_PAIRS)]
        rows, anywhere = by_level[firsts], self._random.choice(known, len(firsts))
        following = np.where(codes[rows] + 1 < len(counts), codes[rows] + 1, codes[rows] - 1)
        near = by_level[np.cumsum(counts)[following] - 1 - self._random.randint(counts[following])]
        return _Pairs(rows, by_level[firsts + 1], near if is_ordered else anywhere, anywhere, levels)

    def _likeness(self, name: str, pairs: _Pairs) -> np.ndarray:
        """For each other feature, the share of its spread that is gone within a level."""
        same, near, anywhere = (
            self._features.between(pairs.rows, partners).mean(axis=0)
            for partners in (pairs.same, pairs.near, pairs.anywhere)
        )
        counts = (anywhere > 0) & (np.array(self._features.names) != name)
        return (np.minimum(near, anywhere) - same)[counts] / anywhere[counts]
