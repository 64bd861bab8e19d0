"""Writes a model as JSON and builds it again, without pickle and without running code that nobody vouched for."""

import functools
import hashlib
import inspect
import math
import sys
from collections.abc import Collection
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import scipy.stats
from sklearn import feature_selection, model_selection
from sklearn.frozen import FrozenEstimator
from sklearn.utils import all_estimators

from tracked_harness.algorithms.adapting import preparing, wrappers
from tracked_harness.algorithms.adapting.parts import params_of
from tracked_harness.algorithms.algorithm import Function
from tracked_harness.algorithms.catalogue.baselines import BestConstant, LastValue
from tracked_harness.algorithms.catalogue.logistic import for_this_version
from tracked_harness.algorithms.catalogue.named import OWN_ESTIMATORS
from tracked_harness.algorithms.recipes.configuration import output_of, set_own_output
from tracked_harness.algorithms.recipes.defaults import without_defaults
from tracked_harness.algorithms.recipes.secrets import OF_COLUMNS, SECRET
from tracked_harness.errors import InputError
from tracked_harness.importing import import_object
from tracked_harness.resampling import strategies
from tracked_harness.scoring.outside.own import OwnMetric
from tracked_harness.shared_state import caught_warnings
from tracked_harness.text import is_secret, quoted, without_secrets

_LIBRARIES = ("sklearn", "numpy", "scipy", "builtins", "functools", "tracked_harness")
_LARGEST_ARRAY = 1_000
_DISK_SETTINGS = {"memory": None, "input": "content"}


class NotRebuildable(InputError):
    """The recipe needs something that only the user can supply."""


@dataclass
class Describer:
    """Collects, beside the JSON, a hash of each piece of outside code that it meets."""

    secrets: Collection[str] | None = ()  # to hide wherever they turn up; None for what holds none
    code: dict[str, str] = field(default_factory=dict)
    outside: list[tuple[str, Any]] = field(default_factory=list)  # that code itself, and objects with no settings

    def describe(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if isinstance(value, str):
            shown = value if self.secrets is None else without_secrets(value, self.secrets)
            return value if shown == value else {"opaque": SECRET, "like": shown}
        if value is None or isinstance(value, int | float):
            return value
        if isinstance(value, list):
            return [self.describe(item) for item in value]
        if isinstance(value, tuple | range):
            return {"tuple": self.describe(list(value))}
        if isinstance(value, dict):
            return {"dict": [[self.describe(name), self._setting(name, item)] for name, item in value.items()]}
        if isinstance(value, slice):
            return {"slice": self.describe([value.start, value.stop, value.step])}
        if hasattr(value, "__array__") and not isinstance(value, type):
            items = np.asarray(value)
            if items.ndim == 1 and len(items) <= _LARGEST_ARRAY:
                return {"array": self.describe(items.tolist())}
            return {"opaque": "array", "sha256": _hash(repr(items.tolist()))}
        return self._describe_object(value)

    def _describe_object(self, value: Any) -> Any:
        if isinstance(value, Function):
            return {"function": self.describe(value.call), **self._arguments(value.args, value.kwargs)}
        if isinstance(value, functools.partial):
            return {"partial": self.describe(value.func), **self._arguments(value.args, value.keywords)}
        if isinstance(getattr(value, "dist", None), scipy.stats.rv_continuous | scipy.stats.rv_discrete):
            return {"distribution": value.dist.name, **self._arguments(value.args, value.kwds)}
        if isinstance(value, np.random.RandomState):
            return {"opaque": "RandomState", "sha256": _hash(repr(deepcopy(value).bytes(64)))}
        if isinstance(value, FrozenEstimator):
            self.outside.append(("a fitted estimator", value))
            return {"opaque": "a fitted estimator", "like": self.describe(value.estimator)}
        if hasattr(value, "__name__") and callable(value):
            cells = [cell.cell_contents for cell in getattr(value, "__closure__", None) or ()]
            captured = [cell for cell in cells if isinstance(cell, int | float)]
            return {"name": self._path(value), **({"captured": self.describe(captured)} if captured else {})}
        if (params := _constructor_params(value)) is not None:
            describer = replace(self, secrets=None) if isinstance(value, OF_COLUMNS) else self
            settings = {name: describer._setting(name, item) for name, item in params.items()}
            output = {"output": output_of(value)} if output_of(value) else {}
            return {"class": self._path(type(value)), "params": settings, **output}
        self.outside.append((f"{(path := self._path(type(value)))} object", value))
        return {"opaque": path}

    def _arguments(self, args: Any, kwargs: Any) -> dict[str, Any]:
        return {"args": self.describe(args), "kwargs": self.describe(kwargs)}

    def _setting(self, name: object, value: Any) -> Any:
        return {"opaque": SECRET} if self.secrets is not None and is_secret(name, value) else self.describe(value)

    def _path(self, thing: Any) -> str:
        module = getattr(thing, "__module__", None) or "numpy"
        if module.startswith("tracked_harness."):  # our own classes go by name alone, so that they are free to move
            module = "tracked_harness"
        if module.startswith("sklearn."):  # private modules move between versions
            public = module.split("._")[0]
            module = public if getattr(sys.modules.get(public), thing.__name__, None) is thing else module
        path = f"{module}:{getattr(thing, '__qualname__', thing.__name__)}"
        if module.split(".")[0] not in _LIBRARIES:
            self.code[path] = _hash(_source_of(thing))
            self.outside.append((path, thing))
        return path


def _constructor_params(value: Any) -> dict[str, Any] | None:
    if hasattr(value, "get_params"):
        return params_of(value)
    is_range = type(value).__module__ == "optuna.distributions"
    if is_range or hasattr(value, "get_n_splits") or type(value).__name__ == "make_column_selector":
        held = {**getattr(value, "cvargs", {}), **vars(value)}
        names = inspect.signature(type(value)).parameters
        return {name: held[name] for name in names} if held.keys() >= names.keys() else None
    return None


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _source_of(thing: Any) -> str:
    """The whole module, since helpers matter too. A script also runs the study, so there it is just the thing."""
    module = inspect.getmodule(thing)
    try:
        return inspect.getsource(thing if module is None or module.__name__ == "__main__" else module)
    except (OSError, TypeError):
        code = getattr(thing, "__code__", None)
        return repr((code.co_code, [item for item in code.co_consts if not inspect.iscode(item)])) if code else ""


def module_of(path: str) -> str:
    return path.partition(":")[0]


@functools.cache
def _vouched_for() -> dict[str, Any]:
    """What a record may build by itself: things that only compute."""
    from sklearn.compose import make_column_selector
    from sklearn.gaussian_process import kernels

    with caught_warnings():  # a version in which one is no longer experimental says so
        from sklearn.experimental import enable_halving_search_cv, enable_iterative_imputer  # noqa: F401

    things: list[Any] = [estimator for _, estimator in all_estimators()]
    things += [kind for kind in vars(model_selection).values() if hasattr(kind, "get_n_splits")]
    things += [kind for kind in vars(kernels).values() if isinstance(kind, type) and issubclass(kind, kernels.Kernel)]
    scorers = ("f_classif", "f_regression", "r_regression", "chi2", "mutual_info_classif", "mutual_info_regression")
    things += [getattr(feature_selection, name) for name in scorers]
    things += [np.log, np.log1p, np.log10, np.exp, np.expm1, np.sqrt, np.square, np.abs, np.mean, np.median]
    things += [np.float64, np.float32, np.int64, np.int32, np.number, float, int, bool, make_column_selector]
    things += [preparing.Preparation, preparing.LightPreparation]
    things += [wrappers.RandomGuess, wrappers.NumberedLabels, wrappers.RawMargins, BestConstant, LastValue]
    things += OWN_ESTIMATORS
    things += [strategies.KFold, strategies.Holdout, strategies.Bootstrap, strategies.LeaveOneOut, strategies.Forward]
    return {Describer()._path(thing): thing for thing in things}


def rebuild(recipe: Any, trusted: Collection[str]) -> Any:
    """`trusted` holds the modules, or packages, that the user allows to be imported."""

    def build(part: Any) -> Any:
        if isinstance(part, list):
            return [build(item) for item in part]
        match part:
            case {"float": text}:
                return float(text)
            case {"tuple": items}:
                return tuple(build(items))
            case {"dict": pairs}:
                return dict(build(pairs))
            case {"slice": items}:
                return slice(*build(items))
            case {"array": items}:
                return np.array(build(items))
            case {"function": call, "args": args, "kwargs": kwargs} if call.get("name") not in _vouched_for():
                return Function(build(call), build(args), build(kwargs))
            case {"partial": {"name": path}, "args": args, "kwargs": kwargs}:
                if not isinstance(call := _look_up(path, trusted), type):
                    return functools.partial(call, *build(args), **build(kwargs))
            case {"distribution": name, "args": args, "kwargs": kwargs}:
                family = vars(scipy.stats).get(name)
                if isinstance(family, scipy.stats.rv_continuous | scipy.stats.rv_discrete):
                    return family(*build(args), **build(kwargs))
            case {"name": path}:
                return _look_up(path, trusted)
            case {"class": path, "params": params} if isinstance(kind := _look_up(path, trusted), type):
                params = _off_the_disk(path, {name: build(item) for name, item in params.items()})
                built = kind(**for_this_version(kind, params))
                if "output" in part:
                    set_own_output(built, part["output"])
                return built
            case {"opaque": "secret"}:
                raise NotRebuildable("it has a secret among its settings, which the record hides")
            case None | str() | int() | float():
                return part
        raise NotRebuildable(f"it holds {quoted(part.get('opaque', 'something'))}, which the record cannot describe")

    _vouched_for()  # defaults are looked up in the modules that this imports
    return build(without_defaults(recipe))


def _off_the_disk(path: str, params: dict[str, Any]) -> dict[str, Any]:
    """scikit-learn unpickles from the folder in `memory`, and with `input` it opens the files that cells name."""
    if not path.startswith("sklearn."):
        return params
    for space in (params.get("param_grid"), params.get("param_distributions")):
        for grid in space if isinstance(space, list | tuple) else [space or {}]:
            if any(str(name).split("__")[-1] in _DISK_SETTINGS for name in grid):
                raise NotRebuildable("its search changes a setting that reads or writes files")
    return {name: _DISK_SETTINGS.get(name, value) for name, value in params.items()}


def _look_up(path: str, trusted: Collection[str]) -> Any:
    found = _vouched_for().get(path) or import_trusted(path, trusted)
    return found.call if isinstance(found, Function) else found


def is_trusted(module: str, trusted: Collection[str]) -> bool:
    return any(module == allowed or module.startswith(f"{allowed}.") for allowed in trusted)


def import_trusted(path: str, trusted: Collection[str]) -> Any:
    """Import what a record names, if the user trusts its module."""
    module = module_of(path)
    if "<" in path or module == "__main__" or ":" not in path:
        raise NotRebuildable(f"{quoted(path)} was defined in a script or inside a function")
    if not is_trusted(module, trusted):
        raise NotRebuildable(f"it needs the module {quoted(module)}, which is imported only with --trust")
    found = import_object(path)
    # Trusting a module does not trust all that it imports.
    is_model = hasattr(found, "predict") or isinstance(found, Function | OwnMetric)
    if not is_model and not is_trusted(getattr(found, "__module__", None) or "", trusted):
        raise NotRebuildable(f"{quoted(path)} is not defined in a trusted module")
    return found
