from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris, load_wine

import tracked_harness as th
from tests.support.tables import PENGUINS, codes, customers, houses, saved

COUNT = np.arange(120)


def run(table, algorithm="linear", **settings):
    return th.compare([algorithm], table, **{"target": "last", "cv": "kfold", "track": False, **settings})


def with_column(table, name, values):
    table = table.copy()
    table.insert(0, name, values)
    return table


def roles(study):
    return {column["name"]: column["role"] for column in study.to_dict()["columns"]}


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer, load_diabetes])
def test_a_clean_table_has_no_findings(load):
    assert codes(run(load(as_frame=True).frame)) == []


@pytest.mark.slow
def test_easy_real_data_and_naturally_repeating_rows_raise_no_alarm():
    assert codes(run(PENGUINS, target="species")) == []
    assert codes(run(pd.DataFrame(np.random.default_rng(0).integers(0, 2, (300, 4)), columns=list("abcy")))) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n", COUNT + 1),
        ("n", np.random.default_rng(0).permutation(120)),
        ("n", np.delete(np.arange(150), np.s_[::5])),
        ("CustomerID", 5_000_000 + COUNT**2),
        ("reference", [f"A-{n * 7919:x}" for n in COUNT]),
    ],
)
def test_identifiers_are_left_out_unless_kept(name, values):
    table = with_column(customers().sort_values("churn"), name, values)
    study = run(table)
    assert roles(study)[name] == "identifier" and codes(study) == ["identifier"]
    assert roles(run(table, keep=name))[name] == "feature"


def test_measurements_whose_values_all_differ_stay():
    salary = np.sort(np.random.default_rng(0).choice(90_000, 120, replace=False))
    study = run(with_column(with_column(customers(), "salary", salary), "heat index", salary[::-1] + 1))
    assert {roles(study)[name] for name in ("salary", "heat index", "spend")} == {"feature"}


@pytest.mark.parametrize(
    ("table", "recode"),
    [
        (customers(), lambda y: y),
        (customers(), lambda y: (y == "No") * 7),
        (customers(), lambda y: y.map({"Yes": "left"})),
        (houses(), np.log),
        (houses(), lambda y: -y / 1000),
    ],
)
def test_a_recoded_target_stops_the_study_unless_kept(table, recode):
    table = with_column(table, "leak", recode(table.iloc[:, -1]))
    with pytest.raises(th.InputError, match="'leak' is a copy or a recoding"):
        run(table)
    assert "target-copy" in codes(run(table, keep="leak"))


def test_rows_without_a_target_are_counted_and_positions_still_point_into_the_file():
    study, table = run(PENGUINS, target="sex"), pd.read_csv(PENGUINS)
    assert "11 rows" in study.findings[0].message and study.to_dict()["n_rows"] == 333
    assert table.sex[study.predictions.row].tolist() == study.predictions.actual.tolist()


def test_a_near_perfect_score_names_the_columns_behind_it():
    table = houses().assign(price=lambda table: 3 * table.area + 2 * table.light)
    (finding,) = run(table).findings
    assert finding.code == "near-perfect" and "'area', 'light'" in finding.message and "age" not in finding.message


def test_a_noisy_copy_of_the_target_is_near_perfect():
    table = houses()
    (finding,) = run(with_column(table, "quote", table.price + np.random.default_rng(0).normal(0, 2, 120))).findings
    assert finding.code == "near-perfect" and "'quote' alone" in finding.message


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "settings", "code"),
    [
        (pd.concat([customers(), customers()[:20]]), {}, "duplicate-rows"),
        (with_column(customers(), "patient_id", COUNT // 4 * 13), {}, "repeating-identifier"),
        (with_column(customers(), "who", [f"S{n // 4}" for n in COUNT]), {}, "repeating-identifier"),
        (with_column(customers(), "day", pd.date_range("2024-01-01", periods=120)), {}, "shuffled-dates"),
        (customers().assign(churn=lambda table: table.churn.mask(COUNT < 3, "Paused")), {}, "rare-class"),
        (customers(), {"groups": COUNT % 8}, "few-groups"),
    ],
)
def test_each_mistake_is_a_finding_with_a_remedy(table, settings, code):
    (finding,) = run(table, **settings).findings
    assert finding.code == code and finding.remedy.endswith(".")
    assert f"`{code}`" in (PENGUINS.parents[1] / "docs/findings.md").read_text()


def test_an_integer_target_shows_its_guessed_task_which_can_be_overruled():
    table = houses().assign(price=lambda table: (table.price // 25).clip(1, 5).astype(int))
    assert [run(table, task=task).to_dict()["task"] for task in (None, "regression")] == [
        "classification",
        "regression",
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", [], "empty"),
        ("a,y\n1,x\n", [], "1 row"),
        ("a,y\n1,x\n2,x\n3,x\n", [], "one class"),
        ("a,y\n1,x\n5,z\n3,x\n", [], "5 folds are more than the 3 rows"),
        ("a,y\n" + "".join(f"{n % 7},c{n}\n" for n in range(500)), [], "identifier"),
        ("a,y\n" + "".join(f"{n % 7},{n}\n" for n in range(500)), [], "identifier"),
        ("a,y\n" + "1,x\n2,x\n2,z\n" * 4_000, ["-s", "loo"], "12,000 splits are more than the limit"),
        ("a,y\n" + "1,x\n2,x\n2,z\n" * 3_000, ["-s", "loo", "--tune"], "fits are more than the limit"),
        ("a,y\n" + "1,x\n2,x\n2,z\n" * 9, ["-a", "forrest"], "Did you mean 'forest'"),
        ("a,y\n" + "1,x\n2,x\n2,z\n" * 9, ["-a", "absent:model"], "Cannot import 'absent'"),
        ("a,y\n" + "1,x\n2,x\n2,z\n" * 9, ["--folds", "1"], "greater than or equal to 2"),
        ("a,y\n" + "1,x\n2,x\n2,z\n" * 9, ["-s", "kfold", "-s", "forward"], "--time"),
        ("a,y\n" + "1,x\n2,x\n2,z\n" * 9, ["--group", "aa"], "Did you mean 'a'"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_gets_a_sentence_and_writes_nothing(cli, content, options, message):
    Path("table.csv").write_text(content)
    assert message in cli("run", "table.csv", "-t", "y", *options, status=2).stderr
    assert [path.name for path in Path().iterdir()] == ["table.csv"]


def test_a_dropped_column_cannot_stop_the_reading(cli):
    file = saved(with_column(houses(), "junk", [*map(str, COUNT[1:] * 1.5), "oops"]))
    assert "junk" in cli("run", file, "-t", "price", "--dry-run", status=2).stderr
    assert "dropped" in cli("run", file, "-t", "price", "--dry-run", "--drop", "junk").stdout
