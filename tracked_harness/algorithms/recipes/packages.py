"""The packages that algorithms come from."""

import sys
from collections.abc import Iterable
from functools import cache
from importlib import metadata

from tracked_harness.algorithms.candidate import Candidate
from tracked_harness.algorithms.catalogue.boosting import TunedBoosting
from tracked_harness.algorithms.recipes.modules import is_local, own_path, with_imports
from tracked_harness.algorithms.recipes.recipe import module_of

CORE_PACKAGES = ("scikit-learn", "numpy", "scipy", "pandas")
_version = cache(metadata.version)
_distributions = cache(metadata.packages_distributions)


def outside_modules(algorithms: Iterable[Candidate]) -> list[str]:
    """The top-level modules, beyond scikit-learn, that the algorithms come from."""
    return sorted({module_of(path).partition(".")[0] for algorithm in algorithms for path in algorithm.code})


def has_own_code(algorithm: Candidate) -> bool:
    return any(is_local(module_of(path)) for path in algorithm.code)


def _beneath_ours(algorithms: Iterable[Candidate]) -> tuple[str, ...]:
    return ("lightgbm",) if any(f":{TunedBoosting.__name__}" in str(one.recipe) for one in algorithms) else ()


def package_versions(algorithms: Iterable[Candidate], *others: str) -> dict[str, str]:
    algorithms = list(algorithms)
    others += _beneath_ours(algorithms)
    installed = [name for name in outside_modules(algorithms) if name in sys.modules and not is_local(name)]
    packages = [package for name in installed for package in _distributions().get(name, [])]
    return {package: _version(package) for package in (*CORE_PACKAGES, *packages, *others)}


def modules_needed(algorithm: Candidate) -> set[str]:
    """Without which its model could not load or predict."""
    return with_imports([*map(module_of, algorithm.code), *(algorithm.reached.modules if algorithm.reached else ())])


def requirements_of(algorithm: Candidate, *others: str) -> list[str]:
    tops = sorted({name.partition(".")[0] for name in modules_needed(algorithm)})
    packages = [package for name in tops if not own_path(name) for package in _distributions().get(name, [])]
    versions = package_versions([], *packages, *others, *_beneath_ours([algorithm]))
    return [f"{package}=={version}" for package, version in versions.items()]
