"""The ways to write that a value is missing."""

# Matched with their letter case: "Na" is sodium and "Nan" a name. "None" is a level, as in "no garage".
MARKERS = (
    *("?", "NA", "N/A", "n/a", "NaN", "nan", "NAN", "NaT", "<NA>", "NULL", "null", "\\N"),
    *("#N/A", "#NA", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
)
