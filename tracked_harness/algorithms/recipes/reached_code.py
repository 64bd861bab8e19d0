"""Hashes the user's code that a model reaches, as it is loaded: a notebook has no file, and a file may be newer.

That is its classes with their bases, and the functions, constants and closures that these refer to, in any module.
"""

import dis
import hashlib
import importlib.util
import inspect
import logging
import platform
import re
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date, timedelta
from enum import Enum
from functools import cache, cached_property, partial
from itertools import pairwise
from numbers import Number
from pathlib import Path
from types import CodeType, FunctionType, MethodType
from typing import Any

import numpy as np
import pandas as pd

from tracked_harness.algorithms.adapting.parts import params_of
from tracked_harness.algorithms.candidate import CodeHashes
from tracked_harness.algorithms.recipes.modules import is_local, own_file, with_imports
from tracked_harness.errors import InputError
from tracked_harness.text import is_secret, quoted, secrets_in

_PLAIN = Number | str | bytes | range | slice | date | timedelta | Enum | np.generic | np.dtype | None
_MUTATORS = ("append", "extend", "insert", "add", "update", "setdefault", "pop", "clear")
# Python and scikit-learn put these on a class.
_BOOKKEEPING = re.compile(r"_\w+_|_abc_impl|_sklearn_\w+|set_\w+_request")
_SOURCELESS = "unknown"
# What reads from outside the code, or draws from a generator that the fit's seed does not reach.
_UNPREDICTABLE = re.compile(
    r"eval|exec|globals|__import__|import_module|open|input|id|hash|environ|getenv|(read|load|fetch)(_\w+)?|loadtxt"
    r"|loadmat|(gen)?from(file|txt)|memmap|default_rng|(System)?Random(State)?|Generator|SeedSequence|seed|now|today"
    r"|(process_|local|gm|strf)?time(_ns)?|(monotonic|perf_counter)(_ns)?|Booster|ExcelFile|HDFStore"
)


def hash_code(things: Iterable[tuple[str, Any]]) -> tuple[CodeHashes, set[str]]:
    """`things` are a model's classes, functions and other objects from outside scikit-learn, each with its name.

    The secrets among its constants come apart: a hash could give one away, and a new password is no new model.
    """
    walk = _Walk(deque(things))
    while walk.waiting:
        walk.visit(*walk.waiting.popleft())
    walk.read_files([*walk.modules, *(name.partition(":")[0] for name in walk.loaded if ":" in name)])
    changing = {name for name in walk.loaded if name.rpartition(":")[2].rpartition(".")[2] in walk.assigned}
    changing = (changing - walk.functions) | walk.unproven
    hashes = {name: (_hash(loaded), walk.written[name]) for name, loaded in walk.loaded.items() if name not in changing}
    modules = tuple(sorted(walk.modules))
    return CodeHashes(platform.python_version(), hashes, tuple(sorted(changing)), modules), walk.secrets


def code_changes(then: CodeHashes | None, now: CodeHashes | None) -> list[str]:
    """What is known to differ. That is no proof that the rest is the same, unless nothing is `unproven`."""
    if then is None or now is None:
        return []
    changes = []
    for name in sorted({*then.hashes, *now.hashes} - {*then.unproven, *now.unproven}):
        (loaded, written), (loaded_now, written_now) = (one.hashes.get(name, ("", "")) for one in (then, now))
        if then.python != now.python and loaded != loaded_now and _SOURCELESS in (written, written_now):
            changes.append(f"{quoted(name)} has no source, so it can be checked only under Python {then.python}")
        elif loaded != loaded_now and (then.python == now.python or written != written_now):
            changes.append(f"the code of {quoted(name)} has changed")
    return changes


def _hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode(errors="backslashreplace")).hexdigest()[:32]


def _is_own(module: str | None) -> bool:
    top = (module or "builtins").partition(".")[0]
    if top == "__main__":  # a cell or a script, even where an installed program is the one that runs it
        return True
    return top != "tracked_harness" and top not in sys.builtin_module_names and is_local(module or "")


def _is_own_code(thing: Any) -> bool:
    """Not what a library wraps around a method or writes into a dataclass, which changes with its version."""
    if isinstance(thing, FunctionType):
        is_generated = thing.__code__.co_qualname.startswith("__create_fn__")
        return not is_generated and _is_own(thing.__globals__.get("__name__", "__main__"))
    return isinstance(thing, type) and _is_own(thing.__module__)


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _with_nested(inner)


def _compiled(code: CodeType) -> tuple[Any, ...]:
    """Without the file and the lines, and in an order that is the same in every process."""
    constants = [sorted(map(repr, one)) if isinstance(one, frozenset) else one for one in code.co_consts]
    constants = [_compiled(one) if inspect.iscode(one) else one for one in constants]
    return code.co_code, constants, code.co_names, code.co_varnames, code.co_exceptiontable


@cache
def _steps(code: CodeType) -> list[dis.Instruction]:
    return [step for inner in _with_nested(code) for step in dis.get_instructions(inner)]


def _assigned(steps: list[dis.Instruction]) -> Iterator[Any]:
    """Names of what the code itself changes as it runs, such as a cache or a counter."""
    for earlier, last, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname in ("STORE_GLOBAL", "STORE_DEREF") or (
            step.opname == "STORE_ATTR" and "self" not in str(last.argval)
        ):
            yield step.argval
        elif step.opname == "STORE_SUBSCR" or (
            step.opname in ("LOAD_ATTR", "LOAD_METHOD") and step.argval in _MUTATORS
        ):
            held = earlier if step.opname == "STORE_SUBSCR" else last
            yield held.argval if held.opname in ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_ATTR") else None


def _is_foreign(step: dis.Instruction, last: dis.Instruction, space: dict[str, Any]) -> bool:
    """Whether it loads a built-in, or a part of something other than `self`."""
    is_part = step.opname in ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM") and "self" not in str(last.argval)
    return is_part or (step.opname == "LOAD_GLOBAL" and step.argval not in space)


class _Walk:
    def __init__(self, waiting: deque[tuple[str, Any]]) -> None:
        self.waiting, self.seen = waiting, dict[tuple[str, int], Any]()
        self.loaded: dict[str, list[Any]] = {}  # a name may stand for several things, as <lambda> does
        self.written: dict[str, str] = {}  # for another Python, which compiles otherwise
        self.unproven, self.modules, self.assigned, self.functions = set[str](), set[str](), set[Any](), set[str]()
        self.secrets: set[str] = set()

    def visit(self, name: str, thing: Any) -> None:
        if (name, id(thing)) in self.seen or self._is_secret(re.split("[.:]", name)[-1], thing):
            return
        self.seen[name, id(thing)] = thing
        if _is_own_code(thing) and name == self._name_of(thing):
            self._class(name, thing) if isinstance(thing, type) else self._function(name, thing)
        else:
            self._keep(name, self._value(name, thing, ()))

    def _is_secret(self, name: object, value: Any) -> bool:
        found = secrets_in(value, name) if isinstance(value, str) or is_secret(name, value) else set()
        self.secrets |= found
        if found and not is_secret(name, value):  # such as a DSN, whose other parts may matter
            self.unproven.add(f"the secret in {name}")
        return bool(found)

    def _keep(self, name: str, loaded: Any, written: str | None = None) -> None:
        self.loaded.setdefault(name, []).append(loaded)
        parts = (self.written.get(name), written or loaded)
        self.written[name] = _SOURCELESS if written == _SOURCELESS or parts[0] == _SOURCELESS else _hash(parts)

    def _name_of(self, thing: Any) -> str:
        return f"{getattr(thing, '__module__', None)}:{getattr(thing, '__qualname__', thing.__name__)}"

    def _class(self, name: str, kind: type) -> None:
        self._keep(name, self._value(name, kind.__bases__, ()))
        for attribute, value in vars(kind).items():
            if isinstance(value, FunctionType | classmethod) or not _BOOKKEEPING.fullmatch(attribute):
                self.waiting.append((f"{name}.{attribute}", value))

    def _function(self, name: str, function: FunctionType) -> None:
        code, source = function.__code__, _SOURCELESS
        with suppress(OSError):
            source = inspect.getsource(code)
        self.functions.add(name)
        self._keep(name, _compiled(code), source)
        self.assigned.update(set(_assigned(steps := _steps(code))) - set(code.co_cellvars))
        defaults = zip(code.co_varnames[: code.co_argcount][::-1], (function.__defaults__ or ())[::-1], strict=False)
        held = dict(defaults) | (function.__kwdefaults__ or {})
        held |= {key: value for key, value in vars(function).items() if not key.startswith("_")}
        for variable, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # it has no value yet
                held[variable] = cell.cell_contents
        self.waiting += [(f"{name}.{variable}", value) for variable, value in held.items()]
        used = sorted({step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")})
        attributes = sorted({attribute for inner in _with_nested(code) for attribute in inner.co_names})
        self._refer(function.__globals__, used, attributes, set())
        for module in filter(inspect.ismodule, held.values()):
            self._refer({"__name__": name, "module": module}, ["module"], attributes, set())
        called = [step.argval for last, step in pairwise(steps) if _is_foreign(step, last, function.__globals__)]
        if any(map(_UNPREDICTABLE.fullmatch, called)):
            self.unproven.add(f"what {name} reads")
        for place, step in enumerate(steps):
            if step.opname == "IMPORT_NAME":
                level, names = (one.argval for one in [s for s in steps[:place] if s.opname != "EXTENDED_ARG"][-2:])
                with suppress(ImportError):
                    imported = importlib.util.resolve_name(
                        "." * level + step.argval, function.__globals__.get("__package__")
                    )
                    self.modules.update([imported, *(f"{imported}.{inner}" for inner in names or ())])
                    self.unproven.update([f"what {imported} does"] if own_file(imported) else [])

    def _refer(self, space: dict[str, Any], names: list[str], attributes: list[str], seen: set[str]) -> None:
        for name in (name for name in names if name in space and not name.startswith("__")):
            self.waiting.append((f"{space.get('__name__')}:{name}", value := space[name]))
            if inspect.ismodule(value) and _is_own(value.__name__) and value.__name__ not in seen:
                self._refer(vars(value), attributes, attributes, seen | {value.__name__})

    def read_files(self, modules: list[str]) -> None:
        """They count too: a saved model carries them, and a function may import one only when it runs."""
        for module in with_imports(modules):
            if file := own_file(module):
                self._keep(f"module {module}", file.read_bytes().splitlines())

    def _value(self, name: str, value: Any, around: tuple[int, ...]) -> Any:
        """As plain data. Code in it is given by name, and visited in its turn."""
        if id(value) in around or isinstance(value, logging.Logger):
            return None
        inner = partial(self._value, name, around=(*around, id(value)))
        if isinstance(value, _PLAIN) and not (isinstance(value, str) and Path(value).is_absolute()):  # it may move
            return repr(value.item() if isinstance(value, np.generic) else value)
        if isinstance(value, list | dict | set) and not value and not around:
            self.unproven.add(name)  # it is there to be filled
        if isinstance(value, Mapping):
            return [(inner(key), None if self._is_secret(key, item) else inner(item)) for key, item in value.items()]
        if isinstance(value, list | tuple | set | frozenset):
            return (
                [*map(inner, value)] if isinstance(value, list | tuple) else sorted(repr(inner(item)) for item in value)
            )
        if isinstance(value, np.ndarray | pd.DataFrame | pd.Series | pd.Index):
            cells = np.asarray(value)
            content = repr(cells.tolist()).encode() if cells.dtype.kind == "O" else cells.tobytes()
            return cells.shape, hashlib.sha256(content).hexdigest()
        return self._object(name, value, inner)

    def _object(self, name: str, value: Any, inner: Any) -> Any:
        if inspect.ismodule(value):
            self.modules.add(value.__name__)
            return value.__name__
        wrapped = inspect.getattr_static(value, "__wrapped__", None)
        if _is_own_code(value):
            self.modules.add(value.__module__)
            self.waiting.append((self._name_of(value), value))
            return self._name_of(value)
        for kind, parts in _MADE_OF:
            if isinstance(value, kind):
                return inner([getattr(value, part) for part in parts])
        if wrapped is not None and _is_own(getattr(wrapped, "__module__", None)):
            return inner(wrapped)
        if callable(value) and hasattr(value, "__name__") and not _is_own(type(value).__module__):
            owner = getattr(value, "__self__", None)
            if _UNPREDICTABLE.fullmatch(value.__name__) or not (owner is None or inspect.ismodule(owner)):
                self.unproven.add(f"what {name} reads")
            self.modules.add(module := getattr(value, "__module__", None) or "builtins")
            return module.partition(".")[0], value.__name__  # a package's private modules move between versions
        if hasattr(value, "get_params") and not any(name.endswith("_") for name in getattr(value, "__dict__", ())):
            with suppress(InputError):  # nothing copies it, so it needs no settings
                return inner([type(value), params_of(value)])
        if _is_own(type(value).__module__) and hasattr(value, "__dict__"):
            return inner([type(value), vars(value)])
        self.unproven.add(f"part of {name}")
        return inner(type(value))


_MADE_OF = (
    (partial, ("func", "args", "keywords")),
    (MethodType, ("__func__", "__self__")),
    (property, ("fget", "fset")),
    (cached_property, ("func",)),
    (staticmethod, ("__func__",)),
    (classmethod, ("__func__",)),
    (re.Pattern, ("pattern", "flags")),
)
