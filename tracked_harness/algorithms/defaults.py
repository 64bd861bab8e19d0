"""Leaves defaults out of a recipe, since scikit-learn renames, retires and respells them from version to version."""

import inspect
import sys
from typing import Any

# Defaults of scikit-learn 1.7 to 1.9 that another of those versions lacks or refuses. Format 1 stored them.
_PLACEHOLDERS = ("deprecated", "warn")
_FORMER: dict[str, dict[str, Any]] = {
    "BaggingClassifier": {"max_samples": None},
    "BaggingRegressor": {"max_samples": None},
    "GradientBoostingClassifier": {"criterion": "friedman_mse"},
    "GradientBoostingRegressor": {"criterion": "friedman_mse"},
    "LogisticRegression": {"l1_ratio": None},
    "LogisticRegressionCV": {"l1_ratios": None},
    "MaxAbsScaler": {"clip": False},
    "NuSVC": {"probability": False},
    "QuadraticDiscriminantAnalysis": {"covariance_estimator": None, "shrinkage": None, "solver": "svd"},
    "SGDClassifier": {"eta0": 0.0},
    "SplineTransformer": {"handle_missing": "error"},
    "SVC": {"probability": False},
    "TargetEncoder": {"random_state": None, "shuffle": True},
}


def without_defaults(recipe: Any) -> Any:
    """Of scikit-learn's classes and our own. Those of others stay whole, so that a change in one shows."""
    if isinstance(recipe, list):
        return [without_defaults(item) for item in recipe]
    if not isinstance(recipe, dict):
        return recipe
    if "class" not in recipe:
        return {key: without_defaults(item) for key, item in recipe.items()}
    params = _in_one_spelling(recipe["class"], recipe["params"])
    kept = {name: value for name, value in params.items() if not _is_default(recipe["class"], name, value)}
    return recipe | {"params": {name: without_defaults(value) for name, value in kept.items()}}


def _is_default(path: str, name: str, value: Any) -> bool:
    module, _, class_name = path.partition(":")
    if module == "tracked_harness":
        return (name, value) in (("task", None), ("cv", 5), ("reverse", False))
    if not module.startswith("sklearn."):
        return False
    kind = getattr(sys.modules.get(module), class_name, None)
    parameter = inspect.signature(kind).parameters.get(name) if isinstance(kind, type) else None
    defaults = [parameter.default] if parameter else []
    defaults += [former for known, former in _FORMER.get(class_name, {}).items() if known == name]
    # 1 and 1.0 differ: one column, or all of them.
    is_usual = any(type(value) is type(default) and value == default for default in defaults)
    return is_usual or (value in _PLACEHOLDERS and not name.startswith("handle_"))


def _in_one_spelling(path: str, params: dict[str, Any]) -> dict[str, Any]:
    """Since 1.8, `l1_ratio` says what `penalty` did. Where `penalty` is left out, so is an `l1_ratio` of 0."""
    if not path.startswith("sklearn.linear_model:LogisticRegression"):
        return params
    if params.get("penalty", "l2") not in ("l2", "deprecated"):
        is_idle = params.get("l1_ratio") == 0 and params["penalty"] != "elasticnet"
        return {name: value for name, value in params.items() if not (name == "l1_ratio" and is_idle)}
    idle = {"penalty", *(["l1_ratio"] if params.get("penalty") == "l2" or params.get("l1_ratio") == 0 else [])}
    return {name: value for name, value in params.items() if name not in idle}


def for_this_version(kind: type, params: dict[str, Any]) -> dict[str, Any]:
    """scikit-learn 1.7 would ignore an `l1_ratio` that comes without its `penalty`."""
    is_logistic = kind.__module__.startswith("sklearn.") and kind.__name__.startswith("LogisticRegression")
    ratio = params.get("l1_ratio", params.get("l1_ratios"))
    if not is_logistic or ratio is None or "penalty" in params:
        return params
    if inspect.signature(kind).parameters["penalty"].default != "l2":
        return params
    return params | ({"penalty": "l1", "l1_ratio": None} if params.get("l1_ratio") == 1 else {"penalty": "elasticnet"})
