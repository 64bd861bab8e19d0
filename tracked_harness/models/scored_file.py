"""Writes rows with their predictions."""

from pathlib import Path

import pandas as pd

from tracked_harness.record.storage.files import write_whole, writing
from tracked_harness.text import spreadsheet

_SIGNED_NUMBER = r"\s*[-+][\d.,]*\d(?:[eE][-+]?\d+)?%?\s*"


def write_scored(scored: pd.DataFrame, path: Path) -> None:
    safe = pd.DataFrame({place: _without_formulas(values) for place, (_, values) in enumerate(scored.items())})
    header = _without_formulas(pd.Series(scored.columns, dtype=object)).tolist()
    with writing(path):
        # With this line ending, a cell that holds either of its characters is quoted, and cannot start a row.
        write_whole(path, safe.to_csv(index=False, header=header, lineterminator="\r\n").encode())


def _without_formulas(values: pd.Series) -> pd.Series:
    if values.dtype.kind in "biufM":
        return values
    cells = values.astype(object).where(values.notna(), "").map(str)
    return cells.where(cells.str.fullmatch(_SIGNED_NUMBER), cells.map(spreadsheet))
