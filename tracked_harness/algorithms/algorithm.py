"""An algorithm as it runs, and as the record describes it."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from tracked_harness.scoring.metric import MetricInfo


@dataclass(frozen=True)
class Function:
    call: Callable[..., Any]
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = field(default_factory=dict)


def function(call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Function:
    """Compare `call(train, test, *args, **kwargs)`, which takes lists of rows with the label last."""
    return Function(call, args, kwargs)


@dataclass(frozen=True)
class Origin:
    """The study whose predictions another reuses."""

    run_id: str
    seal: str
    # Set in a joint ranking, whose columns and seed may not be those that it was fitted with.
    name: str | None = None
    seed: int | None = None


@dataclass(frozen=True)
class AlgorithmInfo:
    name: str
    summary: str  # the class or function, for people
    recipe: Any  # the whole model as JSON
    params: dict[str, str]
    code: dict[str, str]  # a hash for each piece of code from outside scikit-learn
    prepared: bool
    simplicity: int
    is_reference: bool  # a yardstick that is never recommended
    inner_fits: int  # fits that a search makes inside each training set
    reference: str | None  # the catalogue name or `module:name` that the user gave
    settings: dict[str, Any] | None  # the rest of its entry in the spec, if that is plain data
    reused_from: Origin | None = None
    as_given: bool = False  # it gets a Python caller's own columns, and not what reading made of them
    blanked: tuple[str, ...] = ()  # columns that are left out, yet keep their place as zeros
    routed: bool = False  # inner splits and seeds reach all its parts, and not just a search at its end
    weighted: bool = False  # it is fitted with the rows' weights
    pretrained: bool = False  # its author vouches that what it has learnt comes from other data
    config: dict[str, str | bool] | None = None  # scikit-learn's global settings, where they were not the defaults
    tuned_on: MetricInfo | None = None  # what its search optimises, if another study's metric
    features: tuple[str, ...] | None = None  # if it has only some of the study's
    feature_set: str | None = None
    champion: str | None = None  # the column or the model whose predictions it stands for

    @property
    def is_baseline(self) -> bool:
        return self.reference == "baseline"

    @property
    def module(self) -> str | None:
        return self.reference.partition(":")[0] if self.reference and ":" in self.reference else None


@dataclass(frozen=True, eq=False)
class Algorithm:
    info: AlgorithmInfo
    model: Any  # a Function or an unfitted estimator, with any preparation in it
    shared_steps: str | None = None  # equal for Pipelines whose first steps can be fitted once for all
    unprepared: "Algorithm | None" = None  # the same without preparation, if only a trial can tell that it needs any

    @property
    def name(self) -> str:
        return self.info.name


def fit_seed(study_seed: int, name: str, split: int) -> int:
    """Depends on nothing else, so neither the worker count nor another algorithm can change a result."""
    digest = hashlib.sha256(json.dumps([study_seed, name, split]).encode()).digest()
    return int.from_bytes(digest[:4], "big") >> 1
