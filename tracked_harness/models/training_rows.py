"""Recognises a model's training rows by their content, in any order and among any others.

A plain hash of each row would let anyone confirm a guess at its values. So the fingerprints go into the model's
folder and their key stays in the study's record, and neither tells anything alone. For one who has both they are cut
so short that, of all the rows that the columns' values could make, a hundred wrong ones match for each right one.
"""

import hashlib
import io
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from tracked_harness.data.dataset import Dataset
from tracked_harness.data.hashing import column_hashes
from tracked_harness.models.column_profiles import column_profiles
from tracked_harness.record.plan import Plan

TRAINING_ROWS = "training_rows.npz"
_WRONG_FOR_EACH_RIGHT, _LEAST_FALSE_MATCH, _MOST_FALSE_MATCH = 100, 1e-9, 0.5
_RARE = 1e-6  # a greater chance of a twin brings in the time column, which a later table might lack
_RISK = 1e-4  # of taking rows that match by chance for training rows


def fingerprint_file(plan: Plan, dataset: Dataset, train: np.ndarray) -> bytes:
    """For a model that was fitted on the rows at the positions `train`."""
    names = [*dataset.summary.feature_kinds, dataset.summary.target]
    twin_by_chance = len(train) * _chance_of_agreeing(dataset.frame[names].take(train))
    if twin_by_chance > _RARE and (time := dataset.summary.columns_with("time")):
        names = [*time, *names]
        twin_by_chance *= _chance_of_agreeing(dataset.frame[time].take(train))
    digests = _digests(dataset.frame, names, plan.info.token)
    distinct, counts = np.unique(digests[train], return_counts=True)
    columns = (dataset.frame[name].take(train) for name in names)
    false_match = np.clip(_WRONG_FOR_EACH_RIGHT * twin_by_chance, _LEAST_FALSE_MATCH, _MOST_FALSE_MATCH)
    cells = np.uint64(len(distinct) / false_match)
    parts = {
        "columns": names,
        "positions": np.sort(train),
        "cells": cells,
        "fingerprints": np.unique(distinct % cells),
        "twins": counts[counts > 1].sum(),
        "has_measurement": any(one.dtype.kind == "f" and one.is_unique and (one % 1).any() for one in columns),
        "whole_table": digests[: dataset.summary.n_rows].sum(),
    }
    parts |= column_profiles(dataset, names, train, plan.info.token)
    np.savez_compressed(file := io.BytesIO(), **parts)
    return file.getvalue()


def rows_trained_on(file: bytes | None, plan: Plan, dataset: Dataset, among: np.ndarray) -> np.ndarray:
    """Marks those of the rows marked in `among` that the model with this file, from this plan, was trained on.

    Where rows repeat by nature, a new one may be marked beside those that were. But none is marked unless more match
    than chance explains.
    """
    held = dict(np.load(io.BytesIO(file))) if file else {}
    by_position = _marks_by_position(held.get("positions", plan.rows.order), plan, dataset)
    marks = by_position & among
    names = [*map(str, held.get("columns", [])[:-1]), dataset.summary.target]
    if not held or not set(names) <= set(dataset.frame):
        return marks
    digests = _digests(dataset.frame, names, plan.info.token)
    matches = np.isin(digests % held["cells"], held["fingerprints"]) & among
    is_reordered = not by_position.any() and digests[: dataset.summary.n_rows].sum() == held["whole_table"]
    is_known = is_reordered or _are_beyond_chance(digests[among & ~marks], held)
    return marks | matches if is_known else marks


def _are_beyond_chance(digests: np.ndarray, held: dict[str, np.ndarray]) -> bool:
    """A new row is among the training rows about as often as one of those has a twin (Good and Turing's estimate)."""
    distinct, size = np.unique(digests), len(held["positions"])
    # Rows without a twin may just be too few to show one. A larger table that has none says that they are rarer still.
    unseen = min(1, (len(digests) - len(distinct) + 1) * (size / max(len(digests), 1)) ** 2)
    share = min(1, (held["twins"] + (0 if held["has_measurement"] else unseen)) / size)
    natural = 2 * share / (1 + share)  # twice the odds, since tables drift
    chance = 1 - (1 - natural) * (1 - len(held["fingerprints"]) / held["cells"])
    found = np.isin(distinct % held["cells"], held["fingerprints"]).sum()
    return bool(stats.binom.sf(found - 1, len(distinct), chance) < _RISK)


def _marks_by_position(positions: np.ndarray, plan: Plan, dataset: Dataset) -> np.ndarray:
    """A record has hashes of whole columns, so its table is recognised if this one is it, or begins or ends with it."""
    theirs, size, marks = plan.info.data, dataset.summary.n_rows, np.zeros(len(dataset.frame), dtype=bool)
    used = {column.name: column.sha256 for column in theirs.columns if column.role in ("feature", "target")}
    names = [name for name in used if name in dataset.frame]
    for start in {0, size - theirs.n_rows} if theirs.n_rows <= size and len(names) >= 2 else ():
        found = column_hashes(dataset.frame[names].iloc[start : start + theirs.n_rows])
        if sum(found[name] == used[name] for name in names) >= max(2, len(names) / 2):
            marks[start + positions[positions < theirs.n_rows]] = True
    return marks


def _chance_of_agreeing(rows: pd.DataFrame) -> float:
    """That two rows are the same, if the columns were independent."""
    counts = (column.value_counts(dropna=False).to_numpy(float) for _, column in rows.items())
    return float(np.prod([(each @ (each - 1) + 1) / len(rows) ** 2 for each in counts]))


def _digests(frame: pd.DataFrame, names: Sequence[str], key: str) -> np.ndarray:
    """64 bits for each row, alike from a file and from a DataFrame of any dtypes. Saved models depend on each step."""
    mixed = np.zeros(len(frame), np.uint64)
    for name in names:
        column, is_missing = frame[name], frame[name].isna().to_numpy()
        if column.dtype.kind in "biuf":
            with np.errstate(over="ignore"):  # single precision, which some exports keep and no other loses
                values = column.to_numpy(float, na_value=0).astype(np.float32) + np.float32(0)
        elif column.dtype.kind == "M":
            values = pd.to_datetime(column, utc=True).dt.tz_localize(None).to_numpy("datetime64[s]")
        else:
            values = column.astype(str).to_numpy(object, na_value="")
        mixed = pd.util.hash_array(mixed ^ np.where(is_missing, np.uint64(1), pd.util.hash_array(values)))
    secret, rows = key.encode(), mixed.astype("<u8").view("V8").tolist()
    return np.frombuffer(b"".join(hashlib.blake2b(row, digest_size=8, key=secret).digest() for row in rows), "<u8")
