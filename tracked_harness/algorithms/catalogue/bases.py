"""Columns on which a linear model can bend. They are made from prepared ones, whose numbers are scaled."""

from typing import Any, Self

import numpy as np
from scipy.interpolate import BSpline
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils import check_array, check_random_state

_SAMPLE_ROWS, _SAMPLE_CLASSES = 3_000, 20
_MOST_CURVES = 40


class SplineBasis(TransformerMixin, BaseEstimator):
    """Adds quadratic splines of each column with over two values; of the most relevant, where there are many."""

    def __init__(self, n_knots: int = 4, random_state: int | None = None) -> None:
        self.n_knots = n_knots
        self.random_state = random_state

    def fit(self, X: Any, y: np.ndarray) -> Self:
        X = check_array(X)
        curved = np.flatnonzero(((X.min(axis=0) < X) & (X.max(axis=0) > X)).any(axis=0))
        if len(curved) > _MOST_CURVES:
            curved = curved[np.argsort(-_relevance(X, y, self.random_state)[curved], kind="stable")[:_MOST_CURVES]]
        self.columns_, shares = curved, np.linspace(0, 1, self.n_knots)
        self.knots_ = [np.pad(np.unique(np.quantile(X[:, column], shares)), 2, "edge") for column in curved]
        return self

    def transform(self, X: Any) -> np.ndarray:
        X = check_array(X)
        curves = (
            BSpline(knots, 2 * np.eye(len(knots) - 3), 2)(X[:, column].clip(knots[0], knots[-1]))
            for column, knots in zip(self.columns_, self.knots_, strict=True)
        )
        return np.hstack([X, *curves])


class KernelBasis(TransformerMixin, BaseEstimator):
    """Nyström's columns for a wide and a narrow Gaussian kernel, in which a relevant column counts for more."""

    def __init__(self, n_components: int = 200, random_state: int | None = None) -> None:
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, X: Any, y: np.ndarray) -> Self:
        X = check_array(X)
        spreads = X.std(axis=0)
        # The floor keeps a rare level from being stretched until it outweighs all else.
        scales = (_relevance(X, y, self.random_state) + 0.001) ** 0.25 / spreads.clip(0.3)
        self.scales_ = scales / (np.linalg.norm(scales * spreads) or 1)
        self.centres_ = X[check_random_state(self.random_state).permutation(len(X))[: self.n_components]]
        values, vectors = np.linalg.eigh(self._kernel(self.centres_))
        self.whitening_ = 9 * vectors[:, values > 1e-8] / np.sqrt(values[values > 1e-8])  # 9 suits the penalties
        return self

    def transform(self, X: Any) -> np.ndarray:
        return self._kernel(check_array(X)) @ self.whitening_

    def _kernel(self, X: np.ndarray) -> np.ndarray:
        distances = euclidean_distances(X * self.scales_, self.centres_ * self.scales_, squared=True)
        return np.exp(-0.1 * distances) + 0.1 * np.exp(-distances)


def _relevance(X: np.ndarray, y: np.ndarray, seed: int | None) -> np.ndarray:
    """From 0 to 1 for each column, by a few small trees."""
    rows = check_random_state(seed).permutation(len(X))[:_SAMPLE_ROWS]
    y = np.asarray(y)[rows]
    if y.dtype.kind == "f":
        targets = (y - y.mean()) / (y.std() or 1)
    else:
        labels, counts = np.unique(y, return_counts=True)
        targets = (y[:, None] == labels[np.argsort(-counts, kind="stable")[:_SAMPLE_CLASSES]]).squeeze()
    trees = ExtraTreesRegressor(8, max_features=0.5, max_leaf_nodes=32, min_samples_leaf=3, random_state=seed)
    importances = trees.fit(X[rows], np.atleast_1d(targets)).feature_importances_.clip(0)
    return importances / (importances.max() or 1)
