"""Logistic regression's penalty, which scikit-learn spells in three ways.

1.7 has `penalty` and `C`. 1.8 has `l1_ratio` say what `penalty` did. 1.10 drops `penalty`, and has `alpha` for 1/`C`.
"""

import inspect
import math
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV

STRENGTH = "alpha" if "alpha" in inspect.signature(LogisticRegression).parameters else "C"
_KINDS = (LogisticRegression, LogisticRegressionCV)


def without_idle_penalty(params: dict[str, Any]) -> dict[str, Any]:
    """The usual penalty is left out under either name, and so is an `l1_ratio` that has no effect."""
    if params.get("penalty", "l2") not in ("l2", "deprecated"):
        is_idle = params.get("l1_ratio") == 0 and params["penalty"] != "elasticnet"
        return {name: value for name, value in params.items() if not (name == "l1_ratio" and is_idle)}
    idle = {"penalty", *(["l1_ratio"] if params.get("penalty") == "l2" or params.get("l1_ratio") == 0 else [])}
    return {name: value for name, value in params.items() if name not in idle}


def for_this_version(kind: type, params: dict[str, Any]) -> dict[str, Any]:
    """The parameters of any class, as they were recorded under any version."""
    if isinstance(grid := params.get("param_grid"), dict) and STRENGTH == "C":
        return params | {"param_grid": _grid_over_c(grid, params["estimator"])}
    if kind not in _KINDS:
        return params
    known, params = inspect.signature(kind).parameters, dict(params)
    for new, old in (("alpha", "C"), ("alphas", "Cs")):
        if new in params and new not in known:
            value = params.pop(new)
            params[old] = value if new == "alphas" and isinstance(value, int) else _inverse(value)
    if "n_jobs" not in known:
        params.pop("n_jobs", None)
    if "penalty" not in known:
        return _without_penalty(params, kind is LogisticRegressionCV)
    ratio = params.get("l1_ratio", params.get("l1_ratios"))
    if known["penalty"].default != "l2" or ratio is None or "penalty" in params:
        return params
    # 1.7 would ignore an `l1_ratio` that comes without its `penalty`.
    return params | ({"penalty": "l1", "l1_ratio": None} if params.get("l1_ratio") == 1 else {"penalty": "elasticnet"})


def _inverse(strengths: Any) -> Any:
    if np.ndim(strengths):
        return [_inverse(one) for one in strengths]
    return 1 / strengths if strengths else math.inf


def _without_penalty(params: dict[str, Any], is_tuned: bool) -> dict[str, Any]:
    penalty = params.pop("penalty", "l2")
    if penalty == "l1":
        return params | ({"l1_ratios": (1.0,)} if is_tuned else {"l1_ratio": 1.0})
    if penalty is None:
        params.pop("C", None)
        params["alpha"] = 0.0
    return params


def _grid_over_c(grid: dict[str, Any], estimator: Any) -> dict[str, Any]:
    parts = {"": estimator} | {f"{name}__": part for name, part in estimator.get_params().items()}
    renamed = {f"{path}alpha": f"{path}C" for path, part in parts.items() if isinstance(part, LogisticRegression)}
    return {renamed.get(name, name): _inverse(values) if name in renamed else values for name, values in grid.items()}
