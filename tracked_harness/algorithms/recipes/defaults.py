"""Leaves defaults out of a recipe, since scikit-learn renames, retires and respells them from version to version."""

import inspect
import sys
from typing import Any

from tracked_harness.algorithms.catalogue.logistic import without_idle_penalty

# Defaults of scikit-learn 1.7 to 1.10 that another of those versions lacks or refuses. Format 1 stored them.
_PLACEHOLDERS = ("deprecated", "warn")
_LOGISTIC = {"dual": False, "solver": "lbfgs"}
_FORMER: dict[str, dict[str, Any]] = {
    "BaggingClassifier": {"max_samples": None},
    "BaggingRegressor": {"max_samples": None},
    "GradientBoostingClassifier": {"criterion": "friedman_mse"},
    "GradientBoostingRegressor": {"criterion": "friedman_mse"},
    "LogisticRegression": {"l1_ratio": None, "C": 1.0, "intercept_scaling": 1, "n_jobs": None, **_LOGISTIC},
    "LogisticRegressionCV": {"l1_ratios": None, "Cs": 10, "intercept_scaling": 1.0, **_LOGISTIC},
    "MaxAbsScaler": {"clip": False},
    "NuSVC": {"probability": False},
    "Pipeline": {"transform_input": None},
    "QuadraticDiscriminantAnalysis": {"covariance_estimator": None, "shrinkage": None, "solver": "svd"},
    "SGDClassifier": {"eta0": 0.0},
    "SplineTransformer": {"handle_missing": "error"},
    "SVC": {"probability": False},
    "TargetEncoder": {"random_state": None, "shuffle": True},
    **{f"{family}Regressor": {"solver": "lbfgs"} for family in ("Gamma", "Poisson", "Tweedie")},
}
# Ours that take their parameters from one of scikit-learn's.
_INHERITING = {"tracked_harness:SmoothedTree": "sklearn.tree:DecisionTreeClassifier"}


def without_defaults(recipe: Any) -> Any:
    """Of scikit-learn's classes and our own. Those of others stay whole, so that a change in one shows."""
    if isinstance(recipe, list):
        return [without_defaults(item) for item in recipe]
    if not isinstance(recipe, dict):
        return recipe
    if "class" not in recipe:
        return {key: without_defaults(item) for key, item in recipe.items()}
    is_logistic = recipe["class"].startswith("sklearn.linear_model:LogisticRegression")
    params = without_idle_penalty(recipe["params"]) if is_logistic else recipe["params"]
    kept = {name: value for name, value in params.items() if not _is_default(recipe["class"], name, value)}
    return recipe | {"params": {name: without_defaults(value) for name, value in kept.items()}}


def _is_default(path: str, name: str, value: Any) -> bool:
    module, _, class_name = _INHERITING.get(path, path).partition(":")
    if module == "tracked_harness":
        return (name, value) in (("task", None), ("cv", 5), ("reverse", False))
    if not module.startswith("sklearn."):
        return False
    kind = getattr(sys.modules.get(module), class_name, None)
    parameter = inspect.signature(kind).parameters.get(name) if isinstance(kind, type) else None
    defaults = [parameter.default] if parameter else []
    defaults = [{"tuple": list(one)} if isinstance(one, tuple) else one for one in defaults]  # as a recipe has it
    defaults += [former for known, former in _FORMER.get(class_name, {}).items() if known == name]
    # 1 and 1.0 differ: one column, or all of them.
    is_usual = any(type(value) is type(default) and value == default for default in defaults)
    return is_usual or (value in _PLACEHOLDERS and not name.startswith("handle_"))
