"""The table as one algorithm gets it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tracked_harness.algorithms.adapting.wrappers import in_layout
from tracked_harness.algorithms.candidate import Candidate
from tracked_harness.data.given import Given

_SMALL_TABLE = 1_000_000  # cells; below this, a second copy costs less than going through pandas for every fit
_BLOCK_ROWS = 4_096  # filled at a time, so that they stay in the processor's cache
_AS_READ = {"polars": "frame", "series": "vector"}


@dataclass(frozen=True, eq=False)
class View:
    frame: pd.DataFrame  # its very columns, with their labels and dtypes
    names: tuple[str, ...]  # what the table calls each of them
    layout: str
    matrix: Any = None  # in place of the frame, if the layout is sparse

    @classmethod
    def of(cls, info: Candidate, features: pd.DataFrame, layout: str, given: Given, order: Sequence[str]) -> "View":
        """`order` lists all the table's columns."""
        features = features if info.variant.features is None else features[list(info.variant.features)]
        blanked = info.handling.blanked
        names = [name for name in order if name in features or name in blanked] if blanked else list(features)
        own = given.columns if info.handling.as_given else {}
        frame = features.copy(deep=False)
        if own or blanked:
            # Zeros of the smallest type leave the type of an array as it was.
            blank = pd.Series(np.zeros(len(features), np.int8))
            columns = {name: blank if name in blanked else own.get(name, features.get(name)) for name in names}
            frame = pd.DataFrame(columns, copy=False)
        if not info.handling.as_given:
            return cls(frame, tuple(names), _AS_READ.get(layout, layout), given.matrix)
        frame.columns = pd.Index([given.labels.get(name, name) for name in names])
        frame.index = frame.index if given.index is None else given.index
        return cls(frame, tuple(names), layout, given.matrix)

    def take(self, positions: np.ndarray) -> Any:
        if self.matrix is not None:
            return self.matrix[positions]
        if self.layout in ("array", "vector") and self.frame.size <= _SMALL_TABLE:
            return self._as_array[positions]
        if self.layout != "array":
            return in_layout(self.frame.take(positions), self.layout)
        # Going through a DataFrame would hold three copies of a large training set.
        array = np.empty((len(positions), self.frame.shape[1]), self.frame.head(1).to_numpy().dtype)
        columns = [values.to_numpy(array.dtype) for _, values in self.frame.items()]
        for start in range(0, len(positions), _BLOCK_ROWS):
            block, wanted = array[start : start + _BLOCK_ROWS], positions[start : start + _BLOCK_ROWS]
            for place, values in enumerate(columns):
                block[:, place] = values[wanted]
        return array

    def as_lists(self, positions: np.ndarray) -> list[list[Any]]:
        if self.matrix is not None:
            return self.matrix[positions].toarray().tolist()
        cells = self.frame.take(positions).to_numpy(dtype=object, copy=True)
        cells[pd.isna(cells)] = None
        return cells.tolist()

    @cached_property
    def _as_array(self) -> Any:
        return in_layout(self.frame, self.layout)
