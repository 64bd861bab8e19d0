"""No option is silently ignored."""

import numpy as np
import pytest
from sklearn.model_selection import KFold

import tracked_harness as th
from tests.support.tables import houses
from tracked_harness.resampling.strategies.shuffled import quantile_bins


@pytest.mark.parametrize("settings", [{"cv": 4, "stratify": True}, {"cv": th.KFold(4, stratify=True)}])
def test_a_numeric_target_is_stratified_by_quantile_only_on_request(settings):
    table = houses(200)
    decile = table.price.rank().sub(1).floordiv(20).to_numpy(int)
    asked, plain = (th.compare(["linear"], table, target="price", track=False, **one) for one in (settings, {"cv": 4}))
    assert all(np.abs(np.bincount(decile[split.test]) - 5).max() <= 1 for split in asked.splits)
    unstratified = KFold(4, shuffle=True, random_state=0).split(table)
    assert [split.test.tolist() for split in plain.splits] == [test.tolist() for _, test in unstratified]


def test_quantile_strata_do_not_hide_how_much_the_target_varies():
    table = houses(400)
    study = th.compare(["linear"], table, target="price", cv=10, stratify=True, scoring="mae", track=False)
    baseline = study.leaderboard.set_index("algorithm").loc["baseline"]
    standard_error = (table.price - table.price.mean()).abs().std() / 20
    assert (baseline.ci_high - baseline.ci_low) / 2 > 1.96 * standard_error


@pytest.mark.parametrize("rare", [-1.0, 1.0])
def test_the_few_values_beside_a_common_one_are_a_stratum(rare):
    assert sorted(np.bincount(quantile_bins(np.r_[np.zeros(96), np.full(4, rare)]))) == [4, 96]


def test_a_first_release_regression_extends_with_the_stratify_that_it_stored(released):
    then = released.studies["bootstrap"]
    study = th.compare(["tree"], extend=then["run_id"], stratify=True, track=False)
    assert study.to_dict()["strategy"] == then["strategy"] and not study.record.plan.info.scheme.stratified
