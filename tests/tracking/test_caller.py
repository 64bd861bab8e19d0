"""A study shares its process with the caller's MLflow state, threads and warnings."""

import os
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import mlflow
import pytest

import tracked_harness as th
from tests.support.tables import houses


@pytest.mark.parametrize("how", ["set_active_model", "environment"])
def test_our_metrics_stay_off_the_callers_active_model(client, monkeypatch, how):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", client.tracking_uri)
    model_id = client.create_logged_model(client.create_experiment("theirs"), "champion").model_id
    if how == "environment":
        monkeypatch.setenv("MLFLOW_ACTIVE_MODEL_ID", model_id)

    def caller():
        if how == "set_active_model":
            mlflow.set_active_model(model_id=model_id)
        th.compare(["linear"], houses(), target="price", cv=3)
        return mlflow.get_active_model_id()

    with ThreadPoolExecutor(1) as thread:  # the active model ends with its thread
        assert thread.submit(caller).result() == model_id
    assert not client.get_logged_model(model_id).metrics
    assert ("MLFLOW_ACTIVE_MODEL_ID" in os.environ) == (how == "environment")


def untracked(algorithm):
    return th.compare({"mine": algorithm}, houses(), target="price", cv=3, n_jobs=1, track=False)


def test_another_threads_warning_reaches_the_caller_and_not_the_record():
    def algorithm(train, test):
        warnings.warn("the algorithm's", stacklevel=1)
        other = threading.Thread(target=warnings.warn, args=["a web server's"])
        other.start()
        other.join()
        return [0.0] * len(test)

    with warnings.catch_warnings(record=True, action="always") as shown:
        study = untracked(algorithm)
    assert study.record.result.entry("mine").warnings == {"UserWarning: the algorithm's": 3}
    assert [str(warning.message) for warning in shown] == ["a web server's"] * 3


def test_the_callers_warnings_still_show_after_studies_that_overlapped_in_threads(client):
    def study(seed):
        scoring = ["rmse", th.metric(lambda actual, made: abs(actual - made).max(), name="worst")]
        return th.compare(["linear"], houses(), target="price", cv=4, random_state=seed, scoring=scoring, n_jobs=1)

    with warnings.catch_warnings(record=True, action="always") as shown:
        before = list(warnings.filters), warnings.showwarning
        with ThreadPoolExecutor(3) as threads:
            list(threads.map(study, range(3)))
        assert (list(warnings.filters), warnings.showwarning) == before
        warnings.warn("the caller's", stacklevel=1)
    assert str(shown[-1].message) == "the caller's"
