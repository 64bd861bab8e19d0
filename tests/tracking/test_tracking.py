import json
import logging
import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score

import tracked_harness as th
from tests.support.tables import artifacts, child, children, customers, houses, saved


def test_the_run_tree_holds_seeds_splits_fold_metrics_and_baseline_scores(client):
    table = customers()
    study = th.compare(
        {"logistic": LogisticRegression(C=0.5), "tree": "tree"},
        table,
        target="churn",
        cv=5,
        random_state=7,
        experiment="it's ours",
    )
    run, runs = client.get_run(study.run_id), children(client, study.run_id)
    assert [one.info.run_name for one in runs] == [
        *study.leaderboard.algorithm,
        *(f"fold 0{n}" for n in range(5, 0, -1)),
    ]
    assert all(one.info.status == "FINISHED" and one.data.tags["harness.study"] == study.run_id for one in runs)
    assert client.get_experiment(run.info.experiment_id).name == "it's ours"
    assert (run.data.tags["harness.role"], run.data.params["study.seed"], run.data.params["study.positive"]) == (
        "study",
        "7",
        "Yes",
    )
    assert study.to_dict()["data_sha256"].startswith(run.inputs.dataset_inputs[0].dataset.digest)
    note = run.data.tags["mlflow.note.content"]
    assert note.startswith("**Choose logistic.**") and f"On the splits: {study.verdict}" in note

    fold, made = child(client, study.run_id, "fold 02"), study.predictions.query("split == 1 and algorithm == 'tree'")
    rows = json.loads((artifacts(client, fold.info.run_id) / "split.json").read_text())
    assert rows["test"] == made.row.tolist() and sorted(rows["train"] + rows["test"]) == list(range(120))
    assert fold.data.metrics["accuracy/tree"] == accuracy_score(table.churn[rows["test"]], made.predicted)
    assert fold.data.metrics["accuracy/baseline"] == np.mean(
        table.churn[rows["test"]] == table.churn[rows["train"]].mode()[0]
    )
    assert fold.data.params["seed/tree"] != fold.data.params["seed/logistic"]

    logistic, board = child(client, study.run_id, "logistic"), study.leaderboard.set_index("algorithm")
    history = client.get_metric_history(logistic.info.run_id, "by_fold/accuracy")
    assert [point.value for point in sorted(history, key=lambda point: point.step)] == board.scores["logistic"]
    assert (
        logistic.data.params["C"] == "0.5" and logistic.data.metrics["baseline_accuracy"] == board["mean"]["baseline"]
    )
    assert not logistic.data.metrics.keys() & fold.data.metrics.keys()
    assert not list(Path("journal").iterdir())


CALLER = """
import logging, os, random, mlflow, numpy as np, tracked_harness as th
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

mlflow.set_tracking_uri("sqlite:///mlflow.db")
mlflow.set_experiment("theirs")
mlflow.sklearn.autolog()
X, y = load_iris(return_X_y=True)
def state():
    levels = [logging.getLogger(name).level for name in ("", "mlflow", "alembic")]
    environment = {name: value for name, value in os.environ.items() if name.startswith("MLFLOW")}
    generators = random.getstate(), np.random.get_state()[1].tolist()
    return mlflow.get_tracking_uri(), mlflow.active_run().info.run_id, levels, environment, generators
with mlflow.start_run(run_name="outer"):
    before = state()
    th.compare([LogisticRegression(max_iter=500), "random"], X, y, cv=3, n_jobs=1)
    assert state() == before
with mlflow.start_run(run_name="still autologged"):
    mlflow.sklearn.autolog(log_models=False)
    LogisticRegression(max_iter=500).fit(X, y)
"""


def test_a_study_nests_in_the_callers_run_and_leaves_their_state_alone(client):
    subprocess.run([sys.executable, "-c", CALLER], check=True)
    runs = {
        run.info.run_name: run for run in client.search_runs([client.get_experiment_by_name("theirs").experiment_id])
    }
    study = next(run for run in runs.values() if run.data.tags.get("harness.role") == "study")
    assert len(runs) == 2 + 1 + 3 + 3
    assert study.data.tags["mlflow.parentRunId"] == runs["outer"].info.run_id
    assert not runs["outer"].data.params and runs["still autologged"].data.params


@pytest.mark.slow
def test_creating_a_store_leaves_logging_random_state_and_the_working_folder_alone(tmp_path):
    def state():
        return list(logging.root.handlers), logging.root.level, random.getstate(), dict(os.environ)

    th.compare(["linear"], houses(), target="price", cv=3, track=False)
    before = state()
    study = th.compare(["linear"], houses(), target="price", cv=3, tracking_uri="sqlite:///far away/100%.db")
    assert state() == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["far away", "journal"]
    assert sorted(path.name for path in (tmp_path / "far away").iterdir()) == ["100%.db", "mlartifacts"]
    assert th.verify(study.run_id, tracking_uri="sqlite:///far away/100%.db")


@pytest.mark.slow
def test_an_untracked_study_never_imports_mlflow():
    code = "import sys, tracked_harness as th\nth.compare(['linear'], 'table.csv', target='price', track=False)"
    code += "\nprint('mlflow' in sys.modules)"
    saved(houses())
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_the_git_commit_is_recorded_without_the_remotes_token(client):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (
        ["init", "-q"],
        ["commit", "-q", "--allow-empty", "-m", "start"],
        ["remote", "add", "origin", "https://me:hunter2@example.com/team.git"],
    ):
        subprocess.run([*git, *arguments], check=True)
    tags = client.get_run(th.compare(["linear"], houses(), target="price", cv=3).run_id).data.tags
    assert tags["mlflow.source.git.commit"] == subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    assert tags["mlflow.source.git.repoURL"] == "https://example.com/team.git"
    assert not any(b"hunter2" in path.read_bytes() for path in Path("mlartifacts").rglob("*.*"))


def test_the_record_holds_no_feature_values_group_names_or_secrets(client):
    table = customers().assign(
        plan=lambda table: "confidential " + table.plan, shop=[f"hidden{n % 30}" for n in range(120)]
    )
    algorithms = {
        "call": th.function(lambda train, test, api_key: [float(row[2]) for row in test], api_key="hunter2"),
        "linear": "linear",
    }
    th.compare(algorithms, table, target="churn", group="shop", cv=3)
    files = [Path("mlflow.db"), *Path("mlartifacts").rglob("*.*")]
    text = "".join(
        pd.read_parquet(path).to_csv() if path.suffix == ".parquet" else path.read_text("latin-1") for path in files
    )
    assert "could not convert" in text and not any(word in text for word in ("confidential", "hidden1", "hunter2"))


def test_leave_one_out_stores_its_splits_in_linear_space(client):
    study = th.compare(
        {"mean": lambda train, test: [0.0]},
        houses(300),
        target="price",
        cv=[([*range(n), *range(n + 1, 300)], [n]) for n in range(20)],
    )
    assert len(pd.read_parquet(artifacts(client, study.run_id) / "splits.parquet")) <= 3 * 20
    assert (artifacts(client, child(client, study.run_id, "fold 07").info.run_id) / "split.json").stat().st_size < 120


def test_a_deleted_experiment_is_refused_with_the_remedy(client):
    client.delete_experiment(client.create_experiment("old"))
    with pytest.raises(th.InputError, match="mlflow experiments restore"):
        th.compare(["linear"], houses(), target="price", experiment="old")
