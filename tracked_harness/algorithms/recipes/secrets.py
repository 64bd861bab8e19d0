"""The secrets that an algorithm holds, in its settings or in any object among them."""

import inspect
from collections.abc import Mapping
from functools import partial
from typing import Any

from tracked_harness.algorithms.adapting.preparing import AnyPreparation
from tracked_harness.algorithms.algorithm import Function
from tracked_harness.scoring.outside.functions import parameters_of
from tracked_harness.text import secrets_in

SECRET = "secret"  # what a recipe calls a value that it hides
OF_COLUMNS = AnyPreparation  # their settings name columns, and a column may be called "token"
_DEEPEST = 30


def secrets_of(thing: Any) -> frozenset[str]:
    seen: dict[int, Any] = {}

    def as_data(value: Any, depth: int) -> Any:
        if isinstance(value, str | bytes | int):
            return value
        if id(value) in seen or depth > _DEEPEST or isinstance(value, OF_COLUMNS | type) or inspect.ismodule(value):
            return None
        seen[id(value)] = value
        if isinstance(value, Function):
            value = dict(zip(list(parameters_of(value.call))[2:], value.args, strict=False)) | vars(value)
        elif isinstance(value, partial):
            value = dict(zip(parameters_of(value.func), value.args, strict=False)) | value.keywords
        if isinstance(value, list | tuple | set):
            return (tuple if isinstance(value, tuple) else list)(as_data(item, depth + 1) for item in value)
        if isinstance(value, Mapping):
            return {name: as_data(item, depth + 1) for name, item in value.items()}
        held = getattr(value, "__dict__", {})  # without what it has learnt, such as a vocabulary
        return {name: as_data(item, depth + 1) for name, item in held.items() if not name.endswith("_")}

    return frozenset(secrets_in(as_data(thing, 0)))


def is_hidden(part: Any) -> bool:
    return isinstance(part, dict) and part.get("opaque") == SECRET


def holds_secret(recipe: Any) -> bool:
    inner = recipe.values() if isinstance(recipe, dict) else recipe if isinstance(recipe, list) else ()
    return is_hidden(recipe) or any(map(holds_secret, inner))


def is_same_but_for_secrets(first: Any, second: Any) -> bool:
    """A value that only one recipe hides cannot be compared. What is hidden depends on the study around it."""
    if isinstance(first, dict) and isinstance(second, dict) and first.keys() == second.keys():
        return all(is_same_but_for_secrets(first[name], second[name]) for name in first)
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        return all(map(is_same_but_for_secrets, first, second))
    return bool(first == second) or is_hidden(first) or is_hidden(second)
