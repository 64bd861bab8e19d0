import json
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pytest

import tracked_harness as th
from tests.support.tables import PENGUINS, child, children, customers, houses, saved

MODELS = """
from sklearn.neighbors import KNeighborsRegressor

near = KNeighborsRegressor(3)

def make():
    return KNeighborsRegressor(7)

def chatty(train, test, slope=20):
    print("working")
    return [100 + slope * row[0] for row in test]

def broken(train, test):
    raise RuntimeError("no luck")
"""


def test_the_first_command_fits_a_screen_of_80_by_24(cli, client, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "80")
    shown = click.unstyle(cli("run", PENGUINS, "--target", "sex", "--jobs", 1).stdout)
    assert "Choose linear" in shown and "balanced_accuracy, f1" in shown and "ensemble = 0." in shown
    assert sum(-(-len(line.rstrip()) // 80) or 1 for line in shown.splitlines()) <= 24


def test_help_imports_no_heavy_library():
    code = "import sys\nfrom tracked_harness.cli import main\nmain(['run', '--help'], standalone_mode=False)\n"
    code += "print({'mlflow', 'pandas', 'sklearn', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("set()\n")


@pytest.mark.slow
def test_a_first_run_needs_no_set_up_and_keeps_standard_output_for_results():
    Path("mine.py").write_text(MODELS)
    command = ["tracked-harness", "run", saved(houses()), "-t", "PRICE", "-s", "kfold", "--format", "json"]
    done = subprocess.run(
        [*command, "-a", "mine:near", "-a", "mine:make", "-a", "mine:chatty"], capture_output=True, text=True
    )
    study = json.loads(done.stdout)
    assert done.returncode == 0 and "working" in done.stderr and Path("mlflow.db").exists()
    assert study.keys() >= {"run_id", "task", "strategy", "metric", "n_rows", "n_splits", "findings", "seal"}
    assert study["verdict"].keys() >= {"leader", "recommended", "beats_baseline"}
    assert [row["mean"] for row in study["leaderboard"]] == sorted(row["mean"] for row in study["leaderboard"])
    assert all(
        row.keys() >= {"algorithm", "status", "std", "ci_low", "ci_high"} and len(row["scores"]) == 5
        for row in study["leaderboard"]
    )


def test_a_failure_gives_status_1_and_a_failed_run(cli, client):
    Path("mine.py").write_text(MODELS)
    shown = cli(
        "run", saved(houses()), "-t", "price", "-s", "kfold", "-a", "mine:broken", "-a", "linear", status=1
    ).stdout
    run_id = th.load("last").run_id
    assert "'broken' failed: RuntimeError: no luck" in shown
    assert {run.info.run_name: run.info.status for run in children(client, run_id, "algorithm")} == {
        "broken": "FAILED",
        "linear": "FINISHED",
        "baseline": "FINISHED",
    }
    assert "rank" not in child(client, run_id, "broken").data.metrics
    assert th.verify(run_id)


def test_several_strategies_give_a_study_each_and_a_closing_table(cli, client):
    shown = cli(
        "run", saved(houses()), "-t", "price", "-a", "linear", "-s", "holdout", "-s", "kfold", "--folds", "4"
    ).stdout
    assert (
        "25% holdout" in shown.partition("rmse by strategy")[2] and "4-fold" in shown.partition("rmse by strategy")[2]
    )
    assert [study["strategy"] for study in cli("list", "--format", "json").objects] == ["kfold", "holdout"]


def test_a_dry_run_shows_what_was_understood_and_writes_nothing(cli):
    shown = " ".join(cli("run", PENGUINS, "-t", "sex", "--drop", "year", "--dry-run").stdout.split())
    for fact in (
        "344 rows",
        "year number dropped",
        "island category feature",
        "'female' 165, 'male' 168",
        "5-fold × 3, because",
        "fits: 90",
    ):
        assert fact in shown
    assert not list(Path().iterdir())


def test_a_spec_file_resolves_paths_from_its_folder_and_flags_overrule_it(cli):
    Path("specs").mkdir()
    saved(customers(), "specs/table.csv")
    text = "Data: table.csv\r\ntarget: churn  # café\r\npositive: No\r\nfolds: 4\r\nrepeats: 1\r\nmargin: 1e-2\r\n"
    for encoding in ("utf-8-sig", "utf-16", "cp1252"):
        Path("specs/study.yaml").write_bytes(text.encode(encoding))
        (plan,) = cli("run", "--config", "specs/study.yaml", "--folds", "6", "--dry-run", "--format", "json").objects
        assert (plan["positive"], plan["n_splits"]) == ("No", 6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tagret: y", "Did you mean 'target'"),
        ("algorithms:\n- use: tree\n  parms: {}", "Did you mean 'params'"),
        (
            "data: table.csv\ntarget: price\nalgorithms:\n- use: tree\n  params: {max_dept: 2}",
            "Did you mean 'max_depth'",
        ),
        ("target: a\ntarget: b", "line 2: 'target' is set twice"),
        ("target: a\n\tfolds: 3", "line 2"),
        ("- a list", "holds no settings"),
        ("folds: many", "'folds' cannot be 'many'"),
        ("target: !!python/object/apply:os.getcwd []", "line 1"),
        ("drop: " + "[" * 5_000, "levels of nesting"),
        ("a: &a [1, 1, 1]\n" + "".join(f"k{n}: &a [*a, *a, *a]\n" for n in range(30)), "values in the spec"),
        ("#" * 300_000, "bytes of spec"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_spec_names_the_cause(cli, text, message):
    saved(houses())
    Path("study.yaml").write_text(text)
    assert message in cli("run", "--config", "study.yaml", status=2).stderr


def test_splits_come_from_fold_numbers_openml_files_and_stored_studies(cli, client):
    table, folds = houses(), np.arange(120) % 4
    expected = [np.flatnonzero(folds == fold).tolist() for fold in range(4)]
    Path("bare.txt").write_text("\n".join(map(str, folds)))
    Path("named.csv").write_text("fold\n" + "\n".join(map(str, folds + 1)))
    lines = [f"{'TEST' if folds[row] == fold else 'TRAIN'},{row},0,{fold}" for fold in range(4) for row in range(120)]
    columns = "".join(f"@attribute {name} numeric\n" for name in ("rowid", "repeat", "fold"))
    Path("openml.arff").write_text(f"@relation s\n@attribute type {{TRAIN,TEST}}\n{columns}@data\n" + "\n".join(lines))
    first = th.compare(["linear"], table.assign(part=folds), target="price", splits="part")
    stored = Path(client.get_run(first.run_id).info.artifact_uri.removeprefix("file://")) / "splits.parquet"
    for splits in ("bare.txt", "named.csv", "openml.arff", th.export(first.run_id), stored):
        study = th.compare(["linear"], table, target="price", splits=splits, track=False)
        assert [split.test.tolist() for split in study.splits] == expected
        assert study.scores.equals(first.scores)
    for splits in ("bare.txt", stored):
        assert "rows" in cli("run", saved(table[:100]), "-t", "price", "--splits", splits, status=2).stderr


def test_a_column_of_train_and_test_marks_is_one_split():
    marks = np.where(np.arange(120) % 4, "train", "test")
    study = th.compare(["linear"], houses().assign(part=marks), target="price", splits="part", track=False)
    assert [split.test.tolist() for split in study.splits] == [list(range(0, 120, 4))]


def test_a_file_a_frame_and_arrays_give_the_same_scores():
    table = houses()
    forms = [(saved(table), None, "price"), (table, None, "price"), (table.iloc[:, :3], table.price, None)]
    forms += [(table.to_numpy()[:, :3], table.price.tolist(), None), (table.to_numpy().tolist(), None, None)]
    studies = [th.compare(["linear"], data, y, target=target, cv=3, track=False) for data, y, target in forms]
    assert all(study.scores.equals(studies[0].scores) for study in studies)
    assert len({study.to_dict()["data_sha256"] for study in studies[:3]}) == 1


def test_show_and_load_find_a_study_by_id_prefix_or_last(cli, client):
    study = th.compare(["linear"], houses(), target="price", cv=5)
    for name in (study.run_id, study.run_id[:6], "last"):
        assert str(study.verdict) in cli("show", name).stdout
    loaded = th.load(study.run_id)
    assert loaded.predictions.equals(study.predictions) and loaded.leaderboard.equals(study.leaderboard)
    assert "No study" in cli("show", "x' or 1", status=2).stderr
    assert study.run_id in cli("show", child(client, study.run_id, "linear").info.run_id, status=2).stderr


def test_reading_commands_do_not_create_a_store(cli):
    assert "No studies" in cli("list").stderr
    assert "no MLflow store" in cli("show", "last", status=2).stderr
    assert not list(Path().iterdir())


def test_none_among_a_specs_parameters_is_pythons_none(cli, client):
    Path("spec.yaml").write_text("algorithms: [{use: tree, search: {grid: {max_depth: [1, None]}}}]")
    (study,) = cli(
        "run", saved(houses()), "-t", "price", "-s", "kfold", "--config", "spec.yaml", "--format", "json"
    ).objects
    assert study["leaderboard"][0]["warnings"] == {} and "None" in study["leaderboard"][0]["chosen"]["max_depth"]


def test_a_frames_codes_and_classes_stay_text():
    X = pd.DataFrame({"zip": ["01", "02", "10"] * 20, "size": ["1.5", " ", "7", "2"] * 15})
    study = th.compare(["linear"], X, ["0", "1", "1", "0", "1"] * 12, cv=3, track=False)
    assert [column["type"] for column in study.to_dict()["columns"]] == ["category", "number", "category"]
    assert study.classes == ("0", "1")
