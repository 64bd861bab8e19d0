"""What ten times the rows, splits, algorithms or segments cost. Each case runs in a process of its own.

The algorithms are trivial functions of one column, so that all that is measured is this package's own work.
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
    """Seconds, and the peak megabytes of this process and its children, with shared pages counted once."""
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

    samples, watcher, started = [megabytes()], threading.Thread(target=watch), time.perf_counter()
    watcher.start()
    yield
    seconds = time.perf_counter() - started
    done.set()
    watcher.join()
    found[name] = {"seconds": seconds, "peak": max(*samples, megabytes()), "before": samples[0]}


def overhead(rows=2_000, algorithms=3, cv="kfold", segments=0):
    import tracked_harness as th
    from tracked_harness.inference.verdict.infer import infer
    from tracked_harness.report.html.page import pages

    th.verify(th.compare([Threshold(0)], *numeric(100), cv=3, n_jobs=1).run_id)  # imports, and the database
    (X, y), found = numeric(rows, 30 if segments else 20), {}
    field = {f"threshold {n}": Threshold(n) for n in range(algorithms)}
    with measured(found, "study"):
        study = th.compare(field, X, y, cv=cv, segments=[f"column_{n}" for n in range(segments)], n_jobs=1)
    record = study.record
    for name, action in (("verdict", lambda: infer(record.plan, record.fits)), ("report", lambda: pages(record))):
        with measured(found, name):
            action()
        found[name]["seconds"] = statistics.median(timeit.repeat(action, number=1, repeat=5))  # too short to time once
    with measured(found, "verify"):
        assert th.verify(study.run_id)
    return found


def million(tracked):
    (X, y), found = numeric(1_000_000), {}
    with measured(found, "all"):
        on_arrays(X, y, "mlflow.db" if tracked else None)
    return found["all"]


def in_new_process(function, **settings):
    command = [sys.executable, "-m", "benchmarks.scaling", "--case", function.__name__, json.dumps(settings)]
    return json.loads(subprocess.check_output(command))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    if options.case:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            print(
                json.dumps({"overhead": overhead, "million": million}[options.case[0]](**json.loads(options.case[1])))
            )
        return
    print(f"| Ten times the | {' | '.join(PHASES)} | Memory above the start |\n" + "|---" * 6 + "|")
    for name, cases in STEPS.items():
        small, large = (in_new_process(overhead, **case) for case in cases)
        pairs = [(small[phase]["seconds"], large[phase]["seconds"], "s") for phase in PHASES]
        pairs.append(
            (*(max(one["peak"] for one in case.values()) - case["study"]["before"] for case in (small, large)), "MB")
        )
        cells = [
            f"{one:.3g} → {ten:.3g} {unit} ({ten / one:.1f}×{'' if ten <= 12 * one else ', **missed**'})"
            for one, ten, unit in pairs
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    ours, theirs = (in_new_process(million, tracked=tracked) for tracked in (True, False))
    ratio = ours["peak"] / theirs["peak"]
    print(
        f"\nA million rows: {ours['peak']:.0f} MB against {theirs['peak']:.0f} MB, a ratio of {ratio:.2f}; target 1.25"
    )


if __name__ == "__main__":
    main()
