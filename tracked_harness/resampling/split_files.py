"""Reads splits that were made elsewhere: a column of fold numbers, or an OpenML split file."""

import numpy as np
import pandas as pd
from sklearn.model_selection import PredefinedSplit

from tracked_harness import limits
from tracked_harness.errors import InputError
from tracked_harness.resampling.strategies import Pair

_OPENML = {"type", "rowid", "repeat", "fold"}


def pairs_from_table(frame: pd.DataFrame, n_rows: int, source: str) -> list[Pair]:
    frame = frame.rename(columns=str.casefold)
    if _OPENML.issubset(frame.columns):
        return _openml_pairs(frame, source)
    if frame.shape[1] == 1 or "fold" in frame:
        return pairs_from_folds(frame["fold"] if "fold" in frame else frame.iloc[:, 0], n_rows, source)
    raise InputError(
        f"{source} is not a file of splits. Give one column of fold numbers, OpenML's columns (type, rowid, repeat, "
        "fold), a study's splits.parquet, or an exported study."
    )


def pairs_from_folds(folds: pd.Series, n_rows: int, source: str) -> list[Pair]:
    """Rows with fold -1 are never tested, as in scikit-learn's PredefinedSplit."""
    if len(folds) != n_rows or folds.isna().any():
        raise InputError(f"{source} has {folds.count():,} fold numbers for {n_rows:,} rows. Give one for each row.")
    marks = folds.astype(str).str.casefold()
    if set(marks.unique()) == {"train", "test"}:
        return [(np.flatnonzero(marks == "train"), np.flatnonzero(marks == "test"))]
    codes, levels = pd.factorize(folds, sort=True)
    limits.enforce(len(levels), limits.SPLITS, "folds", "Is this the column of fold numbers?")
    return list(PredefinedSplit(np.where(folds == -1, -1, codes)).split())


def _openml_pairs(frame: pd.DataFrame, source: str) -> list[Pair]:
    side = frame["type"].astype(str).str.upper()
    whole = all(
        frame[name].dtype.kind in "iuf" and (frame[name] % 1 == 0).all() for name in ("rowid", "repeat", "fold")
    )
    if not whole or not side.isin(["TRAIN", "TEST"]).all():
        raise InputError(f"In {source}, every line needs TRAIN or TEST, and whole numbers for rowid, repeat and fold.")
    rows, tested = frame["rowid"].to_numpy(dtype=np.int64), (side == "TEST").to_numpy()
    lines = frame.groupby([name for name in ("repeat", "fold", "sample") if name in frame]).indices
    return [(rows[at][~tested[at]], rows[at][tested[at]]) for _, at in sorted(lines.items())]
