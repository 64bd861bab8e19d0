"""Where data sets come from. `draw` gives blocks of equally informative features, and the target."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import signal, stats
from sklearn import datasets


@dataclass(frozen=True)
class Simulated:
    """The target follows the sum of all the features, plus noise."""

    shares: tuple[float, ...] = ()  # of the classes; none for regression
    slope: float = 0.5
    skew: float = 0  # the standard deviation of the logarithm of a log-normal target
    group_size: int = 1
    memory: float = 0  # the correlation of one row's features and noise with the next row's
    blocks: int = 2

    @property
    def n_classes(self):
        return len(self.shares)

    def draw(self, random, count, fresh=False):
        """Fresh rows have the same distribution, but are independent, so that fewer of them measure the truth."""
        values = random.normal(size=(count, 3 * self.blocks + 1))
        if self.group_size > 1 and not fresh:
            shared = random.normal(size=(count // self.group_size, values.shape[1]))
            values = 0.7**0.5 * values + 0.3**0.5 * np.repeat(shared, self.group_size, axis=0)
        if self.memory and not fresh:
            values[1:] *= (1 - self.memory**2) ** 0.5
            values = signal.lfilter([1], [1, -self.memory], values, axis=0)
        features, scale = values[:, :-1], (self.slope**2 * 3 * self.blocks + 1) ** 0.5
        target = self.slope * features.sum(axis=1) + values[:, -1]
        if self.shares:
            target = np.searchsorted(stats.norm.ppf(np.cumsum(self.shares)[:-1], scale=scale), target)
        elif self.skew:
            target = np.exp(self.skew * target / scale)
        return np.split(features, self.blocks, axis=1), target


@dataclass(frozen=True)
class Real:
    """Rows drawn from one of scikit-learn's tables. The second block is another row with a like target."""

    table: str
    group_size = 1

    @property
    def n_classes(self):
        target = _table(self.table)[1]
        return int(target.max()) + 1 if target.dtype.kind == "i" else 0

    def draw(self, random, count, fresh=False):
        features, target, kind = _table(self.table)
        first = random.integers(len(target), size=count)
        starts, ends = (np.searchsorted(kind, kind[first], side) for side in ("left", "right"))
        second = random.integers(starts, ends)
        return [features[first], features[second]], target[np.where(random.random(count) < 0.5, first, second)]


@cache
def _table(name):
    """Standardised and in the target's order, with each row's class, or its twentieth of a numeric target."""
    features, target = getattr(datasets, f"load_{name}")(return_X_y=True)
    order = np.argsort(target, kind="stable")
    features, target = features[order], target[order]
    scale = features.std() if name == "digits" else features.std(axis=0)  # pixels share one scale
    kind = target if target.dtype.kind == "i" else np.arange(len(target)) * 20 // len(target)
    return (features - features.mean(axis=0)) / scale, target, kind
