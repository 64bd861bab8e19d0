"""What a process needs to make a study's fits, and which of them it is to make."""

import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import joblib
import sklearn
from threadpoolctl import ThreadpoolController

from tracked_harness.algorithms.algorithm import Algorithm
from tracked_harness.algorithms.fitting.diagnostics import Hook, diagnosed
from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.algorithms.fitting.fold import Fold
from tracked_harness.algorithms.fitting.task import LearningTask
from tracked_harness.algorithms.recipes.configuration import settings_with
from tracked_harness.algorithms.recipes.packages import has_own_code
from tracked_harness.resampling.splits import Split

# Seeds and warnings are global to a process, so two fits at once would spoil each other.
_ONE_FIT_AT_A_TIME = threading.RLock()


@dataclass(frozen=True, eq=False)
class Assignment:
    split: Split
    algorithms: tuple[str, ...]
    given: tuple[Fit, ...] = ()  # of other algorithms on this split, which an ensemble need not make again

    def after(self, *fits: Fit) -> "Assignment":
        done = {fit.algorithm for fit in fits}
        return Assignment(self.split, tuple(name for name in self.algorithms if name not in done), (*self.given, *fits))


@dataclass(frozen=True, eq=False)
class Trainer:
    task: LearningTask
    algorithms: dict[str, Algorithm]
    on_fit: Hook | None = None
    sklearn_config: dict[str, Any] = field(default_factory=sklearn.get_config)

    def fold(self, split: Split) -> Fold:
        return Fold(self.task, split.index, split.train, split.test)

    @contextmanager
    def conditions(self, name: str) -> Iterator[None]:
        """The same in every process. Sums come out differently on more threads, so each fit has one."""
        with (
            _ONE_FIT_AT_A_TIME,
            _thread_pools(frozenset(self.algorithms[name].info.code)).limit(limits=1),
            joblib.parallel_config(backend="sequential"),
            sklearn.config_context(**settings_with(self.algorithms[name].info.handling.config, self.sklearn_config)),
        ):
            yield

    def fit(self, fold: Fold, name: str) -> Fit:
        with self.conditions(name):
            fit = fold.fit(self.algorithms[name])
            return diagnosed(fit, fold, self.algorithms[name], self.on_fit) if self.on_fit else fit

    def run(self, assignments: Sequence[Assignment]) -> Generator[Fit, None, None]:
        for assignment in assignments:
            fold = self.fold(assignment.split)
            fold.accept(assignment.given)
            for name in assignment.algorithms:
                yield self.fit(fold, name)

    @property
    def has_local_code(self) -> bool:
        has_own_metric = any(metric.origin == "own" for metric in self.task.tuning.values()) or bool(self.task.scorers)
        return (
            has_own_metric or self.on_fit is not None or any(has_own_code(one.info) for one in self.algorithms.values())
        )


@cache
def _thread_pools(outside_code: frozenset[str]) -> ThreadpoolController:
    """Finding the pools is slow. Outside code may have loaded one more, so it gets a search of its own."""
    return ThreadpoolController()
