"""Who runs a study, with which code."""

import getpass
import os
import platform
import subprocess
from collections.abc import Iterable
from datetime import UTC, datetime

from tracked_harness.algorithms.candidate import Candidate
from tracked_harness.algorithms.recipes.packages import package_versions
from tracked_harness.record.plan import Environment
from tracked_harness.system import system
from tracked_harness.text import without_secrets
from tracked_harness.version import __version__


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def current_user() -> str:
    try:
        return os.environ.get("MLFLOW_TRACKING_USERNAME") or getpass.getuser()
    except (KeyError, OSError, ImportError):  # a container's user may have no name
        return system.account()


def _git(*arguments: str) -> str | None:
    try:
        done = subprocess.run(
            ["git", *arguments], capture_output=True, encoding="utf-8", errors="replace", timeout=5, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.strip()


def describe_environment(algorithms: Iterable[Candidate]) -> Environment:
    versions = {"python": platform.python_version(), "tracked-harness": __version__}
    versions |= package_versions(algorithms, "mlflow")
    machine = f"{platform.system()} {platform.machine()}"
    if not (commit := _git("rev-parse", "HEAD")):
        return Environment(current_user(), machine, versions)
    remote = without_secrets(_git("remote", "get-url", "origin") or "") or None
    dirty = bool(_git("--no-optional-locks", "status", "--porcelain", "--untracked-files=no"))
    return Environment(current_user(), machine, versions, commit, remote, dirty)
