"""The limits of managed services, which cannot be run here, imposed by a proxy."""

import uuid

import mlflow
import pytest
from mlflow import MlflowClient

import tracked_harness as th
from tests.support.managed import Limits
from tests.support.servers import proxy
from tests.support.tables import child, customers, houses
from tracked_harness.record.index import RunEntry
from tracked_harness.tracking.layout.runs import log_entry
from tracked_harness.tracking.store.connection import Store

PATH = "/Users/someone@example.com/churn"


@pytest.fixture
def managed(server, monkeypatch):
    with proxy(server.url, Limits()) as url:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
        yield url


@pytest.mark.slow
def test_a_study_lives_within_every_limit(cli, managed, server, caplog):
    direct = MlflowClient(server.url)
    for number in range(101):
        direct.create_experiment(f"/Shared/crowd {number}")
    metrics = ["accuracy", "balanced_accuracy", "f1", "precision", "recall", "roc_auc", "log_loss", "average_precision"]
    settings = {"target": "churn", "cv": 5, "scoring": metrics, "n_jobs": 1}
    study = th.compare(["linear", "tree"], customers(), experiment=PATH, register="managed", **settings)
    run_id = study.run_id
    assert run_id == str(uuid.UUID(run_id)) and study.model.uri.startswith("runs:/")
    assert all(lack in caplog.text for lack in ("no long tags", "50 metrics", "no logged models"))
    shown = child(MlflowClient(), run_id, "linear").data.metrics
    assert len(shown) == 50 and {"accuracy", "accuracy_ci_low", "by_fold/accuracy", "rank"} <= shown.keys()
    cli("decide", run_id[:13], "--choose", "linear", "--reason", "At length. " * 200)
    assert th.verify("models:/managed/1").problems == ()
    assert "'model: linear' may be in use" in cli("delete", run_id, status=2).stderr
    cli("delete", run_id, "--registered")
    assert run_id[:8] in cli("list", "--deleted", "--limit", "1").stdout


@pytest.mark.slow
def test_a_long_series_goes_in_small_batches(managed):
    client = MlflowClient()
    run = client.create_run(client.create_experiment("/Shared/series"))
    with Store() as store:
        log_entry(store, run, RunEntry("run", "run", {}, metrics={"by_fold/mae": dict.fromkeys(range(600), 1.0)}))
    assert len(client.get_metric_history(run.info.run_id, "by_fold/mae")) == 600


@pytest.mark.slow
def test_an_experiment_that_must_be_a_path_is_asked_for_before_any_fit(managed):
    with pytest.raises(th.InputError, match="experiment='/Users/YOUR_LOGIN/"):
        th.compare({"never": lambda *rows: pytest.fail("fitted")}, houses(), target="price", experiment="no path")


def test_the_registry_is_left_to_mlflow_for_a_managed_store(monkeypatch):
    assert Store("databricks").registry_uri is None
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "databricks")
    assert Store().registry_uri == mlflow.get_registry_uri() == "databricks-uc"
