"""From the arguments of a Python call to a spec, and the objects that no spec can hold."""

from collections.abc import Mapping
from datetime import date
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from tracked_harness.errors import InputError
from tracked_harness.scoring.outside.own import named
from tracked_harness.spec import Spec, as_list, parse_spec, without_none
from tracked_harness.study.planning.inputs import Inputs
from tracked_harness.study.planning.outside import Predictions


def by_spec_keys(keywords: dict[str, Any]) -> dict[str, Any]:
    values = without_none(**keywords)
    for key, alias in {"seed": "random_state", "jobs": "n_jobs", "metrics": "scoring", "group": "groups"}.items():
        _set_once(values, key, alias, values.pop(alias, None))
    if isinstance(cv := values.get("cv"), str | Integral):
        _set_once(values, "strategy" if isinstance(cv, str) else "folds", "cv", cv if isinstance(cv, str) else int(cv))
        values["strategy"], values["cv"] = values.get("strategy") or "kfold", None
    return values


def as_request(algorithms: Any, values: dict[str, Any]) -> tuple[Spec, Inputs]:
    """What could stand in a spec file, and the objects that only Python can give."""
    y, cv = values.pop("y", None), values.pop("cv", None)
    values |= {"metrics": metric_entries(values.get("metrics")) or None, "algorithms": _algorithm_entries(algorithms)}
    objects = {name: values.get(name) for name in ("data", "group", "time", "final_test", "weight", "champion")}
    plain: dict[str, Any] = {name: str(value) if isinstance(value, Path) else value for name, value in values.items()}
    for name, value in objects.items():
        is_plain = isinstance(value, str | Path | int | float | date | np.datetime64)
        plain[name], objects[name] = (str(value), None) if is_plain else (None, value)
    entries, hook = plain.get("algorithms") or [], plain.pop("on_fit", None)
    outside = {
        one.get("name") or "predictions": one["use"] for one in entries if isinstance(one.get("use"), Predictions)
    }
    if outside:  # with no other, the default ones would run
        plain["algorithms"] = [one for one in entries if not isinstance(one.get("use"), Predictions)] or ["baseline"]
    if isinstance(files := plain.get("predictions", {}), Mapping | None):  # or the spec says what is wrong with it
        outside |= files or {}
        plain["predictions"] = dict.fromkeys(outside, "given in Python") or None
    spec = parse_spec(without_none(**plain))
    data, groups, times, final, weight, champion = objects.values()
    return spec, Inputs(data, y, groups, times, final, cv, weight, champion, predictions=outside, on_fit=hook)


def _set_once(values: dict[str, Any], key: str, other_name: str, value: Any) -> None:
    if value is None:
        return
    held = values.get(key)
    if held is not None and held is not value and not (np.isscalar(held) and np.isscalar(value) and held == value):
        raise InputError(f"{other_name} and {key} set the same thing, and differ. Give one of them.")
    values[key] = value


def _algorithm_entries(algorithms: Any) -> list[dict[str, Any]]:
    def entry(use: Any) -> dict[str, Any]:
        return dict(use) if isinstance(use, dict) else {"use": use}

    if isinstance(algorithms, Mapping):
        return [entry(use) | {"name": name} for name, use in algorithms.items()]
    if hasattr(algorithms, "shape"):
        raise InputError(
            "The algorithms come first, then the data: th.compare(['linear', 'forest'], table, target=...)."
        )
    return [entry(use) for use in as_list(algorithms)]


def metric_entries(scoring: Any) -> list[Any]:
    if isinstance(scoring, Mapping):
        return [named(use, name) for name, use in scoring.items()]
    return as_list(scoring)
