"""Logistic regression that chooses its own strength."""

from typing import Any, Self

import numpy as np
import scipy.sparse
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils import check_array

from tracked_harness.algorithms.catalogue.self_tuning import SelfTuningLinear, relative

STRENGTHS = (100, 20, 4, 0.8, 0.16, 0.03, 0.006)
_LEAST_GAIN = 0.0005  # of the inner loss, for a weaker penalty to be worth its slower fit
_MOST_ROTATED = 1_000  # columns


class TunedLogistic(ClassifierMixin, SelfTuningLinear):
    """Weakens the penalty until that stops helping.

    The models of all the inner splits and of all the rows are solved as one problem. LogisticRegressionCV would take
    several times as long, and longer than all else in a small study.
    """

    def __init__(self, cv: Any = 5) -> None:
        self.cv = cv

    def fit(self, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        X, weight = check_array(X, accept_sparse="csr", dtype=float), relative(sample_weight, len(y))
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("its training rows have only one class")
        pairs, targets = self._inner_splits(X, codes), np.eye(len(self.classes_))[:, codes]
        weights = np.array([*(weight * np.bincount(train, minlength=len(y)) for train, _ in pairs), weight])
        path, least = _Path(X, targets, weights), np.inf
        for strength in STRENGTHS:
            chances, held_out = path.solve(strength), np.full(targets.shape, np.nan)
            for own, (_, test) in zip(chances, pairs, strict=False):
                held_out[:, test] = own[:, test]
            loss = -np.nansum(weight * np.log((held_out * targets).sum(axis=0).clip(1e-4)))
            if loss > least * (1 - _LEAST_GAIN):
                break
            least, self.alpha_, self.held_out_ = loss, strength, held_out.T
            self.coef_, self.intercept_ = path.slopes[-path.shape[1] :].copy(), path.intercepts[-path.shape[1] :]
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        scores = check_array(X, accept_sparse="csr") @ self.coef_.T + self.intercept_
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: Any) -> np.ndarray:
        scores = self.decision_function(X)
        return softmax(np.c_[np.zeros(len(scores)), scores] if scores.ndim == 1 else scores, axis=1)

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class _Path:
    """A model for each row of `weights`. Arrays go by model, then class, and with two classes the first scores 0."""

    def __init__(self, X: Any, targets: np.ndarray, weights: np.ndarray) -> None:
        self.X, self.targets, self.weights = X, targets, weights[:, None]
        self.centre, (count, width) = np.asarray(X.mean(axis=0)).ravel(), X.shape
        if scipy.sparse.issparse(X) or width > _MOST_ROTATED:
            squares = np.ravel(X.multiply(X).sum(axis=0) if scipy.sparse.issparse(X) else np.einsum("ij,ij->j", X, X))
            self.spreads, self.axes = squares - count * self.centre**2, scipy.sparse.eye_array(width)
        else:
            self.spreads, self.axes = np.linalg.eigh(X.T @ X - count * np.outer(self.centre, self.centre))
        self.shape = (len(weights), len(targets) if len(targets) > 2 else 1)
        self.found = np.zeros((np.prod(self.shape), width + 1))  # along the axes, and then the level at the centre

    def solve(self, strength: float) -> np.ndarray:
        """The probabilities. It starts from the last solution, in units that are about a standard error each."""
        units = (0.1 * np.r_[self.spreads.clip(0), self.X.shape[0]] + strength) ** -0.5

        def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
            chances = self._move_to(flat.reshape(self.found.shape) * units)
            errors = (self.weights * (chances - self.targets)[:, -self.shape[1] :]).reshape(len(self.found), -1)
            totals = errors.sum(axis=1, keepdims=True)
            gradients = (errors @ self.X - totals * self.centre + strength * self.slopes) @ self.axes
            fit = np.vdot(self.weights, np.log(np.einsum("mci,ci->mi", chances, self.targets) + 1e-300))
            return strength / 2 * np.sum(self.slopes**2) - fit, (np.hstack([gradients, totals]) * units).ravel()

        options = {"maxiter": 200, "gtol": 0.05, "ftol": 1e-7}
        best = minimize(loss_and_gradient, (self.found / units).ravel(), jac=True, method="L-BFGS-B", options=options)
        return self._move_to(best.x.reshape(self.found.shape) * units)

    def _move_to(self, found: np.ndarray) -> np.ndarray:
        self.found, self.slopes = found, found[:, :-1] @ self.axes.T
        self.intercepts = found[:, -1] - self.slopes @ self.centre
        scores = (self.slopes @ self.X.T + self.intercepts[:, None]).reshape(*self.shape, -1)
        if self.shape[1] > 1:
            return softmax(scores, axis=1)
        odds = np.exp(scores.clip(-500, 500))
        return np.concatenate([np.ones_like(odds), odds], axis=1) / (1 + odds)
