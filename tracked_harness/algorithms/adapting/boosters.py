"""What XGBoost, LightGBM and CatBoost need beyond scikit-learn's conventions. None of them is imported here."""

import inspect
import re
import warnings
from typing import Any

import numpy as np
from sklearn.base import clone

from tracked_harness.algorithms.adapting.parts import estimators_in, parts, settings_of

_STOPPING = ("early_stopping_rounds", "early_stopping_round", "early_stopping", "n_iter_no_change")
_CATBOOST_STOPPING = ("od_type", "od_wait", "od_pval", "use_best_model")
_REFUSED_IN_NAMES = {"xgboost": r"[\[\]<]", "lightgbm": r'[\[\]{}":,]'}


def booster_of(part: Any) -> str | None:
    """The library that it, or a class that it extends, is from."""
    libraries = (kind.__module__.partition(".")[0] for kind in type(part).__mro__)
    return next((library for library in libraries if library in ("xgboost", "lightgbm", "catboost")), None)


def copy_of(model: Any) -> Any:
    """An unfitted copy. CatBoost fails scikit-learn's check of a clone if one of its settings is a list."""
    if not any(booster_of(part) == "catboost" for one in estimators_in(model) for part in parts(one)):
        return clone(model, safe=False)
    if isinstance(model, list | tuple):
        return type(model)(map(copy_of, model))
    if isinstance(model, dict):
        return {name: copy_of(item) for name, item in model.items()}
    return type(model)(**{name: copy_of(setting) for name, setting in settings_of(model).items()})


def refuses_name(part: Any, name: str) -> bool:
    pattern = _REFUSED_IN_NAMES.get(booster_of(part) or "")
    return bool(pattern and re.search(pattern, name))


def stops_early(part: Any) -> bool:
    """A number of rounds below 1 turns it off."""
    given = map(settings_of(part).get, (*_STOPPING, *_CATBOOST_STOPPING)) if booster_of(part) else ()
    return any(value > 0 if isinstance(value, int | np.integer) else value for value in given)


def gives_margins(part: Any) -> bool:
    """Whether its `predict_proba` gives raw scores."""
    objective = settings_of(part).get("objective")
    return callable(objective) if booster_of(part) == "lightgbm" else objective == "binary:logitraw"


def validation_arguments(part: Any, X: Any, y: Any, weight: Any) -> dict[str, Any]:
    """The arguments of `fit` that give it rows to stop on."""
    weights = None if weight is None else [weight]
    if booster_of(part) == "xgboost":
        return {"eval_set": [(X, y)], "sample_weight_eval_set": weights, "verbose": False}
    if booster_of(part) == "lightgbm":
        # Its newer eval_y is not renumbered as the training labels are, so it would stop on the wrong classes.
        warnings.filterwarnings("ignore", "The argument 'eval_set' is deprecated")
        return {"eval_set": [(X, y)], "eval_sample_weight": weights}
    settings = settings_of(part)
    features = {name: settings.get(name) for name in ("cat_features", "text_features", "embedding_features")}
    return {"eval_set": inspect.getmodule(part.get_all_params).Pool(X, y, weight=weight, **features)}  # type: ignore[union-attr]


def settle_catboost(part: Any, seed: int) -> None:
    """It lists only the settings that were given, under several names each. It would also print, and write a folder."""
    wanted = {
        ("random_seed", "random_state"): seed,
        ("thread_count",): 1,
        ("allow_writing_files", "train_dir"): False,
        ("logging_level", "verbose", "silent", "verbose_eval"): "Silent",
    }
    given = settings_of(part)
    # With tuples it passes the check of a clone, which searches and wrappers make.
    part.set_params(**{name: tuple(value) for name, value in given.items() if isinstance(value, list | np.ndarray)})
    part.set_params(**{names[0]: value for names, value in wanted.items() if given.keys().isdisjoint(names)})
