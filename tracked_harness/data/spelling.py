"""How a column's cells are written."""

from dataclasses import dataclass


@dataclass
class Spelling:
    """What the reading settled about one column. A few later cells could not settle it again."""

    decimal: str | None = None
    unit: str = ""
    groups_with_point: bool = False  # as in 4.380, which other programs read as 4.38
    date_order: str | None = None
    is_verbatim: bool = False  # words such as NA are labels
