"""The columns as a Python caller gave them, where reading made something else of them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse


@dataclass(frozen=True, eq=False)
class Given:
    """Keyed by the names in the table. A file's columns exist only as they were read, so it has none here."""

    columns: dict[str, pd.Series] = field(default_factory=dict)
    labels: dict[str, Hashable] = field(default_factory=dict)  # the names that were not text
    index: pd.Index | None = None
    in_x: tuple[str, ...] = ()  # the columns of X, if y came apart from it
    named: tuple[str, ...] = ()  # the group and time columns that the user named
    matrix: Any = None  # a sparse X, which stands in the table as one digest for each row

    @classmethod
    def of(cls, frame: pd.DataFrame, names: Sequence[str], markers: Sequence[str]) -> Self:
        """Plain numbers are read as they are, and so need no second copy."""
        columns = {
            name: _without(markers, values.reset_index(drop=True))
            for name, (_, values) in zip(names, frame.items(), strict=True)
            if not (isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf")
        }
        labels = {name: label for name, label in zip(names, frame.columns, strict=True) if label != name}
        return cls(columns, labels, frame.index)

    def followed_by(self, final: "Given", read: pd.DataFrame) -> Self:
        """With the rows of a final test, which reading made into `read`."""
        columns = {
            name: _joined(values, final.columns.get(name, read[name]))
            for name, values in self.columns.items()
            if name in read
        }
        index = None if self.index is None or final.index is None else self.index.append(final.index)
        matrix = None if self.matrix is None else scipy.sparse.vstack([self.matrix, final.matrix], format="csr")
        return replace(self, columns=columns, index=index, matrix=matrix)

    def only(self, names: Sequence[str]) -> Self:
        return replace(self, columns={name: self.columns[name] for name in names if name in self.columns})


def _without(markers: Sequence[str], values: pd.Series) -> pd.Series:
    """Only the markers that the user named: "N/A" in a column of text is text."""
    if not markers:
        return values
    cells = values.astype(str).str.strip()
    is_marker = cells.isin(markers) | cells.str.removesuffix(".0").isin(markers)
    return values.mask(is_marker) if is_marker.any() else values


def _joined(main: pd.Series, final: pd.Series) -> pd.Series:
    joined = pd.concat([main, final], ignore_index=True)
    if not isinstance(main.dtype, pd.CategoricalDtype):
        return joined
    levels = main.cat.categories
    new = [level for level in final.dropna().unique() if level not in levels]
    return joined.astype(pd.CategoricalDtype([*levels, *new], main.cat.ordered))
