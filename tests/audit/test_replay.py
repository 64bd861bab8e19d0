import json
import subprocess
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import mlflow
import numpy as np
import pytest
from scipy.stats import loguniform
from sklearn import config_context
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor, VotingClassifier
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import RandomizedSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import tracked_harness as th
from tests.support.tables import customers, houses, saved
from tracked_harness.algorithms.candidate import FittedIn
from tracked_harness.algorithms.recipes import packages
from tracked_harness.algorithms.recipes.modules import is_local
from tracked_harness.algorithms.recipes.recipe import NotRebuildable, rebuild
from tracked_harness.study.reopening import extend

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
    with pytest.raises(th.InputError, match="data="):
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


@pytest.mark.parametrize(
    "params",
    [
        {"penalty": "l2", "l1_ratio": None, "multi_class": "deprecated", "C": 0.5, "solver": "lbfgs"},
        {"penalty": "deprecated", "l1_ratio": 0.0, "C": 0.5, "solver": "lbfgs"},
    ],
    ids=["1.7", "1.9"],
)
def test_a_recipe_with_every_default_of_another_version_is_rebuilt(params):
    built = rebuild({"class": "sklearn.linear_model:LogisticRegression", "params": params}, [])
    assert built.get_params() == LogisticRegression(C=0.5).get_params()


def test_a_recipe_leaves_out_defaults_and_keeps_what_only_looks_like_one():
    forest = RandomForestRegressor(5, max_features=1)  # the default, 1.0, is every column
    plan = th.compare({"forest": forest}, houses(), target="price", cv=2, track=False).record.plan
    assert plan.algorithms["forest"].recipe["params"] == {"n_estimators": 5, "max_features": 1}


@pytest.mark.slow
@pytest.mark.parametrize("chosen", ["on the model", "for the whole process"])
def test_pandas_output_is_replayed_and_saved(client, chosen):
    model = make_pipeline(StandardScaler(), make_column_transformer(("passthrough", ["area"])), Ridge())
    if chosen == "on the model":
        model.set_output(transform="pandas")
    with config_context(transform_output="default" if chosen == "on the model" else "pandas"):
        study = th.compare({"by name": model}, saved(houses()), target="price", cv=5, refit=True)
    assert th.replay(study.run_id).algorithms["by name"].outcome == "identical"
    folder = client.get_logged_model(study.model.uri.rpartition("/")[2]).artifact_location
    assert np.corrcoef(mlflow.pyfunc.load_model(folder).predict(houses()), houses().area)[0, 1] == pytest.approx(1)


@pytest.mark.slow
@pytest.mark.parametrize("says_so", [True, False], ids=["format 2", "format 1"])
def test_a_search_that_is_reused_under_another_metric_replays_as_it_was_tuned(client, monkeypatch, says_so):
    table = saved(houses().assign(price=np.random.default_rng(0).exponential(1, 120) ** 3))
    entry = {"use": DummyRegressor(), "search": {"grid": {"strategy": ["mean", "median"]}}}
    first = th.compare({"constant": entry}, table, target="price", cv=3, scoring="mae")
    if not says_so:
        origin = FittedIn(first.run_id, first.seal)
        monkeypatch.setattr(extend, "reused", lambda record, info: replace(info, reused_from=origin))
    second = th.compare(["tree"], extend=first.run_id, scoring="mse")
    replayed = th.replay(th.export(second.run_id) if says_so else second.run_id)
    assert {one.outcome for one in replayed.algorithms.values()} == {"identical"}


@pytest.mark.parametrize(("folder", "expected"), [("dist-packages", False), ("site-packages", False), ("mine", True)])
def test_an_installed_package_is_not_the_users_own_code(monkeypatch, folder, expected):
    Path(folder, "fitter-1.2.dist-info").mkdir(parents=True)
    Path(folder, "fitter-1.2.dist-info/METADATA").write_text("Name: fitter\nVersion: 1.2\n")
    Path(folder, "fitter.py").write_text("def guess(train, test):\n    return [0] * len(test)\n")
    monkeypatch.syspath_prepend(Path(folder).resolve())
    monkeypatch.setattr(packages, "_distributions", lambda: {"fitter": ["fitter"]})
    study = th.compare([import_module("fitter").guess], houses(), target="price", cv=2, track=False)
    assert is_local("fitter") == expected
    assert study.record.plan.info.environment.versions.get("fitter") == (None if expected else "1.2")
