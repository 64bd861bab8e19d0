"""The estimators inside an estimator."""

from collections.abc import Callable, Iterator
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags

from tracked_harness.errors import InputError


def is_estimator(thing: Any) -> bool:
    return hasattr(thing, "fit") and not isinstance(thing, type) and library_of(thing) != "scipy"


def library_of(thing: Any) -> str:
    return type(thing).__module__.partition(".")[0]


def params_of(thing: Any, deep: bool = False) -> dict[str, Any]:
    """What its `get_params` gives, if it has one."""
    try:
        return dict(thing.get_params(deep=deep)) if hasattr(thing, "get_params") else {}
    except Exception as error:
        # Its message may show a setting, and without the settings no secret among them is known.
        cause = error if isinstance(error, AttributeError) else type(error).__name__
        raise InputError(
            f"get_params fails for {type(thing).__name__} or an estimator in it ({cause}). It must take `deep`, and "
            "__init__ must keep each of its arguments, unchanged, in an attribute of the same name."
        ) from error


def settings_of(part: Any) -> dict[str, Any]:
    """A frozen estimator has none, since nothing in it may be changed."""
    return {} if isinstance(part, FrozenEstimator) else params_of(part)


def tags_of(part: Any) -> Any:
    """None for an object that only has `fit` and `predict`, or that wraps one."""
    try:
        return get_tags(part) if hasattr(part, "__sklearn_tags__") else None
    except AttributeError:
        return None


def kind_of(part: Any) -> str | None:
    return getattr(tags_of(part), "estimator_type", None)


def leaves_of(value: Any) -> Iterator[Any]:
    """What a setting holds, through any lists, tuples and dicts."""
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves_of(item)
    else:
        yield value


def estimators_in(value: Any) -> list[Any]:
    return [leaf for leaf in leaves_of(value) if is_estimator(leaf)]


def parts(model: Any) -> Iterator[Any]:
    """The model and every estimator in it, with those that a search would swap in."""
    yield model
    for child in estimators_in(settings_of(model)):
        yield from parts(child)


def with_parts_replaced(value: Any, change: Callable[[Any], Any]) -> Any:
    """Changes estimators in place, the innermost first."""
    if not estimators_in(value):
        return value
    if isinstance(value, dict):
        return {name: with_parts_replaced(item, change) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(with_parts_replaced(item, change) for item in value)
    for name, setting in settings_of(value).items():
        if estimators_in(setting):
            setattr(value, name, with_parts_replaced(setting, change))
    return change(value)


def learnt_part(copy: Any) -> Any:
    """Whatever in a fresh copy of a model has learnt something all the same, or None."""
    for part in parts(copy):
        if isinstance(part, FrozenEstimator) or _holds_learning(part, set()):
            return part
        for setting in leaves_of(settings_of(part)):
            owner = getattr(setting, "__self__", setting)  # as in FunctionTransformer(fitted.transform)
            if owner is not setting and is_estimator(owner) and _is_fitted(owner):
                return owner
    return None


def _holds_learning(part: Any, seen: set[int]) -> bool:
    """Without `get_params`, a copy keeps all that the object holds."""
    usual = BaseEstimator.__sklearn_clone__
    if id(part) in seen or (hasattr(part, "get_params") and getattr(type(part), "__sklearn_clone__", usual) is usual):
        return False
    if hasattr(part, "get_params"):
        return part.__sklearn_clone__() is part and _is_fitted(part)
    seen.add(id(part))
    held = estimators_in(getattr(part, "__dict__", {}))
    return _is_fitted(part) or any(_is_fitted(one) or _holds_learning(one, seen) for one in held)


def _is_fitted(part: Any) -> bool:
    if hasattr(part, "__sklearn_is_fitted__"):
        return bool(part.__sklearn_is_fitted__())
    state = getattr(part, "__dict__", {})
    return any(name.endswith("_") and not name.startswith("_") and value is not None for name, value in state.items())
