"""What went wrong with a store, sorted by what can be done about it, and put in words."""

import logging
import os
import re

import mlflow
from mlflow.exceptions import MlflowException

from tracked_harness.errors import StoreError, is_disk_full
from tracked_harness.text import printable, shorten, without_secrets

FIRST_ANSWER_SECONDS = 5
# MLflow reports every failed request as status 500, with the cause in its words alone.
_PASSING = re.compile(
    r"connection (refused|reset|aborted)|actively refused|timed out|too many (429|5\d\d) error|"
    r"database system is (starting up|shutting down)|too many clients",
    re.IGNORECASE,
)


class Fault(StoreError):
    status: int | None = None  # of HTTP
    is_passing = False  # the server is busy, or restarting


class Unavailable(Fault):
    """Worth trying again."""


class NotFound(Fault):
    pass


class Forbidden(Fault):
    """The store knows the user, who lacks a permission."""


def as_fault(error: Exception, message: str) -> Fault:
    status = http_status(error)
    is_lasting = status == 401 or is_disk_full(error) or isinstance(error, PermissionError)
    is_lasting |= getattr(error, "error_code", None) == "INVALID_PARAMETER_VALUE"
    kind = NotFound if status == 404 else Forbidden if status == 403 else Fault if is_lasting else Unavailable
    fault = kind(message)
    fault.status = status
    fault.is_passing = status in (429, 502, 503, 504) or isinstance(error, TimeoutError)
    fault.is_passing |= bool(_PASSING.search(str(error)))
    return fault


def http_status(error: Exception) -> int | None:
    if isinstance(error, MlflowException):
        return int(error.get_http_status_code())
    return getattr(getattr(error, "response", None), "status_code", None)


def grant_needed(uri: str, lacking: str | None) -> str:
    wanted = lacking or "permission on the experiment or the registered model"
    return f"The MLflow store {without_secrets(uri)} does not allow you this. Ask the owner or an admin for {wanted}."


def explain(uri: str, error: Exception) -> str:
    name = without_secrets(uri)
    if is_disk_full(error):
        return f"The disk is full, here or at the MLflow store {name}. Free some space."
    if http_status(error) == 403:
        return grant_needed(uri, None)
    if http_status(error) == 401:
        return (
            f"The MLflow store {name} refused access. Set MLFLOW_TRACKING_USERNAME and "
            "MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN, to a login that it knows."
        )
    if isinstance(error, ImportError) and "sqlalchemy.pool" in str(error):
        return f"MLflow {mlflow.__version__} opens no database with this SQLAlchemy. Install 'sqlalchemy<2.1'."
    cause = (
        without_secrets(" ".join(str(error).split()), _secrets(uri)) or f"no answer in {FIRST_ANSWER_SECONDS} seconds"
    )
    if "Connection refused" in cause:
        cause = "connection refused"
    elif busy := re.search(r"too many (\d+) error responses", cause):
        cause = f"it answers with status {busy[1]}"
    return f"Cannot use the MLflow store {name} ({shorten(cause, 300)})."


def _secrets(uri: str) -> list[str]:
    login, query = uri.partition("://")[2].rpartition("@")[0], uri.partition("?")[2]
    return [login.partition(":")[2], query, os.environ.get("MLFLOW_TRACKING_TOKEN", "")]


def patience(usual_seconds: float) -> float:
    """How long to wait for a store that has gone away."""
    return float(os.environ.get("TRACKED_HARNESS_STORE_WAIT") or usual_seconds)


def notice(text: str) -> None:
    """Python prints this on standard error, unless the caller's logging says otherwise."""
    logging.getLogger("tracked_harness").warning(printable(text))
