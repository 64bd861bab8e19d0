"""Fits on a Dask cluster. Each Dask thread drives a worker process of ours, so a fit runs just as it does locally."""

import sys
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import cloudpickle

from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.algorithms.recipes.modules import is_local
from tracked_harness.algorithms.recipes.recipe import module_of
from tracked_harness.errors import HarnessError, InputError
from tracked_harness.execution.pool import Dispatcher, Parcel, without_given_up
from tracked_harness.execution.trainer import Assignment, Trainer
from tracked_harness.shared_state import caught_warnings

_CONNECT_SECONDS = 5


def active_client() -> Any:
    if "distributed" not in sys.modules:
        return None
    try:
        return sys.modules["distributed"].default_client()
    except ValueError:
        return None


def connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install this package with its 'dask' extra.") from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address} ({error}). Check the address.") from error


def pack_for_cluster(trainer: Trainer) -> Parcel:
    """The cluster has no copy of the user's own modules, so their code travels with the trainer."""
    folder = Path.cwd()
    named = {module_of(path) for algorithm in trainer.algorithms.values() for path in algorithm.info.code}
    with ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            file = vars(module).get("__file__") if isinstance(module, type(sys)) else None
            own = file and (name in named or Path(file).is_relative_to(folder)) and is_local(name)
            if own and name == module.__name__ and name.partition(".")[0] not in ("tracked_harness", "__main__"):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        parcel = Parcel.of(trainer)
    return replace(parcel, buffers=[bytes(buffer) for buffer in parcel.buffers], folder="")


def _hold(parcel: Parcel) -> Parcel:
    return parcel


def _run_assignment(parcel: Parcel, assignment: Assignment, timeout: float | None) -> tuple[list[Fit], dict[str, str]]:
    dispatcher = Dispatcher(parcel, 1, timeout)
    try:
        return list(dispatcher.run([assignment])), dispatcher.given_up
    finally:
        dispatcher.close(keep_trainer=True)


def count_threads(client: Any) -> int:
    return max(1, sum(client.nthreads().values()))


class ClusterDispatcher:
    """As a Dispatcher: the cluster has the trainer, and a given-up algorithm stays so, until it is closed."""

    def __init__(self, client: Any, parcel: Parcel, timeout: float | None) -> None:
        self._client, self._parcel, self._timeout = client, parcel, timeout
        self._given_up: dict[str, str] = {}
        self._shared: Any = None

    def run(self, assignments: Sequence[Assignment]) -> Generator[Fit, None, None]:
        from distributed import as_completed

        client = self._client
        if self._shared is None:
            # Submitted, not scattered: the scheduler can then restore it when the workers that held it are lost.
            with caught_warnings():
                self._shared = client.submit(_hold, self._parcel, pure=False)
        queue, running = deque(assignments), as_completed(loop=client.loop)
        pending: set[Any] = set()
        try:
            while queue or pending:
                room = 2 * count_threads(client)
                while queue and len(pending) < room:
                    assignment, failures = without_given_up(queue.popleft(), self._given_up, self._parcel)
                    yield from failures
                    future = client.submit(_run_assignment, self._shared, assignment, self._timeout, pure=False)
                    pending.add(future)
                    running.add(future)
                for future in running.next_batch():
                    pending.remove(future)
                    fits, causes = future.result()
                    self._given_up |= causes
                    yield from fits
        except HarnessError:
            raise
        except Exception as error:
            raise HarnessError(f"The Dask cluster failed ({type(error).__name__}: {error}).") from error
        finally:
            self._cancel(list(pending))

    def close(self) -> None:
        if self._shared is not None:
            self._cancel([self._shared])
            self._shared = None

    def _cancel(self, futures: list[Any]) -> None:
        if futures and self._client.status == "running":
            self._client.cancel(futures)
