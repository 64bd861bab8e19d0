"""Workbooks, Parquet, ARFF, URLs and objects in memory, and the limits on their size."""

import gzip
import threading
from datetime import date, datetime
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import openpyxl
import pandas as pd
import pytest

from tracked_harness import limits
from tracked_harness.data.hashing import column_hashes
from tracked_harness.data.reading import read_table
from tracked_harness.errors import InputError
from tracked_harness.spec import ReadOptions

PLAIN = ReadOptions()
CSV = "size,day,paid,kind\n1.5,2024-01-31,true,a\n ,2024-02-01,false,b\n3,2024-02-02,true,\n"
ARFF = """% Orders
@RELATION orders
@attribute size integer
@attribute 'day' date "yyyy-MM-dd"
@attribute paid {true, false}
@attribute kind {a, b}
@data
1.5,2024-01-31,true,a
?,2024-02-01,false,b
3,2024-02-02,true,?
"""
NAMES = ["size", "day", "paid", "kind"]
ROWS = [[1.5, date(2024, 1, 31), True, "a"], [None, date(2024, 2, 1), False, "b"], [3, date(2024, 2, 2), True, None]]
FRAME = pd.DataFrame(ROWS, columns=NAMES).astype({"day": "datetime64[s]"})
FILES = ["t.csv", "t.csv.gz", "t.arff", "t.xlsx", "t.parquet"]


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "t.csv").write_text(CSV)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(CSV.encode()))
    (tmp_path / "t.arff").write_text(ARFF)
    offset = [[None, *row] for row in [NAMES, *ROWS]]
    save_workbook(tmp_path / "t.xlsx", about=[["Orders by"], ["kind"]], orders=[[], [None, "Orders"], [], *offset])
    FRAME.set_axis([7, 3, 5]).to_parquet(tmp_path / "t.parquet")
    return tmp_path


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_table(folder, name):
    table = read_table(str(folder / name), PLAIN, "Kind")
    assert table.kinds == {"size": "number", "day": "date", "paid": "boolean", "kind": "category"}
    assert column_hashes(table.frame) == column_hashes(FRAME)
    assert table.source == str((folder / name).resolve())


def test_the_strings_of_a_dataframe_are_typed_like_a_file_and_the_original_is_untouched(folder):
    frame = pd.read_csv(folder / "t.csv").set_axis([9, 4, 2])
    before = frame.copy()
    table = read_table(frame, PLAIN, "kind")
    assert column_hashes(table.frame) == column_hashes(FRAME)
    assert (table.source, list(table.frame.index)) == ("DataFrame", [0, 1, 2])
    pd.testing.assert_frame_equal(frame, before)


def test_numeric_and_categorical_columns_are_kept_without_a_copy():
    frame = pd.DataFrame({0: np.float32([1, 2]), 1: np.int8([3, 4]), "y": pd.Categorical([1, 2])})
    table = read_table(frame, PLAIN, "y")
    assert table.frame.dtypes.astype(str).to_dict() == {"0": "float32", "1": "int8", "y": "category"}
    assert np.shares_memory(table.frame["0"].to_numpy(), frame[0].to_numpy())


@pytest.mark.parametrize(
    ("column", "kind", "first", "dtype"),
    [
        (pd.array([1, None], "Int64"), "number", 1, "f"),
        (pd.array([1, 2], "int64[pyarrow]"), "number", 1, "i"),
        (pd.array([True, None], "boolean"), "boolean", 1, "f"),
        ([True, None], "boolean", 1, "f"),
        (pd.arrays.SparseArray([2.5, np.nan]), "number", 2.5, "f"),
        (pd.to_timedelta(["2min", None]), "number", 120, "f"),
        (pd.to_datetime(["2024-01-31T02:00+02:00", None]), "date", datetime(2024, 1, 31), "M"),
        (pd.period_range("2024-01", periods=2, freq="M"), "date", datetime(2024, 1, 1), "M"),
        (pd.array([2**53 + 1, None], "Int64"), "category", "9007199254740993", "O"),
    ],
)
def test_other_dtypes_become_plain_ones(column, kind, first, dtype):
    table = read_table(pd.DataFrame({"x": column}), PLAIN, None)
    assert (table.kinds["x"], table.frame["x"][0], table.frame["x"].dtype.kind) == (kind, first, dtype)


@pytest.mark.parametrize("rows", [[[1.5, "a"], [2, "b"]], np.array([["1.5", "a"], ["2", "b"]])])
def test_rows_and_arrays_have_no_header(rows):
    table = read_table(rows, PLAIN, "last")
    assert table.frame.to_dict("list") == {"column_0": [1.5, 2], "column_1": ["a", "b"]}
    assert (table.target, table.source, table.has_header) == ("column_1", "array", False)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([[1, 2], [3]], "Row 1 of the data has 1 cell"),
        ([1, 2], "Row 0 of the data is"),
        ([], "no rows"),
        (np.zeros(3), r"shape \(3,\)"),
        (None, "Give a path"),
        (pd.DataFrame({"x": [[1], [2]]}), "holds a list"),
        (pd.DataFrame({"x": [1j]}), "complex"),
        ("no-such-file.csv", "There is no file"),
        (".", "is a folder"),
    ],
)
def test_what_is_not_a_table_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        read_table(source, PLAIN, "last")


def test_several_sheets_with_the_target_are_listed(tmp_path):
    path = save_workbook(tmp_path / "t.xlsx", north=[["x", "y"], [1, "a"]], south=[["x", "y"], [2, "b"]])
    with pytest.raises(InputError, match=r"'north', 'south'.*--sheet"):
        read_table(path, PLAIN, "y")
    assert read_table(path, ReadOptions(sheet="South"), "y").frame["x"].tolist() == [2]
    with pytest.raises(InputError, match="Did you mean 'south'"):
        read_table(path, ReadOptions(sheet="sout"), "y")


def test_a_stray_word_in_a_sheet_is_placed_by_its_row(tmp_path):
    path = save_workbook(tmp_path / "t.xlsx", data=[[], ["x", "y"], [1.5, "a"], [], ["oops", "b"], [2.5, "a"]])
    with pytest.raises(InputError, match="'oops' on row 5 of sheet 'data'"):
        read_table(path, PLAIN, "y")


def test_nominal_arff_columns_are_labels_even_in_digits(tmp_path):
    header = "@relation r\n@attribute class {1,2,U}\n@data\n"
    (tmp_path / "t.arff").write_text(header + "1\n2\n")
    assert read_table(tmp_path / "t.arff", PLAIN, "class").frame["class"].tolist() == ["1", "2"]
    (tmp_path / "t.arff").write_text(header + "1\n7\n")
    with pytest.raises(InputError, match="line 5"):
        read_table(tmp_path / "t.arff", PLAIN, "class")


def test_a_url_is_fetched_and_its_secrets_are_never_shown(folder):
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        host = f"127.0.0.1:{server.server_port}"
        try:
            table = read_table(f"http://ann:hunter2@{host}/t.csv?token=two hunter2", PLAIN, "kind")
            with pytest.raises(InputError, match="404") as refusal:
                read_table(f"http://ann:hunter2@{host}/gone.csv?token=hunter2", PLAIN, "kind")
        finally:
            server.shutdown()
    assert (table.source, len(table.frame)) == (f"http://{host}/t.csv", 3)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(("limit", "size"), [("ROWS", 2), ("COLUMNS", 3), ("CELLS", 11), ("FILE_BYTES", 50)])
def test_every_format_keeps_to_the_limits(folder, monkeypatch, name, limit, size):
    monkeypatch.setattr(limits, limit, size)
    with pytest.raises(InputError, match=f"more than the limit of {size}"):
        read_table(folder / name, PLAIN, "kind")


def test_the_limit_on_bytes_holds_after_unpacking(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 20_000)
    (tmp_path / "t.gz").write_bytes(gzip.compress(b"x,y\n" + b"1,a\n" * 10_000))
    for path in (tmp_path / "t.gz", save_workbook(tmp_path / "t.xlsx", data=[["x", "y"]] + [[1, "a"]] * 300)):
        with pytest.raises(InputError, match="once unpacked"):
            read_table(path, PLAIN, "y")


def downloaded(body, headers):
    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
            self.wfile.write(f"HTTP/1.0 200 OK\r\n{lines}\r\n".encode() + body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        return read_table(f"http://127.0.0.1:{server.server_port}/t", PLAIN, "kind").frame


def test_a_download_is_read_whole_or_not_at_all():
    text = "size,kind\n" + "".join(f"{row * 7919 % 1000},{'ab'[row % 2]}\n" for row in range(900))
    packed = gzip.compress(text.encode())
    assert len(downloaded(packed, {"Content-Encoding": "gzip"})) == 900
    with pytest.raises(InputError, match="incomplete gzip"):
        downloaded(packed[:-200], {"Content-Encoding": "gzip"})
    with pytest.raises(InputError, match="could not be fetched"):
        downloaded(text.encode(), {"Content-Length": len(text) + 6})


@pytest.mark.parametrize(
    ("word", "encoding", "declared"),
    [
        ("да", "koi8-r", "KOI8-R"),
        ("はい", "shift_jis", '"Shift_JIS"'),
        ("né", "utf-8", "koi8-r"),
        ("€", "cp1252", "ISO-8859-1"),
    ],
)
def test_a_download_is_read_in_its_charset_unless_that_is_only_the_servers_default(word, encoding, declared):
    frame = downloaded(f"size,kind\n1,{word}\n".encode(encoding), {"Content-Type": f"text/csv; charset={declared}"})
    assert frame.kind.tolist() == [word]


@pytest.mark.parametrize("version", [114, 118])
def test_stata_codes_that_share_a_label_stay_apart(version):
    labels = {"kind": {1: "yes", 7: "refused", 9: "refused"}}
    pd.DataFrame({"kind": [1, 7, 9]}).to_stata("t.dta", write_index=False, value_labels=labels, version=version)
    assert read_table("t.dta", PLAIN, "kind").frame.kind.tolist() == ["yes", "refused (7)", "refused (9)"]


@pytest.mark.parametrize(
    "text", ['"size","kind"\n"Fiat",1.5,"a"\n"Opel",2,"b"\n', "size\tkind\nFiat\t1.5\ta\nOpel\t2\tb\n"]
)
def test_the_row_names_that_r_writes_are_a_column_without_a_name(tmp_path, text):
    (tmp_path / "t").write_text(text)
    expected = {"column_0": ["Fiat", "Opel"], "size": [1.5, 2], "kind": ["a", "b"]}
    assert read_table("t", PLAIN, "kind").frame.to_dict("list") == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"id,size,kind\n1,0,5,a\n2,1,5,b\n", "has 4 cells"),
        (b"$FL3@(#) IBM" + bytes(99), "SPSS.*Save it as CSV"),
        (b"HEADER RECORD*******LIBV8   HEADER RECORD!!!!!!!", "SAS.*Save it as CSV"),
    ],
)
def test_what_only_looks_like_a_table_is_refused_by_its_cause(tmp_path, content, cause):
    (tmp_path / "t").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_table("t", PLAIN, "kind")
