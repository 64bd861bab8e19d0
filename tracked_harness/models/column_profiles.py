"""Notes a model's categories and scales, to tell later whether a column still means what it did in training."""

import hashlib
import io
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tracked_harness.algorithms.adapting.preparing import MOST_LEVELS, as_labels
from tracked_harness.data.dataset import Dataset

_COMMON = 0.1  # of the rows, for a level
_OTHER_UNITS = 8  # times as large or small, which takes in a factor of ten


def column_profiles(dataset: Dataset, names: Sequence[str], train: np.ndarray, key: str) -> dict[str, Any]:
    """Arrays that go by each column's place in `names`. Levels are hashed with the key."""
    profiles: dict[str, Any] = {}
    for place, name in enumerate(names):
        kind, values = dataset.summary.feature_kinds.get(name), dataset.frame[name].take(train)
        if kind == "category" and len(shares := _level_shares(values, key)) <= MOST_LEVELS:
            profiles[f"levels_{place}"] = shares.index.to_numpy("u8")
            profiles[f"is_common_{place}"] = (shares >= _COMMON).to_numpy()
        elif kind == "number" and len(_amounts(values)) >= len(values) / 2 and ((scale := _scale(values)) > 0).all():
            profiles[f"scale_{place}"] = np.array([float(f"{one:.2g}") for one in scale])
    return profiles


def changed_columns(file: bytes | None, dataset: Dataset, key: str) -> Iterator[tuple[str, str]]:
    """Each with what it now has."""
    held = dict(np.load(io.BytesIO(file))) if file else {}
    for place, name in enumerate(map(str, held.get("columns", ()))):
        if name in dataset.frame and (known := held.get(f"levels_{place}")) is not None:
            shares = _level_shares(dataset.frame[name], key)
            is_new = ~shares.index.isin(known)
            has_lost = is_new.all() or not np.isin(known[held[f"is_common_{place}"]], shares.index).all()
            if has_lost and shares[is_new].sum() >= _COMMON:
                yield name, "other labels"
        elif name in dataset.frame and (scale := held.get(f"scale_{place}")) is not None:
            ratios = _scale(dataset.frame[name]) / scale
            if (ratios >= _OTHER_UNITS).all() or (ratios <= 1 / _OTHER_UNITS).all():
                yield name, "numbers of another size"


def _level_shares(values: pd.Series, key: str) -> pd.Series:
    shares = pd.Series(as_labels(values)).value_counts(normalize=True)
    hashes = [
        hashlib.blake2b(level.encode(errors="replace"), digest_size=8, key=key.encode()) for level in shares.index
    ]
    return shares.set_axis(np.frombuffer(b"".join(one.digest() for one in hashes), "<u8"))


def _amounts(values: pd.Series) -> np.ndarray:
    """Zeros have no units, and a column that is mostly zeros shows too little of its scale."""
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
    return numbers[np.isfinite(numbers) & (numbers != 0)]


def _scale(values: pd.Series) -> np.ndarray:
    """The size and the spread of most values. A change of units moves both, and a trend moves one."""
    low, high = np.quantile(amounts, [0.1, 0.9]) if len(amounts := _amounts(values)) else (0, 0)
    return np.array([max(abs(low), abs(high)), high - low])
