"""Decides where the fits run, and runs them there."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, Self

import joblib

from tracked_harness.algorithms.fitting.diagnostics import HOOK_FAILED
from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.errors import InputError
from tracked_harness.execution import cluster, pool
from tracked_harness.execution.reusable import Reusable
from tracked_harness.execution.trainer import Assignment, Trainer
from tracked_harness.system import system

# Rough costs in seconds. They only decide whether workers are worth starting.
_WORKER_START = 3.0
_WORKER_REUSE = 0.3
_SIMPLE_FIT, _COMPLEX_FIT = 0.004, 0.1
_SIMPLE_CELL, _COMPLEX_CELL = 2e-7, 3e-6


class Executor:
    """Use it in a `with` block, and call `run` as often as needed."""

    def __init__(
        self, trainer: Trainer, n_splits: int, jobs: int | None, timeout: float | None, scheduler: str | None
    ) -> None:
        self._trainer, self.timeout, self.reusable = trainer, timeout, Reusable()
        self._without_hook = partial(Executor, replace(trainer, on_fit=None), n_splits, jobs, timeout, scheduler)
        self._seconds: dict[str, float] = {}  # of each algorithm's latest fit
        self._owns_client = scheduler is not None
        self._client = cluster.connect(scheduler) if scheduler else cluster.active_client() if jobs is None else None
        wanted = joblib.cpu_count() if jobs in (None, -1) else jobs
        self._workers = min(wanted, n_splits * len(trainer.algorithms), system.MOST_WORKERS)
        self._dispatcher: pool.Dispatcher | cluster.ClusterDispatcher | None = None
        imported = any(algorithm.info.source.module for algorithm in trainer.algorithms.values())
        required = bool(self._client or timeout or imported or jobs not in (None, 1))
        if required or self._pays(n_splits, jobs):
            try:
                if self._client:
                    self._dispatcher = cluster.ClusterDispatcher(
                        self._client, cluster.pack_for_cluster(trainer), timeout
                    )
                else:
                    self._dispatcher = pool.Dispatcher(pool.Parcel.of(trainer), self._workers, timeout)
            except Exception as error:
                if required:
                    self.__exit__()
                    raise InputError(
                        f"An algorithm cannot be sent to a worker process ({error}). Create locks, files and "
                        "connections inside it, or pass it from Python with n_jobs=1."
                    ) from error
        if self._dispatcher and not self._client:
            pool.warm_up(self._workers)

    def _pays(self, n_splits: int, jobs: int | None) -> bool:
        infos = [algorithm.info for algorithm in self._trainer.algorithms.values()]
        # n_jobs=1 keeps a caller's own objects in the caller's process, where they can be debugged.
        if jobs == 1 and (self._trainer.on_fit or any(info.source.address is None for info in infos)):
            return False
        cells = self._trainer.task.features.size
        simple, complex_ = _SIMPLE_FIT + cells * _SIMPLE_CELL, _COMPLEX_FIT + cells * _COMPLEX_CELL
        per_split = sum((complex_ if info.simplicity == 2 else simple) * (1 + info.inner_fits) for info in infos)
        return n_splits * per_split > (_WORKER_REUSE if pool.is_warm() and jobs is None else _WORKER_START)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: Any) -> None:
        if self._dispatcher:
            self._dispatcher.close()
        if self._client and self._owns_client:
            self._client.close()

    @property
    def is_remote(self) -> bool:
        return self._client is not None

    def run(self, assignments: Sequence[Assignment]) -> Generator[Fit, None, None]:
        return self.reusable.run(assignments, self._make)

    def _make(self, assignments: Sequence[Assignment]) -> Generator[Fit, None, None]:
        """A fit that ran out of time or lost its worker is made again without `on_fit`, which must cost no score."""
        lost: dict[int, dict[str, str | None]] = {}
        with closing(self._run(assignments)) as fits:
            for fit in fits:
                lacked_a_member = fit.split in lost and self._trainer.algorithms[fit.algorithm].members
                if lacked_a_member or (self._trainer.on_fit and fit.error and not fit.seconds):
                    lost.setdefault(fit.split, {})[fit.algorithm] = fit.error
                else:
                    yield fit
        again = [
            replace(one, algorithms=tuple(lost[one.split.index])) for one in assignments if one.split.index in lost
        ]
        if again:
            with self._without_hook() as executor, closing(executor.run(again)) as fits:
                for fit in fits:
                    cause = lost[fit.split][fit.algorithm]
                    yield (
                        replace(fit, warnings=(*fit.warnings, HOOK_FAILED + cause)) if cause and not fit.error else fit
                    )

    def _run(self, assignments: Sequence[Assignment]) -> Generator[Fit, None, None]:
        """A whole split to a worker shares its preparation. Those left over are cut up, so that none stands idle."""
        infos = {name: algorithm.info for name, algorithm in self._trainer.algorithms.items()}
        steps = [algorithm.shared_steps for algorithm in self._trainer.algorithms.values()]
        turns = {name: (infos[name].is_ensemble, steps.index(own)) for name, own in zip(infos, steps, strict=True)}
        ordered = [replace(one, algorithms=tuple(sorted(one.algorithms, key=turns.__getitem__))) for one in assignments]
        if self._dispatcher is None:
            yield from self._trainer.run(ordered)
            return
        workers = cluster.count_threads(self._client) if self._client else self._workers
        whole = len(ordered) - (len(ordered) % max(1, workers) or (workers > 1))
        slowest_first = sorted(infos, key=lambda name: (-self._seconds.get(name, 0), -infos[name].simplicity))
        singles = [
            Assignment(one.split, (name,))
            for name in slowest_first
            for one in ordered[whole:]
            if name in one.algorithms and not infos[name].is_ensemble
        ]
        rest = {one.split.index: one for one in ordered[whole:]}  # in the end their ensembles, with the members' fits
        with closing(self._dispatcher.run([*ordered[:whole], *singles])) as fits:
            for fit in fits:
                self._seconds[fit.algorithm] = fit.seconds
                if fit.split in rest:
                    rest[fit.split] = rest[fit.split].after(fit)
                yield fit
        yield from self._dispatcher.run([one for one in rest.values() if one.algorithms])
