"""`benchmark`, against a real store."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import psutil
import pytest
import yaml
from bs4 import BeautifulSoup
from scipy import stats

import tracked_harness as th
from tests.support import gated
from tests.support.servers import wait_until
from tests.support.tables import ROOT, artifacts, children, customers, houses, saved
from tracked_harness.record.record import seal_folder

QUICK = {"strategy": "kfold", "folds": 3}


def rents(count=3):
    return {f"t{seed}": {"data": houses(seed=seed), "target": "price"} for seed in range(count)}


def suite_file(algorithms, count=3, **settings):
    Path("specs").mkdir()
    for name, own in rents(count).items():
        saved(own["data"], f"specs/{name}.csv")
    spec = {"algorithms": algorithms, "target": "price", "tables": {name: f"{name}.csv" for name in rents(count)}}
    Path("specs/suite.yaml").write_text(yaml.safe_dump(spec | QUICK | settings))
    return "specs/suite.yaml"


def half(train, test):
    return [100 + 10 * row[0] for row in test]


def test_a_suite_is_ordinary_studies_under_a_run_that_is_shown_verified_and_exported(cli, client):
    tables = rents() | {"<b>t3</b>": {"data": saved(houses(seed=3)), "target": "price", "scoring": "r2"}}
    many = th.benchmark({"half": half, "linear": "linear"}, tables, cv=3, scoring="mae", n_jobs=1)
    assert (many.verdict.recommended, many.verdict.could_be_best) == ("linear", ("linear",))
    assert {run.info.run_id for run in children(client, many.run_id)} == {one.run_id for one in many.studies.values()}
    alone = th.compare({"half": half, "linear": "linear"}, **tables["t1"], cv=3, scoring="mae", track=False)
    assert many.studies["t1"].scores.equals(alone.scores) and th.gate(many.studies["t1"]).ok

    losses = many.scores.copy()
    losses.iloc[-1] = 1 - losses.iloc[-1]
    gain = many.gaps.set_index(["first", "second"]).loc["linear", "baseline"]
    by_hand = 1 - losses.linear / losses.baseline
    assert gain.gap == pytest.approx(by_hand.mean()) and gain.se >= stats.sem(by_hand) - 1e-9 and gain.wins == 4

    page = BeautifulSoup(th.write_report(many).read_text(), "html.parser")
    assert page.find(class_="good").text == many.verdict.text and page.find("td", string="<b>t3</b>")
    assert page.find("img")["alt"].startswith("Critical difference")
    assert cli("show", many.run_id[:8], "--format", "json").objects[0]["verdict"]["recommended"] == "linear"
    assert "is a suite" in cli("gate", "last", status=2).stderr and many.run_id[:6] in cli("list").stdout
    assert th.verify(many, tables, seal=many.seal).problems == () and th.resume("last").seal == many.seal
    export = th.export("last")
    shutil.rmtree(artifacts(client, many.run_id).parents[1])
    assert th.verify(export, seal=many.seal).problems == () and many.verdict.text in cli("show", export).stdout
    with zipfile.ZipFile(export) as whole, zipfile.ZipFile("less.zip", "w") as less:
        for name in set(whole.namelist()) - {f"study-{many.studies['t0'].run_id}.zip"}:
            less.writestr(name, whole.read(name))
    assert not th.verify("less.zip")


def test_verify_sees_an_edit_to_the_suites_run_to_its_verdict_and_to_a_study(client):
    many = th.benchmark({"half": half, "linear": "linear"}, rents(2), cv=3, n_jobs=1)
    folder = artifacts(client, many.run_id)
    result = json.loads((folder / "verdict.json").read_text())
    result["verdict"]["recommended"] = "half"
    (folder / "verdict.json").write_text(json.dumps(result))
    assert "verdict.json was changed" in str(th.verify(many))
    client.set_tag(many.run_id, "harness.seal", seal_folder(many.run_id, folder))
    client.set_tag(many.run_id, "harness.recommended", "half")
    client.log_metric(many.run_id, "mean_rank/half", 1)
    client.delete_run(many.studies["t1"].run_id)
    found = str(th.verify(many))
    for problem in ("does not follow", "'harness.recommended'", "'mean_rank/half'", "Table 't1': The study is deleted"):
        assert problem in found


def test_failures_are_named_and_are_no_way_to_win(client):
    def choosy(train, test):
        if len(train) < 60:
            raise ValueError("too hard")
        return [100 + 20 * row[0] - 5 * row[1] for row in test]

    tables = rents() | {
        "hard": {"data": houses(60, seed=9), "target": "price"},
        "lost": {"data": "nowhere.csv", "target": "y"},
        "again": {"data": houses(seed=0), "target": "price"},
    }
    many = th.benchmark({"choosy": choosy, "half": half, "bayes": "naive-bayes"}, tables, cv=3, n_jobs=1)
    assert (many.scores.choosy < many.scores.half).sum() == 4 and many.verdict.recommended == "half"
    assert many.result.tables == ("t0", "t1", "t2", "hard") and many.has_failures
    assert "'choosy' failed on 'hard'" in many.verdict.text and "Not counted: 'lost', 'again'" in many.verdict.text
    assert "naive-bayes is for classification" in many.plan.errors["t0"] and th.verify(many).problems == ()


def test_an_algorithm_that_cannot_take_a_table_loses_there(client):
    tables = rents(1) | {"churn": {"data": customers(), "target": "churn"}}
    many = th.benchmark(["naive-bayes", "tree"], tables, cv=3, n_jobs=1)
    assert many.result.failures == {"tree": [], "naive-bayes": ["t0"]} and many.verdict.leader == "tree"


def test_nothing_is_recommended_on_noise(client):
    random = np.random.default_rng(0)
    tables = {name: own["data"].assign(price=random.normal(size=120)) for name, own in rents().items()}
    assert th.benchmark(["linear"], tables, target="price", cv=3, n_jobs=1).verdict.recommended is None


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tables": {"one": "t0.csv"}}, "two or more"),
        ({"tables": {"a": {"data": "t0.csv", "algorithms": ["tree"]}, "b": "t1.csv"}}, "All tables share"),
        ({"algorithms": ["forrest"]}, "Did you mean 'forest'"),
        ({"race": True}, "Leave out race"),
        ({"target": "prize"}, "No table can be studied"),
    ],
)
def test_a_bad_suite_is_refused_before_anything_is_written(cli, settings, message):
    path = suite_file(**{"algorithms": ["linear"]} | settings)
    assert message in cli("benchmark", path, status=2).stderr and not Path("mlflow.db").exists()


def test_a_killed_suite_resumes_on_one_pool_and_only_with_all_its_tables(cli, client):
    gated.prepare()
    Path("slow.py").write_text(gated.MODULE.replace(">= 3", ">= 4").replace("test[0][0]", "os.getpid()"))
    with gated.started("benchmark", suite_file(["linear", "slow:gated"]), "--jobs", 1) as process:
        wait_until(lambda: Path("waiting").exists() or process.poll() is not None)
        assert process.poll() is None, gated.log()
        workers = psutil.Process(process.pid).children(recursive=True)
    wait_until(lambda: gated.are_gone(workers))  # or the one at the gate might yet make its fit
    assert len(set(gated.fits_made())) == 1  # the second table had the first one's worker
    assert "unfinished" in cli("verify", "last", status=1).stdout
    gated.open_the_gate()
    Path("specs/t1.csv").rename("away.csv")
    assert "Table 't1'" in cli("resume", "last", status=1).stderr
    Path("away.csv").rename("specs/t1.csv")
    (many,) = cli("resume", "last", "--format", "json").objects
    assert len(gated.fits_made()) == 9 and len(children(client, many["run_id"])) == 3
    assert cli("verify", "last", "--data", "specs/suite.yaml").stdout.startswith("Verified")


def test_an_interrupted_suite_of_python_objects_resumes_on_another_machine(client):
    def halted(train, test):
        if len(train) < 60 and not Path("open").exists():
            raise KeyboardInterrupt
        return half(train, test)

    tables = {"first": rents()["t0"], "second": {"data": houses(60), "target": "price"}, "third": rents()["t1"]}
    with pytest.raises(KeyboardInterrupt, match="To go on") as stop:
        th.benchmark({"halted": halted}, tables, cv=3, n_jobs=1)
    shutil.rmtree("journal")
    Path("open").touch()
    many = th.resume(str(stop.value).split()[-1], tables, algorithms={"halted": halted})
    assert list(many.studies) == list(tables) and th.verify(many).problems == ()


def test_a_study_that_someone_finishes_first_is_left_as_it_is(client):
    def meddling(train, test):
        if not Path("met").exists():
            Path("met").touch()
            (waiting,) = client.search_runs(["1"], "attributes.status = 'SCHEDULED'")
            Path("seal").write_text(th.resume(waiting.info.run_id, houses(seed=1), algorithms=algorithms).seal)
        return half(train, test)

    algorithms = {"meddling": meddling}
    many = th.benchmark(algorithms, rents(2), cv=3, n_jobs=1)
    assert many.studies["t1"].seal == Path("seal").read_text() and th.verify(many).problems == ()


def test_a_suite_runs_on_dask(client):
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None) as dask:
        many = th.benchmark(["linear"], rents(2), cv=3, scheduler=dask.scheduler_address)
        assert sum(prefix.state_counts["memory"] for prefix in dask.scheduler.task_prefixes.values()) >= 6
    assert many.verdict.recommended == "linear" and not many.has_failures


def test_the_run_of_mlflow_run_becomes_the_suite(client):
    path = Path(suite_file(["linear"], tables={"a": "t0.csv", "b": "t1.csv", "lost": "no.csv"})).resolve()
    command = [sys.executable, "-m", "mlflow", "run", ROOT, "-e", "benchmark", "-P", f"suite={path}"]
    environment = {"MLFLOW_TRACKING_URI": client.tracking_uri}
    subprocess.run([*command, "--env-manager", "local"], env=os.environ | environment, check=False)
    many = th.load("last")
    assert client.get_run(many.run_id).data.tags["mlflow.project.entryPoint"] == "benchmark"
    assert list(many.studies) == ["a", "b"] and th.verify(many).problems == ()


def test_a_suite_is_deleted_and_restored_whole_unless_one_of_its_models_is_registered(cli, client):
    many = th.benchmark(["linear"], rents(2), cv=3, n_jobs=1)
    th.refit(many.studies["t1"], rents(2)["t1"]["data"], register="rent")
    experiments = [client.get_run(many.run_id).info.experiment_id]
    every = {run.info.run_id for run in client.search_runs(experiments)}
    assert len(every) == 1 + 2 * (1 + 3 + 2) + 1  # the suite, each study with its folds and algorithms, and the model
    assert "models:/rent/1 may be in use" in cli("delete", "last", status=2).stderr
    assert len(client.search_runs(experiments)) == len(every)

    assert f"Deleted {len(every)} runs" in cli("delete", "last", "--registered").stdout
    assert not client.search_runs(experiments) and not client.search_model_versions()
    cli("restore", many.run_id)
    assert {run.info.run_id for run in client.search_runs(experiments)} == every
    assert th.verify(many).problems == () and "viewStateShareKey" in th.load(many.studies["t0"]).url


@pytest.mark.slow
def test_the_life_of_a_suite_on_a_server(cli, server, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server.url)
    (made,) = cli("benchmark", suite_file(["linear", "tree"], 2), "--experiment", "many", "--format", "json").objects
    assert made["url"].startswith(server.url) and made["verdict"]["recommended"] == "linear"
    cli("verify", made["run_id"], "--data", "specs/suite.yaml")
    cli("delete", made["run_id"])
    assert not cli("list", "--experiment", "many").stdout
    cli("restore", made["run_id"])
    assert len(cli("list", "--experiment", "many", "--format", "json").objects) == 3
    cli("verify", th.export(made["run_id"]))
