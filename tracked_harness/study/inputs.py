"""The user's data, in any of the forms that are accepted, as a table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from tracked_harness.data.dataset import Layout
from tracked_harness.data.reading import read_table
from tracked_harness.data.table import Table
from tracked_harness.errors import InputError
from tracked_harness.spec import Spec


@dataclass(frozen=True, eq=False)
class Inputs:
    """What only a Python caller can give. Anything left None comes from the spec."""

    data: Any = None
    y: Any = None
    groups: Any = None
    times: Any = None
    final: Any = None
    cv: Any = None


@dataclass(frozen=True, eq=False)
class Tables:
    main: Table
    final: Table | None
    layout: Layout
    spec: Spec  # naming the columns that separate arrays became


def read_tables(inputs: Inputs, spec: Spec) -> Tables:
    source = spec.data if inputs.data is None else inputs.data
    if source is None:
        raise InputError("No data was given. Name a file, as in: tracked-harness run data.csv --target COLUMN")
    if scipy.sparse.issparse(source):
        raise InputError("A sparse matrix is not accepted. Pass X.toarray(), or the raw table and a Pipeline.")
    is_file = isinstance(source, str | Path)
    layout: Layout = "frame" if is_file or isinstance(source, pd.DataFrame) else "array"
    if inputs.y is None and spec.target is None:
        if layout == "frame":
            raise InputError("Say which column to predict with --target: its name, its position, or 'last'.")
        spec = spec.model_copy(update={"target": "last"})
    arrays = {"target": inputs.y, "group": inputs.groups, "time": inputs.times}
    if arrays := {name: values for name, values in arrays.items() if values is not None}:
        if is_file:
            raise InputError("With a file, name the target, group and time columns; arrays go with X.")
        source, layout, spec = _with_columns(source, layout, spec, arrays)
    main = read_table(source, spec, spec.target, dropped=spec.drop, group=spec.group)
    final = spec.final_test if inputs.final is None else inputs.final
    if final is None or isinstance(final, float):
        return Tables(main, None, layout, spec)
    if isinstance(final, tuple) and len(final) == 2:
        final = _with_columns(final[0], layout, spec, {"target": final[1]})[0]
        final.columns = [*final.columns[:-1], main.target]
    return Tables(
        main, read_table(final, spec, main.target if main.has_header else spec.target, main, spec.drop), layout, spec
    )


def _with_columns(X: Any, layout: Layout, spec: Spec, arrays: dict[str, Any]) -> tuple[pd.DataFrame, Layout, Spec]:
    if isinstance(X, pd.DataFrame):
        frame = X.copy(deep=False)
    else:
        try:
            frame = pd.DataFrame(X, copy=False)
        except ValueError as error:
            raise InputError(
                f"X must be a table of rows and columns ({error}). Reshape it to two dimensions."
            ) from None
        layout = "vector" if len(frame) and np.ndim(next(iter(X))) == 0 else "array"
        frame.columns = [f"column_{place}" for place in range(frame.shape[1])]
    names = {"target": frame.columns[-1]} if spec.target == "last" else {}
    for role, values in arrays.items():
        column = (
            values.squeeze(axis=1)
            if np.ndim(values) == 2 and hasattr(values, "squeeze") and values.shape[1] == 1
            else values
        )
        if np.ndim(column) != 1 or len(column) != len(frame):
            raise InputError(
                f"The {role} has shape {np.shape(values)}; it needs one value for each of the {len(frame):,} rows."
            )
        name = given if isinstance(given := getattr(column, "name", None), str) else role
        # A group or time taken from X is that column, and so no feature. A target left in X is caught as a copy.
        if role == "target" or name not in frame or not np.array_equal(frame[name], column):
            while name in frame:
                name += "_"
            frame[name] = pd.Series(column).array
        names[role] = name
    return frame, layout, spec.model_copy(update=names)
