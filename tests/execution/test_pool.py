"""Real worker processes, driven as a study drives them."""

from pathlib import Path

import psutil
import pytest
from distributed import Client

from tests.support import gated
from tests.support.servers import wait_until
from tests.support.tables import houses, saved
from tracked_harness.execution.trainer import Assignment
from tracked_harness.spec import parse_spec
from tracked_harness.study.planning.inputs import Inputs
from tracked_harness.study.running.start import make_plans

pytestmark = pytest.mark.slow

MODULE = """
import os, subprocess, time

def note(file, pid):
    with open(file, "a") as pids:
        print(pid, file=pids)

def fine(train, test):
    note("fine", os.getpid())
    return [0.0] * len(test)

def hang(train, test):
    note("hang", os.getpid())
    time.sleep(600)

def leave_an_orphan(train, test):
    note("orphans", subprocess.Popen(["sleep", "600"], close_fds=False).pid)
    os._exit(3)
"""


def planned(*functions, **settings):
    Path("mine.py").write_text(MODULE)
    algorithms = [f"mine:{name}" for name in functions]
    spec = parse_spec({"data": str(saved(houses())), "target": "price", "algorithms": algorithms} | settings)
    (design,) = make_plans(spec, Inputs(), None)
    return design, spec


def noted(file):
    return [int(pid) for pid in Path(file).read_text().split()]


@pytest.fixture(params=["workers", "dask"])
def jobs(request):
    if request.param == "workers":
        yield {"jobs": 1}
        return
    alone = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(n_workers=1, threads_per_worker=1, **alone):
        yield {}


def test_workers_stay_loaded_and_an_algorithm_stays_given_up_from_one_run_to_the_next(jobs):
    design, spec = planned("hang", "fine", timeout=3, **jobs)
    with design.executor(spec) as executor:
        fits = [
            fit for step in range(3) for fit in executor.run([Assignment(design.plan.split(step), ("hang", "fine"))])
        ]
    assert ["timeout" in fit.error for fit in fits if fit.algorithm == "hang"] == [True] * 3
    assert [fit.error for fit in fits if fit.algorithm == "fine"] == [None] * 3
    assert len(noted("hang")) == 1
    assert len(set(noted("fine"))) == 1


def test_a_death_is_seen_while_an_orphan_holds_the_pipe_and_the_orphan_ends_too():
    design, spec = planned("leave_an_orphan", jobs=1)
    with design.executor(spec) as executor:
        (fit,) = executor.run([Assignment(design.plan.split(0), ("leave_an_orphan",))])
    assert fit.error == "it killed its worker process (exit status 3)"
    orphans = [process for process in psutil.process_iter() if process.pid in noted("orphans")]
    wait_until(lambda: gated.are_gone(orphans), 10)
