"""Two users on a real server with logins on, and MLflow's default permissions."""

import itertools
from pathlib import Path

import pytest
from mlflow import MlflowClient
from mlflow.server.auth.client import AuthServiceClient

import tracked_harness as th
from tests.support.servers import MlflowServer
from tests.support.signed import new_key
from tests.support.tables import children, houses, saved
from tracked_harness.tracking.writing import children as writing

pytestmark = pytest.mark.slow
PASSWORD = "correct-horse-battery"
RUN = ("run", "table.csv", "-t", "price", "-a", "linear", "-s", "kfold", "--folds", "5", "-m", "mae", "-j", "1")


@pytest.fixture(scope="module")
def guarded(postgres, tmp_path_factory):
    folder = tmp_path_factory.mktemp("logins")
    (folder / "auth.ini").write_text(
        f"[mlflow]\ndefault_permission = READ\ndatabase_uri = sqlite:///users.db\n"
        f"admin_username = admin\nadmin_password = {PASSWORD}\n"
        "authorization_function = mlflow.server.auth:authenticate_request_basic_auth\nauth_cache_ttl_seconds = 600\n"
    )
    settings = {"MLFLOW_AUTH_CONFIG_PATH": str(folder / "auth.ini"), "MLFLOW_FLASK_SERVER_SECRET_KEY": "for tests"}
    with MlflowServer(postgres(), folder, "--app-name", "basic-auth", **settings) as server:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("MLFLOW_TRACKING_USERNAME", "admin")
            patch.setenv("MLFLOW_TRACKING_PASSWORD", PASSWORD)
            for user in ("first", "second"):
                AuthServiceClient(server.url).create_user(user, PASSWORD)
        yield server


@pytest.fixture
def log_in(guarded, monkeypatch):
    saved(houses())
    monkeypatch.setenv("MLFLOW_TRACKING_URI", guarded.url)
    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", PASSWORD)
    return lambda user: monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", user)


def grant_edit(server, experiment, user):
    number = MlflowClient().get_experiment_by_name(experiment).experiment_id
    AuthServiceClient(server.url).grant_user_permission(user, "experiment", number, "EDIT")


def test_a_login_is_asked_for_and_no_password_is_shown_or_stored(cli, guarded):
    run = (*RUN, "--experiment", "secrets", "--tracking-uri")
    saved(houses())
    assert "MLFLOW_TRACKING_PASSWORD" in cli(*run, guarded.url, status=2).stderr
    assert PASSWORD not in cli(*run, guarded.url.replace("//", f"//admin:{PASSWORD}@")).output
    assert not any(PASSWORD.encode() in path.read_bytes() for path in (guarded.folder / "artifacts").rglob("*.*"))


def test_two_users_run_extend_decide_and_verify(cli, guarded, log_in, caplog):
    Path("signers").write_text(new_key("first") + new_key("second"))
    log_in("first")
    theirs = cli(*RUN, "--register", "prices", "--format", "json").objects[0]["run_id"]
    cli("decide", theirs, "--choose", "linear", "--reason", "Plain.", "--sign", "first")

    log_in("second")
    cli(*RUN)
    cli("run", "--extend", theirs, "-a", "tree", "-j", "1")
    assert caplog.text.count("this study goes to 'tracked-harness (second)'") == 2
    assert len(cli("list", "--experiment", "tracked-harness (second)", "--format", "json").objects) == 2
    cli("decide", "last", "--choose", "linear", "--reason", "Plain.", "--sign", "second")
    cli("verify", "last", "--signers", "signers")
    assert "EDIT on the registered model 'prices'" in cli("refit", "last", "--register", "prices", status=1).stderr

    sign = ("decide", theirs, "--choose", "linear", "--reason", "Agreed.", "--sign", "second")
    for refused in (sign, ("refit", theirs)):
        assert "EDIT on the experiment 'tracked-harness'" in cli(*refused, status=2).stderr
    assert "EDIT on it" in cli(*RUN, "--experiment", "tracked-harness", status=2).stderr
    log_in("first")
    grant_edit(guarded, "tracked-harness", "second")
    log_in("second")
    cli(*sign)
    assert "MANAGE on the experiment 'tracked-harness'" in cli("delete", theirs, "--registered", status=2).stderr
    cli("verify", "models:/prices/1", "--signers", "signers", "--min-signers", "2")


def test_recovery_needs_no_right_to_delete_runs(cli, guarded, log_in, monkeypatch):
    log_in("first")
    MlflowClient().create_experiment("shared")
    grant_edit(guarded, "shared", "second")
    log_in("second")
    with monkeypatch.context() as patch:
        calls, log_entry = itertools.count(), writing.log_entry

        def fail_at_the_second_fold(*arguments):
            if next(calls) == 1:
                raise th.StoreError("The cable was pulled.")
            return log_entry(*arguments)

        patch.setattr(writing, "log_entry", fail_at_the_second_fold)
        cli(*RUN, "--experiment", "shared", status=1)
    monkeypatch.setenv("TRACKED_HARNESS_JOURNAL", "another machine")
    cli("resume", "last")
    outcome = th.verify("last")
    assert outcome.problems == () and "'abandoned: fold 02'" in outcome.outside_the_seal[0]
    assert len(children(MlflowClient(), outcome.run_id, "fold")) == 5
