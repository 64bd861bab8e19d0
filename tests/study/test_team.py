import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import tracked_harness as th
from tests.support.tables import PENGUINS, ROOT, artifacts, children, customers, houses, saved


def line(train, test):
    return [100 + 20 * row[0] for row in test]


def test_extending_fits_only_the_newcomer_and_needs_none_of_the_old_code(cli, client):
    calls = []
    old = th.compare(
        {"theirs": lambda *sides: calls.append(1) or line(*sides)},
        saved(houses()),
        target="price",
        cv=5,
        n_jobs=1,
        experiment="team",
    )
    (new,) = cli("run", "--extend", old.run_id, "-a", "linear", "--format", "json").objects
    together = th.compare({"theirs": line, "linear": "linear"}, "table.csv", target="price", cv=5, track=False)
    assert len(calls) == 5 and new["n_fits"] == 5
    assert th.load(new["run_id"]).scores.equals(together.scores) and new["verdict"]["text"] == str(together.verdict)
    assert f"'theirs', 'baseline' come from study {old.run_id}" in cli("show", "last").stdout
    assert th.verify(old.run_id, seal=old.seal) and th.verify(new["run_id"])
    assert len(cli("list", "--experiment", "team", "--format", "json").objects) == 2


def test_extending_checks_data_seal_names_and_options(cli, client):
    old = th.compare(["linear"], saved(houses()), target="price", cv=3)
    extend = ("run", "--extend", old.run_id, "-a")
    assert "not the study's data" in cli(*extend, "tree", saved(houses(seed=1), "other.csv"), status=2).stderr
    assert "already has 'linear'" in cli(*extend, "linear", status=2).stderr
    assert "leave out 'seed'" in cli(*extend, "tree", "--seed", "5", status=2).stderr
    (artifacts(client, old.run_id) / "predictions.parquet").write_bytes(b"other")
    assert "was changed" in cli(*extend, "tree", status=1).stderr


def test_comparing_pairs_like_studies_and_refuses_unlike_ones(cli, client):
    def study(algorithms, table=None, **settings):
        return th.compare(algorithms, houses() if table is None else table, **{"target": "price", "cv": 5, **settings})

    first, second = study({"linear": "linear", "mine": "tree"}), study({"linear": "linear", "mine": "knn"})
    (merged,) = cli("compare", first.run_id, second.run_id, "--format", "json").objects
    together = study({"linear": "linear", "knn": "knn"}, track=False).to_dict()["leaderboard"][1]
    rows = {row["algorithm"]: row for row in merged["leaderboard"]}
    assert rows.keys() == {"linear", "baseline", f"mine ({first.run_id[:8]})", f"mine ({second.run_id[:8]})"}
    assert rows[f"mine ({second.run_id[:8]})"]["vs_leader"]["p"] == together["vs_leader"]["p"]
    unlike = {"splits": {"random_state": 1}, "target": {"target": "area"}, "data": {"table": houses(seed=1)}}
    for difference, settings in unlike.items():
        refusal = cli("compare", first.run_id, study(["linear"], **settings).run_id, status=2).stderr
        assert f"differ in {difference}" in refusal and "--extend" in refusal


def test_list_filters_and_pages(cli, client, monkeypatch):
    def ids(*options):
        return [study["run_id"] for study in cli("list", *options, "--format", "json").objects]

    first = th.compare(["linear"], saved(customers()), target="churn", cv=3, experiment="it's")
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "o'analyst")
    second = th.compare(["linear"], houses(), target="price", cv=3)
    assert ids("--experiment", "it's") == ids("--data", "table.csv") == [first.run_id]
    assert ids("--user", "o'analyst") == ids("--data", second.to_dict()["data_sha256"][:8]) == [second.run_id]
    crowd = client.create_experiment("crowd")
    running = [client.create_run(crowd, n + 1, {"harness.role": "study"}).info.run_id for n in range(1_050)][::-1]
    assert ids("--status", "finished") == [second.run_id, first.run_id]
    assert ids("--status", "running", "--limit", "0") == running
    assert ids("--experiment", "crowd", "--limit", "100", "--page", "11") == running[1_000:]
    assert "--page 2" in cli("list").stderr


def test_delete_takes_the_children_and_restore_brings_them_back(cli, client):
    run_id = th.compare(["linear"], houses(), target="price", cv=3).run_id
    assert "Deleted 6 runs" in cli("delete", run_id).stdout
    assert not children(client, run_id) and not cli("list").stdout and "deleted" in cli("list", "--deleted").stdout
    assert "deleted" in cli("verify", run_id, status=1).stdout
    cli("restore", run_id[:8])
    assert len(children(client, run_id)) == 5 and th.verify(run_id)


def mlflow_run(project, *options, check=True):
    command = [sys.executable, "-m", "mlflow", "run", str(project), "--env-manager", "local", *options]
    return subprocess.run(command, check=check, capture_output=True, text=True, env=os.environ)


def test_the_projects_run_becomes_the_study_and_can_be_verified(client):
    mlflow_run(ROOT)
    study = th.load("last")
    run = client.get_run(study.run_id)
    assert run.data.tags["mlflow.project.entryPoint"] == "main" and len(children(client, study.run_id, "fold")) == 15
    assert "Verified" in mlflow_run(ROOT, "-e", "verify", "-P", f"seal={study.seal}").stdout
    assert mlflow_run(ROOT, "-e", "verify", "-P", "seal=abc", check=False).returncode != 0


def test_a_project_with_the_users_file_and_several_strategies_is_their_parent(client):
    settings = [
        f"data={saved(houses(), 'my table.csv')}",
        "target=price",
        "algorithms=linear,tree",
        "strategy=holdout,kfold",
        "test_size=0.10",
    ]
    mlflow_run(ROOT, *(part for setting in settings for part in ("-P", setting)))
    parent = client.get_run(th.load("last").run_id).data.tags["mlflow.parentRunId"]
    names = [run.info.run_name.removeprefix(run.info.run_id[:6] + " ") for run in children(client, parent)]
    assert names == ["my table · 5-fold", "my table · 10% holdout"]
    assert client.get_run(parent).info.status == "FINISHED"


def test_the_spec_entry_point_runs_a_file_beside_the_caller(client):
    Path("study.yaml").write_text(f"data: {saved(houses())}\ntarget: price\nstrategy: holdout\nalgorithms: linear\n")
    mlflow_run(ROOT, "-e", "spec", "-P", "config=study.yaml")
    assert th.verify("last", "table.csv")


def test_the_specs_experiment_holds_under_a_project(client, cli, monkeypatch):
    outer = client.create_run("0").info.run_id
    monkeypatch.setenv("MLFLOW_RUN_ID", outer)
    run = ("run", saved(houses()), "-t", "price", "-s", "holdout", "-a", "linear", "--format", "json")
    (study,) = cli(*run, "--experiment", "prices").objects
    assert client.get_experiment(client.get_run(study["run_id"]).info.experiment_id).name == "prices"
    assert cli(*run, "--experiment", "Default").objects[0]["run_id"] == outer


def test_a_teams_own_project_runs_from_a_git_url(client, tmp_path):
    repository = shutil.copytree(ROOT / "examples/team_project", tmp_path / "team.git")
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "start"]):
        subprocess.run([*git, *arguments], check=True)
    mlflow_run(repository.as_uri(), "-P", f"data={PENGUINS}")
    study = th.load("last")
    assert "shrunk_lda" in set(study.leaderboard.algorithm) and pd.notna(study.leaderboard["mean"]).all()
    assert (
        study.record.plan.info.environment.git_commit
        == subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    )


@pytest.mark.parametrize("verb", ["decide", "refit"])
def test_an_export_cannot_be_changed(cli, verb):
    options = ["--choose", "linear"] if verb == "decide" else []
    assert (
        "export cannot be changed" in cli(verb, ROOT / "tests/fixtures/format_1_classes.zip", *options, status=2).stderr
    )


def test_comparing_says_when_the_features_differ(client):
    studies = [th.compare(["linear"], houses(), target="price", cv=3, drop=drop) for drop in ([], ["age"])]
    (finding,) = th.compare_studies([study.run_id for study in studies]).findings
    assert finding.code == "different-features" and "'age'" in finding.message
