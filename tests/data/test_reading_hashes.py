"""The hash follows the values, and nothing else."""

import struct
from datetime import datetime
from hashlib import sha256

import numpy as np
import pandas as pd
import pytest

from tracked_harness.data.hashing import column_hashes, table_hash


def hashed(values):
    return column_hashes(pd.DataFrame({"x": values}))["x"]


@pytest.mark.parametrize(
    ("values", "documented"),
    [
        ([1.5, None, 3], b"number" + struct.pack("<2d", 1.5, 3)),
        (pd.array([1, None, 2**53 + 1], "Int64"), b"number" + struct.pack("<2d", 1, 2**53) + b"1:9007199254740993;"),
        (["é", None, "ab"], b"string" + struct.pack("<2q", 2, 2) + "éab".encode()),
        (
            [datetime(1970, 1, 2), None, datetime(1969, 12, 31, 23, 59, 59, 5)],
            b"date" + struct.pack("<4q", 86400, -1, 0, 5000),
        ),
    ],
)
def test_a_column_is_hashed_as_documented(values, documented):
    assert hashed(values) == sha256(struct.pack("<q", 3) + b"\0\1\0" + documented).hexdigest()


def test_a_table_is_hashed_as_documented():
    assert table_hash({"b": "1", "a": "2"}) == sha256(b'[["b","1"],["a","2"]]').hexdigest()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (np.int8([3, 0]), [3.0, -0.0]),
        ([2**60, 1], [2.0**60, 1.0]),
        ([True, False], [1.0, 0.0]),
        ([np.nan, 1], [-np.nan, 1]),
        (pd.Series([1, None], dtype=object), [1.0, np.nan]),
        (pd.Categorical(["b", None, "a"], categories=["b", "a", "z"]), pd.Series(["b", None, "a"], dtype=object)),
        (np.array(["2024-01-31"], "datetime64[s]"), pd.to_datetime(["2024-01-31T01:00+01:00"]).as_unit("ns")),
        ([np.nan, np.nan], [None, None]),
    ],
)
def test_the_dtype_does_not_count(one, other):
    assert hashed(one) == hashed(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [([2**53], [2**53 + 1]), ([1, 2], [2, 1]), (["ab", "c"], ["a", "bc"]), ([1], ["1"]), (["", "a"], [None, "a"])],
)
def test_every_value_counts(one, other):
    assert hashed(one) != hashed(other)
