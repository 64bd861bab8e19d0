"""Rows that were made by drawing a point on the line between two others, as SMOTE does."""

import numpy as np

from tracked_harness.data.dataset import Dataset

_MOST_COLUMNS, _MOST_CLASSES, _MOST_ROWS = 40, 5, 50_000
_FEWEST_ROWS, _PROBES, _NEIGHBOURS = 20, 60, 40
_CHANCE = 1e-5  # that two given neighbours line up with a row
_WIDEST_BEND = 0.05  # in radians, for the sake of values that were rounded afterwards
_FEWEST_IN_LINE, _TIMES_AS_OFTEN = 9, 5


def find_interpolated(dataset: Dataset) -> tuple[int, float] | None:
    """A class, and the share of its rows that line up with two others. What all classes do is the table's nature."""
    rows, kinds, random = dataset.rows, dataset.summary.feature_kinds, np.random.RandomState(0)
    head = dataset.frame.take(random.choice(rows.order, min(len(rows.order), 1_000), replace=False))
    names = [name for name in kinds if kinds[name] == "number" and (head[name] % 1).any()][:_MOST_COLUMNS]
    if not rows.classes or len(names) < 2:
        return None
    shares = {}
    for label in np.argsort(-rows.class_counts)[:_MOST_CLASSES]:
        own = random.permutation(rows.order[rows.actual[rows.order] == label])[:_MOST_ROWS]
        points = dataset.frame[names].take(own).drop_duplicates().to_numpy(dtype=float)
        if len(points := points[(np.abs(points) < 1e30).all(axis=1)]) >= _FEWEST_ROWS:
            shares[int(label)] = _share_in_line(points)
    most = max(shares, key=lambda label: shares[label], default=None)
    if most is None or shares[most] <= _TIMES_AS_OFTEN * min(shares.values()):
        return None
    return most, shares[most]


def _share_in_line(points: np.ndarray) -> float:
    points = points - points.mean(axis=0)
    # Lines stay lines when the cloud is made round, and related columns no longer look like one.
    spreads, axes = np.linalg.eigh(np.cov((scaled := points / np.maximum(points.std(axis=0), 1e-300)).T))
    rounded = scaled @ (axes / np.sqrt(np.maximum(spreads, 1e-12)))[:, spreads > 1e-6]
    if rounded.shape[1] < 2:
        return 0
    distances = (points**2).sum(axis=1) - 2 * points[:_PROBES] @ points.T
    count, bends = min(_NEIGHBOURS, len(points) - 1), []
    for probe, nearest in enumerate(np.argpartition(distances, count, axis=1)[:, : count + 1]):
        # Rounded values line up along an axis by themselves.
        nearest = nearest[(points[nearest] != points[probe]).sum(axis=1) > points.shape[1] / 2]
        ways = rounded[nearest] - rounded[probe]
        lengths = np.linalg.norm(ways, axis=1)
        products = np.outer(lengths, lengths).clip(1e-300)
        bend = np.arccos((-(ways @ ways.T) / products).clip(-1, 1))
        # On a grid, a row lies halfway or a third of the way between two others. SMOTE draws the share at random.
        shares = 12 * lengths[:, None] / np.add.outer(lengths, lengths).clip(1e-300)
        bends.append(np.where(abs(shares - shares.round()) < 1e-6, np.pi, bend).min(initial=np.pi))
    # Rows that line up by chance, as within a plane, miss narrowly more often than they hit.
    widest = min(_CHANCE ** (1 / (rounded.shape[1] - 1)), _WIDEST_BEND)
    for angle in widest / 10.0 ** np.arange(3):
        hits, near = (np.mean(np.array(bends) < bound) for bound in (angle, 5 * angle))
        if hits * len(bends) >= _FEWEST_IN_LINE and near - hits < hits / 2:
            return float(hits)
    return 0
