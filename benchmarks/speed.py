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
from functools import partial
from pathlib import Path

import numpy as np

import tracked_harness
from benchmarks import contenders
from benchmarks.tables import churn_like
from tests.support.servers import MlflowServer
from tracked_harness.inference.infer import infer
from tracked_harness.report.html import pages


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


def report(setting, algorithm_set, against, actions, rounds, target=None):
    ours, theirs = medians(actions, rounds)
    goal = "" if target is None else f"{target} {'met' if ours / theirs <= target else '**missed**'}"
    print(
        f"| {setting} | {algorithm_set} | {ours:.2f} s | {against} {theirs:.2f} s | {ours / theirs:.2f} | {goal} |",
        flush=True,
    )


def whole_processes(file, target, algorithm_set, uri):
    ours = [sys.executable, "-m", "tracked_harness", "run", file, "-t", target, "--tracking-uri", uri]
    ours += ["-a", ",".join(contenders.SETS[algorithm_set]), "-m", ",".join(contenders.METRICS)]
    ours += ["-s", "repeated-kfold", "--jobs", str(contenders.JOBS)]
    theirs = [sys.executable, contenders.__file__, file, target, algorithm_set, uri]
    return [partial(subprocess.run, command, check=True, capture_output=True) for command in (ours, theirs)]


def require_same_work(file, target, uri):
    ours = contenders.harness(file, target, ["linear", "naive-bayes"], uri).leaderboard.set_index("algorithm").scores
    for name, scores in contenders.untracked(file, target, ["linear", "naive-bayes"]).items():
        np.testing.assert_allclose(ours[name], scores, atol=0.002)


def breakdown(file, target, algorithm_set, uri, rounds):
    """Where a warm study's time goes. The verdict and the report wait for the last fit, so they use one core."""
    records = []
    (total,) = medians(
        [lambda: records.append(contenders.harness(file, target, contenders.SETS[algorithm_set], uri).record)], rounds
    )
    fits = statistics.median(sum(fit.seconds for fit in one.fits.values()) for one in records[1:]) / contenders.JOBS
    verdict, plots = medians([partial(infer, records[0].plan, records[0].fits), partial(pages, records[0])], rounds)
    parts = {"the estimators' own fit and predict": fits, "report": plots, "verdict": verdict}
    parts["reading, preparation, store and record"] = total - sum(parts.values())
    print(f"Of {total:.2f} s, {algorithm_set}: " + "; ".join(f"{name} {part:.2f} s" for name, part in parts.items()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--file", type=lambda name: str(Path(name).resolve()), help="a CSV file with two classes")
    parser.add_argument("--target", default="churn")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--warm-only", action="store_true")
    options = parser.parse_args()
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        file, target, rounds, uri = (
            options.file or "churn.csv",
            options.target,
            options.rounds,
            f"sqlite:///{folder}/mlflow.db",
        )
        compileall.compile_dir(Path(tracked_harness.__file__).parent, quiet=1)  # as an install does
        churn_like().to_csv("churn.csv", index=False)
        require_same_work(file, target, uri)
        print("| Setting | Set | Tracked study | Against | Ratio | Target |\n" + "|---" * 6 + "|")
        for name, goal in (("light", 1.0), ("heavy", 0.7)):
            actions = [
                partial(way, file, target, contenders.SETS[name], uri)
                for way in (contenders.harness, contenders.untracked)
            ]
            report("warm process, SQLite", name, "`cross_validate`", actions, rounds, goal)
        if not options.warm_only:
            for name in contenders.SETS:
                report("whole process, SQLite", name, "script", whole_processes(file, target, name, uri), rounds, 0.7)
            with MlflowServer(f"sqlite:///{folder}/server.db", Path(folder)) as server:
                for name in contenders.SETS:
                    report(
                        "whole process, local server",
                        name,
                        "script",
                        whole_processes(file, target, name, server.url),
                        rounds,
                    )
        breakdown(file, target, "heavy", uri, rounds)


if __name__ == "__main__":
    main()
