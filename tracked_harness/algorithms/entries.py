"""From what the user names or passes to catalogue names, estimators and functions."""

import inspect
import itertools
import math
from collections.abc import Iterator
from typing import Any

from tracked_harness import limits
from tracked_harness.algorithms.adapting.parts import kind_of
from tracked_harness.algorithms.algorithm import Function
from tracked_harness.algorithms.catalogue import named as catalogue
from tracked_harness.algorithms.nested.search import last_step
from tracked_harness.algorithms.recipes.secrets import secrets_of
from tracked_harness.errors import InputError, suggestion
from tracked_harness.importing import import_object
from tracked_harness.spec import AlgorithmSpec, Spec
from tracked_harness.text import is_secret, quoted, without_secrets


def load_entries(spec: Spec) -> list[tuple[AlgorithmSpec, Any]]:
    """Each entry with its variants spelled out, beside the catalogue name, estimator or Function that it means."""
    entries = spec.algorithms or [AlgorithmSpec(use=name) for name in catalogue.DEFAULTS]
    count = sum(math.prod(map(len, entry.variants.values())) for entry in entries)
    limits.enforce(count, limits.ALGORITHMS, "algorithms", "Turn variants into a search, which counts as one.")
    secrets = secrets_of(entries)
    return [(variant, load_entry(variant)) for entry in entries for variant in _variants(entry, secrets)]


def _variants(entry: AlgorithmSpec, secrets: frozenset[str]) -> Iterator[AlgorithmSpec]:
    def shown(name: str, place: int, value: Any) -> str:
        is_hidden = is_secret(name, value) or without_secrets(str(value), secrets) != str(value)
        return f"{name}=(hidden {place})" if is_hidden else f"{name}={value}"

    for values in itertools.product(*(enumerate(values, 1) for values in entry.variants.values())):
        chosen = {name: value for name, (_, value) in zip(entry.variants, values, strict=True)}
        suffix = " ".join(shown(name, *value) for name, value in zip(entry.variants, values, strict=True))
        name = f"{without_secrets(entry.name or default_name(entry.use), secrets)} {suffix}".strip()
        yield entry.model_copy(update={"name": name, "params": entry.params | chosen, "variants": {}})


def default_name(use: Any) -> str:
    if isinstance(use, str):
        return use.rpartition(":")[2]
    thing = use.call if isinstance(use, Function) else last_step(use)
    return getattr(thing, "__name__", type(thing).__name__)


def load_entry(entry: AlgorithmSpec) -> Any:
    thing = entry.use
    if isinstance(thing, str) and ":" not in thing:
        name = thing.strip().casefold().replace("_", "-")
        if name not in catalogue.NAMES:
            hint = suggestion(thing, catalogue.NAMES)
            raise InputError(f"Unknown algorithm {quoted(thing)}. {hint} Your own is written module:name.")
        return name
    thing = import_object(thing) if isinstance(thing, str) else thing
    try:
        if isinstance(thing, type):
            return thing(*entry.args, **entry.params)
        if inspect.isfunction(thing) and _is_factory(thing):
            thing = thing()
    except Exception as error:
        cause = without_secrets(str(error), secrets_of(entry))
        raise InputError(f"Cannot create {quoted(entry.name)}: {cause}. Check its params.") from error
    if isinstance(thing, Function):
        return Function(thing.call, thing.args + entry.args, thing.kwargs | entry.params)
    # Stacking has no `predict` until it is fitted.
    if hasattr(thing, "fit") and (hasattr(thing, "predict") or kind_of(thing) in ("classifier", "regressor")):
        return thing
    if callable(thing):
        return Function(thing, entry.args, entry.params)
    raise InputError(f"{quoted(entry.name)} is neither an estimator with fit and predict nor a function(train, test).")


def _is_factory(call: Any) -> bool:
    return not inspect.signature(call).parameters
