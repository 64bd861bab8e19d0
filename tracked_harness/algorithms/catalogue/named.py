"""The algorithms that have a name, and the spaces that --tune searches."""

from collections.abc import Collection
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeRegressor

from tracked_harness.algorithms.adapting.wrappers import RandomGuess
from tracked_harness.algorithms.catalogue.baselines import BestConstant, LastValue
from tracked_harness.algorithms.catalogue.bases import KernelBasis, SplineBasis
from tracked_harness.algorithms.catalogue.boosting import TunedBoosting
from tracked_harness.algorithms.catalogue.logistic import STRENGTH
from tracked_harness.algorithms.catalogue.ridge import TunedRidge
from tracked_harness.algorithms.catalogue.tree import SmoothedTree
from tracked_harness.algorithms.catalogue.tuned_logistic import TunedLogistic
from tracked_harness.errors import InputError
from tracked_harness.spec import Task

BASELINE, ENSEMBLE = "baseline", "ensemble"
REFERENCES = ("random", "last-value", BASELINE)  # yardsticks, which are never recommended
DEFAULTS = ("linear", "splines", "kernel", "boosting", ENSEMBLE)
_MOST_ROWS = {"splines": 100_000, "kernel": 50_000}  # as defaults: their many columns cost memory, and gain ever less
_SIMPLE = ("linear", "least-squares", "naive-bayes", "splines", "tree", "knn")
NAMES = (*_SIMPLE, "svm", "kernel", "forest", "boosting", ENSEMBLE, *REFERENCES)
OWN_ESTIMATORS = (TunedRidge, TunedLogistic, TunedBoosting, SmoothedTree, SplineBasis, KernelBasis)
SIMPLICITY = {"linear": 0, "splines": 1, "tree": 1, ENSEMBLE: 3}  # where its estimator's family does not tell
_INNER_FOLDS = 3


def is_default_for(name: str, n_rows: int) -> bool:
    return n_rows <= _MOST_ROWS.get(name, n_rows)


def named_estimator(name: str, task: Task, settings: Collection[str], prepared: bool) -> BaseEstimator:
    """`settings` are set, or searched, from outside. One that only scikit-learn's estimator has calls for that."""
    logistic, ridge = TunedLogistic(_INNER_FOLDS), TunedRidge(cv=_INNER_FOLDS)
    own = {
        "linear": logistic if task == "classification" else TunedRidge(),
        "boosting": TunedBoosting(task, cv=_INNER_FOLDS),
    }.get(name)
    if own is not None and own.get_params().keys() >= set(settings) and (prepared or isinstance(own, TunedRidge)):
        return own
    classifier, regressor = {
        "linear": (LogisticRegression(max_iter=1000), Ridge()),
        "least-squares": (None, LinearRegression()),
        "naive-bayes": (GaussianNB(), None),
        "splines": [Pipeline([("basis", SplineBasis()), ("linear", last)]) for last in (logistic, ridge)],
        "kernel": [Pipeline([("basis", KernelBasis()), ("linear", last)]) for last in (logistic, ridge)],
        "tree": (SmoothedTree(max_depth=6, min_samples_leaf=3), DecisionTreeRegressor(max_depth=6)),
        "knn": (KNeighborsClassifier(), KNeighborsRegressor()),
        "svm": (SVC(), TransformedTargetRegressor(SVR(), transformer=StandardScaler())),
        "forest": (RandomForestClassifier(), RandomForestRegressor(max_features=0.5)),
        "boosting": (
            HistGradientBoostingClassifier(early_stopping=False),
            HistGradientBoostingRegressor(early_stopping=False),
        ),
        "random": (RandomGuess(), RandomGuess()),
        "last-value": (LastValue(), LastValue()),
        BASELINE: (BestConstant(), BestConstant()),
    }[name]
    estimator = classifier if task == "classification" else regressor
    if estimator is None:
        other = "regression" if task == "classification" else "classification"
        raise InputError(f"{name} is for {other}, and this is {task}. Leave it out, or set --task.")
    return estimator


def named_grid(name: str, task: Task) -> dict[str, list[Any]] | None:
    strengths = [0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0]
    grids: dict[str, dict[str, list[Any]]] = {
        "linear": {STRENGTH if task == "classification" else "alpha": strengths},
        "naive-bayes": {"var_smoothing": [1e-9, 1e-6, 1e-3, 1e-1]},
        "tree": {"max_depth": [3, 6, 12], "min_samples_leaf": [1, 5, 20]},
        "knn": {"n_neighbors": [3, 5, 11, 21], "weights": ["uniform", "distance"]},
        "svm": {"C": [0.1, 1.0, 10.0], "gamma": ["scale", 0.01, 0.1]},
        "forest": {"max_features": ["sqrt", 0.5], "min_samples_leaf": [1, 5, 20]},
        "boosting": {"max_leaf_nodes": [4, 12, 31], "min_samples_leaf": [5, 20]},
    }
    return grids.get(name)
