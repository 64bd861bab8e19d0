"""The user's data, in any of the forms that are accepted, as a table."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from tracked_harness.data.dataset import InputForm
from tracked_harness.data.given import Given
from tracked_harness.data.hashing import row_digests
from tracked_harness.data.reading import read_table
from tracked_harness.data.reading.database import Query, is_database
from tracked_harness.data.table import Lineage, Table
from tracked_harness.errors import InputError
from tracked_harness.spec import Spec
from tracked_harness.text import quoted, unused_name, without_secrets


@dataclass(frozen=True, eq=False)
class Inputs:
    """What only a Python caller can give. Anything left None comes from the spec."""

    data: Any = None
    y: Any = None
    groups: Any = None
    times: Any = None
    final: Any = None
    cv: Any = None
    weight: Any = None
    champion: Any = None
    query: str | None = None  # in place of a stored study's own
    predictions: dict[str, Any] = field(default_factory=dict)
    on_fit: Any = None


@dataclass(frozen=True, eq=False)
class Tables:
    main: Table
    final: Table | None
    layout: InputForm
    spec: Spec  # naming the columns that separate arrays became


def read_tables(inputs: Inputs, spec: Spec) -> Tables:
    source = spec.data if inputs.data is None else inputs.data
    if source is None:
        raise InputError("No data was given. Name a file, as in: tracked-harness run data.csv --target COLUMN")
    is_file = isinstance(source, str | Path)
    lineage = Lineage(spec.query and without_secrets(spec.query))
    if spec.query and not is_database(source):
        raise InputError("--query is for a database. Give its URL as the data, as in sqlite:///shop.db.")
    if hasattr(type(source), "digest") and hasattr(type(source), "source"):
        source, inputs, spec, lineage = _from_mlflow(source, inputs, spec)
    source, layout, matrix = _as_pandas(source)
    if inputs.y is None and spec.target is None:
        if layout in ("frame", "polars"):
            raise InputError("Say which column to predict with --target: its name, its position, or 'last'.")
        spec = spec.model_copy(update={"target": "last"})
    if inputs.y is None and matrix is not None:
        raise InputError("A sparse matrix holds only features. Give the target after it: th.compare(algorithms, X, y).")
    arrays = {"target": inputs.y, "group": inputs.groups, "time": inputs.times}
    arrays |= {"weight": inputs.weight, "champion": inputs.champion}
    own = source
    if arrays := {name: values for name, values in arrays.items() if values is not None}:
        if is_file:
            raise InputError("With a file, name the columns for the target, groups and the like; arrays go with X.")
        own, layout = _as_frame(source, layout)
        source, spec = _with_columns(own, spec, arrays)
    source = Query(source, spec.query) if spec.query else source
    main = read_table(source, spec, spec.target, dropped=spec.drop, group=spec.group)
    given = replace(
        _given(own, main, spec, matrix),
        in_x=() if inputs.y is None else tuple(main.frame.columns[: own.shape[1]]),
        named=spec.group_and_time,
    )
    if layout == "series":
        given = replace(given, labels={main.frame.columns[0]: getattr(inputs.data, "name", None)})
    if matrix is not None:
        note = f"The {matrix.shape[1]:,} sparse columns stand in the record as one number that identifies each row."
        main = replace(main, notes=(*main.notes, note))
    if inputs.champion is not None and spec.champion in own.columns:
        note = f"{quoted(spec.champion)} is the champion, so it is no feature. To have both, give champion= an array."
        main = replace(main, notes=(*main.notes, note))
    main = replace(main, given=given, lineage=lineage)
    final = spec.final_test if inputs.final is None else inputs.final
    if final is None or (inputs.final is None and spec.takes_final_test_from_table):
        return Tables(main, None, layout, spec)
    table = _read_final(final, main, spec)
    if len({None if one.given.matrix is None else one.given.matrix.shape[1] for one in (main, table)}) > 1:
        raise InputError("With a sparse X, the final test is a pair (X, y) whose X is sparse, with the same columns.")
    return Tables(main, table, layout, spec)


def _from_mlflow(dataset: Any, inputs: Inputs, spec: Spec) -> tuple[Any, Inputs, Spec, Lineage]:
    """The rows that an `mlflow.data` dataset holds. Its targets count unless others are given."""
    if (rows := getattr(dataset, "df", getattr(dataset, "features", None))) is None:
        raise InputError("This MLflow dataset holds no rows. Give one from mlflow.data.from_pandas or from_numpy.")
    if inputs.y is None and spec.target is None and isinstance(dataset.targets, str):
        spec = spec.model_copy(update={"target": dataset.targets})
    elif inputs.y is None and not hasattr(dataset, "df"):
        inputs = replace(inputs, y=dataset.targets)
    said = dataset.to_dict()
    told = {name: without_secrets(said[name]) for name in ("name", "digest", "source", "source_type")}
    return rows, inputs, spec, Lineage(dataset=told)


def _read_final(final: Any, main: Table, spec: Spec) -> Table:
    is_pair = isinstance(final, tuple) and len(final) == 2
    source, layout, matrix = _as_pandas(final[0] if is_pair else final)
    own = source
    if is_pair:
        own = _as_frame(source, layout)[0]
        source = _with_columns(own, spec, {"target": final[1]})[0]
        source.columns = [*source.columns[:-1], main.target]
    table = read_table(source, spec, main.target if main.has_header else spec.target, main, spec.drop)
    return replace(table, given=_given(own, table, spec, matrix))


def _given(own: Any, table: Table, spec: Spec, matrix: Any) -> Given:
    if not isinstance(own, pd.DataFrame):
        return Given()
    return replace(Given.of(own, list(table.frame.columns[: own.shape[1]]), spec.missing), matrix=matrix)


def _as_pandas(source: Any) -> tuple[Any, InputForm, Any]:
    """Something that the reader takes, the form that it came in, and the matrix if that was sparse."""
    if scipy.sparse.issparse(source):
        matrix = source.tocsr(copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return pd.DataFrame({"sparse row": row_digests(matrix)}), "sparse", matrix
    if type(source).__module__.startswith("polars.dataframe"):
        return source.to_pandas(use_pyarrow_extension_array=True), "polars", None
    return source, "frame" if isinstance(source, pd.DataFrame | str | Path) else "array", None


def _as_frame(X: Any, layout: InputForm) -> tuple[pd.DataFrame, InputForm]:
    if isinstance(X, pd.DataFrame):
        return X, layout
    try:
        # Every check reads a column at a time, and workers are sent columns that lie together without a copy.
        frame = pd.DataFrame(np.asfortranarray(X) if type(X) is np.ndarray and X.ndim == 2 else X, copy=False)
    except ValueError as error:
        raise InputError(f"X must be a table of rows and columns ({error}). Reshape it to two dimensions.") from None
    frame.columns = [f"column_{place}" for place in range(frame.shape[1])]
    if isinstance(X, pd.Series):
        return frame, "series"
    return frame, "vector" if len(frame) and np.ndim(next(iter(X))) == 0 else "array"


def _with_columns(X: pd.DataFrame, spec: Spec, arrays: dict[str, Any]) -> tuple[pd.DataFrame, Spec]:
    frame = X.copy(deep=False)
    names = {"target": frame.columns[-1]} if spec.target == "last" else {}
    for role, values in arrays.items():
        is_one_column = np.ndim(values) == 2 and hasattr(values, "squeeze") and values.shape[1] == 1
        column = values.squeeze(axis=1) if is_one_column else values
        if np.ndim(column) != 1 or len(column) != len(frame):
            raise InputError(
                f"The {role} has shape {np.shape(values)}; it needs one value for each of the {len(frame):,} rows."
            )
        name = given if isinstance(given := getattr(column, "name", None), str) else role
        # A group or time taken from X is that column, and so no feature. A target left in X is caught as a copy.
        if role == "target" or name not in frame or not np.array_equal(frame[name], column):
            name = unused_name(name, frame)
            frame[name] = pd.Series(column).array
        names[role] = name
    return frame, spec.model_copy(update=names)
