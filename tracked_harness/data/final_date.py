"""A final test that begins on a date."""

import pandas as pd

from tracked_harness.data.rows import Rows
from tracked_harness.errors import InputError


def set_aside_from(rows: Rows, opening: str, times: pd.Series | None) -> Rows:
    """Mark the rows of this date and later. Times with a zone have been read as UTC."""
    if times is None or not pd.api.types.is_datetime64_any_dtype(times):
        raise InputError("A date for --final-test needs a column of dates. Name it with --time, or give a share.")
    first, known = pd.Timestamp(opening), times.iloc[rows.order]
    first = first.tz_convert(None) if first.tz else first
    final = rows.order[(known >= first).to_numpy()]
    if not 0 < len(final) < len(rows.order):
        raise InputError(
            f"A final test from {opening} would take {'every' if len(final) else 'no'} row. The dates run from "
            f"{known.min():%Y-%m-%d} to {known.max():%Y-%m-%d}; give one between them."
        )
    return rows.with_final_test(final)
