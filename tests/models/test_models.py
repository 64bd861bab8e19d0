import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
import requests
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from xgboost import XGBClassifier, XGBRegressor

import tracked_harness as th
from tests.support.servers import answers, background, free_port, wait_until
from tests.support.tables import ROOT, artifacts, children, customers, houses, saved

NAMED = ["linear", "naive-bayes", "tree", "knn", "svm", "forest", "boosting", "random", "baseline"]
RAW_ROWS = [
    {"spend": 3, "tenure": None, "plan": "never seen", "joined": "2024-05-01", "extra": 1},
    {"spend": -3, "tenure": " ", "plan": None, "joined": None, "extra": 2},
]
LOAD = """
import json, sys, mlflow, pandas
sys.modules["tracked_harness"] = None  # importing it fails, as where it is not installed
rows = pandas.DataFrame(json.loads(sys.argv[1]))
print(json.dumps([mlflow.pyfunc.load_model(uri).predict(rows).tolist() for uri in sys.argv[2:]]))
"""


@pytest.fixture
def uri(client, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", client.tracking_uri)
    return client.tracking_uri


def predict_elsewhere(rows, *uris):
    return json.loads(subprocess.check_output([sys.executable, "-c", LOAD, json.dumps(rows), *uris]))


def table_with_dates():
    return customers().assign(joined=pd.date_range("2024-01-01", periods=120))


def test_every_named_algorithm_predicts_original_labels_from_raw_rows_in_a_new_process(uri):
    study, models = th.compare(NAMED, saved(table_with_dates()), target="churn", cv=3), []
    for name in NAMED:
        th.decide(study.run_id, name, "to try it")
        models.append(th.refit(study.run_id).uri)
    known = json.loads(pd.read_csv("table.csv").to_json(orient="records"))
    made = dict(zip(NAMED, np.array(predict_elsewhere(known + RAW_ROWS, *models)), strict=True))
    assert all(np.mean(made[name][:120] == customers().churn) > 0.7 for name in NAMED[:7])
    assert made["linear"][120:].tolist() == ["Yes", "No"] and set(made["baseline"]) == {"No"}
    assert set(np.ravel(list(made.values()))) == {"Yes", "No"}
    assert th.verify(study.run_id).problems == ()


def test_the_model_is_the_one_that_the_final_test_scored_and_shows_no_single_folds_score(client, uri):
    table = houses(200)
    study = th.compare(
        [{"use": "forest", "params": {"n_estimators": 10}, "search": {"grid": {"max_depth": [4, 8]}}}],
        table,
        target="price",
        cv=5,
        final_test=0.2,
        register="prices",
    )
    final = pd.read_parquet(artifacts(client, study.run_id) / "final_predictions.parquet").query(
        "algorithm == 'forest'"
    )
    assert predict_elsewhere(table.iloc[final.row].to_dict("list"), "models:/prices/1") == [final.predicted.tolist()]
    logged = client.get_logged_model(study.model.uri.removeprefix("models:/"))
    scores = {metric.key: metric.value for metric in logged.metrics}
    assert logged.tags["harness.seal"] == study.seal and all(
        name.startswith(("cross_validated/", "final_test/")) for name in scores
    )
    assert scores["cross_validated/rmse"] == study.leaderboard["mean"][0]
    assert scores["final_test/rmse"] == pytest.approx(np.sqrt(np.mean((final.actual - final.predicted) ** 2)))
    folder = Path(logged.artifact_location.removeprefix("file://"))
    saved_as = mlflow.models.Model.load(folder)
    assert saved_as.flavors["sklearn"]["serialization_format"] == "skops" and not list(folder.glob("*example*"))
    assert saved_as.signature.inputs.input_names() == ["area", "age", "light"]
    assert all("==" in line for line in (folder / "requirements.txt").read_text().split())


def test_the_model_is_fitted_on_all_the_selection_rows(uri):
    table = houses()
    study = th.compare([LinearRegression()], table.to_numpy()[:, :3], table.price, cv=5, refit=True)
    expected = LinearRegression().fit(table.to_numpy()[:, :3], table.price).predict([[1, 2, 3]])
    assert predict_elsewhere([{"column_0": 1, "column_1": 2, "column_2": 3}], study.model.uri) == [
        pytest.approx(expected)
    ]


def test_a_model_answers_through_mlflow_models_serve(uri):
    study, port = (
        th.compare([XGBClassifier(n_estimators=10)], table_with_dates(), target="churn", cv=10, refit=True),
        free_port(),
    )
    serve = [
        "mlflow",
        "models",
        "serve",
        "-m",
        study.model.uri,
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "--env-manager",
        "local",
    ]
    with background(*serve, env=os.environ) as process:
        wait_until(lambda: answers(f"http://127.0.0.1:{port}/ping") or process.poll() is not None)
        answer = requests.post(f"http://127.0.0.1:{port}/invocations", json={"dataframe_records": RAW_ROWS}, timeout=60)
        bodies = (
            {"dataframe_records": RAW_ROWS, "params": {"output": "probabilities"}},
            {"dataframe_records": [RAW_ROWS[0] | {"spend": "much"}]},
        )
        chances, refused = (requests.post(answer.url, json=body, timeout=60) for body in bodies)
    assert answer.json() == {"predictions": ["Yes", "No"]}
    assert [row["Yes"] > 0.5 > row["No"] for row in chances.json()["predictions"]] == [True, False]
    assert refused.status_code == 400 and "Column 'spend' has 'much'" in refused.json()["message"]


def test_models_of_different_releases_keep_their_own_code_in_one_process(uri, tmp_path, monkeypatch):
    study = th.compare(["linear"], houses(), target="price", cv=10, refit=True)
    later = shutil.copytree(ROOT / "tracked_harness", tmp_path / "later" / "tracked_harness")
    with (later / "algorithms" / "adapting" / "preparing.py").open("a") as source:
        source.write("\nPreparation.transform = lambda self, X: np.zeros(X.shape)\n")
    monkeypatch.setattr("tracked_harness.models.carrying._ROOT", later)
    second = mlflow.pyfunc.load_model(th.refit(study.run_id, houses()).uri)
    first = mlflow.pyfunc.load_model(study.model.uri)
    assert second.predict(houses()) == pytest.approx(houses().price.mean())
    assert np.corrcoef(first.predict(houses()), houses().price)[0, 1] > 0.85


def test_a_function_and_a_pickle_are_refused_before_the_study_starts(client, uri):
    needs_pickle = make_pipeline(FunctionTransformer(lambda X: X * 2), LinearRegression())
    for algorithm, message in ((lambda train, test: [], "plain function"), (needs_pickle, "allow_pickle=True")):
        with pytest.raises(th.InputError, match=message):
            th.compare([algorithm], houses(), target="price", refit=True)
    assert len(client.search_experiments()) == 1
    study = th.compare([needs_pickle], houses(), target="price", cv=5, refit=True, allow_pickle=True)
    assert predict_elsewhere([{"area": 0, "age": 0, "light": 0}], study.model.uri) == [pytest.approx([100], abs=3)]


def test_no_model_is_saved_without_a_recommendation_or_a_decision(cli, client):
    assert (
        "no model is saved"
        in cli("run", saved(houses()), "-t", "price", "-a", "random", "-s", "kfold", "--refit").stderr
    )
    assert not children(client, th.load("last").run_id, "model")
    assert "decide" in cli("refit", "last", status=2).stderr


@pytest.mark.parametrize("form", ["array", "numbered columns", "durations"])
def test_a_model_takes_the_table_that_it_was_made_from(uri, form):
    table = houses()
    X, y = np.c_[np.arange(120), table.area, table.age], np.where(table.area > 0, "01", "02")
    X = {"array": X, "numbered columns": pd.DataFrame(X)}.get(form)
    X = pd.DataFrame({"wait": pd.to_timedelta(table.area, "h")}) if X is None else X
    study = th.compare(["linear"], X, y, cv=5, refit=True, accept={"near-perfect": "The label is the sign"})
    assert np.mean(mlflow.pyfunc.load_model(study.model.uri).predict(X) == y) > 0.9


def test_an_extension_saves_a_reused_winner_or_says_at_once_that_it_cannot(cli, client):
    run = ("run", saved(houses()), "-t", "price", "-s", "kfold")
    cli(*run, "-a", "linear")
    assert "(linear)" in cli("run", "--extend", "last", "-a", "random", "--refit").stdout
    th.compare({"theirs": XGBRegressor(n_estimators=2)}, "table.csv", target="price", cv=3)
    assert "refit last --trust" in cli("run", "--extend", "last", "-a", "tree", "--refit", status=2).stderr
    assert len(cli("list", "--format", "json").objects) == 3
