"""A running study's folder on local disk. Finished fits wait here until the store has the whole record."""

import hashlib
import json
import os
import shutil
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.errors import InputError
from tracked_harness.record.plan import Plan
from tracked_harness.record.storage.files import as_plain, read_json, to_json, write_whole
from tracked_harness.record.storage.fit_files import pack, unpack
from tracked_harness.record.storage.plan_files import PLAN, write_plan

_DESTINATION = "destination.json"


@dataclass(frozen=True)
class Destination:
    """Where the study's run belongs, kept so that a study killed before it had a run can still be resumed."""

    store: str
    experiment_name: str | None = None
    experiment_id: str | None = None
    parent_run_id: str | None = None
    adopted_run_id: str | None = None
    is_own: bool = True  # False where the plan was fetched from the store
    may_move: bool = False  # nobody asked for this experiment, so another will do if it is closed to the user


def state_folder() -> Path:
    usual = platformdirs.user_state_dir("tracked-harness", appauthor=False)
    return Path(os.environ.get("TRACKED_HARNESS_JOURNAL") or usual)


class Journal:
    def __init__(self, token: str) -> None:
        # A token may come from a record, so it never becomes a path by itself.
        self._folder = state_folder() / hashlib.sha256(token.encode()).hexdigest()[:32]
        self.record = self._folder / "record"
        self._lock = FileLock(self._folder / "lock", thread_local=False)

    @staticmethod
    def unfinished(store: str) -> list[tuple[float, str]]:
        """The creation time and token of each study that this machine began for the store, newest first."""
        found = []
        for path in state_folder().glob(f"*/record/{PLAN}"):
            try:
                if json.loads((path.parent.parent / _DESTINATION).read_bytes())["store"] == store:
                    found.append((path.stat().st_mtime, json.loads(path.read_bytes())["token"]))
            except FileNotFoundError:  # it has just finished
                continue
        return sorted(found, reverse=True)

    def lock(self) -> None:
        """The system frees the lock when its holder dies, however that happens."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.record.mkdir(exist_ok=True)
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            raise InputError("This study is still running in another process. Wait for it, or stop it first.") from None

    def unlock(self) -> None:
        self._lock.release()

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.lock()
        try:
            yield
        finally:
            self.unlock()

    @property
    def has_plan(self) -> bool:
        return (self.record / PLAN).exists()

    @property
    def owner(self) -> str:
        """Tells this folder from another machine's folder for the same study."""
        path = self._folder / "owner"
        if not path.exists():
            write_whole(path, uuid.uuid4().hex.encode())
        return path.read_text()

    @property
    def destination(self) -> Destination | None:
        path = self._folder / _DESTINATION
        return read_json(Destination, path) if path.exists() else None

    def begin(self, plan: Plan, destination: Destination) -> None:
        self.begin_with(destination)
        write_plan(plan, self.record)

    def begin_with(self, destination: Destination) -> None:
        """For a plan that is then copied into `record`."""
        write_whole(self._folder / _DESTINATION, to_json(as_plain(destination)))

    def add(self, fit: Fit) -> None:
        name = hashlib.sha256(fit.algorithm.encode()).hexdigest()[:16]
        write_whole(self._folder / f"{fit.split}-{name}.npz", pack([fit]))

    def fits(self) -> list[Fit]:
        found = []
        for path in self._folder.glob("*.npz"):
            try:
                found += unpack(path.read_bytes())
            except (zipfile.BadZipFile, EOFError, ValueError):  # torn by a power cut: the fit is made again
                continue
        return found

    def discard(self) -> None:
        (self.record / PLAN).unlink(missing_ok=True)
        shutil.rmtree(self._folder, ignore_errors=True)
        self.unlock()
        with suppress(OSError):  # Windows kept the lock's file while it was open
            Path(self._lock.lock_file).unlink(missing_ok=True)
            self._folder.rmdir()
