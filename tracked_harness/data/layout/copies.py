"""Rows that were copied, as opposed to rows that repeat because few different ones are possible."""

import math

import numpy as np
import pandas as pd

from tracked_harness.data.codes import interaction, is_first, tied_pairs
from tracked_harness.data.dataset import Dataset
from tracked_harness.data.layout.dissimilarity import Dissimilarity, is_clearly_positive, is_prose
from tracked_harness.data.layout.leak import COPIES, Leak

_FEWEST_REPEATS, _NOTABLE_SHARE = 3, 0.02
_FEWEST_DISTINCT, _MANY_ROWS_EACH = 12, 15
_ABOVE_CHANCE, _FAR_ABOVE_CHANCE = 3, 50
_MOST_CLASSES, _MOST_EXAMINED, _MOST_SEARCHED, _NEIGHBOURS = 3, 150, 10_000, 5


def find_copies(dataset: Dataset) -> Leak | None:
    """Rows are tied by their features alone, since that is all that a model can recognise them by."""
    identity, order = _identities(dataset), dataset.rows.order
    distinct = len(pd.unique(identity[order]))
    repeats = len(order) - distinct
    if repeats < _FEWEST_REPEATS or distinct < _FEWEST_DISTINCT:
        return None
    own, actual = identity[order], dataset.rows.actual[order]
    if _is_pasted(own, actual):
        return Leak(COPIES, identity, repeats)
    # So many repeats are natural where the rows are made up of a few answers, and not where a column names each.
    if len(order) > _MANY_ROWS_EACH * distinct and dataset.features.nunique().max() < distinct / 2:
        return None
    has_copies = any(_has_copies(dataset, own, part) for part in _parts_with_repeats(dataset, own))
    return Leak(COPIES, identity, repeats) if has_copies else None


def _identities(dataset: Dataset) -> np.ndarray:
    """A number for each distinct row. A row is looked at only for as long as it has a twin."""
    count = len(dataset.frame)
    alike, codes = np.arange(count), np.zeros(count, dtype=np.int64)
    for name in dataset.summary.feature_kinds:
        own, levels = pd.factorize(dataset.frame[name].take(alike))
        if len(levels) == len(alike):
            return np.arange(count)
        codes = interaction(codes, own)
        has_twin = np.bincount(codes)[codes] > 1
        alike, codes = alike[has_twin], codes[has_twin]
        if not len(alike):
            break
    identity = np.arange(count)
    identity[alike] = count + codes
    return pd.factorize(identity)[0]


def _is_pasted(identity: np.ndarray, actual: np.ndarray) -> bool:
    """Every row is there twice, or three times, which chance never does."""
    whole_rows = interaction(identity, pd.factorize(actual)[0])
    return bool(np.gcd.reduce(np.bincount(whole_rows)) > 1)


def _parts_with_repeats(dataset: Dataset, identity: np.ndarray) -> list[np.ndarray]:
    """Places in the rows' order. Each class is looked at alone, since often only the rare one was copied."""
    rows = dataset.rows
    part = rows.actual[rows.order] if rows.classes else np.zeros(len(identity), dtype=int)
    is_repeat = ~is_first(interaction(identity, part))
    repeats, sizes = np.bincount(part, is_repeat), np.bincount(part)
    shares = np.where(repeats >= _FEWEST_REPEATS, repeats / np.maximum(sizes, 1), 0)
    most = np.argsort(-shares, kind="stable")[:_MOST_CLASSES]
    return [np.flatnonzero(part == one) for one in most if shares[one] >= _NOTABLE_SHARE]


def _chance_of_a_match(codes: np.ndarray) -> float:
    return tied_pairs(codes) / math.comb(len(codes), 2)


def _match_if_independent(dataset: Dataset, positions: np.ndarray) -> float:
    chance = 1.0
    for name in dataset.summary.feature_kinds:
        values = dataset.frame[name].take(positions)
        chance *= 0 if is_prose(values) else _chance_of_a_match(pd.factorize(values)[0] + 1)
        if chance * len(positions) ** 2 < 1 / _FAR_ABOVE_CHANCE:
            break
    return chance


def _has_copies(dataset: Dataset, identity: np.ndarray, part: np.ndarray) -> bool:
    """Columns that depend on each other also beat chance. So twins must share the target as natural ones do not."""
    order = dataset.rows.order
    observed, by_chance = _chance_of_a_match(identity[part]), _match_if_independent(dataset, order[part])
    if observed < _ABOVE_CHANCE * by_chance:
        return False
    # A class that a rule confines to a few of the possible rows has no more twins than any row would have.
    twins_each = np.bincount(identity)[identity[part]].mean() - 1
    if twins_each < 1.5 * len(order) * _match_if_independent(dataset, order):
        return False
    twins, neighbours = _target_gaps(dataset, identity, part)
    if observed >= _FAR_ABOVE_CHANCE * by_chance and np.mean(twins == 0) >= 0.95:
        return True
    # Rank gaps are squared, so those between random rows average a sixth.
    notable = 0.1 if dataset.rows.classes else 0.1 / 3
    gain = neighbours - twins
    return bool(gain.mean() >= max(notable, twins.mean()) and is_clearly_positive(gain))


def _target_gaps(dataset: Dataset, identity: np.ndarray, part: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For some repeated rows, how far their target is from that of their twins, and of the nearest other rows."""
    order, random = dataset.rows.order, np.random.RandomState(0)
    counts, by_identity = np.bincount(identity), np.argsort(identity, kind="stable")
    ends = np.cumsum(counts)

    def rows_of(levels: np.ndarray) -> np.ndarray:
        return np.concatenate([by_identity[ends[level] - counts[level] : ends[level]] for level in levels])

    repeated = random.permutation(part[counts[identity[part]] > 1])
    examined = repeated[is_first(identity[repeated])][:_MOST_EXAMINED]
    others = random.permutation(np.flatnonzero(counts))[:_MOST_SEARCHED]
    features = Dissimilarity.of_features(dataset, order[np.r_[by_identity[ends[others] - 1], examined]])
    target = Dissimilarity.of_target(dataset.rows, order)
    gaps = []
    for place, row in enumerate(examined, len(others)):
        distances = np.where(others == identity[row], np.inf, features.between(place, slice(len(others))).sum(axis=1))
        nearest = others[np.argpartition(distances, _NEIGHBOURS)[:_NEIGHBOURS]]
        twins = rows_of(identity[[row]])
        gaps.append([target.between(row, rows).mean() for rows in (twins[twins != row], rows_of(nearest))])
    twin_gaps, neighbour_gaps = np.array(gaps).T
    return twin_gaps, neighbour_gaps
