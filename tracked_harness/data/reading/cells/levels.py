"""A column as its distinct values, so that the slow work is done once a value."""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tracked_harness.data.reading.raw import Places
from tracked_harness.errors import InputError
from tracked_harness.text import quoted


@dataclass(frozen=True)
class Levels:
    name: str
    places: Places
    values: pa.Array  # in order of first appearance
    codes: np.ndarray  # a row's position in `values`, or -1 where it is missing
    counts: np.ndarray

    @classmethod
    def of(cls, cells: pa.ChunkedArray, name: str, places: Places) -> "Levels":
        encoded = cells.cast(pa.large_string()).combine_chunks().dictionary_encode()
        codes = encoded.indices.fill_null(-1).to_numpy()
        return cls(name, places, encoded.dictionary, codes, np.bincount(codes + 1)[1:])

    def share(self, chosen: np.ndarray) -> float:
        return float(self.counts[chosen].sum() / self.counts.sum())

    def spread(self, per_value: np.ndarray) -> pd.Series:
        return pd.Series(pd.api.extensions.take(per_value, self.codes, allow_fill=True), copy=False)

    def cite(self, level: int) -> str:
        return f"{quoted(self.values[level].as_py())} on {self.places.of(int(np.argmax(self.codes == level)))}"

    @property
    def text_option(self) -> str:
        return f"--text {quoted(self.name)}"

    def refuse_stray(self, fits: np.ndarray, what: str) -> NoReturn:
        level = int(np.argmin(fits))
        row = int(np.argmax(self.codes == level))
        at_edge = {len(self.codes) - 1: "totals or a note", 0: "units or names"}
        edge_hint = f" If that row holds {at_edge[row]}, remove it." if row in at_edge else ""
        others = int(self.counts[~fits].sum()) - 1
        raise InputError(
            f"Column {quoted(self.name)} holds {what}, but has {self.cite(level)}"
            f"{f' and {others:,} more that do not fit' if others else ''}. Correct it, pass --missing "
            f"{quoted(self.values[level].as_py())} if it means no value, or {self.text_option} to read the column "
            f"as labels.{edge_hint}"
        )


def matches(values: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(values, f"^(?:{pattern})$", ignore_case=True).to_numpy(zero_copy_only=False)
