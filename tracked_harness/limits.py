"""The largest input that is accepted. docs/limits.md lists these."""

from tracked_harness.errors import InputError

FILE_BYTES = 2_000_000_000
ROWS = 10_000_000
COLUMNS = 25_000
CELLS = 250_000_000
SHUFFLED_COLUMNS = 1_000
CLASSES = 200
ALGORITHMS = 200
SEGMENT_LEVELS = 100
SEGMENTS = 1_000
SPLITS = 10_000
FITS = 500_000
STORED_VALUES = 500_000_000
DIAGNOSTICS = 100
DIAGNOSTIC_BYTES = 20_000_000
SPEC_BYTES = 200_000
SPEC_DEPTH = 20
SPEC_VALUES = 50_000


def enforce(count: int, limit: int, what: str, remedy: str) -> None:
    if count > limit:
        raise InputError(f"{count:,} {what} are more than the limit of {limit:,}. {remedy}")
