"""Text files: encodings, separators, headers and rows that are not data."""

import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tracked_harness.data.hashing import column_hashes
from tracked_harness.data.reading import find_column, read_table
from tracked_harness.errors import InputError
from tracked_harness.spec import ReadOptions

CLEAN = "town,mass,count,kind\nZürich,1.5,1200,a\nSan José,22.25,7,b\nZürich,3.75,31000,a\n"
VALUES = {
    "town": ["Zürich", "San José", "Zürich"],
    "mass": [1.5, 22.25, 3.75],
    "count": [1200, 7, 31000],
    "kind": ["a", "b", "a"],
}
SEMICOLONS = CLEAN.replace(",", ";")
FORMS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   ").replace("San José", '"San José"'),
    "tabs above spaces": CLEAN.replace(",", "\t", 3).replace(",", "  ").replace("San José", '"San José"'),
    "doubled tabs": CLEAN.replace(",7", ",,7").replace(",", "\t").replace("San José", '"San José"'),
    "separator line": "sep=;\n" + SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands commas": CLEAN.replace("1200", '"1,200"').replace("31000", '"31,000"'),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1200", "1.200").replace("31000", "31.000"),
    "thousands spaces": CLEAN.replace("31000", "31\u00a0000"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "decomposed accent": CLEAN.replace("ü", "u\u0308", 1),
    "gzip": gzip.compress(CLEAN.encode()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip(),
    "spaces around cells": CLEAN.replace(",", " , "),
    "spaces around quotes": CLEAN.replace(",b", ', "b" '),
    "empty rows": "\n" + CLEAN.replace("b\n", "b\n\n   \n") + ",,,\n\n",
    "empty column": CLEAN.replace("\n", ",\n"),
    "separator after the data only": CLEAN.replace("a\n", "a,\n"),
    "title": "Towns, by kind\n\n" + CLEAN,
    "title that is the target": "Kind,,,\n,,,\n" + CLEAN,
    "comments": "# Exported: 2024-01-31\n# Source: survey\n" + CLEAN,
}


@pytest.fixture
def read(tmp_path):
    def read(content, target="kind", **options):
        path = tmp_path / "towns.dat"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**options), target)

    return read


@pytest.mark.parametrize("target", [" KIND ", "last", "3"])
@pytest.mark.parametrize("form", FORMS)
def test_every_way_of_saving_gives_the_same_table(read, form, target):
    table = read(FORMS[form], target)
    assert table.frame.to_dict("list") == VALUES
    assert table.kinds == {"town": "category", "mass": "number", "count": "number", "kind": "category"}
    assert (table.target, table.has_header) == ("kind", True)
    assert column_hashes(table.frame) == column_hashes(pd.DataFrame(VALUES))


def test_notes_say_what_was_decided_and_quote_no_cell(read):
    notes = read(("Survey\n" + FORMS["thousands points"].replace(";7;", ";?;")).encode("cp1252")).notes
    assert notes == (
        "The encoding is cp1252.",
        "The separator is the semicolon.",
        "Skipped 1 title line above the table.",
        "Read '?' as missing in 1 cell of 'count'.",
        "Read the comma as the decimal mark in 'mass'.",
        "Removed thousands marks in 'count'.",
    )
    assert read(CLEAN).notes == ()


@pytest.mark.parametrize(("target", "name"), [("last", "column_3"), ("1", "column_1"), (None, None)])
def test_a_file_without_a_header_loses_no_row(read, target, name):
    table = read(CLEAN.split("\n", 1)[1], target)
    assert table.frame["column_1"].tolist() == [1.5, 22.25, 3.75]
    assert (table.target, table.has_header) == (name, False)


@pytest.mark.parametrize("header", ["", "fold\n", "fold number\n"])
def test_a_column_of_fold_numbers_needs_no_header(read, header):
    assert read(header + "0\n1\n2\n0\n", None).frame.iloc[:, 0].tolist() == [0, 1, 2, 0]


@pytest.mark.parametrize(
    ("content", "target"),
    [
        ("red,cat\nblue,dog\ngreen,cow\n", "last"),
        ("0,1,2\n0.5,0.7,1\n0.1,0.2,0\n", "last"),
        ("2019,kind\n" + "1.5,a\n2.5,b\n" * 5, "last"),
        ("town,2019\nOslo,5\nLima,7\n", "2019"),
    ],
)
def test_a_doubtful_first_row_is_left_to_the_user(read, content, target):
    with pytest.raises(InputError, match=r"line 1 of towns.dat.*--header or --no-header"):
        read(content, target)
    assert len(read(content, target, header=True).frame) == content.count("\n") - 1
    assert len(read(content, "last", header=False).frame) == content.count("\n")


def test_a_column_named_with_digits_wins_over_the_position(read):
    assert read("a,b,0\n1,2,3\n4,5,6\n", "0", header=True).target == "0"


def test_a_position_counts_the_empty_columns_of_the_file(read):
    table = read("5,,7,1\n6,,9,0\n", "2")
    assert table.frame[table.target].tolist() == [7, 9]


def test_a_label_given_as_the_target_is_not_taken_for_the_header(read):
    with pytest.raises(InputError, match="seems to have no header"):
        read("1.5,a\n2.5,b\n3.5,b\n", "b")


def test_a_target_may_share_its_name_with_a_label(read):
    assert read("size,spam\n4,spam\n9,ham\n", "spam").frame["spam"].tolist() == ["spam", "ham"]


def test_unnamed_and_empty_columns_and_rows_without_a_target_stay(read):
    table = read(",note,kind\n0,,a\n1,,\n2,,b\n")
    assert table.kinds == {"column_0": "number", "note": "empty", "kind": "category"}
    assert table.frame["kind"].isna().tolist() == [False, True, False]


LONG = "town,x,y,kind\n" + "".join(f"t{n % 2},{n}.5,{10 * n},k{n % 2}\n" for n in range(1, 7))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n\n", "is empty"),
        ("x,kind\n", "no rows"),
        ("x,kind\n1,a\n\n2,b,c\n3,a\n", r"Line 4 of towns.dat has 3 cells, but the header has 2.*--separator"),
        ("x,y,kind\n1,2,a\n2,b\n3,4,a\n", "Line 3 of towns.dat has 2 cells"),
        ('x,kind\n1,a\n2,"b\n3,a\n4,b\n', "quote that opens on line 3"),
        ('x,kind\n1,"a\n2,"b"\n3,a\n', "quote that opens on line 2"),
        ('x,y,kind\n1,2,"a\nb"\n3,4,c\n5,oops,c\n', "'oops' on line 5"),
        ("x,x,kind\n1,2,a\n", "named 'x', at positions 0 and 1"),
        ("x,kinds\n1,a\n", "Did you mean 'kinds'"),
        ("x,kind\nu,a\nx,kind\nv,b\n", "names appear again on line 3"),
        (LONG + "Total,24,210,\n", "'Total' on line 8.*totals row"),
        (LONG + ",24,210,\n", "line 8 of towns.dat are the totals"),
        (LONG + "Mean,4,35,\n", "'Mean' on line 8"),
        (LONG + "Source: a survey,,,\n", "line 8.*a note"),
        (LONG.replace("kind\n", "kind\nTotal,24,210,\n"), "'Total' on line 2"),
        (LONG.replace("kind\n", "kind\n,mm,kg,\n"), "'mm' on line 2.*units"),
        ("<!DOCTYPE html><p>Sign in</p>", "web page"),
        (b"\x89PNG\0\0\0", "not text"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged or incomplete gzip"),
        (b"PK\x03\x04junk", "damaged or incomplete zip or xlsx"),
        (b"PAR1\x15junk", "damaged or incomplete Parquet"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def messages(separator, changed):
    texts = [changed.get(n, f"note {n} for you") for n in range(12)]
    return texts, f"kind{separator}text\n" + "".join(f"k{n % 2}{separator}{text}\n" for n, text in enumerate(texts))


STRAY_QUOTES = [{3: '"wait'}, {0: '"wait', 5: 'he said"'}, {2: '"wait', 4: 'a "b" c', 9: '"so" it is'}]


@pytest.mark.parametrize("changed", [*STRAY_QUOTES, {3: '"wait', 4: 'here"'}])
def test_a_quote_that_would_swallow_rows_is_text_between_tabs(read, changed):
    texts, content = messages("\t", changed)
    table = read(content)
    assert table.frame["text"].tolist() == texts
    assert f"the one on line {min(changed) + 2} " in table.notes[-1]


@pytest.mark.parametrize("separator", ",;|")
@pytest.mark.parametrize("changed", STRAY_QUOTES)
def test_a_quote_that_would_swallow_rows_stops_other_files(read, separator, changed):
    with pytest.raises(InputError, match=f"quote that opens on line {min(changed) + 2} "):
        read(messages(separator, changed)[1])


@pytest.mark.parametrize(("separator", "cell"), [("\t", "Dear Ann\nsee you"), (",", "1 High St\nLeeds, UK")])
def test_a_real_line_break_stays_in_its_cell(read, separator, cell):
    table = read(messages(separator, {3: f'"{cell}"'})[1])
    assert (len(table.frame), table.frame["text"][3]) == (12, cell)


def test_a_first_label_that_recurs_shows_that_there_is_no_header(read):
    texts, content = messages("\t", {})
    assert read(content.split("\n", 1)[1], "0").frame["column_1"].tolist() == texts
    named_like_a_label = content.replace("kind", "k1")
    assert read(named_like_a_label, "k1").frame["text"].tolist() == texts
    with pytest.raises(InputError, match="--header or --no-header"):
        read(named_like_a_label, "0")


def test_numbers_lined_up_with_spaces_before_a_tab_are_columns(read):
    table = read('18.0   8   307.0\t"red van"\n9.5    4   98.0\t"old car"\n', "0")
    assert table.frame.to_numpy().tolist() == [[18, 8, 307, "red van"], [9.5, 4, 98, "old car"]]


def test_a_doubled_tab_is_padding_only_where_it_makes_a_cell_too_many(read):
    rows = "".join(f"{n}.5\t{n}\t{n % 2}\n" for n in range(300))
    assert read(rows + "7.5\t\t8\t1\n", "last").frame.iloc[-1].tolist() == [7.5, 8, 1]
    assert read(rows + "7.5\t\t1\n", "last").frame.iloc[-1].isna().tolist() == [False, True, False]
    with pytest.raises(InputError, match=r"Line 302 of towns.dat has 4 cells"):
        read(rows + "7.5\t\t1\n7.5\t\t8\t1\n", "last")


def test_a_label_called_total_can_be_kept(read):
    assert len(read(LONG + "Total,2,3,k0\n", text="town").frame) == 7


def test_the_separator_can_be_given(read):
    assert read("x:kind\n1:a\n", separator=":").frame.to_dict("list") == {"x": [1], "kind": ["a"]}
    with pytest.raises(InputError, match="--separator"):
        read(CLEAN, separator="::")


def test_columns_are_found_forgivingly_but_never_guessed():
    assert find_column(" churn", ["id", "Churn"], "customers.csv") == "Churn"
    assert find_column("a", ["A", "a"], "customers.csv") == "a"
    with pytest.raises(InputError, match=r"^Column 'churn_' is not in customers.csv. Did you mean 'Churn'\?$"):
        find_column("churn_", ["id", "Churn"], "customers.csv")
    with pytest.raises(InputError, match="could be any of 'AB', 'Ab'"):
        find_column("ab", ["AB", "Ab"], "customers.csv")


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    rows=st.lists(
        st.tuples(
            st.floats(allow_nan=False),
            st.integers(-(2**63), 2**63 - 1),
            st.text('aé字,;"\t\n ', max_size=6).map("<{}>".format),
        ),
        min_size=1,
        max_size=4,
    ),
    separator=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_what_the_csv_module_writes_is_read_back_exactly(tmp_path_factory, rows, separator, line_end, encoding):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=line_end).writerows([("x", "n", "kind"), *rows])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode(encoding))
    frame = read_table(path, ReadOptions(decimal="."), "kind").frame
    assert list(frame.itertuples(index=False, name=None)) == rows


def ledger(label, above=False, seed=0):
    random, lines = np.random.default_rng(seed), ["town,mass,count,kind"]
    for town in ("Bern", "Chur", "Sion", "Thun"):
        rows = np.c_[random.normal(50, 9, 4).round(2), random.integers(1, 9, 4)]
        own = [f"{town},{mass},{count:.0f},{'ab'[place % 2]}" for place, (mass, count) in enumerate(rows)]
        total = f"{label.format(town)},{rows[:, 0].sum():.2f},{rows[:, 1].sum():.0f},a"
        lines += [total, *own] if above else [*own, total]
    return "\n".join([lines[0], *["Zug,1.5,2,b"] * above, *lines[1:], *["Zug,1.5,2,b"] * (not above), ""])


@pytest.mark.parametrize("label", ["Subtotal", "{} Total", "Total for {}:", "Zwischensumme", ""])
@pytest.mark.parametrize(("above", "line"), [(False, 6), (True, 3)])
def test_subtotals_within_a_table_are_refused_unless_they_are_vouched_for(read, label, above, line):
    with pytest.raises(InputError, match=f"line {line} of towns.dat add up.*--text 'town'"):
        read(ledger(label, above))
    assert len(read(ledger(label, above), text="town").frame) == 21


@pytest.mark.parametrize("seed", range(20))
def test_a_label_or_a_gap_beside_small_counts_is_no_subtotal(read, seed):
    random = np.random.default_rng(seed)
    towns = random.choice(["Total", "Shell", "Esso", "Agip", "Avia", ""], 60)
    rows = [f"{town},{','.join(map(str, random.integers(0, 5, 6)))},{'ab'[at % 2]}" for at, town in enumerate(towns)]
    assert (
        len(read("\n".join(["town,a,b,c,d,e,f,kind", "Esso,1,1,1,1,1,1,a", *rows, "Esso,1,1,1,1,1,1,b"])).frame) == 62
    )


@pytest.mark.parametrize("total", [",{:.2f},a", "Total,{:.0f},a"])
def test_subtotals_with_a_blank_year_or_a_rounded_sum_are_refused(read, total):
    lines, prefix = ["year,mass,kind"], "FY" * total.startswith("Total")
    for year, masses in enumerate(np.random.default_rng(0).normal(50, 9, (5, 4)).round(2), 2020):
        lines += [*(f"{prefix}{year},{mass},b" for mass in masses), total.format(masses.sum())]
    with pytest.raises(InputError, match=r"line 6 of towns\.dat add up"):
        read("\n".join(lines[:-1]))
