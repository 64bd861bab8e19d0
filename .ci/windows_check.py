"""A Windows user's day, in an empty working folder. `.ci/wine` runs it; it needs nothing from Wine."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import requests

CHECKOUT, START = Path(__file__).parent.parent, Path.cwd()
HOME = START / "José's studies"
DATA = "my penguins.csv"
HARNESS = [sys.executable, "-m", "tracked_harness"]
FOLDS = 6

ALGORITHMS = """
import os, subprocess, sys, time
from pathlib import Path

def note(file, value):
    with open(file, "a") as lines:
        print(value, file=lines)

def chatty(train, test):
    print("\\u2713 from an algorithm")
    return ["male"] * len(test)

def leave_an_orphan():
    sleeper = "import subprocess, sys; print(subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(900)'], "
    sleeper += "stdout=subprocess.DEVNULL).pid)"
    note("pids", int(subprocess.check_output([sys.executable, "-c", sleeper])))
    note("pids", os.getpid())

def hang(train, test):
    leave_an_orphan()
    time.sleep(900)

def crash(train, test):
    leave_an_orphan()
    os._exit(3)

def gated(train, test):
    if len(Path("fits").read_text().split()) >= int(Path("gate").read_text()):
        leave_an_orphan()
        Path("waiting").touch()
        time.sleep(900)
    note("fits", "fit")
    return ["male"] * len(test)
"""

PRESS_CTRL_C = """
import sys, win32api, win32console
win32console.FreeConsole()
win32console.AttachConsole(int(sys.argv[1]))
win32api.SetConsoleCtrlHandler(None, True)
win32console.GenerateConsoleCtrlEvent(win32console.CTRL_C_EVENT, 0)
"""


def call(*command, status=0):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", timeout=900)
    assert done.returncode == status and "Traceback" not in done.stderr, (done.returncode, done.stdout, done.stderr)
    return done


def harness(*arguments, status=0):
    return call(*HARNESS, *arguments, status=status)


def in_own_console(*arguments):
    with Path("log").open("w") as file:
        options = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
        return subprocess.Popen([*HARNESS, *arguments], creationflags=subprocess.CREATE_NO_WINDOW, **options)


def press_ctrl_c(process):
    call(sys.executable, "-c", PRESS_CTRL_C, str(process.pid))
    assert process.wait(120) == 130 and "Traceback" not in log(), log()


def log():
    return Path("log").read_text(encoding="utf-8")


def wait_until(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.2)
    return value


def assert_noted_processes_end():
    pids = {int(pid) for pid in Path("pids").read_text().split()}
    assert len(pids) >= 2
    wait_until(lambda: pids.isdisjoint(psutil.pids()), 30)
    Path("pids").unlink()


def at_the_gate(fits, *arguments):
    Path("gate").write_text(str(fits))
    process = in_own_console(*arguments)
    wait_until(lambda: Path("waiting").exists() or process.poll() is not None)
    assert process.poll() is None, log()
    Path("waiting").unlink()
    return process


def two_workers_a_timeout_and_a_crash():
    algorithms = ["-a", "linear", "-a", r".\mine.py:chatty", "-a", "mine:hang", "-a", "mine:crash"]
    options = ["-s", "kfold", "--folds", "3", "--jobs", "2", "--timeout", "20", "--format", "json"]
    done = harness("run", DATA, "-t", "sex", *algorithms, *options, status=1)
    study = json.loads(done.stdout)
    errors = {row["algorithm"]: row["error"] for row in study["leaderboard"]}
    assert "timeout of 20 s" in errors["hang"] and "(exit status 3)" in errors["crash"], errors
    assert errors["chatty"] is None and "✓ from an algorithm" in done.stderr, errors
    assert study["verdict"]["recommended"] == "linear"
    assert_noted_processes_end()


def a_kill_then_ctrl_c_then_resume():
    Path("fits").touch()
    options = ["-s", "kfold", "--folds", str(FOLDS), "--jobs", "1", "--name", "企鹅 $HOME *"]
    process = at_the_gate(2, "run", DATA, "-t", "sex", "-a", "linear", "-a", "mine:gated", *options)
    run_id = re.search("Study ([0-9a-f]{32})", log())[1]
    assert "still running" in harness("resume", run_id, status=2).stderr
    process.kill()
    assert_noted_processes_end()

    press_ctrl_c(at_the_gate(4, "resume", run_id))
    assert f"To go on: tracked-harness resume {run_id}" in log()
    assert_noted_processes_end()

    Path("gate").write_text(str(FOLDS))
    assert "企鹅 $HOME *" in harness("resume", run_id).stdout
    assert len(Path("fits").read_text().split()) == FOLDS
    assert not list((START / "journal").iterdir())


def refit_predict_and_export():
    harness("refit", "last", "--register", "penguins")
    harness("predict", "last", DATA, "--output", "scored.csv")
    assert len(Path("scored.csv").read_text().splitlines()) == len(Path(DATA).read_text().splitlines())
    harness("export", "last", "--output", str(START / "export.zip"))


def a_reader_that_closes_the_pipe():
    process = subprocess.Popen([*HARNESS, "show", "last"], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdout.close()
    assert (complaint := process.stderr.read()) == b"", complaint
    process.wait()


def the_ui():
    process = in_own_console("ui", "--no-browser")
    wait_until(lambda: "is running" in log() or process.poll() is not None)
    assert process.poll() is None, log()
    address, session = re.search(r"http://127\.0\.0\.1:\d+", log())[0], requests.Session()
    session.trust_env = False
    assert session.get(f"{address}/api/2.0/mlflow/registered-models/get?name=penguins", timeout=120).ok
    press_ctrl_c(process)
    try:
        session.get(f"{address}/health", timeout=10)
    except requests.ConnectionError:
        return
    raise AssertionError("the server outlived the command")


def mlflow_run():
    project = START / "project"
    shutil.copytree(CHECKOUT / "examples", project / "examples")
    for name in ("MLproject", "conda.yaml"):
        shutil.copy(CHECKOUT / name, project)
    launch = [sys.executable, "-m", "mlflow", "run", os.path.relpath(project), "--env-manager", "local"]
    launch += ["-P", "algorithms=linear", "-P", "folds=3", "-P", "strategy=kfold"]
    assert "target 'sex'" in call(*launch).stdout
    assert "target 'species'" in call(*launch, "-P", f"data={DATA}", "-P", "target=species").stdout


def verify_after_a_move():
    os.chdir(START)
    moved = HOME.rename(START / "moved")
    harness("verify", "models:/penguins/1", "--tracking-uri", str(moved / "mlflow.db"), "--data", str(moved / DATA))


if __name__ == "__main__":
    HOME.mkdir()
    os.chdir(HOME)
    os.environ["TRACKED_HARNESS_JOURNAL"] = str(START / "journal")
    shutil.copy(CHECKOUT / "examples" / "penguins.csv", DATA)
    Path("mine.py").write_text(ALGORITHMS)
    for step in (
        two_workers_a_timeout_and_a_crash,
        a_kill_then_ctrl_c_then_resume,
        refit_predict_and_export,
        a_reader_that_closes_the_pipe,
        the_ui,
        mlflow_run,
        verify_after_a_move,
    ):
        print("==", step.__name__.replace("_", " "))
        step()
