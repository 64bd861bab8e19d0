"""Reads a file of rows to predict, as a study read its own."""

from pathlib import Path
from typing import Any

import pandas as pd

from tracked_harness.data.dataset import DataSummary
from tracked_harness.data.reading import read_cells, read_table
from tracked_harness.data.reading.names import matching
from tracked_harness.data.table import Table
from tracked_harness.errors import InputError
from tracked_harness.spec import ReadOptions
from tracked_harness.text import counted, listing


def read_new_rows(source: Any, data: DataSummary, options: ReadOptions) -> pd.DataFrame:
    """All of its columns, as they are written."""
    if not isinstance(source, str | Path):
        return source.to_pandas() if hasattr(source, "to_pandas") else pd.DataFrame(source)
    first = next(iter(data.feature_kinds))
    if options.header is None and data.feature_places and data.source not in ("DataFrame", "array"):
        options = options.model_copy(update={"header": not first.startswith("column_")})
    return read_cells(source, options, None if data.feature_places else first)


def model_inputs(rows: pd.DataFrame, data: DataSummary) -> pd.DataFrame:
    """The columns under the study's names or, where it had none, in its positions."""
    names = [column.name for column in data.columns]
    if not data.feature_places:
        given = {str(label): place for place, label in enumerate(rows.columns)}
        found = {name: matching(name, given) for name in data.feature_kinds}
        if absent := [name for name, matches in found.items() if len(matches) != 1]:
            raise InputError(f"The rows lack {listing(absent)}, which the model needs. They have {listing(given)}.")
        return rows.iloc[:, [given[matches[0]] for matches in found.values()]].set_axis(list(found), axis=1)
    target = names.index(data.target)
    if rows.shape[1] == len(names) - 1:
        names.pop(target)
    elif rows.shape[1] != len(names) and not data.feature_places[-1] < rows.shape[1] <= target:
        raise InputError(
            f"The study's table had {counted(len(names), 'column')} and no names, and these rows have "
            f"{rows.shape[1]:,}. Give the same columns in the same order, with or without the target."
        )
    return rows.set_axis(names[: rows.shape[1]], axis=1).reindex(columns=[column.name for column in data.columns])


def typed(inputs: pd.DataFrame, data: DataSummary, options: ReadOptions) -> pd.DataFrame:
    """For a model that does not read text as its study did."""
    like = Table(pd.DataFrame(), data.feature_kinds, None, data.source, (), has_header=True)
    as_written = tuple(name for name in options.text if matching(name, inputs))
    others = [name for name in inputs if name not in data.feature_kinds]
    frame = read_table(inputs, options.model_copy(update={"text": as_written}), None, like, others).frame
    return frame.set_axis(inputs.index)
