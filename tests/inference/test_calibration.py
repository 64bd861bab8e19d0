"""A small, seeded run of the benchmarks' simulations. Their truth is measured on fresh rows, apart from the product.

The limits lie between what today's method gives and what the usual t-test does, which the same runs must fail.
"""

import pytest

from benchmarks.calibration import noise, windows
from benchmarks.calibration.cases import EVEN, Case
from benchmarks.calibration.judging import judge
from benchmarks.calibration.learners import USUAL
from benchmarks.calibration.problems import Simulated
from benchmarks.calibration.trials import template_plan, trials
from tracked_harness.scoring.built_in import built_in

TREES = {name: USUAL[name] for name in ("tree", "tree twin", "linear on both")}


@pytest.mark.parametrize(("shares", "metric"), [((), "rmse"), (EVEN, "accuracy")])
def test_intervals_hold_the_truth_and_real_gaps_are_found(shares, metric):
    case = Case("quick", "kfold", Simulated(shares), (metric,), 150, TREES, data_sets=150)
    template = template_plan(case)
    figures = judge(case, template, trials(case, template))
    for ours, _, usual in (figures.scores_covered, figures.gaps_covered):
        assert usual < 93 <= ours
    assert figures.false_wins[0] <= 6 and figures.found[0] >= 40


def test_windows_that_are_alike_make_few_false_wins():
    metric, shape = windows.SHAPES["errors that multiply"]
    plan = windows.plan_of(metric, 20)
    assert windows.percent_shown(plan, shape, 0.8, lead=0, count=400) <= 10
    assert windows.percent_shown(plan, shape, 0.5, lead=2, count=50) >= 70


def test_noise_is_seldom_recommended_under_metrics_that_reward_guessing():
    metrics = list(map(built_in, ["f1_macro", "average_precision"]))
    assert max(noise.percent_recommended(noise.CASES[1], 0, metrics, range(20)).values()) <= 5
