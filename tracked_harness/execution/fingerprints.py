"""Hashes all that an algorithm's fits depend on, apart from the split. What cannot be proved the same has no hash."""

import hashlib
import json
import pickle
import re
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import scipy.stats

from tracked_harness.algorithms.algorithm import Algorithm
from tracked_harness.algorithms.catalogue.baselines import BestConstant
from tracked_harness.algorithms.nested.search import search_in
from tracked_harness.algorithms.recipes.configuration import settings_with
from tracked_harness.algorithms.recipes.modules import own_path
from tracked_harness.algorithms.recipes.packages import requirements_of
from tracked_harness.algorithms.recipes.secrets import holds_secret
from tracked_harness.data.dataset import DataSummary
from tracked_harness.execution.trainer import Trainer

_CORE = ("sklearn", "numpy", "scipy", "pandas")
# These only compute, and a fit's seed reaches them. Any other library may draw, read or ask what it likes.
_PREDICTABLE = re.compile(
    "|".join(_CORE) + "|lightgbm|xgboost|catboost|imblearn|tracked_harness|__main__|_?(abc|bisect|builtins|collections"
    "|copy|dataclasses|enum|functools|heapq|itertools|logging|math|operator|random|re|statistics|time|typing|warnings)"
)


class _Hasher(pickle.Pickler):
    """A pickle has what a recipe leaves out, such as dtypes and the owner of a bound method. It is never loaded."""

    def reducer_override(self, part: Any) -> Any:
        """A distribution holds a copy of the global generator, which no search draws from."""
        is_family = isinstance(part, scipy.stats.rv_continuous | scipy.stats.rv_discrete)
        is_named = is_family and type(vars(scipy.stats).get(part.name)) is type(part)
        return (str, (part.name,)) if is_named else NotImplemented


def _hash(*parts: Any) -> str:
    digest = hashlib.sha256()
    hasher = _Hasher(SimpleNamespace(write=digest.update), protocol=4)
    hasher.fast = True  # or equal objects would differ by which of their parts are one object
    try:
        hasher.dump(parts)
    except Exception:  # a closure, a lambda or a connection
        return ""
    return digest.hexdigest()


@cache
def _installation() -> str:
    """This package by its source, and the processor by its instructions, since sums differ with those."""
    sources = [path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))]
    return _hash(sources, sys.version, sys.platform, np.show_config("dicts")["SIMD Extensions"])


def fingerprints(trainer: Trainer, data: DataSummary) -> dict[str, str]:
    """By algorithm. A hook wants each fitted model, and a scorer of the user's own is known only by its name."""
    task, labelling = trainer.task, trainer.task.labelling
    metrics = [*task.scorers, *([labelling.metric] if labelling.tunes and labelling.metric else [])]
    if trainer.on_fit or any(metric.origin == "own" for metric in metrics):
        return {}
    shared = _hash(
        (_installation(), [sys.modules[name].__version__ for name in _CORE], data.final_sha256),
        (replace(task.rows, segments=()), task.layout, getattr(task.given.matrix, "dtype", None), task.gap),
        (labelling.summary, [metric.info for metric in metrics]),
    )
    return {
        name: found for name, one in trainer.algorithms.items() if (found := _fingerprint(one, trainer, data, shared))
    }


def _fingerprint(algorithm: Algorithm, trainer: Trainer, data: DataSummary, shared: str) -> str:
    info, task = algorithm.info, trainer.task
    follows_metric = isinstance(algorithm.model, BestConstant) or search_in(algorithm.model) is not None
    metrics = [task.metric, task.tuning[info.name]] if follows_metric else []
    members = [_fingerprint(member, trainer, data, shared) for member in algorithm.members]
    if not (shared and _is_predictable(algorithm) and all(members)) or any(
        metric.origin == "own" for metric in metrics
    ):
        return ""
    features = info.variant.features or tuple(data.feature_kinds)
    columns = {one.name: (one.kind, one.sha256, data.gap_levels.get(one.name)) for one in data.columns}
    dtypes, given = task.features.dtypes, task.given
    return _hash(
        (shared, members, info.members, [metric.info for metric in metrics], info.fitted_as(task.seed)),
        (info.recipe, algorithm.model, info.code, info.reached, requirements_of(info)),
        (
            info.is_baseline,
            info.is_reference,
            info.handling,
            settings_with(info.handling.config, trainer.sklearn_config),
        ),
        [(name, columns[name], str(dtypes[name]), list(getattr(dtypes[name], "categories", ()))) for name in features],
        info.handling.blanked and task.columns,
        info.handling.as_given and given.only(features),
    )


def _is_predictable(algorithm: Algorithm) -> bool:
    info = algorithm.info
    if info.source.is_fixed or info.handling.pretrained or not info.reached or info.reached.unproven:
        return False
    if holds_secret(info.recipe) or (info.code and algorithm.secrets) or 'filename"' in json.dumps(info.recipe):
        return False
    return all(_PREDICTABLE.fullmatch(name.partition(".")[0]) or own_path(name) for name in info.reached.modules)
