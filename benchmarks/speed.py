"""A tracked study against untracked `cross_validate` and a hand-written MLflow script, taking turns."""

import argparse
import compileall
import contextlib
import io
import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np

import tracked_harness
from benchmarks import contenders
from benchmarks.tables import churn_like, numeric
from tests.support.servers import MlflowServer
from tracked_harness.inference.verdict.infer import infer
from tracked_harness.report.html.page import pages

PENGUINS = Path(__file__).parent.parent / "examples" / "penguins.csv"


def medians(actions, rounds):
    """The first round warms up, and is not counted."""
    seconds = [[] for _ in actions]
    for _ in range(rounds + 1):
        for action, times in zip(actions, seconds, strict=True):
            started = time.perf_counter()
            with contextlib.redirect_stdout(io.StringIO()):
                action()
            times.append(time.perf_counter() - started)
    return [statistics.median(times[1:]) for times in seconds]


def print_row(setting, label, ours, against, theirs, target=None):
    goal = "" if target is None else f"{target} {'met' if ours / theirs <= target else '**missed**'}"
    print(
        f"| {setting} | {label} | {ours:.2f} s | {against} {theirs:.2f} s | {ours / theirs:.2f} | {goal} |", flush=True
    )


def report(setting, label, against, actions, rounds, target=None):
    ours, theirs = medians(actions, rounds)
    print_row(setting, label, ours, against, theirs, target)
    return ours


def whole_processes(file, target, algorithm_set, uri):
    ours = [sys.executable, "-m", "tracked_harness", "run", file, "-t", target, "--tracking-uri", uri]
    ours += ["-a", ",".join(contenders.SETS[algorithm_set]), "-m", ",".join(contenders.METRICS)]
    ours += ["-s", "repeated-kfold", "--jobs", str(contenders.JOBS)]
    theirs = [sys.executable, contenders.__file__, file, target, algorithm_set, uri]
    return [partial(subprocess.run, command, check=True, capture_output=True) for command in (ours, theirs)]


def require_same_work(file, target, uri):
    entries = contenders.named("linear", "naive-bayes")
    ours = contenders.harness(file, target, entries, uri).leaderboard.set_index("algorithm").scores
    for name, scores in contenders.untracked(file, target, entries).items():
        np.testing.assert_allclose(ours[name], scores, atol=0.002)


def warm(label, study, untracked, rounds, target):
    """Also says where the study's time goes. The verdict and the report wait for the last fit, and use one core."""
    fitting, latest = [], {}

    def studied():
        latest["record"] = study().record
        fitting.append(sum(fit.seconds for fit in latest["record"].fits.values()) / contenders.JOBS)

    total = report("warm process", label, "`cross_validate`", [studied, untracked], rounds, target)
    record = latest["record"]
    verdict, plots = medians([partial(infer, record.plan, record.fits), partial(pages, record)], rounds)
    parts = {"fits": statistics.median(fitting[1:]), "verdict": verdict, "report": plots}
    parts["rest"] = total - sum(parts.values())
    print(f"  {len(record.fits)} fits;", "; ".join(f"{name} {part:.2f} s" for name, part in parts.items()))


def usual(file, target, uri, rounds):
    for name, goal in (("light", 0.5), ("heavy", 0.6)):
        table = (file, target, contenders.SETS[name])
        warm(name, partial(contenders.harness, *table, uri), partial(contenders.untracked, *table), rounds, goal)


def million(file, target, uri, rounds):
    untracked = partial(contenders.on_arrays, *numeric(1_000_000))
    warm("a million rows", partial(untracked, uri), untracked, rounds, 1.0)


def raced(file, target, uri, rounds):
    """Each is timed once, since `cross_validate` takes minutes."""
    table = (file, target, contenders.THIRTY)
    theirs = timeit.timeit(partial(contenders.untracked, *table), number=1)
    for deciding in ("accuracy", "neg_log_loss"):
        metrics, started = sorted(contenders.METRICS, key=lambda name: name != deciding), time.perf_counter()
        record = contenders.harness(*table, uri, metrics, race=True).record
        ours = time.perf_counter() - started
        print_row("warm process", f"30 raced on {deciding}", ours, "`cross_validate`", theirs, 0.3)
        fitting = sum(fit.seconds for fit in record.fits.values()) / contenders.JOBS
        print(f"  {len(record.fits)} fits in {fitting:.2f} s; {len(record.plan.dropped)} dropped")


def whole(file, target, uri, rounds):
    report("whole process", "light", "script", whole_processes(file, target, "light", uri), rounds)
    with MlflowServer(f"sqlite:///{Path.cwd()}/server.db", Path.cwd()) as server:
        report("whole process, server", "light", "script", whole_processes(file, target, "light", server.url), rounds)


def first(file, target, uri, rounds):
    """The README's study, and one with light algorithms, each in a folder that has no store yet."""

    def in_new_folder(*options):
        command = [sys.executable, "-m", "tracked_harness", "run", str(PENGUINS), "-t", "sex", *options]
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(command, check=True, capture_output=True, cwd=folder)

    imports = [sys.executable, "-c", "import mlflow, matplotlib.figure, sklearn.ensemble, sqlalchemy.orm"]
    actions = [in_new_folder, partial(in_new_folder, "-a", "linear,tree"), partial(subprocess.run, imports, check=True)]
    default, light, importing = medians(actions, rounds)
    print(
        f"A first study: {default:.2f} s; linear and tree alone {light:.2f} s; the libraries' import {importing:.2f} s"
    )


PARTS = {part.__name__: part for part in (usual, million, raced, whole, first)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--file", type=lambda name: str(Path(name).resolve()), help="a CSV file with two classes")
    parser.add_argument("--target", default="churn")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--part", nargs="*", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        file, uri = options.file or "churn.csv", f"sqlite:///{folder}/mlflow.db"
        compileall.compile_dir(Path(tracked_harness.__file__).parent, quiet=1)  # as an install does
        churn_like().to_csv("churn.csv", index=False)
        require_same_work(file, options.target, uri)
        print("| Setting | Set | Tracked study | Against | Ratio | Target |\n" + "|---" * 6 + "|")
        for name in options.part:
            PARTS[name](file, options.target, uri, options.rounds)


if __name__ == "__main__":
    main()
