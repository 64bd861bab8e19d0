"""Calls the user's `on_fit`, and keeps what it returns as numbers and files."""

import io
import re
import sys
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import to_json

from tracked_harness import limits
from tracked_harness.algorithms.algorithm import Algorithm
from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.algorithms.fitting.fold import Fold
from tracked_harness.algorithms.fitting.seeding import seeded
from tracked_harness.shared_state import caught_warnings
from tracked_harness.text import key

HOOK_FAILED = "on_fit failed: "


@dataclass(frozen=True, eq=False)
class FinishedFit:
    """What `on_fit` is given. `model` takes rows like those of `X_test`; a plain function has none."""

    algorithm: str
    split: int
    model: Any
    X_train: Any
    y_train: np.ndarray
    X_test: Any
    y_test: np.ndarray
    predicted: np.ndarray


Hook = Callable[[FinishedFit], Any]


def diagnosed(fit: Fit, fold: Fold, algorithm: Algorithm, hook: Hook) -> Fit:
    """`fit` is the fold's latest. The hook gets copies of all that another fit might use."""
    if fit.prediction is None or fit.split < 0 or algorithm.info.is_reference:
        return fit
    task, numbers, files = fold.task, dict[str, float](), dict[str, bytes]()
    try:
        with caught_warnings(), seeded(fit.seed):
            model = fold.fit_whole(algorithm) if algorithm.members else fold.latest_model
            model = deepcopy(model) if algorithm.shared_steps or algorithm.members else model
            sides = [
                one for rows in (fold.train, fold.test) for one in (fold.inputs(algorithm, rows), task.labels(rows))
            ]
            given = deepcopy([*sides, task.rows.labels(fit.prediction.values)])
            for name, value in dict(hook(FinishedFit(fit.algorithm, fit.split, model, *given)) or {}).items():
                if not isinstance(value, Real | np.bool_):
                    files |= _as_file(str(name), value)
                elif np.isfinite(float(value)):
                    numbers[str(name)] = float(value)
        limits.enforce(len(numbers) + len(files), limits.DIAGNOSTICS, "numbers and files", "Return a table.")
        limits.enforce(sum(map(len, files.values())), limits.DIAGNOSTIC_BYTES, "bytes of files", "Return fewer.")
    except (Exception, SystemExit) as raised:
        cause = task.for_the_record(type(raised), raised, algorithm.secrets)
        return replace(fit, warnings=(*fit.warnings, HOOK_FAILED + cause))
    return replace(fit, diagnostics=numbers, files=files)


def _as_file(name: str, value: Any) -> dict[str, bytes]:
    """The name's ending picks the format of a table or a figure. A name without one gets one."""
    stem, ending = found.groups() if (found := re.fullmatch(r"(.+)\.([A-Za-z]\w{0,7})", name, re.ASCII)) else (name, "")
    content = io.BytesIO()
    if isinstance(value, pd.DataFrame | pd.Series | np.ndarray):
        frame, usual = pd.DataFrame(value), "csv"
        frame = frame if isinstance(frame.index, pd.RangeIndex) else frame.reset_index(allow_duplicates=True)
        write = {"parquet": frame.to_parquet, "json": frame.to_json}.get(ending, frame.to_csv)
        write(content, index=False, **({"orient": "records"} if ending == "json" else {}))
    elif hasattr(figure := getattr(value, "figure", value), "savefig"):
        figure.savefig(content, format=ending or (usual := "png"))
        if pyplot := sys.modules.get("matplotlib.pyplot"):  # it would keep every fit's figure
            pyplot.close(figure)
    elif isinstance(value, Path):
        usual = key(value.suffix[1:] or "bin")
        content.write(value.read_bytes())
    elif isinstance(value, str | bytes):
        usual = "txt" if isinstance(value, str) else "bin"
        content.write(value.encode() if isinstance(value, str) else value)
    elif value is not None:
        usual = "json"
        content.write(to_json(value, inf_nan_mode="null", fallback=lambda one: one.tolist()))
    return {} if value is None else {f"{key(stem)}.{ending or usual}": content.getvalue()}
