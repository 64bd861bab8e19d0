"""What older clients of MLflow lack."""

import mlflow
from packaging.version import Version

from tracked_harness.errors import InputError


def client_has(version: str) -> bool:
    return Version(mlflow.__version__).release >= Version(version).release


def require_client(version: str, lack: str, other_remedy: str) -> None:
    if not client_has(version):
        raise InputError(f"MLflow {mlflow.__version__} {lack}. Install MLflow {version} or later, or {other_remedy}.")
