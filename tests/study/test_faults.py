import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from mlflow import MlflowClient

import tracked_harness as th
from tests.support import gated
from tests.support.servers import background, wait_until
from tests.support.tables import children, houses, saved

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_marks_the_study_killed_ends_the_workers_and_prints_how_to_resume(cli, client, number):
    with gated.at_the_gate(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as (process, run_id):
        workers = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, number)
        assert process.wait(60) == 128 + number
    assert workers and gated.are_gone(workers)
    assert f"tracked-harness resume {run_id}" in gated.log() and "Traceback" not in gated.log()
    assert client.get_run(run_id).info.status == "KILLED"
    assert "unfinished" in cli("verify", run_id, status=1).stdout
    gated.open_the_gate()
    cli("resume", run_id)
    gated.assert_whole(client, run_id)


def test_after_kill_9_resume_refuses_changes_then_fits_only_what_is_left(cli, client):
    with gated.at_the_gate() as (process, run_id):
        assert "still running" in cli("resume", run_id, status=2).stderr
        assert "is running" in cli("delete", run_id, status=2).stderr
        workers = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        wait_until(lambda: gated.are_gone(workers))
    gated.open_the_gate()
    saved(houses(seed=1))
    assert "not the study's data" in cli("resume", run_id, status=2).stderr
    saved(houses())
    Path("slow.py").write_text(gated.MODULE.replace("100", "1000"))
    assert (
        "code of 'slow:gated' has changed"
        in subprocess.run(["tracked-harness", "resume", run_id], capture_output=True, text=True).stderr
    )
    Path("slow.py").write_text(gated.MODULE)
    cli("resume", run_id)
    assert len(gated.fits_made()) == len(set(gated.fits_made())) == gated.FOLDS
    gated.assert_whole(client, run_id)
    assert "already finished" in cli("resume", run_id).stderr


KILLED_BEFORE_A_CALL = """
import os, signal, sys
from mlflow import MlflowClient
from tracked_harness.cli import main

method, calls_before = sys.argv[1], iter(range(int(sys.argv[2])))
real = getattr(MlflowClient, method)

def counted(*arguments, **keywords):
    if next(calls_before, None) is None:
        os.kill(os.getpid(), signal.SIGKILL)
    return real(*arguments, **keywords)

setattr(MlflowClient, method, counted)
main(sys.argv[3:])
"""


@pytest.mark.parametrize(("method", "calls_before"), [("set_terminated", 9), ("log_batch", 12), ("set_terminated", 11)])
def test_a_study_killed_among_its_last_writes_resumes_whole(cli, client, method, calls_before):
    arguments = map(str, [method, calls_before, *gated.prepare()])
    gated.open_the_gate()
    assert subprocess.run([sys.executable, "-c", KILLED_BEFORE_A_CALL, *arguments]).returncode == -signal.SIGKILL
    (study,) = cli("resume", "last", "--format", "json").objects
    assert len(gated.fits_made()) == gated.FOLDS
    gated.assert_whole(client, study["run_id"])


def test_another_machine_waits_for_silence_and_then_resumes_from_the_store(cli, client, monkeypatch):
    with gated.at_the_gate() as (_, run_id):
        wait_until(
            lambda: sum(run.info.status == "FINISHED" for run in children(client, run_id)) == gated.BEFORE_THE_GATE
        )
        monkeypatch.setenv("TRACKED_HARNESS_JOURNAL", "elsewhere")
        assert "still running elsewhere" in cli("resume", run_id, "--trust", "slow", status=2).stderr
    shutil.rmtree("journal")
    client.set_tag(run_id, "harness.heartbeat", "0")
    gated.open_the_gate()
    assert "--trust" in cli("resume", run_id, status=2).stderr
    cli("resume", run_id, "--trust", "slow")
    assert len(gated.fits_made()) == gated.FOLDS
    gated.assert_whole(client, run_id)


@pytest.mark.parametrize("wakes", ["after the other has finished", "while the other is running"])
def test_a_writer_that_slept_while_its_study_was_resumed_elsewhere_stops(client, monkeypatch, wakes):
    with gated.at_the_gate() as (sleeper, run_id):
        wait_until(
            lambda: sum(run.info.status == "FINISHED" for run in children(client, run_id)) == gated.BEFORE_THE_GATE
        )
        sleeper.send_signal(signal.SIGSTOP)
        client.set_tag(run_id, "harness.heartbeat", "0")  # in place of a minute's wait
        owner = client.get_run(run_id).data.tags["harness.owner"]
        monkeypatch.setenv("TRACKED_HARNESS_JOURNAL", "elsewhere")
        with background("tracked-harness", "resume", run_id, "--trust", "slow") as other:
            wait_until(lambda: client.get_run(run_id).data.tags["harness.owner"] != owner)
            gated.open_the_gate()
            if wakes == "after the other has finished":
                other.wait(180)
            sleeper.send_signal(signal.SIGCONT)
            assert (sleeper.wait(180), other.wait(180)) == (1, 0), gated.log()
    assert "resumed elsewhere" in gated.log() and not any(word in gated.log() for word in ("Seal", "To go on"))
    gated.assert_whole(client, run_id)


def test_kill_9_while_the_database_is_being_created(cli, tmp_path):
    gated.open_the_gate()
    (tmp_path / "scratch").mkdir()
    with gated.started(*gated.prepare(), env=os.environ | {"TMPDIR": str(tmp_path / "scratch")}) as process:
        wait_until(lambda: list(tmp_path.glob("scratch/*/new.db")))
        process.kill()
    assert not Path("mlflow.db").exists()
    (study,) = cli("resume", "last", "--format", "json").objects
    gated.assert_whole(MlflowClient(f"sqlite:///{tmp_path}/mlflow.db"), study["run_id"])


def test_a_full_disk_gets_a_clear_message_and_loses_nothing(cli, client):
    if not Path("/dev/full").exists():
        pytest.skip("this system has no /dev/full")
    with gated.at_the_gate() as (process, run_id):
        (full := next(Path("journal").glob("*/record")) / "result.json").symlink_to("/dev/full")
        gated.open_the_gate()
        assert process.wait(120) == 1
    assert "The disk is full" in gated.log() and "Traceback" not in gated.log()
    assert client.get_run(run_id).info.status == "FAILED"
    full.unlink()
    cli("resume", run_id)
    assert len(gated.fits_made()) == gated.FOLDS
    gated.assert_whole(client, run_id)


def test_an_algorithm_that_kills_its_worker_or_hangs_fails_alone(cli, client):
    Path("bad.py").write_text(
        "import ctypes, time\ndef crash(train, test): ctypes.string_at(0)\ndef hang(train, test): time.sleep(600)\n"
    )
    options = ["-a", "bad:crash", "-a", "linear", "-a", "bad:hang", "--timeout", "3", "--format", "json"]
    (study,) = cli("run", saved(houses()), "-t", "price", "-s", "kfold", *options, status=1).objects
    errors = {row["algorithm"]: row["error"] for row in study["leaderboard"]}
    assert "killed its worker process (Segmentation fault" in errors["crash"] and "timeout of 3 s" in errors["hang"]
    assert study["verdict"]["recommended"] == "linear" and th.verify(study["run_id"])


def test_a_worker_killed_from_outside_loses_nothing(client):
    with gated.at_the_gate() as (process, run_id):
        for worker in psutil.Process(process.pid).children():
            worker.kill()
        gated.open_the_gate()
        assert process.wait(120) == 0, gated.log()
    gated.assert_whole(client, run_id)


def test_eight_studies_at_once_share_one_new_database_and_experiment(tmp_path):
    command = [
        sys.executable,
        "-m",
        "tracked_harness",
        "run",
        saved(houses()),
        "-t",
        "price",
        "-a",
        "linear",
        "-s",
        "kfold",
    ]
    with ExitStack() as stack:
        options = ("--experiment", "new", "--format", "json")
        processes = [stack.enter_context(background(*command, *options, stdout=subprocess.PIPE)) for _ in range(8)]
        studies = [json.loads(process.communicate(timeout=600)[0]) for process in processes]
    client = MlflowClient(f"sqlite:///{tmp_path}/mlflow.db")
    assert len(client.search_runs([client.get_experiment_by_name("new").experiment_id])) == 8 * (1 + 2 + 5)
    assert all(th.verify(study["run_id"]) for study in studies)
