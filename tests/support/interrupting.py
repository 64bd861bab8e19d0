"""Stops a command at each of its writes in turn, by a real kill or for a rival command, and verifies what is left.

It runs as a program of its own, and forks for each process, so that the libraries are imported only once.
"""

import gc
import itertools
import json
import os
import shutil
import signal
import sys
import traceback
from pathlib import Path

from click.testing import CliRunner
from mlflow import MlflowClient

import tracked_harness as th
from tracked_harness.cli import main

_WRITES = ("create_", "set_", "log_", "delete_", "restore_", "update_", "finalize_")


def command(line):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    return result.exit_code, result.output


def before_write(number, action):
    """A file is stopped when half of it has been written."""
    count, copyfile = itertools.count(1), shutil.copyfile

    def counting(method):
        def write(*arguments, **keywords):
            if next(count) == number:
                action()
            return method(*arguments, **keywords)

        return write

    def copy_in_halves(source, target, **keywords):
        if "mlartifacts" in str(target) and "/models/m-" not in str(target) and next(count) == number:
            Path(target).write_bytes(Path(source).read_bytes()[: Path(source).stat().st_size // 2])
            action()
        return copyfile(source, target, **keywords)

    for name in [name for name in vars(MlflowClient) if name.startswith(_WRITES)]:
        setattr(MlflowClient, name, counting(getattr(MlflowClient, name)))
    shutil.copyfile = copy_in_halves


def forked(action):
    if pid := os.fork():
        return pid
    try:
        action()
    except BaseException:
        Path("raised").write_text(traceback.format_exc())
    os._exit(0)


def reached(number, line, rival):
    """Runs the command as far as that write. False if it has fewer."""
    (go, tell), (done, say) = os.pipe(), os.pipe()

    def second():
        try:
            if os.read(go, 1) == b"y":
                command(rival)
        finally:
            os.write(say, b".")

    def stop():
        Path("reached").touch()
        if rival is None:
            os.kill(os.getpid(), signal.SIGKILL)
        os.write(tell, b"y")
        os.read(done, 1)

    def first():
        before_write(number, stop)
        command(line)

    waiting = forked(second) if rival else None
    os.waitpid(forked(first), 0)
    if waiting:
        os.write(tell, b"n")
        os.waitpid(waiting, 0)
    return Path("reached").exists()


def problems(run_id):
    """A study that is deleted or unfinished must need no more than the one command that says so."""
    info = MlflowClient().get_run(run_id).info
    if info.lifecycle_stage != "active":
        command(f"restore {run_id}")
    if info.status != "FINISHED":
        command(f"resume {run_id}")
    return [*th.verify(run_id).problems, *([Path("raised").read_text()] if Path("raised").exists() else [])]


def run(store, run_id, trials):
    """For each pair of a command and its rival or None, the problems after each write."""
    before = shutil.copytree(store, store.with_name("before"))

    def begin_again():
        os.chdir(store.parent)
        shutil.rmtree(store)
        os.chdir(shutil.copytree(before, store))

    found = []
    for line, rival in trials:
        begin_again()
        command(line)  # so that each fork finds MLflow's statements compiled
        gc.freeze()
        found.append([])
        for number in itertools.count(1):
            begin_again()
            if not reached(number, line, rival):
                break
            found[-1].append(problems(run_id))
    return found


if __name__ == "__main__":
    os.environ["MLFLOW_SQLALCHEMYSTORE_POOLCLASS"] = "NullPool"  # no connection may outlive its file, or cross a fork
    os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{sys.argv[1]}/mlflow.db"
    print(json.dumps(run(Path(sys.argv[1]), sys.argv[2], json.loads(sys.argv[3]))))
