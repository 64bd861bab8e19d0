"""An old server, an old client, and artifacts in an S3-compatible store, each for real."""

import os
import subprocess
from pathlib import Path

import boto3
import pytest
import requests
from moto.server import ThreadedMotoServer

import tracked_harness as th
from tests.support.servers import MlflowServer, free_port, old_python
from tests.support.tables import ROOT, houses, saved

pytestmark = pytest.mark.slow
SMALL = {"target": "price", "cv": 5, "scoring": "mae", "n_jobs": 1}


def live_a_whole_life(cli, name):
    first = th.compare(["linear"], saved(houses()), register=name, experiment=name, **SMALL)
    cli("run", "--extend", first.run_id[:8], "-a", "tree", "-j", "1")
    cli("decide", first.run_id, "--choose", "linear")
    assert th.verify(f"models:/{name}/1").problems == () and th.verify("last").problems == ()
    assert th.predict(first.run_id, houses()).predicted.corr(houses().price) > 0.8
    cli("delete", first.run_id, "--registered")
    cli("restore", first.run_id)
    assert th.verify(first.run_id).problems == ()
    return first


def test_the_oldest_server(cli, tmp_path, monkeypatch, caplog):
    python = old_python("TRACKED_HARNESS_OLD_SERVER", "MLflow 2.22")
    (folder := tmp_path / "server").mkdir()
    monkeypatch.setenv("PATH", f"{Path(python).parent}{os.pathsep}{os.environ['PATH']}")
    with MlflowServer("sqlite:///old.db", folder, python=python) as server:
        assert requests.get(f"{server.url}/version").text.startswith("2.22")
        monkeypatch.setenv("MLFLOW_TRACKING_URI", server.url)
        assert live_a_whole_life(cli, "old").model.uri.startswith("runs:/")
    assert caplog.text.count("no logged models") == 1


def test_artifacts_in_a_bucket(cli, client, monkeypatch):
    port = free_port()
    settings = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_DEFAULT_REGION": "us-east-1"}
    settings |= {"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.devnull}
    settings |= dict.fromkeys(("MLFLOW_S3_ENDPOINT_URL", "AWS_ENDPOINT_URL"), f"http://127.0.0.1:{port}")
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    try:
        bucket = boto3.resource("s3", endpoint_url=settings["AWS_ENDPOINT_URL"]).create_bucket(Bucket="studies")
        client.create_experiment("bucket", "s3://studies/team")
        study = live_a_whole_life(cli, "bucket")
        assert not Path("mlartifacts").exists()
        bucket.put_object(Key=f"team/{study.model.run_id}/artifacts/model/model.skops", Body=b"other weights")
        assert "'model.skops' of the model" in th.verify(study.run_id).problems[0]
    finally:
        server.stop()


OLD_CLIENT = """
import os, sys, mlflow, pandas as pd, tracked_harness as th
from tracked_harness.cli import main

def refusal(**more):
    try:
        th.compare(["linear"], "table.csv", **settings, **more)
    except th.InputError as error:
        return str(error)

assert mlflow.__version__.startswith("3.1.")
settings = {"target": "price", "cv": 5, "scoring": "mae", "n_jobs": 1, "experiment": "old client"}
assert "allow_pickle=" in refusal(refit=True)
assert "MLFLOW_TRACKING_URI" in refusal(tracking_uri=sys.argv[1])
for store in ("a local one", sys.argv[1]):
    if store.startswith("http"):
        os.environ["MLFLOW_TRACKING_URI"] = store
    study = th.compare(["linear"], "table.csv", register="old-client", allow_pickle=True, **settings)
    th.decide(study.run_id, "linear")
    assert th.verify("models:/old-client/1").problems == ()
    assert th.predict(study.run_id, "table.csv").predicted.corr(pd.read_csv("table.csv").price) > 0.8
    for command in (["delete", "--registered"], ["restore"]):
        main([*command, study.run_id], standalone_mode=False)
    assert th.refit(study, register="old-client").registered == "models:/old-client/2"
"""


def test_the_oldest_client_with_its_own_store_and_with_todays_server(server):
    python = old_python("TRACKED_HARNESS_OLD_CLIENT", "MLflow 3.1")
    saved(houses())
    subprocess.run([python, "-c", OLD_CLIENT, server.url], env=os.environ | {"PYTHONPATH": str(ROOT)}, check=True)
    assert th.verify("models:/old-client/2", tracking_uri=server.url).problems == ()
