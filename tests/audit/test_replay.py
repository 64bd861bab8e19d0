import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import loguniform
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RandomizedSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import tracked_harness as th
from tests.support.tables import customers, houses, saved
from tracked_harness.algorithms.recipe import NotRebuildable, rebuild

MODULE = """
open("imported", "w").close()

def line(train, test):
    return [100 + {slope} * row[0] for row in test]
"""


def command(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "tracked_harness", *map(str, arguments)], capture_output=True, text=True
    )


def test_nested_pipelines_and_searches_replay_identically_from_an_export_in_a_new_process(client):
    columns = make_column_transformer(
        (OneHotEncoder(), ["plan"]), (make_pipeline(SimpleImputer()), make_column_selector(dtype_include=np.number))
    )
    vote = VotingClassifier(
        [("forest", RandomForestClassifier(5)), ("line", LogisticRegression(class_weight={"Yes": 2}))], voting="soft"
    )
    algorithms = {
        "nested": make_pipeline(columns, SelectKBest(f_classif, k=3), vote),
        "search": RandomizedSearchCV(
            LogisticRegression(), {"C": loguniform(0.01, 10)}, n_iter=2, cv=StratifiedKFold(2, shuffle=True)
        ),
        **{name: name for name in ("svm", "random", "boosting")},
    }
    export = th.export(th.compare(algorithms, saved(customers()), target="churn", cv=3).run_id)
    Path("mlflow.db").unlink()
    done = command("replay", export, "--data", Path("table.csv").rename("moved.csv"), "--format", "json")
    outcome = json.loads(done.stdout)
    assert {one["outcome"] for one in outcome["algorithms"].values()} == {"identical"}
    assert done.returncode == 0 and outcome["verdict_stands"] and not Path("mlflow.db").exists()


def test_outside_code_is_imported_only_when_trusted_and_its_changes_show(cli, client):
    Path("mine.py").write_text(MODULE.format(slope=20))
    cli("run", saved(houses()), "-t", "price", "-s", "kfold", "-a", "mine:line")
    Path("imported").unlink()
    before = Path("mlflow.db").read_bytes()
    assert command("verify", "last").returncode == 0
    untrusted = command("replay", "last")
    assert untrusted.returncode == 1 and "line: not replayed" in untrusted.stdout and not Path("imported").exists()
    assert "line: identical" in cli("replay", "last", "--trust", "mine").stdout
    for slope, status, expected in (("20.00000001", 0, "within tolerance"), ("-20", 1, "The verdict does not stand")):
        Path("mine.py").write_text(MODULE.format(slope=slope))
        done = command("replay", "last", "-a", "mine:line")
        assert (
            done.returncode == status and expected in done.stdout and "code of 'mine:line' has changed" in done.stdout
        )
    assert Path("mlflow.db").read_bytes() == before


def test_replay_takes_data_and_algorithms_from_python_and_refuses_other_data(client):
    X, y = houses().to_numpy()[:, :3], houses().price
    algorithms = {"line": lambda train, test: [100 + 20 * row[0] for row in test]}
    run_id = th.compare(algorithms, X, y, cv=5, groups=np.arange(120) // 2).run_id
    assert th.replay(run_id, X, y, groups=np.arange(120) // 2, algorithms=algorithms)
    with pytest.raises(th.InputError, match="--data"):
        th.replay(run_id)
    with pytest.raises(th.InputError, match="changed in the data: 'price'"):
        th.replay(run_id, X, y + 1, groups=np.arange(120) // 2)


@pytest.mark.parametrize(
    "recipe",
    [
        {"class": "subprocess:Popen", "params": {"args": ["touch", "called"]}},
        {"class": "sklearn.datasets:dump_svmlight_file", "params": {}},
        {"class": "sklearn.preprocessing:FunctionTransformer", "params": {"func": {"name": "numpy:save"}}},
        {"function": {"name": "mine:system"}, "args": {"tuple": []}, "kwargs": {"dict": []}},
        {"distribution": "test", "args": {"tuple": []}, "kwargs": {"dict": []}},
        {
            "class": "sklearn.model_selection:GridSearchCV",
            "params": {"estimator": None, "param_grid": {"dict": [["memory", ["cache"]]]}},
        },
    ],
)
def test_a_recipe_cannot_reach_beyond_estimators_and_trusted_code(recipe):
    Path("mine.py").write_text("from os import system\n")
    with pytest.raises(NotRebuildable):
        rebuild(recipe, trusted=["mine"])


def test_a_rebuilt_pipeline_has_no_cache_folder():
    assert (
        rebuild({"class": "sklearn.pipeline:Pipeline", "params": {"steps": [], "memory": "cache"}}, []).memory is None
    )
