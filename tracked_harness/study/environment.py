"""Who runs a study, with which code."""

import getpass
import os
import platform
import subprocess
import sys
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cache
from importlib import metadata

from tracked_harness.algorithms.algorithm import AlgorithmInfo
from tracked_harness.algorithms.recipe import is_local, module_of
from tracked_harness.plan import Environment
from tracked_harness.text import without_secrets
from tracked_harness.version import __version__

CORE_PACKAGES = ("scikit-learn", "numpy", "scipy", "pandas")
_version = cache(metadata.version)
_distributions = cache(metadata.packages_distributions)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def current_user() -> str:
    try:
        return os.environ.get("MLFLOW_TRACKING_USERNAME") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}"


def outside_modules(algorithms: Iterable[AlgorithmInfo]) -> list[str]:
    """The top-level modules, beyond scikit-learn, that the algorithms come from."""
    return sorted({module_of(path).partition(".")[0] for algorithm in algorithms for path in algorithm.code})


def package_versions(algorithms: Iterable[AlgorithmInfo], *others: str) -> dict[str, str]:
    installed = [name for name in outside_modules(algorithms) if name in sys.modules and not is_local(name)]
    packages = [package for name in installed for package in _distributions().get(name, [])]
    return {package: _version(package) for package in (*CORE_PACKAGES, *packages, *others)}


def _git(*arguments: str) -> str | None:
    try:
        done = subprocess.run(
            ["git", *arguments], capture_output=True, text=True, errors="replace", timeout=5, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.strip()


def describe_environment(algorithms: Iterable[AlgorithmInfo]) -> Environment:
    versions = {"python": platform.python_version(), "tracked-harness": __version__}
    versions |= package_versions(algorithms, "mlflow")
    system = f"{platform.system()} {platform.machine()}"
    if not (commit := _git("rev-parse", "HEAD")):
        return Environment(current_user(), system, versions)
    remote = without_secrets(_git("remote", "get-url", "origin") or "") or None
    dirty = bool(_git("--no-optional-locks", "status", "--porcelain", "--untracked-files=no"))
    return Environment(current_user(), system, versions, commit, remote, dirty)
