"""How format 1 put an estimator together, so that one that is supplied again makes the same predictions."""

from typing import Any

from tracked_harness.algorithms.adapting.adapting import with_first_step
from tracked_harness.algorithms.adapting.parts import library_of
from tracked_harness.algorithms.adapting.preparing import Preparation
from tracked_harness.algorithms.adapting.wrappers import NumberedLabels
from tracked_harness.algorithms.nested.search import wrap_inside
from tracked_harness.algorithms.resolve import innermost
from tracked_harness.data.dataset import Dataset


def unrouted(model: Any, dataset: Dataset, prepared: bool) -> Any:
    if dataset.rows.classes and library_of(innermost(model)) == "xgboost":
        model = wrap_inside(model, NumberedLabels, "estimator__")
    return with_first_step(model, Preparation(dict(dataset.summary.feature_kinds))) if prepared else model
