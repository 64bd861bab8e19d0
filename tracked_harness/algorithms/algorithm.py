"""An algorithm as it runs."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from tracked_harness.algorithms.candidate import Candidate


@dataclass(frozen=True)
class Function:
    call: Callable[..., Any]
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = field(default_factory=dict)


def function(call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Function:
    """Compare `call(train, test, *args, **kwargs)`, which takes lists of rows with the label last."""
    return Function(call, args, kwargs)


@dataclass(frozen=True, eq=False)
class Algorithm:
    info: Candidate
    model: Any  # a Function or an unfitted estimator, with any preparation in it
    shared_steps: str | None = None  # equal for Pipelines whose first steps can be fitted once for all
    unprepared: "Algorithm | None" = None  # the same without preparation, if only a trial can tell that it needs any
    secrets: frozenset[str] = field(default=frozenset(), repr=False)  # to keep out of what its fits report
    members: tuple["Algorithm", ...] = ()  # of an ensemble, whose `model` is the list of theirs

    @property
    def name(self) -> str:
        return self.info.name


def fit_seed(study_seed: int, name: str, split: int) -> int:
    """Depends on nothing else, so neither the worker count nor another algorithm can change a result."""
    digest = hashlib.sha256(json.dumps([study_seed, name, split]).encode()).digest()
    return int.from_bytes(digest[:4], "big") >> 1
