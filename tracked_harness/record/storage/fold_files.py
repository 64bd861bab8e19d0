"""The files on a fold's run: its rows, and the fits from which another machine can resume."""

import json
from collections.abc import Sequence
from pathlib import Path

from pydantic_core import to_json

from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.errors import RecordError
from tracked_harness.record.record import reading
from tracked_harness.record.storage.fit_files import own_files, pack, same_fits, unpack
from tracked_harness.resampling.splits import Split

SPLIT_FILE, FITS_FILE = FOLD_FILES = ("split.json", "fits.npz")
_MOST_LISTED = 50


def fold_files(split: Split, fits: Sequence[Fit]) -> dict[str, bytes]:
    # Listing the training rows of every leave-one-out split would take space in the square of the rows.
    is_listed = split.n_train <= _MOST_LISTED * max(split.n_test, 5)
    rows = {
        "split": split.index,
        "repeat": split.repeat,
        "fold": split.fold,
        "train": split.train.tolist() if is_listed else "listed in the study's splits.parquet",
        "test": split.test.tolist(),
    }
    return {SPLIT_FILE: to_json(rows), FITS_FILE: pack(fits), **own_files(fits)}


def holds(path: Path, split: Split, fits: Sequence[Fit]) -> bool:
    """Whether one of a fold's files has these rows or fits, whatever its bytes."""
    try:
        with reading(path.name):
            if path.name == FITS_FILE:
                return same_fits(unpack(path.read_bytes()), fits)
            rows = json.loads(path.read_bytes())
            train_agrees = isinstance(rows["train"], str) or rows["train"] == split.train.tolist()
            return train_agrees and rows["test"] == split.test.tolist()
    except RecordError:
        return False
