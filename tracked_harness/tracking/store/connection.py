"""A connection to an MLflow store that fails soon, in words, and leaves the caller's MLflow state alone."""

import heapq
import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import unquote

import mlflow
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts, list_artifacts
from mlflow.entities import Run, ViewType

from tracked_harness.errors import HarnessError, InputError
from tracked_harness.older_mlflow import FILES_TO_ANY_SERVER, require_client
from tracked_harness.report.text.content import command
from tracked_harness.text import quoted, without_secrets
from tracked_harness.tracking.store import database, relocation
from tracked_harness.tracking.store.caller_state import in_own_thread, quiet_and_impatient
from tracked_harness.tracking.store.faults import (
    FIRST_ANSWER_SECONDS,
    Fault,
    Forbidden,
    as_fault,
    explain,
    grant_needed,
    http_status,
    notice,
    patience,
)

Value = TypeVar("Value")
_RETRY_SECONDS = 20
_MOST_EXPERIMENTS = 100  # in one search, on Databricks
_may_retry = ContextVar("may_retry", default=True)


@contextmanager
def without_retries() -> Iterator[None]:
    """For a caller that has its own way of trying again."""
    token = _may_retry.set(False)
    try:
        yield
    finally:
        _may_retry.reset(token)


def resolve_uri(uri: str | None) -> str:
    uri = uri or (mlflow.get_tracking_uri() if mlflow.is_tracking_uri_set() else "mlflow.db")
    is_path = ":" not in uri.removeprefix(Path(uri).drive)
    if uri.startswith("sqlite:///") or (is_path and uri.endswith((".db", ".sqlite"))):
        path, mark, query = uri.removeprefix("sqlite:///").partition("?")
        path = Path(unquote(path)).resolve().as_posix().replace("%", "%25").replace("?", "%3F")
        return f"sqlite:///{path}{mark}{query}"
    return uri


class Store:
    """Use it in a `with` block."""

    def __init__(self, uri: str | None = None) -> None:
        self.uri = resolve_uri(uri)
        self.name = without_secrets(self.uri)
        is_sqlite = self.uri.startswith("sqlite:///")
        self.file = Path(unquote(self.uri.removeprefix("sqlite:///").partition("?")[0])) if is_sqlite else None
        self.is_server = self.uri.startswith(("http://", "https://"))
        # Such as databricks, azureml://… or SageMaker's arn:…, which MLflow reaches through code of their own.
        self.is_managed = self.uri.startswith(("databricks", "azureml:", "arn:"))
        self._said: set[str] = set()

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
        seconds = None if self.file else FIRST_ANSWER_SECONDS
        return self._first_contact(lambda: in_own_thread(lambda: database.holds_a_store(uri), seconds))

    def command(self, verb: str, run_id: str) -> str:
        """For the user to run on a study of this store."""
        return command(verb, run_id, *(() if self.uri == resolve_uri("mlflow.db") else ("--tracking-uri", self.name)))

    @cached_property
    def client(self) -> MlflowClient:
        if not self.exists:
            remedy = "Change folder, or pass --tracking-uri." if self.file else "Check --tracking-uri."
            raise InputError(f"There is no MLflow store at {self.file or self.name}. {remedy}")
        if self.is_server and resolve_uri(None) != self.uri:
            require_client(
                FILES_TO_ANY_SERVER, "sends files only to the server in MLFLOW_TRACKING_URI", "name this one there"
            )
        client = self._first_contact(lambda: MlflowClient(self.uri, registry_uri=self.registry_uri))
        if not database.is_database(self.uri):
            seconds = None if self.is_managed else FIRST_ANSWER_SECONDS  # logging in to those can take longer
            self._first_contact(lambda: in_own_thread(lambda: client.search_experiments(max_results=1), seconds))
        return client

    @property
    def registry_uri(self) -> str | None:
        """None leaves it to MLflow, whose default is not always the tracking store."""
        if mlflow.is_tracking_uri_set() and resolve_uri(None) == self.uri:
            return resolve_uri(mlflow.get_registry_uri())
        return os.environ.get("MLFLOW_REGISTRY_URI") or (None if self.is_managed else self.uri)

    def require_registry(self) -> None:
        """It may be a database of its own, which MLflow would migrate."""
        if self.registry_uri not in (None, self.uri):
            self._may_open(self.registry_uri or "")

    @cached_property
    def registry(self) -> MlflowClient:
        """The client, for calls to the model registry."""
        self.require_registry()
        return self.client

    def _first_contact(self, call: Callable[[], Value]) -> Value:
        try:
            return self.ask(call)
        except Fault as fault:
            raise InputError(f"{fault} Check --tracking-uri or MLFLOW_TRACKING_URI.") from None

    def ask(self, call: Callable[..., Value], *arguments: Any, **keywords: Any) -> Value:
        """Make a call that is safe to repeat. A server that is busy or restarting gets some time."""
        began, pause = time.monotonic(), 0.25
        while True:
            try:
                with self.errors():
                    return call(*arguments, **keywords)
            except Fault as fault:
                seconds = patience(_RETRY_SECONDS)
                if not (fault.is_passing and _may_retry.get()) or time.monotonic() + pause > began + seconds:
                    raise
                self.say_once(f"{fault} Trying again for up to {seconds:g} seconds.")
            time.sleep(pause)
            pause = min(pause * 2, 2)

    def say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            notice(text)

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
        # MLflow never closes the file that it makes, and Windows deletes no open file.
        with FileLock(f"{self.file}.lock"), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            del self.exists  # another process may have made it meanwhile
            if self.file.exists() and self.file.stat().st_size and not self.exists:
                raise InputError(f"{self.file} is a database, but no MLflow store. Pass another --tracking-uri.")
            if not self.exists:
                MlflowClient(f"sqlite:///{scratch}/new.db").search_experiments(max_results=1)
                Path(shutil.copy(f"{scratch}/new.db", f"{self.file}.new")).replace(self.file)
        with suppress(OSError):
            Path(f"{self.file}.lock").unlink()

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
    def errors(self, lacking: str | None = None) -> Iterator[None]:
        """`lacking` is the permission whose want would explain a refusal."""
        try:
            yield
        except HarnessError:
            raise
        except Exception as error:
            message = (
                grant_needed(self.uri, lacking) if lacking and http_status(error) == 403 else explain(self.uri, error)
            )
            raise as_fault(error, message) from None

    @contextmanager
    def needing(self, permission: str, experiment_id: str) -> Iterator[None]:
        """Names the grant, should the store refuse what is done in an experiment."""
        try:
            yield
        except Forbidden as refusal:
            if str(refusal) != grant_needed(self.uri, None):
                raise
            name = experiment_id
            with suppress(Fault):
                name = self.ask(self.client.get_experiment, experiment_id).name
            raise InputError(
                grant_needed(self.uri, f"{permission} on the experiment {quoted(name)} (id {experiment_id})")
            ) from None

    def get_run(self, run_id: str) -> Run:
        return self.ask(self.client.get_run, run_id)

    def search(
        self, experiment_ids: list[str], query: str, deleted_too: bool = False, page: int = 1000
    ) -> Iterator[Run]:
        """Newest first. `query` must hold only ids and hashes: MLflow's filters cannot escape a quote."""
        view = ViewType.ALL if deleted_too else ViewType.ACTIVE_ONLY

        def pages(ids: list[str]) -> Iterator[Run]:
            return self._all_pages(self.client.search_runs, ids, query, view, page, ["attributes.start_time DESC"])

        starts = range(0, len(experiment_ids), _MOST_EXPERIMENTS)
        searches = (pages(experiment_ids[start : start + _MOST_EXPERIMENTS]) for start in starts)
        return heapq.merge(*searches, key=lambda run: -(run.info.start_time or 0))

    def experiments(self, deleted_too: bool = False) -> dict[str, str]:
        """Names by id."""
        view = ViewType.ALL if deleted_too else ViewType.ACTIVE_ONLY
        return {one.experiment_id: one.name for one in self._all_pages(self.client.search_experiments, view, 1000)}

    def _all_pages(self, search: Callable[..., Any], *arguments: Any) -> Iterator[Any]:
        token = None
        while True:
            yield from (found := self.ask(search, *arguments, page_token=token))
            if not (token := found.token):
                return

    def _names_in(self, location: str) -> set[str]:
        return {Path(file.path).name for file in self.ask(list_artifacts, location, tracking_uri=self.uri)}

    def file_names(self, run: Run) -> set[str]:
        """Of the files and folders at the top of the run's artifacts."""
        return self._names_in(self.located(run.info.artifact_uri))

    def download(self, run: Run, names: Sequence[str], folder: Path) -> set[str]:
        """Skips the names that the run does not have, and returns all that it has."""
        # By run id, MLflow would look the run up thrice for each file.
        root, present = self.located(run.info.artifact_uri), self.file_names(run)
        for name in present.intersection(names):
            self.ask(download_artifacts, f"{root}/{name}", dst_path=str(folder), tracking_uri=self.uri)
        return present

    def download_folder(self, location: str, into: Path) -> Path:
        """`into` is empty. Returns the copy, which is empty too if there is nothing at the location."""
        if not self._names_in(location):
            return into
        return Path(self.ask(download_artifacts, location, dst_path=str(into), tracking_uri=self.uri))

    def upload(self, run: Run, source: Path, subfolder: str | None = None) -> None:
        """`source` is a file, or a folder whose contents are wanted."""
        root = self.located(run.info.artifact_uri)
        if self.file and (root.startswith(("file:", "/")) or Path(root).is_absolute()):
            # MLflow remembers a run's folder by its id alone, and a copy of a store has the original's ids.
            target = relocation.local_path(root) / (subfolder or "")
            with self.errors():
                for file in filter(Path.is_file, source.rglob("*")) if source.is_dir() else [source]:
                    copy = target / file.relative_to(source if source.is_dir() else source.parent)
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    # Made aside, so that a kill leaves no half of a file among the run's.
                    aside = relocation.local_path(root).with_name(f"{uuid.uuid4().hex}.part")
                    shutil.copyfile(file, aside)
                    aside.replace(copy)
        else:
            log = self.client.log_artifacts if source.is_dir() else self.client.log_artifact
            self.ask(log, run.info.run_id, str(source), subfolder)
