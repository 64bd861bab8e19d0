"""Logistic regression that chooses its own strength."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.utils import check_array

from tracked_harness.algorithms.catalogue.logistic import STRENGTH
from tracked_harness.algorithms.catalogue.self_tuning import SelfTuning, relative

STRENGTHS = (100, 20, 4, 0.8, 0.16, 0.03, 0.006)
_LEAST_GAIN = 0.0005  # of the inner loss, for a weaker penalty to be worth its slower fit


class TunedLogistic(ClassifierMixin, SelfTuning):
    """Weakens the penalty until that stops helping. LogisticRegressionCV would go on to the slowest fits."""

    def __init__(self, cv: Any = 5) -> None:
        self.cv = cv

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        X, weight = check_array(X, accept_sparse="csr"), relative(sample_weight, len(y))
        self.classes_, codes = np.unique(y, return_inverse=True)
        pairs = [(train, test) for train, test in self._inner_splits(X, codes) if np.ptp(codes[train])]
        models = [LogisticRegression(warm_start=True, max_iter=1000, tol=1e-3) for _ in pairs]
        least, self.alpha_, self.held_out_ = np.inf, 1.0, np.full((len(y), len(self.classes_)), np.nan)
        for strength in STRENGTHS if pairs else ():
            held_out = np.full_like(self.held_out_, np.nan)
            for model, (train, test) in zip(models, pairs, strict=True):
                model.set_params(**_penalty(strength)).fit(X[train], codes[train], weight[train])
                held_out[test] = 0
                held_out[np.ix_(test, model.classes_)] = model.predict_proba(X[test])
            loss = -np.nansum(weight * np.log(held_out[np.arange(len(y)), codes].clip(1e-4)))
            if loss > least * (1 - _LEAST_GAIN):
                break
            least, self.alpha_, self.held_out_ = loss, strength, held_out
        self.logistic_ = LogisticRegression(max_iter=1000, **_penalty(self.alpha_)).fit(X, y, weight)
        self.coef_, self.intercept_ = self.logistic_.coef_, self.logistic_.intercept_
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.logistic_.predict(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.logistic_.predict_proba(X)

    def decision_function(self, X: Any) -> np.ndarray:
        return self.logistic_.decision_function(X)


def _penalty(strength: float) -> dict[str, float]:
    return {STRENGTH: 1 / strength if STRENGTH == "C" else strength}
