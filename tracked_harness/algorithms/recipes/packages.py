"""The packages that algorithms come from."""

import sys
from collections.abc import Iterable
from functools import cache
from importlib import metadata

from tracked_harness.algorithms.candidate import Candidate
from tracked_harness.algorithms.recipes.recipe import is_local, module_of

CORE_PACKAGES = ("scikit-learn", "numpy", "scipy", "pandas")
_version = cache(metadata.version)
_distributions = cache(metadata.packages_distributions)


def outside_modules(algorithms: Iterable[Candidate]) -> list[str]:
    """The top-level modules, beyond scikit-learn, that the algorithms come from."""
    return sorted({module_of(path).partition(".")[0] for algorithm in algorithms for path in algorithm.code})


def package_versions(algorithms: Iterable[Candidate], *others: str) -> dict[str, str]:
    installed = [name for name in outside_modules(algorithms) if name in sys.modules and not is_local(name)]
    packages = [package for name in installed for package in _distributions().get(name, [])]
    return {package: _version(package) for package in (*CORE_PACKAGES, *packages, *others)}
