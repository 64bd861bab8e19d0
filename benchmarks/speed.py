"""A tracked study against `cross_validate`, a script, an earlier checkout and itself, taking turns."""

import argparse
import compileall
import contextlib
import io
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

import tracked_harness as th
from benchmarks import contenders, scaling
from benchmarks.tables import churn_like, houses_like, numeric
from tests.support.servers import MlflowServer
from tracked_harness.algorithms.catalogue.named import DEFAULTS
from tracked_harness.inference.verdict.infer import infer
from tracked_harness.outcome.judging import judge
from tracked_harness.report.html.page import pages

ROOT = Path(__file__).parent.parent
PENGUINS = ROOT / "examples" / "penguins.csv"
STORE = "sqlite:///mlflow.db"
BARE_CLIENT = f"""
import mlflow
client = mlflow.MlflowClient({STORE!r})
print(client.search_runs([one.experiment_id for one in client.search_experiments()], max_results=50))
"""


def timed(action):
    started = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        result = action()
    return time.perf_counter() - started, result


def medians(actions, rounds, warm_up=1):
    seconds = [[timed(action)[0] for action in actions] for _ in range(warm_up + rounds)]
    return np.median(seconds[warm_up:], axis=0)


def print_row(case, ours, against, theirs, target=None, unit="s"):
    goal = "" if target is None else f"{target} {'met' if ours / theirs <= target else '**missed**'}"
    print(f"| {case} | {ours:.2f} {unit} | {against}, {theirs:.2f} {unit} | {ours / theirs:.2f} | {goal} |", flush=True)


def process(*arguments, checkout=ROOT):
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, env=environment)
    assert done.returncode == 0 or done.stdout.startswith("FAIL: "), done.stderr
    return done.stdout


command = partial(process, "-m", "tracked_harness")


def two_classes(tables):
    """The first such table."""
    return next(table for table in tables if pd.read_csv(table[0])[table[1]].nunique() == 2)


def fitting(record):
    """The estimators' own seconds, shared between the workers. An ensemble's would count its members' twice."""
    made = [fit for fit in record.fits.values() if not fit.reused_from and not fit.weights]
    return sum(fit.seconds for fit in made) / contenders.JOBS


def again(options):
    """The default study, and then the same with a tree. Each round has a seed of its own, and so nothing to reuse."""
    (file, target), seeds, more = options.table[0], itertools.count(1), [*DEFAULTS, "tree"]

    def in_python(seed, algorithms):
        th.compare(algorithms, file, target=target, seed=seed)

    def by_command(seed, algorithms):
        command("run", file, "-t", target, "--seed", seed, "-a", ",".join(algorithms))

    for label, study in (("in Python", in_python), ("as a command", by_command)):
        rounds = itertools.islice(seeds, options.rounds)
        pairs = [medians([partial(study, seed, DEFAULTS), partial(study, seed, more)], 1, 0) for seed in rounds]
        first, second = np.median(pairs, axis=0)
        print_row(f"{Path(file).stem} again with a tree, {label}", second, "the first run", first, 0.25)


def default(options):
    """Each is timed once, as a command. The loss is that of the algorithm that each recommends, on its own splits."""
    if not options.checkout:
        return
    for checkout in (ROOT, options.checkout):
        command("run", PENGUINS, "-t", "sex", "-a", "tree", checkout=checkout)  # compiles it
    for file, target in options.table:
        seconds = []
        for checkout, flags in ((ROOT, ["--no-reuse"]), (options.checkout, [])):
            took, said = timed(partial(command, "run", file, "-t", target, "--format=json", *flags, checkout=checkout))
            seconds.append(took)
            study = th.load(json.loads(said)["run_id"])
            estimates = study.record.result.entry(chosen := study.verdict.recommended).estimates
            loss = "log_loss" if "log_loss" in estimates else "rmse"
            print(f"  {checkout}: {chosen}, {loss} {estimates[loss].mean:.5g}; fits {fitting(study.record):.2f} s")
        goal = 0.8 if loss == "log_loss" else 0.35
        print_row(f"{Path(file).stem}, by default", seconds[0], "the other checkout", seconds[1], goal)


def warm(label, study, untracked, rounds, target):
    """Also says where the study's time goes. The verdict and the report wait for the last fit, and use one core."""
    fits, latest = [], {}

    def studied():
        latest["record"] = study().record
        fits.append(fitting(latest["record"]))

    total, theirs = medians([studied, untracked], rounds)
    print_row(label, total, "`cross_validate`", theirs, target)
    record = latest["record"]
    verdict, plots = medians([partial(infer, record.plan, record.fits), partial(pages, record, judge(record))], 3, 0)
    parts = {"fits": statistics.median(fits[1:]), "verdict": verdict, "report": plots}
    parts["rest"] = total - sum(parts.values())
    print(f"  {len(record.fits)} fits;", "; ".join(f"{name} {part:.2f} s" for name, part in parts.items()))


def light(options):
    table = (*two_classes(options.table), contenders.LIGHT)
    study, untracked = partial(contenders.harness, *table, STORE), partial(contenders.untracked, *table)
    ours = study().leaderboard.set_index("algorithm").scores
    for name, scores in untracked().items():  # both do the same work
        np.testing.assert_allclose(np.mean(ours[name]), scores.mean(), atol=0.005, err_msg=name)
    warm("light algorithms", study, untracked, options.rounds + 2, 0.5)


def million(options):
    untracked = partial(contenders.on_arrays, *numeric(1_000_000))
    warm("a million rows", partial(untracked, STORE), untracked, options.rounds, 0.9)


def memory(options):
    with contextlib.chdir(ROOT):
        ours, theirs = (scaling.in_new_process(scaling.million, tracked=one)["peak"] / 1000 for one in (True, False))
    print_row("a million rows, at the peak", ours, "`cross_validate`", theirs, 1.2, "GB")


def commands(options):
    command("run", (table := two_classes(options.table))[0], "-t", table[1])
    lines = (["list"], ["show", "last"], ["verify", "last"], ["gate", "last"])
    actions = [partial(process, "-c", BARE_CLIENT), *(partial(command, *line) for line in lines)]
    bare, *ours = medians(actions, options.rounds + 2, 0)
    for line, seconds in zip(lines, ours, strict=True):
        print_row(f"`{line[0]}`", seconds, "a bare client", bare, 1.0)


def raced(options):
    """Each is timed once, since the full studies take long."""
    load_breast_cancer(as_frame=True).frame.to_csv("breast cancer.csv", index=False)
    table, metrics = two_classes(options.table), ["neg_log_loss", "accuracy"]
    for file, target, name in (
        (*table, "24 close"),
        ("breast cancer.csv", "target", "24 close"),
        (*table, "30 varied"),
    ):
        study = partial(contenders.harness, file, target, contenders.FIELDS[name], STORE, metrics)
        (ours, race), (theirs, full) = timed(partial(study, race=True)), timed(study)
        print_row(f"{Path(file).stem}, {name} candidates raced", ours, "the full study", theirs, 0.4)
        print(
            f"  {len(race.record.fits)} of {len(full.record.fits)} fits, {fitting(race.record):.1f} of "
            f"{fitting(full.record):.1f} s; {len(race.record.plan.dropped)} dropped; "
            f"the same leader: {race.verdict.leader == full.verdict.leader}"
        )


def whole(options):
    """The light study against a script that calls `cross_validate` and logs a run for each algorithm and fold."""
    file, target = two_classes(options.table)
    spec = {"algorithms": [entry | {"name": name} for name, entry in contenders.LIGHT.items()], "reuse": False}
    spec |= {"metrics": contenders.METRICS, "strategy": "repeated-kfold", "repeats": 3, "jobs": contenders.JOBS}
    Path("light.yaml").write_text(json.dumps(spec))
    with MlflowServer(f"sqlite:///{Path.cwd()}/server.db", Path.cwd()) as server:
        for label, uri in (("SQLite", STORE), ("a local server", server.url)):
            ours = partial(command, "run", file, "-t", target, "--config", "light.yaml", "--tracking-uri", uri)
            seconds = medians([ours, partial(process, contenders.__file__, file, target, uri)], options.rounds, 0)
            print_row(f"light algorithms as a command, on {label}", seconds[0], "a script", seconds[1])


def first(options):
    """The README's study, in a folder that has no store yet."""

    def in_new_folder():
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            command("run", PENGUINS, "-t", "sex")

    imports = partial(process, "-c", "import mlflow, matplotlib.figure, sklearn.ensemble, sqlalchemy.orm")
    study, importing = medians([in_new_folder, imports], options.rounds, 0)
    print_row("a first study, of the penguins", study, "importing its libraries", importing)


PARTS = {part.__name__: part for part in (again, default, light, million, memory, commands, raced, whole, first)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--table", nargs=2, action="append", metavar=("CSV", "TARGET"), help="several, of which one has two classes"
    )
    parser.add_argument("--checkout", type=lambda name: Path(name).resolve(), help="another version, to compare with")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--part", nargs="*", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    options.table = [(str(Path(file).resolve()), target) for file, target in options.table or ()]
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        compileall.compile_dir(Path(th.__file__).parent, quiet=1)  # as an install does
        if not options.table:
            houses_like().to_csv("houses.csv", index=False)
            churn_like().to_csv("churn.csv", index=False)
            options.table = [("houses.csv", "price"), ("churn.csv", "churn")]
        th.compare(["tree"], PENGUINS, target="sex", n_jobs=contenders.JOBS)  # the store, the imports and the workers
        print("| Case | Ours | Against | Ratio | Target |\n" + "|---" * 5 + "|")
        for name in options.part:
            PARTS[name](options)


if __name__ == "__main__":
    main()
