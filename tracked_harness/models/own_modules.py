"""The user's modules that a saved model carries. Python knows a module by its name alone, and another may have it."""

import importlib
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from types import ModuleType

from tracked_harness.shared_state import caught_warnings

_ONE_MODEL_AT_A_TIME = threading.RLock()


class OwnModules:
    """Without this, a champion would run on its challenger's edited helpers, or lend its old ones to the caller."""

    def __init__(self, model: Path) -> None:
        self._folder = model / "code"
        self._names = {path.stem for path in self._folder.glob("*")} - {"tracked_harness"}
        self._loaded: dict[str, ModuleType] = {}

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Around loading the model, and around each call of it, which may import more."""
        with _ONE_MODEL_AT_A_TIME, caught_warnings():
            callers, path, writes_no_cache = self._take_out(), list(sys.path), sys.dont_write_bytecode
            sys.modules.update(self._loaded)
            sys.path.insert(0, str(self._folder))
            sys.dont_write_bytecode = True
            importlib.invalidate_caches()
            try:
                yield
            finally:
                self._loaded = self._take_out()
                sys.modules.update(callers)
                sys.path[:], sys.dont_write_bytecode = path, writes_no_cache

    def _take_out(self) -> dict[str, ModuleType]:
        """Compiled extensions stay, since few can be loaded twice."""
        names = [name for name in list(sys.modules) if name.partition(".")[0] in self._names]
        files = {name: str(getattr(sys.modules[name], "__file__", "")) for name in names}
        return {name: sys.modules.pop(name) for name in names if not files[name].endswith(tuple(EXTENSION_SUFFIXES))}
