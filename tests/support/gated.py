"""A study in a process of its own, which stops at a known fit until the test lets it go on."""

import contextlib
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import psutil

import tracked_harness as th
from tests.support.servers import background, wait_until
from tests.support.tables import children, houses, saved

FOLDS, BEFORE_THE_GATE = 8, 3
MODULE = f"""
import os, random, time
from pathlib import Path

def gated(train, test):
    while not Path("open").exists() and len(Path("fits").read_text().split()) >= {BEFORE_THE_GATE}:
        Path("waiting").touch()
        time.sleep(0.05)
    with open("fits", "a") as fits:
        print(test[0][0], file=fits)
    return [100 + 20 * row[0] + random.random() for row in test]
"""


def prepare():
    Path("slow.py").write_text(MODULE)
    Path("fits").touch()
    return ["run", saved(houses()), "-t", "price", "-a", "linear", "-a", "slow:gated", "-s", "kfold", "--folds", FOLDS]


@contextlib.contextmanager
def started(*arguments, **options):
    with Path("log").open("w") as log:
        command = [sys.executable, "-m", "tracked_harness", *arguments]
        with background(*command, stdout=log, stderr=subprocess.STDOUT, **options) as process:
            yield process


@contextlib.contextmanager
def at_the_gate(*arguments, **options):
    """Yields the process and the study's id, once the first folds are fitted."""
    jobs = () if "--scheduler" in arguments else ("--jobs", 1)
    with started(*prepare(), *jobs, *arguments, **options) as process:
        wait_until(lambda: Path("waiting").exists() or process.poll() is not None)
        assert process.poll() is None, log()
        workers = psutil.Process(process.pid).children(recursive=True)
        yield process, re.search("Study ([0-9a-f]{32})", log())[1]
    wait_until(lambda: are_gone(workers))


def are_gone(processes):
    def is_alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(is_alive, processes))


def log():
    return Path("log").read_text()


def open_the_gate():
    Path("open").touch()


def fits_made():
    return Path("fits").read_text().split()


def assert_whole(client, run_id, tracking_uri=None):
    """Verified, with each run once, and the same as a study that nothing disturbed."""
    assert th.verify(run_id, tracking_uri=tracking_uri).problems == ()
    runs = children(client, run_id)
    assert len(runs) == FOLDS + 3 and {run.info.status for run in runs} == {"FINISHED"}
    open_the_gate()
    unbroken = th.compare(["linear", "slow:gated"], "table.csv", target="price", cv=FOLDS, track=False)
    study = th.load(run_id, tracking_uri)
    pd.testing.assert_frame_equal(study.predictions, unbroken.predictions, check_exact=True)
    assert study.verdict == unbroken.verdict
