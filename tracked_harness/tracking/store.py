"""A connection to an MLflow store that fails fast, in words, and leaves the caller's MLflow state alone."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote

import mlflow
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts, list_artifacts
from mlflow.entities import Run, ViewType
from mlflow.exceptions import MlflowException

from tracked_harness.errors import HarnessError, InputError, StoreError
from tracked_harness.text import shorten, without_secrets
from tracked_harness.tracking import database, relocation
from tracked_harness.tracking.caller_state import in_own_thread, quiet_and_impatient

_FIRST_ANSWER_SECONDS = 5


class Unavailable(StoreError):
    """Worth trying again."""


class NotFound(StoreError):
    pass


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
        quiet_and_impatient.__enter__()
        return self

    def __exit__(self, *raised: Any) -> None:
        quiet_and_impatient.__exit__()

    @cached_property
    def exists(self) -> bool:
        """Raises InputError for a database that MLflow would migrate."""
        if self.file and not (self.file.exists() and self.file.stat().st_size):
            return False
        return self._may_open(self.uri)

    def _may_open(self, uri: str) -> bool:
        if not database.is_database(uri):
            return True
        with self._first_contact():
            return in_own_thread(lambda: database.holds_a_store(uri), None if self.file else _FIRST_ANSWER_SECONDS)

    @property
    def is_default(self) -> bool:
        return self.uri == resolve_uri("mlflow.db")

    @cached_property
    def client(self) -> MlflowClient:
        if not self.exists:
            remedy = "Change folder, or pass --tracking-uri." if self.file else "Check --tracking-uri."
            raise InputError(f"There is no MLflow store at {self.file or self.name}. {remedy}")
        with self._first_contact():
            client = MlflowClient(self.uri, registry_uri=self._registry_uri)
            if not database.is_database(self.uri):
                in_own_thread(lambda: client.search_experiments(max_results=1), _FIRST_ANSWER_SECONDS)
        return client

    @property
    def _registry_uri(self) -> str:
        return os.environ.get("MLFLOW_REGISTRY_URI") or self.uri

    @cached_property
    def registry(self) -> MlflowClient:
        """The client, for calls to the model registry, which may be a database of its own."""
        self._may_open(self._registry_uri)
        return self.client

    @contextmanager
    def _first_contact(self) -> Iterator[None]:
        try:
            yield
        except HarnessError:
            raise
        except Exception as error:
            raise InputError(f"{self._explain(error)} Check --tracking-uri or MLFLOW_TRACKING_URI.") from None

    def prepare_to_write(self) -> None:
        """Create the store if it is missing. If it has moved, make its paths name the folder that it is in now."""
        with self.errors():
            if not self.exists:
                self._create()
                self.exists = True
            if self.file and self._moves:
                relocation.apply_moves(self.file, self._moves)

    def _create(self) -> None:
        """A file is made aside and moved in: MLflow's own creation survives neither a kill nor a second process."""
        if self.file is None:
            MlflowClient(self.uri).search_experiments(max_results=1)
            return
        self.file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self.file}.lock"), tempfile.TemporaryDirectory() as scratch:
            del self.exists  # another process may have made it meanwhile
            if self.file.exists() and self.file.stat().st_size and not self.exists:
                raise InputError(f"{self.file} is a database, but no MLflow store. Pass another --tracking-uri.")
            if not self.exists:
                MlflowClient(f"sqlite:///{scratch}/new.db").search_experiments(max_results=1)
                Path(shutil.copy(f"{scratch}/new.db", f"{self.file}.new")).replace(self.file)
            Path(f"{self.file}.lock").unlink(missing_ok=True)

    @property
    def artifact_root(self) -> str | None:
        """Beside the database. MLflow's default is the working folder, wherever the database is."""
        return (self.file.parent / relocation.OUR_ROOT).as_uri() if self.file else None

    @cached_property
    def _moves(self) -> relocation.Moves:
        return relocation.find_moves(self.file) if self.file else {}

    def located(self, artifact_uri: str) -> str:
        """Where files are now, if the store's folder was moved or copied."""
        with self.errors():
            return relocation.relocated(artifact_uri, self._moves).rstrip("/")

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

    def download(self, run: Run, names: Sequence[str], folder: Path) -> None:
        """Skips the names that the run does not have. By run id, MLflow would look the run up thrice for each file."""
        root = self.located(run.info.artifact_uri)
        with self.errors():
            present = {Path(artifact.path).name for artifact in list_artifacts(root, tracking_uri=self.uri)}
            for name in present.intersection(names):
                download_artifacts(f"{root}/{name}", dst_path=str(folder), tracking_uri=self.uri)

    def upload(self, run: Run, source: Path, subfolder: str | None = None) -> None:
        """`source` is a file, or a folder of files."""
        root = self.located(run.info.artifact_uri)
        with self.errors():
            if self.file and root.startswith(("file:", "/")):
                # MLflow remembers a run's folder by its id alone, and a copy of a store has the original's ids.
                target = relocation.local_path(root) / (subfolder or "")
                target.mkdir(parents=True, exist_ok=True)
                for file in source.iterdir() if source.is_dir() else [source]:
                    shutil.copyfile(file, target / file.name)
            elif source.is_dir():
                self.client.log_artifacts(run.info.run_id, str(source), subfolder)
            else:
                self.client.log_artifact(run.info.run_id, str(source), subfolder)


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
