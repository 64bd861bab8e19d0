"""Prints how often something is recommended under each built-in metric: on noise, and where the features tell."""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
import sklearn

from benchmarks.calibration import learners
from benchmarks.calibration.__main__ import line, print_header
from benchmarks.calibration.cases import Case
from benchmarks.calibration.problems import Simulated
from benchmarks.calibration.trials import one_trial, template_plan
from tracked_harness.algorithms.fitting.task import LearningTask
from tracked_harness.inference.comparing.baseline import strongest_baseline
from tracked_harness.inference.verdict.infer import infer
from tracked_harness.scoring.built_in import BUILT_IN, built_in

MOST_RECOMMENDED = 5
METRICS = (*BUILT_IN.values(), built_in("pinball@0.9"))


def near_quantile(level):
    """Learners that aim at the very constants which a mean would lose to."""

    def learner(X, Y, new):
        return np.quantile(Y, level) * np.exp(learners.linear(X, np.log(Y), new) - np.log(Y).mean())

    return learners.Learner(learner)


OF_CLASSES = {one.__name__: learners.Learner(one) for one in (learners.linear, learners.tree, learners.neighbours)}
OF_NUMBERS = {f"quantile {level}": near_quantile(level) for level in (0.2, 0.5, 0.7, 0.9)}
CASES = (
    Case("10% rare", "repeated-kfold", Simulated((0.9, 0.1), blocks=1), ("accuracy",), 300, OF_CLASSES),
    Case("3 classes", "kfold", Simulated((0.5, 0.3, 0.2), blocks=1), ("accuracy",), 600, OF_CLASSES),
    Case("30% rare", "forward", Simulated((0.7, 0.3), blocks=1), ("accuracy",), 400, OF_CLASSES),
    Case("skewed", "repeated-kfold", Simulated(skew=1, blocks=1), ("mae",), 300, OF_NUMBERS),
    Case("drifting", "forward", Simulated(skew=0.5, memory=0.95, blocks=1), ("mae",), 400, OF_NUMBERS),
)


def is_recommended(plan, fits, metric):
    plan = replace(plan, metrics=(metric,))
    _, baseline = strongest_baseline(plan, LearningTask(pd.DataFrame(), "frame", plan.rows, metric, 0))
    fits = {key: plan.scored(fit) for key, fit in fits.items() if fit.algorithm != "baseline"}
    return infer(plan, fits | {("baseline", fit.split): fit for fit in baseline}).verdict.recommended is not None


def percent_recommended(case, slope, metrics, seeds):
    """By metric, of those that suit the case."""
    case = replace(case, problem=replace(case.problem, slope=slope))
    template = template_plan(case)
    metrics = [one for one in metrics if one.task in (None, template.rows.task)]
    metrics = [one for one in metrics if template.runs_forward or not one.is_scaled]
    flags = []
    with sklearn.config_context(skip_parameter_validation=True):
        for seed in seeds:
            trial = one_trial(case, template, seed)
            flags.append([is_recommended(trial.plan(template), trial.fits, metric) for metric in metrics])
    return {metric.name: share for metric, share in zip(metrics, 100 * np.mean(flags, axis=0), strict=True)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=1_000, help="Those below were used to build the method.")
    parser.add_argument("--metrics", nargs="*", type=built_in, default=METRICS)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.data_sets)
    for cases in (CASES[:3], CASES[3:]):
        noise = [percent_recommended(case, 0, options.metrics, seeds) for case in cases]
        power = [percent_recommended(case, 1.5, options.metrics, seeds[::5]) for case in cases]
        print_header("Metric", *(case.label for case in cases), "Missed")
        for name in noise[-1]:
            cells = [
                f"{one[name]:.1f} ({found[name]:.0f})" if name in one else "–"
                for one, found in zip(noise, power, strict=True)
            ]
            is_missed = any(one.get(name, 0) > MOST_RECOMMENDED for one in noise)
            print(line(f"`{name}`", *cells, "**missed**" * is_missed), flush=True)


if __name__ == "__main__":
    main()
