"""SHA-256 of a table's values, the same for any dtype, pandas version and machine. docs/record.md has the bytes."""

import hashlib
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_THREADS = 2  # each holds a few copies of its column
_NUMERIC = ("integer", "floating", "mixed-integer-float", "boolean")


def column_hashes(frame: pd.DataFrame) -> dict[str, str]:
    with ThreadPoolExecutor(_THREADS) as threads:
        hashes = threads.map(_column_hash, [column for _, column in frame.items()])
    return dict(zip(map(str, frame.columns), hashes, strict=True))


def table_hash(column_hashes: dict[str, str]) -> str:
    """The order of the columns counts, since it changes what a seeded model does."""
    pairs = json.dumps(list(column_hashes.items()), separators=(",", ":"))
    return hashlib.sha256(pairs.encode()).hexdigest()


def frame_hash(frame: pd.DataFrame) -> str:
    return table_hash(column_hashes(frame))


def row_digests(matrix: Any) -> np.ndarray:
    """For each row of a canonical CSR matrix, 52 bits of its SHA-256 as a number between 0 and 1."""
    places, values = matrix.indices.astype("<i8"), matrix.data.astype("<f8")
    width = matrix.shape[1].to_bytes(8, "little")
    digests = b"".join(
        hashlib.sha256(width + places[start:stop].tobytes() + values[start:stop].tobytes()).digest()[:8]
        for start, stop in pairwise(matrix.indptr)
    )
    return (np.frombuffer(digests, ">u8") >> 12) / 2**52


def _column_hash(column: pd.Series) -> str:
    is_missing = column.isna().to_numpy()
    digest = hashlib.sha256(len(column).to_bytes(8, "little") + is_missing.tobytes())
    if not is_missing.all():
        for part in _canonical(column[~is_missing] if is_missing.any() else column):
            digest.update(part)
    return digest.hexdigest()


def _canonical(present: pd.Series) -> Iterator[bytes]:
    if isinstance(present.dtype, pd.CategoricalDtype):
        present = present.astype(present.cat.categories.dtype)
    if present.dtype.kind in "biuf" or pd.api.types.infer_dtype(present) in _NUMERIC:
        return _numbers(present.to_numpy())
    if present.dtype == object:
        present = present.infer_objects()
    return _dates(present) if present.dtype.kind == "M" else _strings(present)


def _numbers(values: np.ndarray) -> Iterator[bytes]:
    floats = values.astype(np.float64) + 0.0  # adding zero turns -0.0 into 0.0
    yield b"number" + floats.astype("<f8").tobytes()
    if values.dtype.kind != "f":
        large = np.flatnonzero(np.isfinite(floats) & (np.abs(floats) >= 2**53))
        exact = zip(large.tolist(), map(int, values[large].tolist()), strict=True)
        yield "".join(f"{position}:{value};" for position, value in exact if float(value) != value).encode()


def _dates(present: pd.Series) -> Iterator[bytes]:
    index = pd.DatetimeIndex(present)
    instants = (index if index.tz is None else index.tz_convert(None)).to_numpy()
    seconds = instants.astype("datetime64[s]")
    yield b"date" + seconds.astype("<i8").tobytes()
    yield (instants - seconds).astype("timedelta64[ns]").astype("<i8").tobytes()


def _strings(present: pd.Series) -> Iterator[bytes]:
    is_text = pd.api.types.infer_dtype(present) == "string"
    strings = pa.array(present if is_text else present.map(str), pa.large_string())
    if isinstance(strings, pa.ChunkedArray):
        strings = strings.combine_chunks()
    yield b"string" + pc.binary_length(strings).to_numpy().astype("<i8").tobytes()
    as_one_list = pa.LargeListArray.from_arrays([0, len(strings)], strings)
    yield pc.binary_join(as_one_list, pa.scalar("", pa.large_string()))[0].as_buffer().to_pybytes()
