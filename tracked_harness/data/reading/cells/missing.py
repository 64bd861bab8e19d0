"""The ways to write that a value is missing."""

import re
from collections.abc import Iterable

# Matched with their letter case: "Na" is sodium and "Nan" a name. "None" is a level, as in "no garage".
MARKERS = (
    *("?", "NA", "N/A", "n/a", "NaN", "nan", "NAN", "NaT", "<NA>", "NULL", "null", "\\N"),
    *("#N/A", "#NA", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
)
# What pd.read_csv takes for a missing value unless it is told otherwise.
LOST_BY_PANDAS = frozenset(
    (
        *("", "None", "NA", "N/A", "n/a", "NaN", "nan", "-NaN", "-nan", "<NA>", "NULL", "null"),
        *("#N/A", "#N/A N/A", "#NA", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"),
    )
)


def numeric_markers(words: Iterable[str]) -> list[str]:
    """Those that are matched as numbers, so that -999 also stands for -999.0."""
    return [word for word in words if re.fullmatch(r"-?([0-9]+(\.[0-9]*)?|inf)", word)]
