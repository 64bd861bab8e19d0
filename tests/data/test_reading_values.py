"""What a column of cells becomes."""

import csv
from datetime import datetime
from math import inf

import pandas as pd
import pytest

from tracked_harness.data.reading import read_table
from tracked_harness.errors import InputError
from tracked_harness.spec import ReadOptions


@pytest.fixture
def read(tmp_path):
    def read(cells, like=None, delimiter=",", **options):
        with (tmp_path / "t.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=delimiter).writerows([("x", "y"), *((cell, "a") for cell in cells)])
        return read_table(tmp_path / "t.csv", ReadOptions(**options), "y", like)

    return read


def values(table):
    return [None if pd.isna(value) else value for value in table.frame["x"]]


@pytest.mark.parametrize(
    ("cells", "expected", "dtype"),
    [
        (["1", "-2", "+3", "007"], [1, -2, 3, 7], "int64"),
        (["9007199254740993", "1"], [2**53 + 1, 1], "int64"),
        (["18446744073709551615", "1"], [2**64 - 1, 1], "uint64"),
        (["0.30000000000000004", "1E-3", ".5", "-inf"], [0.1 + 0.2, 0.001, 0.5, -inf], "float64"),
        (["1", "?", "NA", "#N/A", " ", "", "#DIV/0!"], [1, *[None] * 6], "float64"),
        (["1.234", "2.500"], [1.234, 2.5], "float64"),
        (["1,234", "2,5"], [1.234, 2.5], "float64"),
        (["1,234", "2.5"], [1234, 2.5], "float64"),
        (["1,234,567", "12,34,567", "1'000"], [1234567, 1234567, 1000], "int64"),
        (["(1.5)", "2.5-", "−3.5", "4"], [-1.5, -2.5, -3.5, 4], "float64"),
        (["$1,200.50", "-$3", "$-4"], [1200.5, -3, -4], "float64"),
        (["5 kg", "7.5 kg", ""], [5, 7.5, None], "float64"),
        (["TRUE", "false", "True"], [True, False, True], "bool"),
        (["true", "", "false"], [1, None, 0], "float64"),
    ],
)
def test_numbers_and_booleans_are_exact(read, cells, expected, dtype):
    table = read(cells)
    assert (values(table), table.frame["x"].dtype) == (expected, dtype)
    assert table.kinds["x"] == ("boolean" if cells[0].lower() == "true" else "number")


@pytest.mark.parametrize(
    "cells",
    [
        ["Yes", "No", "Yes"],
        ["None", "Brick", "Na"],
        ["1", "2", "3", "U", "3", "3", "U", "2", "1"],
        ["0x1F", "0x20"],
        ["1.2.10", "1.3.11"],
        ["2010-11", "2011-12", "2012-13"],
        ["1 star", "2 stars", "3 stars", "4 stars"],
        ["123456789012345678901", "123456789012345678902"],
        [str(1000 + n) if n % 4 else f"PC {n}" for n in range(40)],
    ],
)
def test_labels_stay_as_they_are(read, cells):
    table = read(cells)
    assert (values(table), table.kinds["x"]) == (cells, "category")


def test_free_text_is_wordy_and_mostly_distinct(read):
    assert read(["It came late again", "Would buy once more", "not what I ordered"]).kinds["x"] == "text"
    assert read(["No internet service"] * 3).kinds["x"] == "category"


@pytest.mark.parametrize(
    ("cells", "hour"),
    [
        (["2024-01-31", "2024-02-01"], 0),
        (["2024/1/31", "2024/02/01"], 0),
        (["31/01/2024", "01/02/2024"], 0),
        (["31.01.24", "01.02.24"], 0),
        (["1/31/2024", "2/1/24"], 0),
        (["31 Jan 2024", "01-FEB-24"], 0),
        (["January 31st, 2024", "Thu, Feb 1 2024"], 0),
        (["2024-01-31T14:00:00.000Z", "2024-02-01 14:00"], 14),
        (["2024-01-31T19:30:00+05:30", "2024-02-01T10:00:00-0400"], 14),
        (["1/31/2024 2:00 PM", "2/1/2024 02:00:00 pm"], 14),
        (["1/31/2024 12:00 AM", "2/1/2024"], 0),
    ],
)
def test_the_usual_spellings_of_dates_agree(read, cells, hour):
    table = read([*cells, "NA"])
    assert values(table) == [datetime(2024, 1, 31, hour), datetime(2024, 2, 1, hour), None]
    assert table.kinds["x"] == "date"


@pytest.mark.parametrize(
    ("cells", "message", "options", "expected"),
    [
        (["01/02/2024"], "line 2.*--date-order dmy", {"date_order": "dmy"}, [datetime(2024, 2, 1)]),
        (["01/02/2024"], "line 2.*--date-order mdy", {"date_order": "mdy"}, [datetime(2024, 1, 2)]),
        (["5", "1,234"], "'1,234' on line 3.*--decimal", {"decimal": "."}, [5, 1234]),
        (["5", "1,234"], "'1,234' on line 3.*--decimal", {"decimal": ","}, [5, 1.234]),
        (["1.5", "oops", "2.5"], "'oops' on line 3.*--missing 'oops'", {"missing": "oops"}, [1.5, None, 2.5]),
        (["1", "0", "1", "0", "l"], "'l' on line 6.*--text 'x'", {"text": "X"}, ["1", "0", "1", "0", "l"]),
        (["2024-01-31", "soon"], "dates, but has 'soon' on line 3", {"missing": "soon"}, [datetime(2024, 1, 31), None]),
    ],
)
def test_what_is_ambiguous_stops_and_names_the_option_that_settles_it(read, cells, message, options, expected):
    with pytest.raises(InputError, match=message):
        read(cells)
    assert values(read(cells, **options)) == expected


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["1.234", "5"], {"delimiter": ";"}, "--decimal"),
        (["1.5", "2.5"], {"decimal": ","}, "--decimal"),
        (["13/01/2024", "01/14/2024"], {}, "'01/14/2024' on line 3"),
        (["13/01/2024"], {"date_order": "mdy"}, "month first"),
        (["2024-02-28", "2024-02-30"], {}, "'2024-02-30' on line 3"),
        ([f"{n}.5" for n in range(99)] + ["none"] * 200, {}, "'none' on line 101"),
        ([f"{n} kg" for n in range(30)] + ["300 g"], {}, "'300 g' on line 32"),
    ],
)
def test_values_that_contradict_each_other_or_the_options_stop(read, cells, options, message):
    with pytest.raises(InputError, match=message):
        read(cells, **options)


def test_labels_that_are_nearly_alike_stop_only_a_target_or_a_group():
    frame = pd.DataFrame({"meal": ["Not given", "Hot", "Not Given"], "y": [1, 2, 3]})
    table = read_table(frame, ReadOptions(), "y")
    assert table.frame["meal"].tolist() == frame["meal"].tolist()
    assert table.notes == ("Kept labels apart that differ only in letter case, in 'meal'.",)
    for roles in ({"target": "meal"}, {"target": "y", "group": "Meal"}):
        with pytest.raises(InputError, match=r"'Not given' on row 0.*'Not Given' on row 2.*--text 'meal'"):
            read_table(frame, ReadOptions(), **roles)
        assert read_table(frame, ReadOptions(text="meal"), **roles).frame["meal"].nunique() == 3


def test_one_message_names_every_ambiguous_column():
    weights = {f"weight {n}": [*(f"{n} kg" for n in range(29)), "300 g"] for n in range(15)}
    frame = pd.DataFrame({"day": "01/02/2024", "price": "1,234", "fine": 1.5, **weights, "y": "a"})
    with pytest.raises(InputError, match=r"--date-order.*--decimal.*'300 g'") as refusal:
        read_table(frame, ReadOptions(), "y", dropped=["weight 3"])
    assert [name for name in frame if f"'{name}'" not in str(refusal.value)] == ["fine", "weight 3", "y"]


def test_text_keeps_zeros_and_missing_markers(read):
    assert values(read(["007", "NA", ""], text="x")) == ["007", "NA", None]


def test_a_number_can_mark_missing_values(read):
    assert values(read(["-999", "2", "-999.0"], missing="-999")) == [None, 2, None]


def test_a_second_file_takes_the_kinds_of_the_first(read):
    labels, numbers = read(["A1", "07", "B2"]), read(["1.5", "2"])
    assert values(read(["07", "12"], like=labels)) == ["07", "12"]
    assert read(["", "NA"], like=numbers).kinds["x"] == "number"
    with pytest.raises(InputError, match="holds numbers, but has 'low' on line 2"):
        read(["low", "high"], like=numbers)
