"""The loss on fresh rows of what a default study recommends, over AutoGluon's and FLAML's in peers.json."""

import argparse
import json

import pandas as pd
import psutil

import tracked_harness as th
from benchmarks.quality.peers import FIGURES
from benchmarks.quality.tables import TABLES


def cpu_seconds():
    """With those of the workers."""
    process = psutil.Process()
    return sum(sum(one.cpu_times()[:4]) for one in [process, *process.children(recursive=True)])


def measure(table, peers, options):
    rows, count = table.read()
    learn, fresh = rows[:count], rows[count:]
    metric = "brier" if rows[table.target].nunique() == 2 else "mse"
    settings = {"target": table.target, "scoring": metric, "n_jobs": 1, "track": False}
    started = cpu_seconds()
    study = th.compare(options.algorithms or None, learn, cv=options.strategy, final_test=fresh, **settings)
    seconds = cpu_seconds() - started
    if chosen := study.verdict.recommended:
        loss = study.final_test.estimates[chosen][metric].mean
    else:  # the user is left with a constant
        y = rows[table.target] if metric == "mse" else rows[table.target].eq(rows[table.target][0])
        loss = ((y[count:] - y[:count].mean()) ** 2).mean()
    ratios = {f"loss / {peer}": loss / figures["loss"] for peer, figures in peers.items()}
    return {"chosen": chosen, **ratios, "time / autogluon": seconds / peers["autogluon"]["seconds"], "seconds": seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("algorithms", nargs="*", help="In place of the default ones.")
    # The fresh rows are drawn at random, so a table that drifts must not be split forward, as `auto` would.
    parser.add_argument("--strategy", default="repeated-kfold")
    options, peers = parser.parse_args(), json.loads(FIGURES.read_text())
    found = pd.DataFrame.from_dict({one.name: measure(one, peers[one.name], options) for one in TABLES}, "index")
    print(found.round(3).to_string(), end="\n\n")
    print(
        found.drop(columns="chosen")
        .agg(["median", "max", lambda ratios: (ratios < 1).sum()])
        .set_axis(["median", "worst", "below 1"])
        .round(3)
        .to_string()
    )


if __name__ == "__main__":
    main()
