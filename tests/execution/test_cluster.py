"""Against a real Dask scheduler and worker processes."""

import sys
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import psutil
import pytest
from distributed import Client
from sklearn.linear_model import Ridge

import tracked_harness as th
from tests.support import gated
from tests.support.servers import background, end, free_port
from tests.support.tables import houses, saved

MODELS = """
import os, random, numpy as np
from helper import SLOPE

def noisy(train, test):
    return [100 + SLOPE * row[0] + random.random() + np.random.random() for row in test]

def crash(train, test):
    os._exit(3)
"""


@pytest.fixture
def cluster(tmp_path):
    """Yields the address and a function that starts a worker in a folder."""
    port, dask = free_port(), [sys.executable, "-m", "dask"]
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:
        options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        stack.enter_context(background(*dask, "scheduler", "--port", port, *options))
        watcher = stack.enter_context(Client(address, timeout=120, set_as_default=False))

        def add_worker(folder, threads):
            count = len(watcher.nthreads())
            process = stack.enter_context(
                background(*dask, "worker", address, "--nthreads", threads, "--no-nanny", *options, cwd=folder)
            )
            watcher.wait_for_workers(count + 1, timeout=120)
            return process

        yield address, add_worker


def test_a_cluster_without_the_store_or_the_users_code_gives_identical_predictions(
    cli, client, cluster, tmp_path_factory
):
    address, add_worker = cluster
    worker = add_worker(tmp_path_factory.mktemp("worker"), threads=2)
    Path("mine.py").write_text(MODELS)
    Path("helper.py").write_text("SLOPE = 20\n")
    names, settings = ["mine:noisy", "tree", "boosting"], {"target": "price", "cv": 5, "track": False}
    local = th.compare(names, saved(houses()), **settings)
    with Client(address):
        assert not psutil.Process(worker.pid).children()
        pd.testing.assert_frame_equal(
            th.compare(names, "table.csv", **settings).predictions, local.predictions, check_exact=True
        )
        assert psutil.Process(worker.pid).children()
    shown = cli(
        "run",
        "table.csv",
        "-t",
        "price",
        "-s",
        "kfold",
        "-a",
        ",".join([*names, "mine:crash"]),
        "--scheduler",
        address,
        status=1,
    )
    assert "killed its worker process (exit status 3)" in shown.stdout and worker.poll() is None
    pd.testing.assert_frame_equal(th.load("last").predictions, local.predictions, check_exact=True)


def test_a_lost_worker_loses_nothing(client, cluster, tmp_path):
    address, add_worker = cluster
    only_worker = add_worker(tmp_path, threads=1)
    with gated.at_the_gate("--scheduler", address) as (process, run_id):
        end(only_worker)
        gated.open_the_gate()
        add_worker(tmp_path, threads=1)
        assert process.wait(180) == 0, gated.log()
    gated.assert_whole(client, run_id)


@pytest.mark.slow
def test_a_scheduler_that_does_not_answer_is_refused_before_anything_is_written(cli):
    assert (
        "No Dask scheduler"
        in cli("run", saved(houses()), "-t", "price", "--scheduler", f"127.0.0.1:{free_port()}", status=2).stderr
    )
    assert not Path("mlflow.db").exists()


@pytest.mark.slow
def test_a_race_drops_the_same_algorithms_on_a_cluster(cluster, tmp_path_factory):
    address, add_worker = cluster
    add_worker(tmp_path_factory.mktemp("worker"), threads=2)
    field = {f"ridge {alpha}": Ridge(alpha) for alpha in (1, 2, 100, 400, 40_000)}
    settings = {"target": "price", "race": True, "cv": 6, "track": False}
    local = th.compare(field, houses(500), n_jobs=1, **settings)
    remote = th.compare(field, houses(500), scheduler=address, **settings)
    assert "ridge 40000" in local.record.plan.dropped and remote.record.plan.dropped == local.record.plan.dropped
    pd.testing.assert_frame_equal(remote.predictions, local.predictions)
