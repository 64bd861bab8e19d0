"""From a column to a weight for each row."""

import hashlib

import numpy as np
import pandas as pd

from tracked_harness.data.rows import NO_TARGET, SELECTION, Rows
from tracked_harness.data.table import Kind
from tracked_harness.errors import InputError
from tracked_harness.text import counted, quoted


def weights_hash(rows: Rows) -> str:
    assert rows.weight is not None
    return hashlib.sha256(rows.weight.astype("<f8").tobytes()).hexdigest()


def row_weights(values: pd.Series, kind: Kind, rows: Rows) -> np.ndarray:
    column = f"The --weight column {quoted(values.name)}"
    if kind != "number":
        raise InputError(f"{column} does not hold numbers. Give each row a weight of zero or more.")
    weight = np.where(rows.role == NO_TARGET, 0.0, values.to_numpy(dtype=float, na_value=np.nan))
    for fault, is_faulty in {"empty": np.isnan(weight), "negative": weight < 0, "infinite": np.isinf(weight)}.items():
        if is_faulty.any():
            raise InputError(
                f"{column} is {fault} in {counted(int(is_faulty.sum()), 'row')}, first at row position "
                f"{is_faulty.argmax()}. Give each row a weight of zero or more, or remove it."
            )
    if not weight[rows.role == SELECTION].any():
        raise InputError(f"{column} is zero in every row. Is it the right column?")
    return weight
