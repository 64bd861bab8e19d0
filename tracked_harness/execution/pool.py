"""Worker processes. Each can be killed alone, which the pools of joblib and the standard library do not allow."""

import atexit
import contextlib
import os
import subprocess
import sys
import threading
import time
import uuid
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from multiprocessing.connection import Pipe, wait
from pathlib import Path
from typing import Any

import cloudpickle

from tracked_harness.algorithms.algorithm import fit_seed
from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.errors import HarnessError
from tracked_harness.execution.trainer import Assignment, Trainer
from tracked_harness.resampling.splits import Split
from tracked_harness.system import system

_CHUNK_BYTES = 1 << 20
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
_KEEP_SECONDS = 240  # less than a worker waits before it leaves by itself
_LOOK_SECONDS = 1.0  # a dead worker's pipe stays open if a process that it started has inherited it
_are_shared = ContextVar("are_shared", default=False)


@dataclass(frozen=True, eq=False)
class Parcel:
    """A pickled trainer. The table's arrays stay outside the pickle, so that sending them copies nothing."""

    token: str
    payload: bytes
    buffers: Sequence[Any]
    seed: int
    has_local_code: bool
    folder: str  # empty on a cluster, whose workers have folders of their own

    @classmethod
    def of(cls, trainer: Trainer) -> "Parcel":
        buffers: list[Any] = []
        payload = cloudpickle.dumps(trainer, protocol=5, buffer_callback=lambda buffer: buffers.append(buffer.raw()))
        return cls(uuid.uuid4().hex, payload, buffers, trainer.task.seed, trainer.has_local_code, str(Path.cwd()))

    def failure(self, name: str, split: Split, cause: str) -> Fit:
        return Fit(name, split.index, fit_seed(self.seed, name, split.index), error=cause)


class Worker:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        self._tree = system.ProcessTree(
            [sys.executable, "-P", "-m", "tracked_harness.execution.worker", str(theirs.fileno()), str(os.getpid())],
            inherits=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=2 if sys.__stderr__ else subprocess.DEVNULL,  # what an algorithm prints must not mix with results
            env=os.environ
            | _ONE_THREAD
            | {"PYTHONPATH": os.pathsep.join(path or "." for path in sys.path), "PYTHONUNBUFFERED": "1"},
        )
        theirs.close()
        self.token: str | None = None
        self.has_local_code = False
        self.since = time.monotonic()

    def suits(self, parcel: Parcel | None) -> bool:
        """A worker that has imported a user's module would not see later edits to it."""
        fresh = time.monotonic() - self.since < _KEEP_SECONDS and self.is_alive()
        is_same_code = _are_shared.get() or (parcel is not None and parcel.token == self.token)
        return fresh and (not self.has_local_code or is_same_code)

    def load(self, parcel: Parcel) -> None:
        self.has_local_code |= parcel.has_local_code
        try:
            self.connection.send((sys.path, parcel.folder, parcel.payload, [len(part) for part in parcel.buffers]))
            for buffer in [memoryview(part) for part in parcel.buffers]:
                for start in range(0, len(buffer), _CHUNK_BYTES):
                    self.connection.send_bytes(buffer[start : start + _CHUNK_BYTES])
            problem = self.connection.recv()
        except (EOFError, OSError):
            problem = self.cause_of_death()
        if problem:
            raise HarnessError(f"A worker could not load the algorithms ({problem}). Are their packages installed?")
        self.token = parcel.token

    def answer(self) -> Fit | None:
        """None while the fit goes on. Raises EOFError or OSError if the worker has died."""
        was_alive = self.is_alive()
        if self.connection.poll():
            fit: Fit = self.connection.recv()
            return fit
        if not was_alive:
            raise EOFError
        return None

    def is_alive(self) -> bool:
        if self._tree.process.poll() is None:
            return True
        self._tree.end()
        return False

    def cause_of_death(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._tree.process.wait(_LOOK_SECONDS)  # its pipe closes a moment before it has an exit status
        return system.describe_exit(self.kill())

    def kill(self) -> int:
        status = self._tree.end()
        self.connection.close()
        return status


_idle: list[Worker] = []
_idle_lock = threading.Lock()


def warm_up(count: int) -> None:
    """Start workers ahead of their first assignment, since each takes a second to import its libraries."""
    with _idle_lock:
        _idle.extend(Worker() for _ in range(count - sum(worker.suits(None) for worker in _idle)))


def is_warm() -> bool:
    return _are_shared.get() or any(worker.suits(None) for worker in _idle)


@contextlib.contextmanager
def shared_workers() -> Iterator[None]:
    """For many studies of the same code, which pay for their workers together and keep them from one to the next."""
    token = _are_shared.set(True)
    try:
        yield
    finally:
        _are_shared.reset(token)
        if any(worker.has_local_code for worker in _idle):
            stop_idle_workers()


@atexit.register
def stop_idle_workers() -> None:
    with _idle_lock:
        while _idle:
            _idle.pop().kill()


def _hire(parcel: Parcel) -> Worker:
    with _idle_lock:
        while _idle:
            if (worker := _idle.pop()).suits(parcel):
                return worker
            worker.kill()
    return Worker()


def _release(worker: Worker, keep_trainer: bool) -> None:
    if not keep_trainer:
        if worker.has_local_code and not _are_shared.get():
            worker.kill()
            return
        with contextlib.suppress(OSError):
            worker.connection.send(None)
        worker.token = None
    worker.since = time.monotonic()
    with _idle_lock:
        _idle.append(worker)


class Dispatcher:
    """Keeps `count` workers busy, and loaded from one `run` to the next until it is closed.

    An algorithm that takes a worker down is not tried again.
    """

    def __init__(self, parcel: Parcel, count: int, timeout: float | None) -> None:
        self._parcel, self._count, self._timeout = parcel, count, timeout
        self._queue: deque[Assignment] = deque()
        self._free: list[Worker] = []
        self._busy: dict[Worker, Assignment] = {}  # with the algorithms that it has yet to answer
        self._retried: set[tuple[str, int]] = set()
        self.given_up: dict[str, str] = {}

    def run(self, assignments: Sequence[Assignment]) -> Generator[Fit, None, None]:
        self._queue.extend(assignments)
        try:
            while self._queue or self._busy:
                yield from self._hand_out()
                if self._busy:
                    fits = self._collect()
                    fits += self._hand_out()  # before the caller spends time on the fits
                    yield from fits
        finally:
            self._drop_work()

    def close(self, keep_trainer: bool = False) -> None:
        self._drop_work()
        while self._free:
            _release(self._free.pop(), keep_trainer)

    def _drop_work(self) -> None:
        self._queue.clear()
        while self._busy:
            self._busy.popitem()[0].kill()

    def _hand_out(self) -> list[Fit]:
        skipped = []
        while self._queue and len(self._busy) < self._count:
            assignment, failures = without_given_up(self._queue.popleft(), self.given_up, self._parcel)
            skipped += failures
            if assignment.algorithms:
                worker = self._free.pop() if self._free else _hire(self._parcel)
                if not worker.suits(self._parcel):
                    worker.kill()
                    worker = Worker()
                self._busy[worker] = assignment
                if worker.token != self._parcel.token:
                    worker.load(self._parcel)
                with contextlib.suppress(OSError):  # a dead worker shows when its answer is read
                    worker.connection.send(assignment)
                worker.since = time.monotonic()
        return skipped

    def _collect(self) -> list[Fit]:
        patience = _LOOK_SECONDS
        if self._timeout:
            patience = min(patience, min(worker.since for worker in self._busy) + self._timeout - time.monotonic())
        wait([worker.connection for worker in self._busy], max(0.0, patience))
        fits = []
        for worker, assignment in list(self._busy.items()):
            try:
                fit = worker.answer()
            except (EOFError, OSError):
                fits += self._lose(worker, None)
                continue
            if fit is not None:
                fits.append(fit)
                worker.since = time.monotonic()
                self._busy[worker] = assignment.after(fit)
                if len(assignment.algorithms) == 1:
                    del self._busy[worker]
                    self._free.append(worker)
            elif self._timeout and time.monotonic() - worker.since >= self._timeout:
                fits += self._lose(worker, f"a fit ran past the timeout of {self._timeout:g} s")
        return fits

    def _lose(self, worker: Worker, cause: str | None) -> list[Fit]:
        ending = None if cause else worker.cause_of_death()
        worker.kill()
        assignment = self._busy.pop(worker)
        name = assignment.algorithms[0]
        # Something else may have killed the worker, so a first death is not held against the algorithm.
        if cause is None and (name, assignment.split.index) not in self._retried:
            self._retried.add((name, assignment.split.index))
            self._queue.appendleft(assignment)
            return []
        self.given_up.setdefault(name, cause or f"it killed its worker process ({ending})")
        failure = self._parcel.failure(name, assignment.split, self.given_up[name])
        self._queue.appendleft(assignment.after(failure))
        return [failure]


def without_given_up(assignment: Assignment, given_up: dict[str, str], parcel: Parcel) -> tuple[Assignment, list[Fit]]:
    failures = [
        parcel.failure(name, assignment.split, given_up[name]) for name in assignment.algorithms if name in given_up
    ]
    return assignment.after(*failures), failures
