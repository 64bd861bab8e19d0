"""MLflow's process-wide state, which belongs to the caller."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from typing import TypeVar

import mlflow
from mlflow.utils.autologging_utils import disable_autologging

from tracked_harness.shared_state import SharedContext

Value = TypeVar("Value")
# By default MLflow retries a dead server for four minutes in silence, and prints links on standard output.
_SETTINGS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_ARTIFACT_UPLOAD_DOWNLOAD_TIMEOUT": "120",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}
_ACTIVE_MODEL = ("MLFLOW_ACTIVE_MODEL_ID", "_MLFLOW_ACTIVE_MODEL_ID")


@contextmanager
def _turned_down() -> Iterator[None]:
    """MLflow takes these settings only from the environment. Those that the user set are kept."""
    with ExitStack() as undo:
        for name in _SETTINGS.keys() - os.environ.keys():
            os.environ[name] = _SETTINGS[name]
            undo.callback(os.environ.pop, name, None)
        for logger in map(logging.getLogger, ("mlflow", "alembic", "urllib3")):
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        yield


@contextmanager
def _active_model_unset() -> Iterator[None]:
    hidden = {name: os.environ.pop(name) for name in _ACTIVE_MODEL if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(hidden)


quiet_and_impatient = SharedContext(_turned_down)
autologging_paused = SharedContext(disable_autologging)
_active_model_hidden = SharedContext(_active_model_unset)


def in_own_thread(action: Callable[[], Value], seconds: float | None = None) -> Value:
    """Raises TimeoutError, and abandons the action, if it takes longer than `seconds`."""
    outcome: Future[Value] = Future()

    def work() -> None:
        try:
            outcome.set_result(action())
        except BaseException as error:  # or the caller would wait for ever
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return outcome.result(seconds)


def without_active_model(action: Callable[[], Value]) -> Value:
    """MLflow puts every metric on the thread's active model. A new thread has none, unless the environment has."""

    def detached() -> Value:
        with _active_model_hidden:
            mlflow.get_active_model_id()  # a thread reads the environment once
        return action()

    return in_own_thread(detached)
