"""Ridge regression that chooses its own strength."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

from tracked_harness.algorithms.catalogue.self_tuning import SelfTuningLinear, relative

STRENGTHS = np.array([0.001, 0.1, 1, 3, 10, 30, 100, 300, 1000, 10_000, 100_000])


class TunedRidge(RegressorMixin, SelfTuningLinear):
    """Tries all the strengths in one fit for each inner split, where RidgeCV would make one for each strength.

    RidgeCV is quick only with leave-one-out, which cannot keep groups whole, and which now and then chooses next to no
    penalty when there are about as many columns as rows.
    """

    def __init__(self, fit_intercept: bool = True, cv: Any = 5) -> None:
        self.fit_intercept = fit_intercept
        self.cv = cv

    def fit(self, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        weight = relative(sample_weight, len(y))
        errors, held_out = np.zeros(len(STRENGTHS)), np.full((len(y), len(STRENGTHS)), np.nan)
        for train, test in self._splits(X, len(y)):
            targets = np.tile(y[train, None], len(STRENGTHS))
            fitted = self._ridge(STRENGTHS, X[train], targets, None if sample_weight is None else weight[train])
            held_out[test] = fitted.predict(X[test])
            errors += weight[test] @ (held_out[test] - y[test, None]) ** 2
        self.alpha_, self.held_out_ = float(STRENGTHS[errors.argmin()]), held_out[:, [errors.argmin()]]
        self.ridge_ = self._ridge(self.alpha_, X, y, None if sample_weight is None else weight)
        self.coef_, self.intercept_ = self.ridge_.coef_, self.ridge_.intercept_
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.ridge_.predict(X)

    def _splits(self, X: Any, count: int) -> Any:
        if not isinstance(self.cv, int):
            return self.cv.split(X)
        return KFold(min(self.cv, count), shuffle=True, random_state=0).split(X) if count > 1 else ()

    def _ridge(self, strength: Any, X: Any, y: np.ndarray, weight: np.ndarray | None) -> Ridge:
        return Ridge(strength, fit_intercept=self.fit_intercept).fit(X, y, sample_weight=weight)
