"""What older clients of MLflow lack. Their version is read without importing them, which takes a second."""

from importlib import metadata

from tracked_harness.errors import InputError

# The first version with each.
FILES_TO_ANY_SERVER, SKOPS = (3, 8), (3, 9)


def client_has(since: tuple[int, int]) -> bool:
    return tuple(map(int, metadata.version("mlflow").split(".")[:2])) >= since


def require_client(since: tuple[int, int], lack: str, other_remedy: str) -> None:
    if not client_has(since):
        installed = metadata.version("mlflow")
        raise InputError(
            f"MLflow {installed} {lack}. Install MLflow {since[0]}.{since[1]} or later, or {other_remedy}."
        )
