"""Compare algorithms on identical splits, get an honest verdict, and keep the proof in MLflow."""

import importlib
import inspect
from typing import TYPE_CHECKING, Any

from tracked_harness.errors import HarnessError, InputError, RecordError, StoreError, for_python
from tracked_harness.version import __version__

if TYPE_CHECKING:
    from tracked_harness.algorithms.algorithm import function
    from tracked_harness.api import (
        benchmark,
        compare,
        compare_studies,
        promote,
        refit,
        replay,
        resume,
        splits,
        verify,
        write_report,
    )
    from tracked_harness.audit.decide import decide
    from tracked_harness.audit.gate import gate
    from tracked_harness.audit.history import history
    from tracked_harness.resampling.data_folds import KFoldCrossValidation
    from tracked_harness.resampling.strategies import (
        Bootstrap,
        Forward,
        Holdout,
        KFold,
        LeaveOneOut,
    )
    from tracked_harness.scoring.outside.own import metric
    from tracked_harness.study.planning.outside import predictions
    from tracked_harness.study.predict import predict
    from tracked_harness.study.study import Study
    from tracked_harness.suite.stored import export, load
    from tracked_harness.suite.suite import Suite

__all__ = [
    "Bootstrap", "Forward", "HarnessError", "Holdout", "InputError", "KFold", "KFoldCrossValidation", "LeaveOneOut",
    "RecordError", "StoreError", "Study", "Suite", "__version__", "benchmark", "compare", "compare_studies", "decide",
    "export", "function", "gate", "history", "load", "metric", "predict", "predictions", "promote", "refit", "replay",
    "resume", "splits", "verify", "write_report",
]  # fmt: skip

# Imported on first use, so that `--help` and the workers load only what they need.
_HOMES = {
    "algorithms.algorithm": ("function",),
    "api": (
        "benchmark",
        "compare",
        "compare_studies",
        "promote",
        "refit",
        "replay",
        "resume",
        "splits",
        "verify",
        "write_report",
    ),
    "audit.decide": ("decide",),
    "audit.gate": ("gate",),
    "audit.history": ("history",),
    "scoring.outside.own": ("metric",),
    "resampling.strategies": ("Bootstrap", "Forward", "Holdout", "KFold", "LeaveOneOut"),
    "resampling.data_folds": ("KFoldCrossValidation",),
    "study.planning.outside": ("predictions",),
    "study.predict": ("predict",),
    "study.study": ("Study",),
    "suite.stored": ("export", "load"),
    "suite.suite": ("Suite",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            found = getattr(importlib.import_module(f"{__name__}.{module}"), name)
            return for_python(found) if inspect.isfunction(found) else found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
