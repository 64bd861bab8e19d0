"""The algorithms that have a name, and the spaces that --tune searches."""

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
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tracked_harness.algorithms.adapting.wrappers import RandomGuess
from tracked_harness.algorithms.catalogue.baselines import BestConstant, LastValue
from tracked_harness.algorithms.catalogue.logistic import STRENGTH
from tracked_harness.algorithms.catalogue.ridge import TunedRidge
from tracked_harness.errors import InputError
from tracked_harness.spec import Task

BASELINE = "baseline"
REFERENCES = ("random", "last-value", BASELINE)  # yardsticks, which are never recommended
DEFAULTS = ("linear", "tree", "forest", "boosting")
NAMES = ("linear", "least-squares", "naive-bayes", "tree", "knn", "svm", "forest", "boosting", *REFERENCES)


def named_estimator(name: str, task: Task, searched: bool) -> BaseEstimator:
    """`searched` says that the strength of `linear` is set, or tuned, from outside."""
    classifier, regressor = {
        "linear": (LogisticRegression(max_iter=1000), Ridge() if searched else TunedRidge()),
        "least-squares": (None, LinearRegression()),
        "naive-bayes": (GaussianNB(), None),
        "tree": (DecisionTreeClassifier(max_depth=6), DecisionTreeRegressor(max_depth=6)),
        "knn": (KNeighborsClassifier(), KNeighborsRegressor()),
        "svm": (SVC(), TransformedTargetRegressor(SVR(), transformer=StandardScaler())),
        "forest": (RandomForestClassifier(), RandomForestRegressor()),
        # Early stopping would shuffle groups and times into a validation set of its own.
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
        "boosting": {"learning_rate": [0.03, 0.1], "max_leaf_nodes": [4, 12, 31]},
    }
    return grids.get(name)
