"""Which modules are the user's own, and what they import."""

import ast
import importlib.util
import sys
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path


def is_local(module_name: str) -> bool:
    """Whether the module is the user's own, and not an installed package."""
    file = getattr(sys.modules.get(module_name), "__file__", None)
    return file is None or _is_own(Path(file))


def _is_own(path: Path) -> bool:
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return not is_installed and not path.is_relative_to(sysconfig.get_path("stdlib"))


def own_path(module: str) -> Path | None:
    """The user's file, or folder of a package, that holds the module. Nothing is imported to find it."""
    top = module.partition(".")[0]
    with suppress(ValueError, ImportError):
        if top not in ("__main__", "tracked_harness") and (spec := importlib.util.find_spec(top)):
            places = spec.submodule_search_locations or ([spec.origin or ""] if spec.has_location else [])
            return next((Path(place) for place in places if place and _is_own(Path(place))), None)
    return None


def own_file(module: str) -> Path | None:
    if (top := own_path(module)) is None or (top.is_file() and "." in module):
        return None
    path = top.joinpath(*module.split(".")[1:])
    return next((file for file in (path / "__init__.py", path.with_suffix(".py")) if file.is_file()), None)


def with_imports(modules: Iterable[str]) -> set[str]:
    """The modules, and all that the user's own among them import, inside functions too."""
    found, waiting = set[str](), list(modules)
    while waiting:
        if (module := waiting.pop()) and module not in found:
            found.add(module)
            waiting.append(package := module.rpartition(".")[0])
            if file := own_file(module):
                with suppress(SyntaxError, ImportError):  # then importing it would fail as well
                    waiting += _imports_of(file.read_bytes(), module if file.stem == "__init__" else package)
    return found


@lru_cache(1_000)
def _imports_of(source: bytes, package: str) -> list[str]:
    """`from a import b` gives a.b, which may be a module or only a name in one."""
    found: list[str] = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            found += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            found += [f"{module}.{alias.name}" for alias in node.names]
    return found
