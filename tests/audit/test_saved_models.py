import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import mlflow
import pytest

import tracked_harness as th
from tests.support.signed import new_key
from tests.support.tables import child, customers
from tests.support.tampering import SignedTampering
from tracked_harness.tracking.models import model_runs

RIGHT = mlflow.models.make_metric(
    eval_fn=lambda predictions, targets: (predictions == targets).mean(), greater_is_better=True, name="right"
)


def test_verify_starts_from_what_is_deployed_and_arrives_at_the_study_and_the_decision(cli, study):
    study.client.set_registered_model_alias("churn", "live", "1")
    shown = cli("verify", "models:/churn@live", "--signers", "signers").stdout
    assert "Model: models:/churn/1 is 'linear'" in shown and f"Study: {study.run_id}" in shown
    assert "chose linear" in shown and "signed by author@example.com" in shown
    shutil.copytree(SignedTampering(study.client, study).model_folder, "container")
    for model in ("models:/churn/latest", study.model, "container"):
        outcome = th.verify(model)
        assert (outcome.problems, outcome.seal) == ((), study.seal)


def test_a_version_that_someone_registers_with_other_files_fails(cli, study):
    tampering = SignedTampering(study.client, study)
    copy = shutil.copytree(tampering.model_folder, Path("copy").resolve())
    study.client.create_model_version("churn", str(copy))
    (copy / tampering.weights.name).write_bytes(b"other weights")
    assert "of the model models:/churn/2 was changed" in cli("verify", "models:/churn/2", status=1).stdout
    description = (copy / "MLmodel").read_text()
    for study_id, named in ((study.other, "none of those that its study saved"), ("abc", "not in"), ("''", "no study")):
        (copy / "MLmodel").write_text(description.replace(study.run_id, study_id))
        assert named in cli("verify", "models:/churn/2", status=1).stdout


def test_a_name_that_was_registered_anew_for_another_study_is_named_and_no_fault(study):
    copy = shutil.copytree(SignedTampering(study.client, study).model_folder, Path("copy").resolve())
    (copy / "MLmodel").write_text((copy / "MLmodel").read_text().replace(study.run_id, f"'{study.other}'"))
    study.client.delete_registered_model("churn")
    study.client.create_model_version(study.client.create_registered_model("churn").name, str(copy))
    outcome = th.verify(study.run_id)
    assert outcome and f"models:/churn/1, which is now a model of study '{study.other}'." in outcome.not_checked


@pytest.mark.parametrize(
    "uri", ["models:/churn/9", "models:/churn@none", "models:/other/1", "models:/churn", "models:/"]
)
def test_an_unknown_model_is_refused(cli, study, uri):
    assert "model" in cli("verify", uri, status=2).stderr


@pytest.mark.slow
def test_a_model_saved_after_the_signature_needs_another(study):
    th.refit(study.run_id, register="churn")
    assert th.verify("models:/churn/2").problems == ()
    (problem,) = th.verify("models:/churn/2", signers="signers").problems
    assert "No signature covers the model models:/churn/2" in problem
    th.decide(study.run_id, "linear", sign="validator")
    assert th.verify("models:/churn/2", signers="signers").signers == ("validator@example.com",)


@pytest.mark.slow
@pytest.mark.parametrize("has_record", [False, True])
def test_an_interrupted_save_is_tidied_by_the_next(study, monkeypatch, has_record):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):

        def stop(*arguments):
            raise KeyboardInterrupt

        patch.setattr(*((mlflow.MlflowClient, "set_terminated") if has_record else (model_runs, "_finish")), stop)
        th.refit(study.run_id)
    th.refit(study.run_id)
    assert th.verify(study.run_id).problems == ()
    assert len(study.client.search_logged_models(["1"])) == 2 + has_record


@pytest.mark.slow
def test_the_releases_model_verifies_and_its_files_are_named_as_outside_the_seal(released):
    outcome = th.verify("models:/churn/1")
    assert outcome.problems == () and outcome.run_id == released.studies["first"]["run_id"]
    assert any("has no record" in named for named in outcome.outside_the_seal)
    Path("signers").write_text(new_key("author"))
    th.decide(outcome.run_id, "linear", sign="author")
    assert "no signature covers it" in th.verify("models:/churn/1", signers="signers").problems[0]


@pytest.mark.slow
def test_mlflows_evaluation_of_our_model_is_outside_the_seal(study, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", study.uri)
    with mlflow.start_run(study.run_id):
        mlflow.models.evaluate(study.model, customers(seed=1), targets="churn", extra_metrics=[RIGHT])
    mlflow.clear_active_model()
    outcome = th.verify("models:/churn/1")
    assert outcome and "the metric 'right' of the study and 1 other run" in outcome.outside_the_seal


def test_the_study_its_logged_model_and_its_version_link_to_each_other(study):
    model, version = study.client.get_logged_model(study.model[8:]), study.client.get_model_version("churn", "1")
    assert [output.model_id for output in study.client.get_run(study.run_id).outputs.model_outputs] == [model.model_id]
    assert json.loads(model.tags["mlflow.modelVersions"]) == [{"name": "churn", "version": 1}]
    assert (version.source, version.run_id) == (study.model, model.source_run_id)
    assert study.client.get_run(version.run_id).data.tags["mlflow.parentRunId"] == study.run_id


def test_a_name_with_an_alias_is_refused_before_anything_is_saved(study):
    with pytest.raises(th.InputError, match="alias"):
        th.refit(study.run_id, register="churn@champion")
    assert len(study.client.search_logged_models(["1"])) == len(study.client.search_registered_models()) == 1


def model_files():
    return list(Path("mlartifacts").rglob("MLmodel"))


@pytest.mark.slow
def test_delete_and_gc_leave_no_model_and_a_registered_one_goes_only_when_asked(cli, study):
    assert "models:/churn/1 may be in use" in cli("delete", study.run_id, status=2).stderr
    assert th.verify("models:/churn/1").problems == ()
    assert "deleted from the registry" in cli("delete", study.run_id, "--registered").stdout
    purge = [sys.executable, "-m", "mlflow", "gc", "--backend-store-uri", study.uri]
    subprocess.run(purge, env=os.environ | {"MLFLOW_TRACKING_URI": study.uri}, check=True, capture_output=True)
    assert model_files() == [] and not study.client.search_model_versions()


@pytest.mark.slow
def test_restore_brings_the_model_back_under_the_address_that_it_prints(cli, study, monkeypatch):
    cli("delete", study.run_id, "--registered")
    shown = cli("restore", study.run_id).stdout
    uri = f"runs:/{child(study.client, study.run_id, 'model: linear').info.run_id}/model"
    assert uri in shown
    outcome = th.verify(uri, signers="signers")
    assert outcome.problems == () and "models:/churn/1, which is no longer in the registry." in outcome.not_checked
    monkeypatch.setenv("MLFLOW_TRACKING_URI", study.uri)
    table = customers()
    assert (mlflow.pyfunc.load_model(uri).predict(table) == table.churn).mean() > 0.75
