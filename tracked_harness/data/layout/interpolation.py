"""Rows that were made by drawing a point on the line between two others, as SMOTE does."""

import numpy as np

from tracked_harness.data.dataset import Dataset

_MOST_COLUMNS, _MOST_CLASSES, _MOST_ROWS = 40, 5, 50_000
_FEWEST_ROWS, _PROBES, _NEIGHBOURS = 20, 60, 40
_CHANCE = 1e-5  # that two given neighbours line up with a row
_WIDEST_BEND = 0.05  # in radians, for the sake of values that were rounded afterwards
_FEWEST_IN_LINE, _TIMES_AS_OFTEN = 12, 10


def find_interpolated(dataset: Dataset) -> tuple[int, float] | None:
    """A class, and the share of its rows that lie between two others. What all classes do is the table's nature."""
    rows, kinds, random = dataset.rows, dataset.summary.feature_kinds, np.random.RandomState(0)
    head = dataset.frame.take(random.choice(rows.order, min(len(rows.order), 1_000), replace=False))
    names = [name for name in kinds if kinds[name] == "number" and (head[name] % 1).any()][:_MOST_COLUMNS]
    if not rows.classes or len(names) < 2:
        return None
    clouds = {}
    for label in np.argsort(-rows.class_counts)[:_MOST_CLASSES]:
        own = random.permutation(rows.order[rows.actual[rows.order] == label])[:_MOST_ROWS]
        points = dataset.frame[names].take(own).drop_duplicates().to_numpy(dtype=float)
        if len(points := points[(np.abs(points) < 1e30).all(axis=1)]) >= _FEWEST_ROWS:
            clouds[int(label)] = points
    bends = {label: _bends(points[:_PROBES], points) for label, points in clouds.items()}
    for label, points in clouds.items():
        for bound in (1, 0.1, 0.01):
            hits, near = (bends[label] < bound).sum(), (bends[label] < 5 * bound).sum()
            # Rows that line up by chance, as within a plane, miss narrowly more often than they hit.
            if hits < _FEWEST_IN_LINE or near - hits >= hits / 2:
                continue
            # Where a total is a count times a price, the rows of other classes lie on the same lines.
            others = [other for other in clouds if other != label]
            strangers = [np.r_[bends[other], _bends(clouds[other][:_PROBES], points)] for other in others]
            share = hits / len(bends[label])
            if any(2 * np.mean(theirs < bound) * _TIMES_AS_OFTEN < share for theirs in strangers):
                return label, float(share)
    return None


def _bends(probes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """For each probe, the least bend in a path through it between two near points. Under 1 counts as straight."""
    middle, scale = points.mean(axis=0), np.where(np.ptp(points, axis=0), points.std(axis=0), 1)
    points, probes = points - middle, probes - middle
    # Lines stay lines when the cloud is made round, and related columns no longer look like one.
    spreads, axes = np.linalg.eigh(np.cov((points / scale).T))
    rounding = (axes / np.sqrt(np.maximum(spreads, 1e-12)))[:, spreads > 1e-6] / scale[:, None]
    if rounding.shape[1] < 2:
        return np.full(len(probes), np.inf)
    distances = (points**2).sum(axis=1) - 2 * probes @ points.T
    count, bends = min(_NEIGHBOURS, len(points) - 1), []
    for probe, nearest in zip(probes, np.argpartition(distances, count, axis=1)[:, : count + 1], strict=True):
        # Rounded values line up along an axis by themselves.
        nearest = nearest[(points[nearest] != probe).sum(axis=1) > points.shape[1] / 2]
        ways = (points[nearest] - probe) @ rounding
        lengths = np.linalg.norm(ways, axis=1)
        bend = np.arccos((-(ways @ ways.T) / np.outer(lengths, lengths).clip(1e-300)).clip(-1, 1))
        # On a grid, a row lies halfway or a third of the way between two others. SMOTE draws the share at random.
        twelfths = 12 * lengths[:, None] / np.add.outer(lengths, lengths).clip(1e-300)
        bends.append(np.where(abs(twelfths - twelfths.round()) < 1e-6, np.pi, bend).min(initial=np.pi))
    return np.array(bends) / min(_CHANCE ** (1 / (rounding.shape[1] - 1)), _WIDEST_BEND)
