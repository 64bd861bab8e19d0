"""The first step of a saved model."""

from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.base import BaseEstimator, TransformerMixin

from tracked_harness.algorithms.adapting.wrappers import in_layout
from tracked_harness.models.columns import BadRows, Column
from tracked_harness.text import counted, listing


class RawRows(TransformerMixin, BaseEstimator):
    """Gives raw rows the form in which the study gave its table to the estimator."""

    def __init__(
        self,
        columns: list[Column],
        labels: list[Any],
        layout: str,
        sources: dict[str, int | None],
        width: int | None = None,
        kept: np.ndarray | None = None,
    ) -> None:
        self.columns = columns
        self.labels = labels  # what the estimator calls each column
        self.layout = layout
        self.sources = sources  # the columns that it needs, with their positions if the table had no names
        self.width = width  # the number of columns that a table without names must have
        self.kept = kept  # the training rows' columns, of a precomputed kernel

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def unread(self) -> "RawRows":
        """For an ensemble, whose members each read the rows for themselves. It still says which columns are needed."""
        return RawRows([], [], "unread", self.sources, self.width)

    def transform(self, X: Any) -> Any:
        if self.layout == "unread":
            return X
        inputs = scipy.sparse.csr_matrix(X) if self.layout == "sparse" else in_layout(self._typed(X), self.layout)
        if self.kept is None:
            return inputs
        return inputs.iloc[:, self.kept] if isinstance(inputs, pd.DataFrame) else inputs[:, self.kept]

    def _typed(self, X: Any) -> pd.DataFrame:
        raw = X.to_pandas() if hasattr(X, "to_pandas") else pd.DataFrame(X)
        found = self._found_in(raw.reset_index(drop=True))
        unused = pd.Series(np.nan, range(len(raw)))
        typed = pd.DataFrame({at: one.read(found.get(one.name, unused)) for at, one in enumerate(self.columns)})
        return typed.set_axis(pd.Index(self.labels), axis=1).set_axis(raw.index)

    def _found_in(self, raw: pd.DataFrame) -> dict[str, pd.Series]:
        if self.width is not None:
            if raw.shape[1] < self.width:
                raise BadRows(
                    f"The study's table had no column names, so the model takes {counted(self.width, 'column')} by "
                    f"position, and these rows have {raw.shape[1]:,}. Keep an empty column in the target's place."
                )
            return {name: raw.iloc[:, place] for name, place in self.sources.items()}
        labels = {column.name: label for column, label in zip(self.columns, self.labels, strict=True)}
        if absent := [name for name in self.sources if name not in raw and labels[name] not in raw]:
            raise BadRows(f"The rows lack {listing(absent)}, which the model needs.")
        return {name: raw[name if name in raw else labels[name]] for name in self.sources}
