"""No option is silently ignored."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold

import tracked_harness as th
from tests.support.tables import houses, saved
from tracked_harness.resampling.strategies.shuffled import quantile_bins


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cv": KFold(3), "strategy": "holdout"}, "cv and strategy"),
        ({"cv": KFold(3), "splits": "folds.csv"}, "cv and splits"),
        ({"cv": KFold(3), "stratify": True}, "splits that you give"),
        ({"cv": th.KFold(3), "stratify": False}, "Set it on the splitter"),
        ({"cv": 3, "folds": 10}, "cv and folds"),
        ({"cv": "kfold", "strategy": "holdout"}, "cv and strategy"),
        ({"cv": 3, "strategy": "holdout"}, "folds= has no effect"),
        ({"cv": "loo", "stratify": True}, "no effect on loo"),
        ({"random_state": 1, "seed": 2}, "random_state and seed"),
        ({"n_jobs": 1, "jobs": 2}, "n_jobs and jobs"),
        ({"scoring": "mae", "metrics": "r2"}, "scoring and metrics"),
        ({"groups": np.arange(120) // 4, "group": "age"}, "groups and group"),
        ({"y": houses().age}, "y and target"),
        ({"sheet": "Sales"}, "sheet= has no effect"),
        ({"separator": ";"}, "separator= has no effect"),
        ({"header": False}, "header=False has no effect"),
        ({"prepare": False}, "prepare=False"),
        ({"n_jobs": 2, "scheduler": "tcp://127.0.0.1:1"}, "no effect beside"),
        ({"experiment": "churn"}, "experiment has no effect"),
        ({"tracking_uri": "sqlite:///other.db"}, "tracking_uri has no effect"),
        ({"algorithms": [LinearRegression()], "tune": True}, "tune=True"),
        ({"algorithms": [{"use": LinearRegression(), "args": [1]}]}, "'args'"),
        ({"algorithms": [{"use": lambda train, test: [], "prepare": True}]}, "'prepare'"),
        ({"algorithms": [{"use": "tree", "search": {"grid": {"max_depth": [1]}, "candidates": 2}}]}, "'candidates'"),
    ],
)
def test_an_option_without_effect_is_refused(settings, message):
    with pytest.raises(th.InputError, match=message):
        th.compare(**{"algorithms": ["linear"], "data": houses(), "target": "price", "track": False} | settings)


@pytest.mark.parametrize("name", ["algorithms", "scoring", "trust"])
def test_verify_refuses_what_only_a_fit_could_use(name):
    with pytest.raises(th.InputError, match=f"'{name}' has no effect"):
        th.verify("last", **{name: {"linear": "linear"}})


def test_options_that_agree_are_taken_together():
    settings = {"cv": 3, "folds": 3, "strategy": "repeated-kfold", "repeats": 2, "separator": ",", "header": True}
    assert len(th.compare(["linear"], saved(houses()), target="price", track=False, **settings).splits) == 6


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
