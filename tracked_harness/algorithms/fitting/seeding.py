"""Gives a fit its seed, and one thread."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from tracked_harness.algorithms.adapting.boosters import booster_of, settle_catboost
from tracked_harness.algorithms.adapting.parts import is_estimator, library_of, parts, settings_of
from tracked_harness.algorithms.nested.search import is_search


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seeds the global generators, and puts back what they held."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def fill_in(model: Any, seed: int, everywhere: bool) -> None:
    """Set every seed that the user left open, and keep other libraries to the worker's one thread.

    Without `everywhere`, only in the parts that `get_params` lists, which leaves out the candidates of a search.
    """
    listed = model.get_params().values() if hasattr(model, "get_params") and not everywhere else ()
    for part in parts(model) if everywhere else filter(is_estimator, [model, *listed]):
        if everywhere and booster_of(part) == "catboost":
            settle_catboost(part, seed)
        if everywhere and is_search(part) and library_of(part) != "sklearn" and "n_jobs" in settings_of(part):
            part.set_params(n_jobs=1)  # Optuna's threads would finish their trials in any order
        unset = {name for name, value in settings_of(part).items() if value is None}
        wanted = {"random_state": seed} | ({} if library_of(part) == "sklearn" else {"n_jobs": 1})
        if settings := {name: value for name, value in wanted.items() if name in unset}:
            part.set_params(**settings)
