"""A column whose levels are units with several rows each, such as patients. A name alone never makes it one."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from tracked_harness.data.codes import comes_in_blocks, interaction, is_first, own_levels, tied_pairs
from tracked_harness.data.dataset import Column, Dataset
from tracked_harness.data.layout.dissimilarity import Dissimilarity, is_clearly_positive, is_prose
from tracked_harness.data.layout.leak import ENTITY, Leak
from tracked_harness.data.screening import giveaways, vocabulary
from tracked_harness.data.screening.trend import explained_by_levels
from tracked_harness.data.screening.vocabulary import has_identifier_name, is_called, mentions

FEWEST_UNITS, _FEWEST_LEVELS, _MANY_LEVELS = 5, 8, 20  # counted as if all were of one size
_FEWEST_PAIRS, _MOST_PAIRS = 15, 1_000
_NOTABLE_SHARE, _FEW_ROWS_EACH = 0.05, 20
_SAMPLE, _MOST_PARTNERS, _MOST_COMBINED = 10_000, 40, 6
_FEWEST_EXPECTED = 7  # tied pairs, of which chance gives none one time in a thousand
_ORDERED = ("number", "date")
_LAST_PART = r"[-_/ ][^-_/ ]*$"


@dataclass(frozen=True, eq=False)
class _Pairs:
    """Rows of the sample, each with three partners."""

    rows: np.ndarray
    same: np.ndarray  # of its own level
    near: np.ndarray  # of the next level up: alike for a measurement, and unrelated for a name
    anywhere: np.ndarray
    levels: float


def find_unit(dataset: Dataset, tied: np.ndarray | None, kept: Collection[str]) -> Leak | None:
    """`tied` numbers the rows that are already known to belong together."""
    sample = _Sample(dataset, tied, kept)
    scores = {column: sample.evidence(column) for column in sample.codes}
    for column in sorted((column for column in scores if scores[column]), key=lambda column: -scores[column]):
        unit = _as_unit(dataset, [column])
        sizes = np.bincount(unit.levels[dataset.rows.order])
        if sizes[sizes > 1].sum() >= _NOTABLE_SHARE * sizes.sum():
            return unit
    return None


def find_panel(dataset: Dataset, periods: Sequence[Leak], is_calendar: bool) -> tuple[Leak, Leak] | None:
    """A unit and a period that together identify the rows. Over a calendar, a unit may be several columns."""
    if not periods:
        return None
    sample = _Sample(dataset, None, ())
    labels = [column for column in sample.codes if column.kind != "date"]
    labels.sort(key=lambda column: (not sample.is_code(column), not has_identifier_name(column.name)))
    codes = [column for column in labels if sample.is_code(column)]

    def candidates() -> Iterator[tuple[Sequence[Column], np.ndarray]]:
        for column in labels if is_calendar else codes:
            if is_calendar or sample.codes[column].max() + 1 >= FEWEST_UNITS:
                yield [column], sample.codes[column]
        for size in (2, 3) if is_calendar else ():
            for some in combinations(codes[:_MOST_COMBINED], size):
                yield some, interaction(*(sample.codes[column] for column in some))

    for columns, levels in candidates():
        for period in periods:
            ranks = period.levels[sample.positions]
            is_long_enough = len(columns) == 1 or ranks.max() >= FEWEST_UNITS
            if is_long_enough and period.column not in [one.name for one in columns] and _identify(levels, ranks):
                return _as_unit(dataset, sorted(columns, key=lambda one: -sample.codes[one].max())), period
    return None


def _identify(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether hardly two rows share both levels, although many would if the columns were unrelated."""
    known = (first >= 0) & (second >= 0)
    if (count := int(known.sum())) < max(2, len(known) / 2):
        return False
    first, second = first[known], second[known]
    expected = tied_pairs(first) * tied_pairs(second) / (count * (count - 1) / 2)
    return expected >= _FEWEST_EXPECTED and tied_pairs(interaction(first, second)) <= min(expected / 10, count / 20)


def _are_balanced(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether every pair of levels has the same number of rows, in too many cells for chance."""
    sizes = np.bincount(interaction(first, second))
    is_full = len(sizes) == (first.max() + 1) * (second.max() + 1)
    return bool(is_full and second.max() > 0 and len(sizes) >= _MANY_LEVELS and np.ptp(sizes) == 0)


def _as_unit(dataset: Dataset, columns: Sequence[Column]) -> Leak:
    everywhere, (column, *_) = np.arange(len(dataset.frame)), columns
    levels = interaction(*(own_levels(_unit_names(one, dataset.frame[one.name], everywhere)) for one in columns))
    stays = len(columns) > 1 or column.kind == "date" or not _is_code(column, dataset.frame[column.name])
    return Leak(ENTITY, levels, explained_by_levels(levels, dataset.rows), column.name, stays)


def _is_code(column: Column, values: pd.Series) -> bool:
    """Labels; or numbers that are named as codes, number their levels from the start, or head blocks of rows."""
    if column.kind != "number" or has_identifier_name(column.name):
        return True
    if mentions(column.name, vocabulary.AMOUNTS):
        return False
    counts = values.value_counts()
    is_even = counts.std() <= counts.mean() / 2
    is_numbering = counts.index.min() in (0, 1) and counts.index.max() < 1.25 * len(counts)
    is_roll = len(counts) >= _MANY_LEVELS and is_called(column.name, vocabulary.UNITS)
    return bool((is_numbering and (is_even or is_roll)) or (comes_in_blocks(values) and (is_numbering or is_even)))


def _may_name_units(column: Column, values: pd.Series) -> bool:
    """Dropping a column does not stop a model from recognising its units by the others."""
    if column.role not in ("feature", "dropped", "identifier", "group") or column.kind in ("boolean", "empty"):
        return False
    if column.kind != "date" and is_called(column.name, vocabulary.OCCASIONS):
        return False
    return column.kind != "number" or giveaways.is_whole(values)


def _unit_names(column: Column, values: pd.Series, positions: np.ndarray) -> pd.Series:
    """Where every row has a label of its own, that often starts with its unit's, as in `S01_3`."""
    if column.kind == "category" and values.iloc[:_MOST_PAIRS].is_unique and values.is_unique:
        return values.take(positions).astype("string").str.replace(_LAST_PART, "", regex=True)
    return values.take(positions)


class _Sample:
    def __init__(self, dataset: Dataset, tied: np.ndarray | None, kept: Collection[str]) -> None:
        self._dataset, self._random, self._kept = dataset, np.random.RandomState(0), kept
        order = dataset.rows.order
        # The number of pairs that a sample keeps goes with its square, so this many rows keep some hundreds.
        self.positions = self._random.permutation(order)[: max(_SAMPLE, int(30 * np.sqrt(len(order))))]
        self._share = len(self.positions) / len(order)
        if tied is not None:
            self.positions = self.positions[is_first(tied[self.positions])]
        self._target = Dissimilarity.of_target(dataset.rows, self.positions)
        self._codes: dict[Column, bool] = {}
        self.codes = {
            column: pd.factorize(_unit_names(column, values, self.positions), sort=column.kind in _ORDERED)[0]
            for column in dataset.summary.columns
            if _may_name_units(column, values := dataset.frame[column.name])
        }

    @cached_property
    def _features(self) -> Dissimilarity:
        return Dissimilarity.of_features(self._dataset, self.positions)

    @cached_property
    def _partners(self) -> list[np.ndarray]:
        names = list(self._dataset.summary.feature_kinds)[:_MOST_PARTNERS]
        return [pd.factorize(self._dataset.frame[name].take(self.positions))[0] for name in names]

    def is_code(self, column: Column) -> bool:
        if column not in self._codes:
            self._codes[column] = _is_code(column, self._dataset.frame[column.name].iloc[: _SAMPLE * 10])
        return self._codes[column]

    def _is_crossed(self, column: Column) -> bool:
        """Each level meets the levels of some other column by plan, as subjects meet conditions."""
        own = self.codes[column]
        return any(_identify(own, partner) or _are_balanced(own, partner) for partner in self._partners)

    def evidence(self, column: Column) -> float:
        """Zero unless the rows of one level belong together as a unit's do."""
        name, codes = column.name, self.codes[column]
        is_place = mentions(name, vocabulary.PLACES)
        is_named = has_identifier_name(name) and not is_place
        is_noun = is_named or is_called(name, vocabulary.UNITS)
        if is_noun and codes.max() + 1 >= FEWEST_UNITS and self.is_code(column) and self._is_crossed(column):
            return 3
        if not (pairs := self._pairs(codes, column.kind in _ORDERED)):
            return 0
        same, near, anywhere = (
            self._target.between(pairs.rows, partners) for partners in (pairs.same, pairs.near, pairs.anywhere)
        )
        shared = 1 - same.mean() / anywhere.mean() if is_clearly_positive(anywhere - same) else 0
        if shared < 0.1 and not is_noun:
            return 0
        # A measurement tells the target too, but then the next value up has much the same.
        is_smooth = (anywhere - near).mean() >= (near - same).mean()
        seldom_repeats = codes.max() > len(codes) / 2 and self._share == 1
        if not self.is_code(column) and (is_smooth or seldom_repeats or name in self._kept):
            return 0
        similarity = self._similarity(name, pairs)
        marks = [other for other, share in similarity.items() if share >= 0.7]
        strength = float(1 + is_named + shared + (np.mean([*similarity.values()]) if similarity else 0))
        if is_noun and self.is_code(column) and (marks or _as_unit(self._dataset, [column]).size):
            return strength
        typical = sorted(similarity.values())[(len(similarity) - 1) // 2] if len(similarity) > 1 else 0
        are_many = pairs.levels >= _MANY_LEVELS
        are_small = len(self.positions) / self._share / pairs.levels <= _FEW_ROWS_EACH
        # A level that only shifts the target leaves more of it open than this.
        prose = is_prose(self._dataset.frame[name])
        constant = 0.5 if prose and are_small else 0.7 if self._dataset.rows.classes else 0.99
        if are_many and shared >= constant and (near - same).mean() >= 0.4 * anywhere.mean():
            return strength
        if shared < 0.1 or is_place or any(is_called(other, vocabulary.COORDINATES) for other in marks):
            return 0
        are_near_copies = typical >= max(0.25 if are_many else 0.5, 3 / np.sqrt(len(pairs.rows)))
        have_marks = are_many and are_small and shared >= 0.3 and len(marks) >= 3
        are_planned = are_many and are_small and self.is_code(column) and self._is_crossed(column)
        return strength if are_near_copies or have_marks or are_planned else 0

    def _pairs(self, codes: np.ndarray, is_ordered: bool) -> _Pairs | None:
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

    def _similarity(self, name: str, pairs: _Pairs) -> dict[str, float]:
        """For each other feature, the share of its spread that is gone within a level."""
        same, near, anywhere = (
            self._features.between(pairs.rows, partners).mean(axis=0)
            for partners in (pairs.same, pairs.near, pairs.anywhere)
        )
        gone = zip(self._features.names, np.minimum(near, anywhere) - same, anywhere, strict=True)
        return {other: float(part / whole) for other, part, whole in gone if whole and other != name}
