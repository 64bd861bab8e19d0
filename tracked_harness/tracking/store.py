"""A connection to an MLflow store that fails fast, in words, and leaves the caller's MLflow state alone."""

import errno
import logging
import os
import shutil
import sqlite3
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import unquote

import mlflow
import sqlalchemy
from alembic.script import ScriptDirectory
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts, list_artifacts
from mlflow.entities import Run, ViewType
from mlflow.exceptions import MlflowException

from tracked_harness.errors import HarnessError, InputError, StoreError
from tracked_harness.text import shorten, without_secrets

Value = TypeVar("Value")
_FIRST_ANSWER_SECONDS = 5
# By default MLflow retries a dead server for four minutes in silence, and prints links on standard output.
_SETTINGS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_ARTIFACT_UPLOAD_DOWNLOAD_TIMEOUT": "120",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}
_DATABASES = ("postgresql", "mysql", "mssql")


class Unavailable(StoreError):
    """Worth trying again."""


class NotFound(StoreError):
    pass


class _Settings:
    """MLflow takes these only from the environment. They hold while any store is open, unless the user set them."""

    def __init__(self) -> None:
        self._lock, self._users, self._undo = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                for name in _SETTINGS.keys() - os.environ.keys():
                    os.environ[name] = _SETTINGS[name]
                    self._undo.callback(os.environ.pop, name, None)
                for logger in map(logging.getLogger, ("mlflow", "alembic", "urllib3")):
                    self._undo.callback(logger.setLevel, logger.level)
                    logger.setLevel(logging.CRITICAL)

    def __exit__(self, *raised: Any) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()


_settings = _Settings()


def within(seconds: float, action: Callable[[], Value]) -> Value:
    """Raises TimeoutError, and abandons the action, if it takes longer."""
    outcome: Future[Value] = Future()

    def work() -> None:
        try:
            outcome.set_result(action())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return outcome.result(seconds)


def resolve_uri(uri: str | None) -> str:
    uri = uri or (mlflow.get_tracking_uri() if mlflow.is_tracking_uri_set() else "mlflow.db")
    if uri.startswith("sqlite:///") or (":" not in uri and uri.endswith((".db", ".sqlite"))):
        path, mark, query = uri.removeprefix("sqlite:///").partition("?")
        path = str(Path(unquote(path)).resolve()).replace("%", "%25").replace("?", "%3F")
        return f"sqlite:///{path}{mark}{query}"
    return uri


class Store:
    """Use it in a `with` block."""

    def __init__(self, uri: str | None = None) -> None:
        self.uri = resolve_uri(uri)
        self.name = without_secrets(self.uri)
        is_sqlite = self.uri.startswith("sqlite:///")
        self.file = Path(unquote(self.uri.removeprefix("sqlite:///").partition("?")[0])) if is_sqlite else None

    def __enter__(self) -> Self:
        _settings.__enter__()
        return self

    def __exit__(self, *raised: Any) -> None:
        _settings.__exit__()

    @property
    def exists(self) -> bool:
        return self.file is None or (self.file.exists() and self.file.stat().st_size > 0)

    @property
    def is_default(self) -> bool:
        return self.uri == resolve_uri("mlflow.db")

    @cached_property
    def client(self) -> MlflowClient:
        if not self.exists:
            raise InputError(f"There is no MLflow store at {self.file}. Change folder, or pass --tracking-uri.")
        try:
            if self.file:
                self._require_current_schema(self.file)
            elif self.uri.startswith(_DATABASES):
                engine = sqlalchemy.create_engine(self.uri, poolclass=sqlalchemy.NullPool)
                within(_FIRST_ANSWER_SECONDS, engine.connect).close()
            client = MlflowClient(self.uri, registry_uri=os.environ.get("MLFLOW_REGISTRY_URI") or self.uri)
            if not self.file:
                within(_FIRST_ANSWER_SECONDS, lambda: client.search_experiments(max_results=1))
        except HarnessError:
            raise
        except Exception as error:
            raise InputError(f"{self._explain(error)} Check --tracking-uri or MLFLOW_TRACKING_URI.") from None
        return client

    def create_if_missing(self) -> None:
        """MLflow's own creation survives neither a kill nor a second process, so it is done aside and moved in."""
        if self.file is None or self.exists:
            return
        with self.errors():
            self.file.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{self.file}.lock"), tempfile.TemporaryDirectory() as scratch:
                if not self.exists:
                    MlflowClient(f"sqlite:///{scratch}/new.db").search_experiments(max_results=1)
                    Path(shutil.copy(f"{scratch}/new.db", f"{self.file}.new")).replace(self.file)
                    Path(f"{self.file}.lock").unlink(missing_ok=True)

    @property
    def artifact_root(self) -> str | None:
        """Beside the database. MLflow's default is the working folder, wherever the database is."""
        return (self.file.parent / "mlartifacts").as_uri() if self.file else None

    def _require_current_schema(self, file: Path) -> None:
        """Opening an older database would migrate it, and lock out everyone who has the older MLflow."""
        with closing(sqlite3.connect(file, timeout=30)) as database:
            (found,) = database.execute("SELECT version_num FROM alembic_version").fetchone()
        if found != _schema_head():
            raise InputError(
                f"{file} is from another version of MLflow than {mlflow.__version__}. If it is older, back it up and "
                f"run: mlflow db upgrade {self.name}"
            )

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except HarnessError:
            raise
        except Exception as error:
            status = _http_status(error)
            lasting = status in (401, 403) or _is_disk_full(error) or isinstance(error, PermissionError)
            lasting |= getattr(error, "error_code", None) == "INVALID_PARAMETER_VALUE"
            kind = NotFound if status == 404 else StoreError if lasting else Unavailable
            raise kind(self._explain(error)) from None

    def _explain(self, error: Exception) -> str:
        if _is_disk_full(error):
            return f"The disk is full, here or at the MLflow store {self.name}. Free some space."
        if _http_status(error) in (401, 403):
            return (
                f"The MLflow store {self.name} refused access. Set MLFLOW_TRACKING_USERNAME and "
                "MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN, for a user with permission."
            )
        cause = without_secrets(" ".join(str(error).split())) or f"no answer in {_FIRST_ANSWER_SECONDS} seconds"
        if "Connection refused" in cause:
            cause = "connection refused"
        for secret in self._secrets():
            cause = cause.replace(secret, "…")
        return f"Cannot use the MLflow store {self.name} ({shorten(cause, 300)})."

    def _secrets(self) -> list[str]:
        login, query = self.uri.partition("://")[2].rpartition("@")[0], self.uri.partition("?")[2]
        found = [login.partition(":")[2], query, os.environ.get("MLFLOW_TRACKING_TOKEN", "")]
        return [secret for secret in found if len(secret) > 3]

    def get_run(self, run_id: str) -> Run:
        with self.errors():
            return self.client.get_run(run_id)

    def search(
        self, experiment_ids: list[str], query: str, deleted_too: bool = False, page: int = 1000
    ) -> Iterator[Run]:
        """Newest first. `query` must hold only ids and hashes: MLflow's filters cannot escape a quote."""
        view, token = ViewType.ALL if deleted_too else ViewType.ACTIVE_ONLY, None
        while experiment_ids:
            with self.errors():
                runs = self.client.search_runs(experiment_ids, query, view, page, ["attributes.start_time DESC"], token)
            yield from runs
            if not (token := runs.token):
                return

    def experiments(self, deleted_too: bool = False) -> dict[str, str]:
        """Names by id."""
        view, token = ViewType.ALL if deleted_too else ViewType.ACTIVE_ONLY, None
        names: dict[str, str] = {}
        while True:
            with self.errors():
                found = self.client.search_experiments(view, max_results=1000, page_token=token)
            names |= {experiment.experiment_id: experiment.name for experiment in found}
            if not (token := found.token):
                return names

    def download(self, run: Run, names: list[str], folder: Path) -> None:
        """Skips the names that the run does not have. By run id, MLflow would look the run up thrice for each file."""
        root = run.info.artifact_uri.rstrip("/")
        with self.errors():
            present = {Path(artifact.path).name for artifact in list_artifacts(root, tracking_uri=self.uri)}
            for name in present.intersection(names):
                download_artifacts(f"{root}/{name}", dst_path=str(folder), tracking_uri=self.uri)


@cache
def _schema_head() -> str | None:
    return ScriptDirectory(str(Path(mlflow.__file__).parent / "store" / "db_migrations")).get_current_head()


def _http_status(error: Exception) -> int | None:
    if isinstance(error, MlflowException):
        return int(error.get_http_status_code())
    return getattr(getattr(error, "response", None), "status_code", None)


def _is_disk_full(error: Exception) -> bool:
    text = str(error)
    return (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or "disk is full" in text
        or "No space left" in text
    )
