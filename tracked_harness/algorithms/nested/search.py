"""Nested tuning: a search that runs inside each training set."""

import math
from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np
import scipy.stats
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline

from tracked_harness.algorithms.nested.inner_splits import count_folds
from tracked_harness.errors import InputError
from tracked_harness.resampling.strategies import KFold, LeaveOneOut, Strategy
from tracked_harness.spec import Search
from tracked_harness.text import quoted

_SPACES = ("param_grid", "param_distributions", "search_spaces")


def is_search(model: Any) -> bool:
    looks_like_one = all(hasattr(model, name) for name in ("estimator", "cv", "scoring", "refit"))
    return looks_like_one and not isinstance(model, TunedThresholdClassifierCV)


def searched_names(model: Any) -> list[str]:
    spaces = [space for name in _SPACES if (space := getattr(model, name, None)) is not None]
    return [name for space in spaces for grid in _grids(space) for name in grid]


def last_step(model: Any) -> Any:
    return last_step(model.steps[-1][1]) if isinstance(model, Pipeline) else model


def search_in(model: Any) -> Any:
    return last_step(model) if is_search(last_step(model)) else None


def build_search(estimator: Any, search: Search, path_of: Callable[[str], str]) -> Any:
    if search.grid:
        return GridSearchCV(
            estimator, {path_of(name): values for name, values in search.grid.items()}, cv=KFold(search.folds)
        )
    space = {path_of(name): _distribution(name, values) for name, values in (search.random or {}).items()}
    return RandomizedSearchCV(estimator, space, n_iter=search.candidates, cv=KFold(search.folds))


def _distribution(name: str, values: Any) -> Any:
    if isinstance(values, list):
        return values
    (family, (low, high)), *others = values.items() or [("", (0, 0))]
    if others or low >= high or (family == "loguniform" and low <= 0):
        raise InputError(f"The range of {quoted(name)} is not valid. Write it like {{loguniform: [0.01, 100]}}.")
    if family == "integers":
        return scipy.stats.randint(int(low), int(high) + 1)
    return scipy.stats.loguniform(low, high) if family == "loguniform" else scipy.stats.uniform(low, high - low)


def wrap_inside(model: Any, wrap: Callable[[Any], Any], prefix: str) -> Any:
    """Wrap the estimator itself. Inside a search, that puts the wrapper into every inner fit."""
    if not is_search(model):
        return wrap(model)
    search = copy(model)
    search.estimator = wrap(model.estimator)
    for attribute in _SPACES:
        if (space := getattr(model, attribute, None)) is not None:
            grids = [{prefix + name: values for name, values in grid.items()} for grid in _grids(space)]
            setattr(search, attribute, grids[0] if isinstance(space, dict) else grids)
    if getattr(model, "resource", "n_samples") != "n_samples":
        search.resource = prefix + model.resource
    return search


def _grids(space: Any) -> list[dict[str, Any]]:
    return [space] if isinstance(space, dict) else list(space)


def count_inner_fits(model: Any) -> int:
    if (search := search_in(model)) is None:
        return 0
    if hasattr(search, "param_grid"):
        candidates = sum(math.prod(len(values) for values in grid.values()) for grid in _grids(search.param_grid))
    else:
        candidates = getattr(search, "n_iter", None) or getattr(search, "n_trials", None) or 1
    is_countable = isinstance(search.cv, Strategy) and not isinstance(search.cv, LeaveOneOut)
    return candidates * (search.cv.get_n_splits() if is_countable else count_folds(search.cv))


def chosen_params(search: Any) -> dict[str, str]:
    """Without the prefixes that our own wrappers added."""
    chosen = {}
    for name, value in search.best_params_.items():
        plain = value.item() if isinstance(value, np.generic) else value
        chosen[name.removeprefix("model__").removeprefix("estimator__").removeprefix("regressor__")] = str(plain)
    return chosen
