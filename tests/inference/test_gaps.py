"""Gaps from rows. Expected values are worked out from the predictions, by the formulas in docs/method.md."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tracked_harness as th
from tracked_harness.inference.comparing import families
from tracked_harness.inference.comparing.gaps import PairedTest
from tracked_harness.inference.variance.subsets import on_first_splits, on_rows
from tracked_harness.inference.verdict.infer import complete_fits, infer
from tracked_harness.record.result import Gap


def plane(count=120):
    x = np.random.default_rng(0).normal(size=(count, 3))
    return pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": x[:, 0] + x[:, 1] / 2 + x[:, 2]})


FIXED = {"a": lambda train, test: [row[0] for row in test], "b": lambda train, test: [row[1] for row in test]}


def run(table, algorithms=FIXED, **settings):
    return th.compare(algorithms, table, target="y", n_jobs=1, track=False, **({"scoring": "mae"} | settings))


def differences(table):
    return (table.y - table.a).abs() - (table.y - table.b).abs()


def gap_of(result):
    return next(gap for gap in result.gaps if (gap.first, gap.second) == ("a", "b"))


@pytest.mark.parametrize("size", [1, 4])
def test_a_gaps_error_is_twice_the_variance_of_its_rows_or_groups(size):
    table, units = plane(), np.arange(120) // size
    gap = gap_of(run(table, cv=5, groups=units if size > 1 else None).record.result)
    by_unit = differences(table).groupby(units).mean()
    degrees = min(len(by_unit) - 1, 2 * len(by_unit) / (stats.kurtosis(by_unit, fisher=False) - 1))
    assert (gap.se, gap.degrees) == pytest.approx((2**0.5 * by_unit.sem(), degrees))
    assert gap.p == pytest.approx(2 * stats.t.sf(abs(by_unit.mean()) / gap.se, degrees))


@pytest.mark.parametrize("cut", [0.5, 2.5])
def test_a_model_that_calls_a_rare_class_too_often_is_less_certain(cut):
    table = plane(600).assign(y=lambda table: (table.y > table.y.quantile(0.95)).astype(int))
    rules = {"a": lambda train, test: [int(row[0] > cut) for row in test], "b": lambda train, test: [0] * len(test)}
    gaps = run(table, rules, cv=5, scoring="accuracy").record.result.gaps
    gap = next(one for one in gaps if {one.first, one.second} == {"a", "b"})
    called = table.a > cut
    right = (called == table.y).astype(float)
    within = (right - right.groupby(table.y).transform("mean")) ** 2
    factor = 1 + 0.3 * within[table.y == 0].sum() / within.sum() * max(called.sum() - 30, 0) / 30
    between = (right - (table.y == 0)).groupby(table.y).transform("mean").var()
    assert (factor > 2) == (cut == 0.5)
    assert gap.se == pytest.approx(max(((2 * factor * within.mean() + between) / 600) ** 0.5, 0.0033), rel=0.08)


def test_repeats_of_the_same_rows_make_no_certainty():
    once, often = (gap_of(run(plane(), cv=th.KFold(5, count)).record.result).se for count in (1, 8))
    assert often == pytest.approx(once, rel=0.1)


def test_many_rows_are_bundled_without_changing_the_error():
    table = plane(6_000).sort_values("y")
    assert gap_of(run(table, cv=3).record.result).se == pytest.approx(2**0.5 * differences(table).sem(), rel=0.08)


@pytest.mark.parametrize(("total", "scale"), [(np.mean, 1), (np.sum, 24)])
def test_ones_own_metric_is_paired_on_rows_too(total, scale):
    gap = gap_of(run(plane(), cv=5, scoring=lambda actual, made: total(abs(actual - made))).record.result)
    assert gap.se / scale == pytest.approx(2**0.5 * differences(plane()).sem(), rel=0.2)
    assert gap.degrees > 50


def test_aucs_error_is_delongs():
    table = plane(400).assign(y=lambda table: table.y > 0.5)[["a", "y"]]
    gap = run(table, ["linear"], cv=4, scoring="roc_auc").record.result.entry("linear").vs_baseline
    wins = table.a[table.y].to_numpy()[:, None] > table.a[~table.y].to_numpy()
    delong = np.hypot(stats.sem(wins.mean(axis=0)), stats.sem(wins.mean(axis=1)))
    assert gap.se == pytest.approx(2**0.5 * delong, rel=0.08)


def test_rows_without_weight_add_no_certainty():
    table, record = plane(400), run(plane(400), cv=5).record
    plan = replace(record.plan, rows=replace(record.plan.rows, weight=(np.arange(400) < 100) * 7.0))
    gap = gap_of(infer(plan, plan.all_scored(record.fits)))
    assert gap.se == pytest.approx(2**0.5 * differences(table)[:100].sem(), rel=0.1)


@pytest.mark.parametrize("cv", ["holdout", "repeated-kfold", "loo", th.Bootstrap(5), "forward"])
def test_a_subset_of_the_rows_has_its_own_score_and_gap(cv):
    table = plane(80)
    study = run(table, cv=cv, time=np.arange(80) if cv == "forward" else None)
    plan, only = study.record.plan, (table.b > 0).to_numpy()
    found = on_rows(plan, complete_fits(plan, study.record.fits), only)
    rows = table.iloc[study.predictions.query("algorithm == 'a'").row].query("b > 0")
    score, gap = found.estimate("a"), PairedTest(found).gap("a", "b")
    assert score.ci_low < score.mean == pytest.approx((rows.y - rows.a).abs().mean())
    assert gap.ci_low < gap.gap == pytest.approx(differences(rows).mean())
    assert on_rows(plan, complete_fits(plan, study.record.fits), np.zeros(80, bool)) is None


@pytest.mark.parametrize("count", [1, 2])
def test_the_first_splits_alone_give_a_gap(count):
    record = run(plane(), cv=5).record
    gap = PairedTest(on_first_splits(record.plan, record.fits, ["a", "b"], count)).gap("a", "b")
    seen = differences(plane())[np.concatenate([split.test for split in record.plan.splits[:count]])]
    assert (gap.gap, gap.se) == pytest.approx((seen.mean(), seen.sem() * (1 + count / 4) ** 0.5))


def test_a_gap_that_drifts_is_less_certain_than_one_that_flickers():
    def error_with(pattern):
        table = pd.DataFrame({"a": np.arange(210.0) % 7, "b": np.arange(210.0) % 7 + np.repeat(pattern, 10)})
        table = table.assign(y=table.a - 1 - np.random.default_rng(0).random(210))
        return gap_of(run(table, time=np.arange(210), folds=20, keep=["a", "b"]).record.result).se

    assert error_with(np.arange(21) // 11 + 1.0) > 3 * error_with(np.arange(21) % 2 + 1.0)


def test_bounds_and_p_values_allow_for_the_whole_family():
    gap = Gap("a", "champion", -0.3, 0.1, -0.5, -0.1, 0.004, degrees=40)
    assert families.least_gain(gap, -1, 5) == pytest.approx(0.3 - 0.1 * stats.t.isf(0.005, 40))
    assert [families.as_family([gap], -1, size=size)[0].relation for size in (12, 13)] == [
        "better",
        "not shown to differ",
    ]
