"""Prints how often forward splits call one of two equals better, and how often they find a real gap."""

import argparse

import numpy as np
from scipy import signal, special

from benchmarks.calibration.__main__ import line, print_header
from benchmarks.calibration.cases import EVEN, Case
from benchmarks.calibration.problems import Simulated
from benchmarks.calibration.trials import template_plan
from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.inference.comparing.gaps import PairedTest
from tracked_harness.inference.variance.subsets import on_first_splits
from tracked_harness.scoring.prediction import Prediction

ROWS_PER_WINDOW = 40
MOST_FALSE_WINS = {0: 6, 0.5: 6, 0.8: 10}  # by the correlation of neighbouring windows
# From a series of unit variance to an algorithm's mean loss in each window. The constants were chosen on the first.
SHAPES = {
    "errors that add": ("mae", lambda series: 20 + series),
    "errors that multiply": ("mae", lambda series: np.exp(series / 2)),
    "share of wrong labels": ("accuracy", lambda series: special.expit(series / 2 - 1.5)),
}


def plan_of(metric, windows):
    problem, rows = Simulated(EVEN if metric == "accuracy" else ()), ROWS_PER_WINDOW * (windows + 1)
    return template_plan(Case("windows", "forward", problem, (metric,), rows, settings={"folds": windows}))


def fits_with(plan, name, losses, random):
    for split, loss in zip(plan.splits, losses, strict=True):
        actual = plan.rows.actual[split.test]
        values = actual ^ (random.random(len(actual)) < loss) if plan.rows.classes else actual + loss
        yield (name, split.index), plan.scored(Fit(name, split.index, 0, prediction=Prediction(values)))


def percent_shown(plan, shape, correlation, lead, count, seed=1):
    """`lead` is the true gap, in standard deviations of one window's gap."""
    random, shown = np.random.default_rng([seed, len(plan.splits)]), 0
    for _ in range(count):
        steps = random.normal(size=(2, len(plan.splits)))
        steps[:, 1:] *= (1 - correlation**2) ** 0.5
        first, second = signal.lfilter([1], [1, -correlation], steps)
        fits = dict(
            [*fits_with(plan, "a", shape(first), random), *fits_with(plan, "b", shape(second + lead * 2**0.5), random)]
        )
        gap = PairedTest(on_first_splits(plan, fits, ["a", "b"], len(plan.splits))).gap("a", "b")
        shown += gap.p < 0.05
    return 100 * shown / count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=1_000)
    count = parser.parse_args().data_sets
    print_header("Losses", "Windows", "False wins at 0, 0.5, 0.8", "Gap of 1 found", "Gap of 2 found", "Missed")
    for name, (metric, shape) in SHAPES.items():
        for windows in (5, 10, 20, 40):
            plan = plan_of(metric, windows)
            false = {rho: percent_shown(plan, shape, rho, 0, count) for rho in MOST_FALSE_WINS}
            found = [
                ", ".join(f"{percent_shown(plan, shape, rho, lead, count // 5):.0f}" for rho in (0, 0.5))
                for lead in (1, 2)
            ]
            missed = ", ".join(f"**{rho}**" for rho, most in MOST_FALSE_WINS.items() if false[rho] > most)
            print(
                line(name, str(windows), ", ".join(f"{one:.1f}" for one in false.values()), *found, missed), flush=True
            )


if __name__ == "__main__":
    main()
