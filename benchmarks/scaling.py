"""What ten times the size costs, in CPU-seconds and memory. Each case runs in a process of its own.

The algorithms are trivial, so that all that is measured is this package's own work.
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import timeit
from itertools import product
from pathlib import Path

import numpy as np
import psutil

from benchmarks.contenders import on_arrays
from benchmarks.tables import numeric

STEPS = {
    "rows": ({"rows": 100_000}, {"rows": 1_000_000}),
    "splits": ({"rows": 200, "cv": "loo"}, {"rows": 2_000, "cv": "loo"}),
    "algorithms": ({"algorithms": 5, "cv": "repeated-kfold"}, {"algorithms": 50, "cv": "repeated-kfold"}),
    "segments": ({"rows": 20_000, "segments": 3}, {"rows": 20_000, "segments": 30}),
}
PHASES = ("study", "verdict", "report", "verify")


class Threshold:
    def __init__(self, column):
        self.column = column

    def fit(self, X, y):
        self.classes_ = np.array([0, 1])
        return self

    def predict(self, X):
        return (X[:, self.column % 20] > self.column / 100).astype(int)

    def predict_proba(self, X):
        chance = 1 / (1 + np.exp(self.column / 100 - X[:, self.column % 20]))
        return np.column_stack([1 - chance, chance])


@contextlib.contextmanager
def measured(found, name):
    """This process's CPU-seconds, and the peak megabytes of it and its children, with shared pages counted once."""
    process, done = psutil.Process(), threading.Event()

    def megabytes():
        total = 0
        for member in (process, *process.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                total += member.memory_full_info().pss
        return total / 1e6

    def watch():
        while not done.wait(0.1):
            samples.append(megabytes())
        watching.append(time.thread_time())

    samples, watching, watcher, started = (
        [megabytes()],
        [],
        threading.Thread(target=watch, daemon=True),
        time.process_time(),
    )
    watcher.start()
    yield
    done.set()
    watcher.join()
    seconds = time.process_time() - started - watching[0]
    found[name] = {"seconds": seconds, "peak": max(*samples, megabytes()), "before": samples[0]}


def overhead(rows=2_000, algorithms=3, cv="kfold", segments=0):
    import tracked_harness as th
    from tracked_harness.inference.verdict.infer import infer
    from tracked_harness.outcome.judging import judge
    from tracked_harness.report.html.page import pages

    th.verify(th.compare([Threshold(0)], *numeric(100), cv=3, n_jobs=1).run_id)  # imports, and the database
    (X, y), found = numeric(rows, 30 if segments else 20), {}
    field = {f"threshold {n}": Threshold(n) for n in range(algorithms)}
    with measured(found, "study"):
        study = th.compare(field, X, y, cv=cv, segments=[f"column_{n}" for n in range(segments)], n_jobs=1)
    record = study.record
    for name, action in (
        ("verdict", lambda: infer(record.plan, record.fits)),
        ("report", lambda: pages(record, judge(record))),
    ):
        with measured(found, name):
            action()
        found[name]["seconds"] = statistics.median(timeit.repeat(action, timer=time.process_time, number=1, repeat=3))
    with measured(found, "verify"):
        assert th.verify(study.run_id)
    return found


def cheap_study(rows=2_000, **settings):
    import tracked_harness as th

    X, y = numeric(rows)
    return th.compare(["naive-bayes"], X, y, **{"cv": 5, "n_jobs": 1} | settings), X, y


def promoting(rows):
    import tracked_harness as th

    found = {}
    for size in (1_000, rows):  # the first imports all that is needed
        study, X, y = cheap_study(size)
        with measured(found, "promote"):
            assert th.promote(study, f"of-{size}@prod", X, y)
    return found


def registering(versions):
    import tracked_harness as th

    found = {}
    for number in range(versions):
        study, X, y = cheap_study(1_000, seed=number)
        with measured(found, "promote"):
            assert th.promote(study, f"model@month-{number}", X, y)
    with measured(found, "history"):
        assert len(th.history("model")) == versions
    return found


def hooked(**settings):
    def errors(fit):
        return {"wrong": int((fit.predicted != fit.y_test).sum()), "rows.csv": fit.X_test[fit.predicted != fit.y_test]}

    found = {}
    cheap_study(100, on_fit=errors)
    with measured(found, "on_fit"):
        cheap_study(strategy="repeated-kfold", cv=None, on_fit=errors, **settings)
    return found


def from_outside(rows):
    import pandas as pd

    import tracked_harness as th

    (study, X, y), found = cheap_study(rows), {}
    tests = [pd.DataFrame({"split": split.index, "row": split.test}) for split in study.record.plan.splits]
    chance = Threshold(0).predict_proba(X[(frame := pd.concat(tests)).row])[:, 1]
    frame.assign(predicted=(chance > 0.5).astype(int), probability_1=chance).to_csv("outside.csv", index=False)
    with measured(found, "--predictions"):
        th.compare({"outside": th.predictions("outside.csv")}, X, y, extend=study, n_jobs=1)
    return found


def looking(studies):
    """For the fits of five new algorithms. The other studies are copies of the runs and tags of one."""
    from mlflow import MlflowClient

    from tests.support.servers import MlflowServer
    from tracked_harness.record.index import FINGERPRINT
    from tracked_harness.tracking import open_tracker

    cheap_study(100, cv=10)
    client, found = MlflowClient(uri := f"sqlite:///{Path.cwd()}/mlflow.db"), {}
    for run, number in product(client.search_runs(["1"]), range(1, studies)):
        marks = {FINGERPRINT: f"{number}{run.info.run_id}"} if FINGERPRINT in run.data.tags else {}
        client.create_run("1", tags=run.data.tags | marks)
    with MlflowServer(uri, Path.cwd()) as server:
        for name, where in (("reuse's search in SQLite", uri), ("the same on a server", server.url)):
            with open_tracker(where) as tracker, measured(found, name):
                times = timeit.repeat(lambda: [tracker.holding(f"{n:032}") for n in range(5)], number=1, repeat=5)
            found[name]["seconds"] = min(times)  # by the clock, since a server is another process
    return found


FEATURES = (
    (promoting, "rows", 10_000),
    (registering, "versions", 4),
    (hooked, "repeats", 3),
    (hooked, "rows", 10_000),
    (from_outside, "rows", 50_000),
    (looking, "studies", 50),
)


def million(tracked):
    (X, y), found = numeric(1_000_000), {}
    with measured(found, "all"):
        on_arrays(X, y, "mlflow.db" if tracked else None)
    return found["all"]


def in_new_process(function, **settings):
    command = [sys.executable, "-m", "benchmarks.scaling", "--case", function.__name__, json.dumps(settings)]
    return json.loads(subprocess.check_output(command))


def growth(one, ten, unit):
    ratio = f" ({ten / one:.1f}×{'' if ten <= 12 * one else ', **missed**'})" if unit == "s" or one >= 5 else ""
    return f"{one:.3g} → {ten:.3g} {unit}{ratio}"


def studies():
    print(f"| Ten times the | {' | '.join(PHASES)} | Memory above the start |\n" + "|---" * 6 + "|")
    for name, cases in STEPS.items():
        both = [in_new_process(overhead, **case) for case in cases]
        cells = [growth(*(case[phase]["seconds"] for case in both), "s") for phase in PHASES]
        peaks = [max(one["peak"] for one in case.values()) - case["study"]["before"] for case in both]
        print(f"| {name} | {' | '.join(cells)} | {growth(*peaks, 'MB')} |", flush=True)


def features():
    print("| Feature | From | Time | Memory above the start |\n" + "|---" * 4 + "|")
    for function, size, usual in FEATURES:
        small, large = (in_new_process(function, **{size: count}) for count in (usual, 10 * usual))
        for name in small:
            seconds = growth(small[name]["seconds"], large[name]["seconds"], "s")
            memory = growth(*(round(case[name]["peak"] - case[name]["before"]) for case in (small, large)), "MB")
            print(f"| {name} | {usual:,} to {10 * usual:,} {size} | {seconds} | {memory} |", flush=True)


def main():
    parts = {"studies": studies, "features": features}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", nargs="*", choices=parts, default=list(parts))
    parser.add_argument("--case", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    if options.case:
        cases = {case.__name__: case for case in (overhead, million, *(feature[0] for feature in FEATURES))}
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            print(json.dumps(cases[options.case[0]](**json.loads(options.case[1]))))
        return
    for name in options.part:
        parts[name]()


if __name__ == "__main__":
    main()
