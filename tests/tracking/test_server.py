"""Against `mlflow server` with PostgreSQL behind it, and its UI in a real browser."""

import itertools
import os
import random
import socket
import subprocess
from pathlib import Path

import pytest
from mlflow import MlflowClient
from playwright.sync_api import expect

import tracked_harness as th
from tests.support import gated
from tests.support.browser import assert_shows_ranking, chromium
from tests.support.servers import background, faulty_proxy, wait_until
from tests.support.tables import children, customers, houses, saved


def test_the_whole_life_of_a_study(cli, server, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server.url)
    (first,) = cli(
        "run",
        saved(customers()),
        "-t",
        "churn",
        "-a",
        "tree",
        "-s",
        "kfold",
        "--experiment",
        "life",
        "--format",
        "json",
    ).objects
    assert first["url"].startswith(server.url)
    assert MlflowClient().get_run(first["run_id"]).info.artifact_uri.startswith("mlflow-artifacts:")
    cli("run", "--extend", first["run_id"][:10], "-a", "linear")
    cli("decide", "last", "--choose", "linear")
    assert "models:/life/1" in cli("refit", "last", "--register", "life").stdout
    assert "identical" in cli("replay", "last").stdout and "linear" in cli("compare", "last", first["run_id"]).stdout
    cli("verify", "last")
    cli("verify", th.export("last"))
    cli("delete", first["run_id"])
    assert len(cli("list", "--experiment", "life", "--format", "json").objects) == 1
    assert not Path("mlflow.db").exists()


def test_postgres_can_be_the_tracking_uri_itself(postgres):
    uri = postgres().replace("mlflow@", "mlflow:hunter2@")
    study = th.compare(["linear"], houses(), target="price", cv=3, tracking_uri=uri)
    assert th.verify(study.run_id, tracking_uri=uri)
    assert not any(b"hunter2" in path.read_bytes() for path in Path().rglob("*") if path.is_file())


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["http", "postgresql+psycopg2"])
@pytest.mark.parametrize("listening", [False, True], ids=["closed", "silent"])
def test_a_store_that_cannot_be_reached_stops_the_study_before_any_fit(cli, monkeypatch, caplog, scheme, listening):
    monkeypatch.setenv("TRACKED_HARNESS_STORE_WAIT", "1")
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listening:
            port.listen()
        shown = cli(
            *gated.prepare(), "--tracking-uri", f"{scheme}://me:hunter2@127.0.0.1:{port.getsockname()[1]}", status=2
        ).output
    assert "Cannot use the MLflow store" in shown and "hunter2" not in shown + caplog.text and not gated.fits_made()


def test_a_server_that_is_busy_at_first_or_in_the_middle_gets_a_retry_with_one_notice(cli, server, caplog):
    run_id = th.compare(["linear"], houses(), target="price", cv=2, scoring="mae", tracking_uri=server.url).run_id
    calls = itertools.count()
    with faulty_proxy(server.url, lambda path: "refuse" if next(calls) in (0, 1, 2, 3, 20, 21, 22) else None) as url:
        assert "Verified" in cli("verify", run_id, "--tracking-uri", url).stdout
    assert next(calls) > 23 and caplog.text.count("status 503). Trying again for up to 20 seconds.") == 1


def test_a_server_that_has_just_restarted_is_waited_for(server):
    server.kill()
    command = ("tracked-harness", "list", "--tracking-uri", server.url)
    patient = os.environ | {"TRACKED_HARNESS_STORE_WAIT": "600"}
    with background(*command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=patient) as process:
        try:
            assert "(connection refused). Trying again" in process.stderr.readline()
        finally:
            server.start()
        assert process.wait(180) == 0


def test_fitting_goes_on_while_the_server_is_down_and_the_folds_arrive_when_it_is_back(server):
    with gated.at_the_gate("--tracking-uri", server.url, env=os.environ | {"TRACKED_HARNESS_STORE_WAIT": "600"}) as (
        process,
        run_id,
    ):
        server.kill()
        try:
            gated.open_the_gate()
            wait_until(lambda: len(gated.fits_made()) == gated.FOLDS and "wait on local disk" in gated.log())
        finally:
            server.start()
        assert process.wait(180) == 0, gated.log()
    gated.assert_whole(MlflowClient(server.url), run_id, server.url)


def test_a_store_that_stays_away_leaves_the_study_unfinished_until_resume(cli, server, monkeypatch):
    monkeypatch.setenv("TRACKED_HARNESS_STORE_WAIT", "1")
    client, down = MlflowClient(server.url), []
    with faulty_proxy(server.url, lambda path: "refuse" if down else None) as url:
        with gated.at_the_gate("--tracking-uri", url) as (process, run_id):
            down.append(True)
            gated.open_the_gate()
            assert process.wait(180) == 1
        assert f"resume {run_id} --tracking-uri {url}" in gated.log()
        assert client.get_run(run_id).info.status != "FINISHED" and len(gated.fits_made()) == gated.FOLDS
        down.clear()
        cli("resume", run_id, "--tracking-uri", url)
    assert len(gated.fits_made()) == gated.FOLDS
    gated.assert_whole(client, run_id, server.url)


def test_answers_lost_after_the_server_acted_make_no_duplicates(cli, server):
    chance, creations = random.Random(0), itertools.count()

    def fault(path):
        if path.endswith("runs/create"):
            return "lose" if next(creations) % 3 == 0 else None
        return (
            chance.choice(["lose", "refuse", *[None] * 8])
            if path.endswith(("log-batch", "update", ".json", ".npz"))
            else None
        )

    gated.open_the_gate()
    with faulty_proxy(server.url, fault) as url:
        (study,) = cli(*gated.prepare(), "--tracking-uri", url, "--experiment", "flaky", "--format", "json").objects
    client = MlflowClient(server.url)
    assert len(client.search_runs([client.get_experiment_by_name("flaky").experiment_id])) == 1 + 3 + gated.FOLDS
    gated.assert_whole(client, study["run_id"], server.url)


def test_the_printed_link_opens_the_ranking_however_many_folds_there_are(cli, server):
    options = ("-a", "<b>x</b>=tree", "-a", "linear", "--repeats", 25, "--experiment", "browser")
    link = cli("run", saved(customers()), "-t", "churn", *options, "--tracking-uri", server.url).stdout.split()[-1]
    study = th.load("last", server.url)
    assert len(children(MlflowClient(server.url), study.run_id, "fold")) > 100  # which is all that the UI loads
    with chromium() as visit:
        assert_shows_ranking(page := visit(link), study)
        page.goto(f"{link.partition('?')[0]}/{study.run_id}")
        expect(page.get_by_role("cell", name="<b>x</b>").get_by_role("link").first).to_be_attached()
        page.wait_for_function("document.querySelector('img[src*=leaderboard]').naturalWidth > 0")
