"""JSON, Stata, zip and the corners of ARFF."""

import io
import json
import zipfile
from datetime import datetime

import pandas as pd
import pytest

from tracked_harness import limits
from tracked_harness.data.hashing import column_hashes
from tracked_harness.data.reading import read_table
from tracked_harness.errors import InputError
from tracked_harness.spec import ReadOptions

FRAME = pd.DataFrame({"mass": [0.1, None, 3.75], "town": ["Zürich", "Lima", None], "kind": ["a", "b", "a"]})
CSV, RECORDS = FRAME.to_csv(index=False), json.loads(FRAME.to_json(orient="records"))
LISTS = [list(FRAME), *(list(row.values()) for row in RECORDS)]


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def written(write, **settings):
    file = io.BytesIO()
    write(file, **settings)
    return file.getvalue()


FORMS = {
    "records": json.dumps(RECORDS),
    "indented records": json.dumps(RECORDS, indent=2),
    "records without their gaps": json.dumps([{key: cell for key, cell in row.items() if cell} for row in RECORDS]),
    "records in an answer": json.dumps({"count": 3, "results": RECORDS}),
    "lists of columns": json.dumps(FRAME.to_dict("list")),
    "pandas' default": FRAME.to_json(),
    "pandas' split": FRAME.to_json(orient="split"),
    "lists of rows": json.dumps(LISTS),
    "lines": FRAME.to_json(orient="records", lines=True),
    "lines from Windows": "\r\n\r\n".join(map(json.dumps, RECORDS)).encode("utf-8-sig"),
    "lines of lists": "\n".join(map(json.dumps, LISTS)),
    "Stata 114": written(FRAME.to_stata, write_index=False),
    "Stata 118": written(FRAME.astype({"kind": "category"}).to_stata, write_index=False, version=118),
    "zip": zipped({"t.csv": CSV}),
    "zip from a Mac": zipped({"d/": "", "d/t.csv": CSV, "d/.DS_Store": "\0", "__MACOSX/d/._t.csv": "\0"}),
    "zip of JSON": zipped({"t.json": json.dumps(RECORDS)}),
    "zip of a workbook": zipped({"t.xlsx": written(FRAME.to_excel, index=False, engine="openpyxl")}),
}


@pytest.fixture
def read(tmp_path):
    def read(content, target="kind", dropped=(), **options):
        (tmp_path / "t").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / "t", ReadOptions(**options), target, dropped=dropped)

    return read


@pytest.mark.parametrize("form", FORMS)
def test_every_format_gives_the_same_table(read, form):
    assert list(column_hashes(read(FORMS[form]).frame).items()) == list(column_hashes(FRAME).items())


@pytest.mark.parametrize("form", ["records", "lines", "pandas' default", "Stata 118", "zip"])
@pytest.mark.parametrize(("limit", "size"), [("ROWS", 2), ("COLUMNS", 2), ("CELLS", 8)])
def test_every_format_keeps_to_the_limits(read, monkeypatch, form, limit, size):
    monkeypatch.setattr(limits, limit, size)
    with pytest.raises(InputError, match=f"more than the limit of {size}"):
        read(FORMS[form])


def test_a_zip_keeps_to_the_limit_once_unpacked(read, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 2_000)
    with pytest.raises(InputError, match="once unpacked"):
        read(zipped({"t.csv": "x,kind\n" + "1,a\n" * 1_000}))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped({"train.csv": CSV, "test.csv": CSV}), "holds 'train.csv', 'test.csv'. Unpack it"),
        (FORMS["zip"][:-30], "damaged or incomplete zip"),
        (FORMS["Stata 118"][:400], "damaged or incomplete Stata"),
        (FORMS["records"][:-9], "not valid JSON.*line 1"),
        (FORMS["lines"].replace('"b"', "b"), "not valid JSON.*line 2"),
        ('{"name": "x", "kind": 3}', "a list of rows"),
        ("// Orders\n" + FORMS["lines"], "not valid JSON.*line 1"),
        ("[]", "no rows"),
    ],
    ids=range(8),
)
def test_what_holds_no_single_table_is_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_json_objects_are_flattened_and_long_numbers_stay_exact(read):
    rows = [{"id": 2**53 + 1, "at": {"x": 0.1 + 0.2}, "kind": "a"}, {"id": None, "at": {"x": 2}, "kind": "b"}]
    table = read(json.dumps(rows), "last")
    assert (table.frame["id"][0], table.frame["at.x"].tolist()) == ("9007199254740993", [0.1 + 0.2, 2])
    assert table.target == "kind"


def test_a_column_of_lists_can_be_dropped(read):
    content = json.dumps([{"tags": ["x"], "kind": "a"}, {"tags": [], "kind": "b"}])
    with pytest.raises(InputError, match=r"'tags' holds a list.*--drop"):
        read(content)
    assert len(read(content, dropped=["tags"]).frame) == 2


def test_brackets_in_a_header_are_not_json(read):
    assert list(read("[mass],{size},kind\n1,2,a\n").frame) == ["[mass]", "{size}", "kind"]


def test_a_stata_label_among_numbers_is_a_stray_word(read):
    frame = pd.DataFrame({"age": [*range(20, 50), 99], "kind": "a"})
    content = written(frame.to_stata, write_index=False, value_labels={"age": {99: "refused"}})
    with pytest.raises(InputError, match="--missing 'refused'"):
        read(content)
    assert read(content, missing="refused").frame["age"].max() == 49


def test_a_final_comma_in_arff_is_no_cell_unless_one_is_due(read):
    header = "@relation r\n@attribute note string\n@attribute kind {a,b}\n@data\n"
    table = read(header + "x,a,\n'y, z',b, \n'u, v',\n")
    assert table.frame.fillna("-").to_numpy().tolist() == [["x", "a"], ["y, z", "b"], ["u, v", "-"]]


@pytest.mark.parametrize("name", ["start date", "an integer count", "due date of loan"])
def test_an_arff_name_may_hold_the_name_of_a_type(read, name):
    table = read(f"@relation r\n@attribute '{name}' numeric\n@attribute kind {{a}}\n@data\n1.5,a\n")
    assert table.frame.to_dict("list") == {name: [1.5], "kind": ["a"]}


@pytest.mark.parametrize(
    ("form", "cell", "hour"),
    [
        ('"dd/MM/yyyy"', "02/03/2024", 0),
        ("MM/dd/yyyy", "03/02/2024", 0),
        ("'yy-MM-dd'", "24-03-02", 0),
        ('"d.M.yyyy hh:mm a"', "'2.3.2024 04:00 PM'", 16),
        ("", "2024-03-02T16:00:00", 16),
        ("yyyy.dd.MM", "2024.02.03", 0),
        ("yyyyddMMHH", "2024020316", 16),
        ("\"dd-MM-yyyy 'um' H 'Uhr'\"", "'02-03-2024 um 16 Uhr'", 16),
        ('"EEEE, d MMM yyyy HH:mm Z"', "'Saturday, 2 Mar 2024 18:00 +0200'", 16),
        ('"EEE MMM dd HH:mm:ss zzz yyyy"', "'Sat Mar 02 17:00:00 CET 2024'", 16),
    ],
)
def test_an_arff_date_is_read_as_declared(read, form, cell, hour):
    table = read(f"@relation r\n@attribute seen date {form}\n@attribute kind {{a}}\n@data\n{cell},a\n?,a\n")
    assert table.frame["seen"].tolist() == [datetime(2024, 3, 2, hour), pd.NaT]


@pytest.mark.parametrize(("form", "cell"), [("dd/MM/yyyy", "12/31/2024"), ("dd/MM/yyyy/ww", "02/03/2024/09")])
def test_an_arff_date_that_cannot_be_read_as_declared_is_not_guessed(read, form, cell):
    with pytest.raises(InputError, match="'seen' cannot be read as the 'dd/MM/yyyy"):
        read(f"@relation r\n@attribute seen date {form}\n@attribute kind {{a}}\n@data\n{cell},a\n")


def test_a_key_that_the_first_json_row_lacks_does_not_become_the_last_column(read):
    table = read('[{"size": 1, "kind": "a"}, {"size": 2, "town": "Oslo", "kind": "b"}]', target="last")
    assert table.target == "kind"
