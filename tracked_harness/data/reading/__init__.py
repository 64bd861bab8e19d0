"""A file, a URL, a DataFrame or an array → Table. docs/files.md says what is understood and what stops."""

from tracked_harness.data.reading.names import find_column
from tracked_harness.data.reading.reader import read_cells, read_table

__all__ = ["find_column", "read_cells", "read_table"]
