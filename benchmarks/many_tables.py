"""How often the test over tables names a winner among equals, how often it finds a real gap, and what a suite costs."""

import argparse
import contextlib
import os
import resource
import tempfile
import time

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import tracked_harness as th
from tests.support.tables import customers, saved
from tracked_harness.suite.statistics import t_test
from tracked_harness.suite.verdict import TableScores

COUNTS = (3, 5, 10, 20, 30)
# A table's true gap, with a mean of 0 and a standard deviation of about 1.
SHAPES = {
    "none": lambda random, size: np.zeros(size),
    "normal": lambda random, size: random.normal(size=size),
    "uniform": lambda random, size: random.uniform(-(3**0.5), 3**0.5, size),
    "heavy tails": lambda random, size: random.standard_t(3, size) / 3**0.5,
    "two camps": lambda random, size: random.choice([-1, 1], size),
    "skewed (exponential)": lambda random, size: random.exponential(size=size) - 1,
    "skewed (one in ten far behind)": lambda random, size: np.where(random.random(size) < 0.1, -3, 1 / 3),
}


def share_shown(gaps, errors):
    """Each array has a row for each suite."""
    return np.mean([t_test("a", "b", *suite).p < 0.05 for suite in zip(gaps, errors, strict=True)])


def simulated(shape, noise, count, suites, shift=0):
    """`noise` is the median of the tables' own standard errors."""
    random, size = np.random.default_rng(count), (suites, count)
    errors = noise * random.lognormal(0, 0.5, size)
    return share_shown(shift + SHAPES[shape](random, size) + errors * random.normal(size=size), errors)


def gaps_of_studies(count=60):
    """Of a line on one column against a line on another, on tables that favour either by chance."""
    random, found = np.random.default_rng(0), []
    lines = {name: make_pipeline(make_column_transformer(("passthrough", [name])), LinearRegression()) for name in "ab"}
    for _ in range(count):
        X = pd.DataFrame(random.normal(size=(random.integers(60, 600), 2)), columns=["a", "b"])
        y = X @ random.uniform(0, 1, 2) + random.normal(size=len(X))
        found.append(TableScores(th.compare(lines, X, y, cv=5, track=False, n_jobs=1).record).gap("a", "b"))
    return np.array(found)


def false_wins(suites):
    rates = {
        f"{shape}, errors {noise}": [simulated(shape, noise, count, suites) for count in COUNTS]
        for shape in SHAPES
        for noise in (0.1, 0.5)
    }
    real, random = gaps_of_studies(), np.random.default_rng(1)
    draws = [real[random.integers(len(real), size=(suites, count))] for count in COUNTS]
    signed = [(one[..., 0] * random.choice([-1, 1], one.shape[:2]), one[..., 1]) for one in draws]
    rates["gaps of studies, with random signs"] = [share_shown(*one) for one in signed]
    rates["power: normal about 1, errors 0.5"] = [simulated("normal", 0.5, count, suites, 1) for count in COUNTS]
    print(pd.DataFrame(rates, index=COUNTS).T.map("{:.1%}".format).to_string())


def cost(count):
    """In this process, after a first study has loaded the libraries and made the store."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["TRACKED_HARNESS_JOURNAL"] = f"{folder}/journal"
        tables = {f"t{seed}": saved(customers(2_000, seed), f"t{seed}.csv") for seed in range(count)}
        settings = {"target": "churn", "cv": 5, "n_jobs": 1}
        th.compare(["linear", "tree"], customers(), **settings)
        began, memory = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        many = th.benchmark(["naive-bayes", "tree"], tables, **settings)
        made, peak = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        assert th.verify(many)
        print(f"{count} tables: {made - began:.1f} CPU s, and {time.process_time() - made:.1f} to verify.")
        print(f"Peak memory {peak / 1024:.0f} MB, from {memory / 1024:.0f} MB.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", type=int, default=5_000, help="for each rate")
    parser.add_argument("--cost", type=int, metavar="TABLES", help="time a suite of this many tables instead")
    options = parser.parse_args()
    cost(options.cost) if options.cost else false_wins(options.suites)
