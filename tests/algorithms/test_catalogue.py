"""The named algorithms that tune themselves."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.datasets import make_friedman1, make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold

import tracked_harness as th
from tests.support.tables import customers, houses
from tracked_harness.algorithms.catalogue.bases import SplineBasis
from tracked_harness.algorithms.catalogue.boosting import TunedBoosting
from tracked_harness.algorithms.catalogue.tree import SmoothedTree
from tracked_harness.algorithms.catalogue.tuned_logistic import TunedLogistic
from tracked_harness.spec import parse_spec
from tracked_harness.study.planning.inputs import Inputs
from tracked_harness.study.running.start import make_plans

SELF_TUNING = ["linear", "splines", "kernel", "boosting"]
QUICK = {"cv": 2, "n_jobs": 1, "track": False}


def means(study):
    assert study.leaderboard.error.isna().all(), study.leaderboard.error.dropna().tolist()
    return study.leaderboard.set_index("algorithm")["mean"]


def test_splines_find_curves_and_the_kernel_and_boosting_interactions_too():
    X, y = make_friedman1(700, noise=1, random_state=0)
    loss = means(th.compare(SELF_TUNING, X, y, scoring="mse", **QUICK))
    # Friedman's function: a line leaves a variance of about 7, the best additive model 2.9, and the noise is 1.
    assert loss["linear"] > 6 and 2.5 < loss["splines"] < 4
    assert loss["kernel"] < 2.5 and loss["boosting"] < 3


def test_a_curved_border_between_classes_is_found():
    X, y = make_moons(300, noise=0.1, random_state=0)
    accuracy = means(th.compare(SELF_TUNING, X, y, **QUICK))
    assert accuracy["linear"] < 0.9 and min(accuracy["kernel"], accuracy["boosting"]) > 0.96


@pytest.mark.parametrize("is_binary", [False, True])
def test_on_noise_they_lose_little_to_a_constant(is_binary):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(400, 10)), random.normal(size=400)
    loss = means(
        th.compare(SELF_TUNING, X, y > 0 if is_binary else y, scoring="brier" if is_binary else "mse", **QUICK)
    )
    assert loss.max() < 1.15 * loss["baseline"]


def test_logistic_regression_is_scikit_learns_at_a_strength_that_suits_the_table():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 5))
    clear, noise = TunedLogistic().fit(X, X[:, 0] > 0), TunedLogistic().fit(X, random.random(200) < 0.5)
    assert clear.alpha_ < 0.1 and noise.alpha_ > 10
    # A penalty of alpha is that of 1 with weights of 1 / alpha.
    plain = LogisticRegression(tol=1e-8).fit(X, X[:, 0] > 0, np.full(200, 1 / clear.alpha_))
    assert clear.predict_proba(X) == pytest.approx(plain.predict_proba(X), abs=0.02)


def test_boosting_stops_on_the_splits_that_it_is_given_and_keeps_what_it_predicted_there():
    random = np.random.default_rng(0)
    X, y = np.repeat(random.normal(size=(60, 3)), 6, axis=0), np.repeat(random.normal(size=60), 6)
    shuffled, whole = (TunedBoosting("regression", cv=cv).fit(X, y) for cv in (3, KFold(3)))
    assert shuffled.n_iter_ > 5 * whole.n_iter_
    assert np.mean((whole.held_out_[:, 0] - y) ** 2) > 0.9 * y.var()


@pytest.mark.parametrize("layout", ["group", "time"])
def test_inner_splits_keep_groups_and_time(layout):
    """Rows come in sixes that share their noise, which a shuffled inner split would reward learning by heart."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(np.repeat(random.normal(size=(80, 4)), 6, axis=0), columns=["a", "b", "c", "y"])
    table["unit"] = np.arange(480) // 6
    study = th.compare(["kernel", "boosting"], table, target="y", folds=3, n_jobs=1, track=False, **{layout: "unit"})
    for name in ("kernel", "boosting"):
        held_out, actual = study.record.fits[name, 2].held_out[:, 0], table.y.to_numpy()[study.splits[2].train]
        assert np.nanmean((held_out - actual) ** 2) > 0.7 * actual.var()
        assert np.isnan(held_out).any() == (layout == "time")  # the earliest rows have no past


def test_boosting_follows_no_line_far_beyond_its_rows_and_takes_any_unit():
    X = np.random.default_rng(0).uniform(size=(300, 1))
    model = TunedBoosting("regression").fit(X, 1e12 + X[:, 0])
    assert model.predict([[0.5], [1e6]]) - 1e12 == pytest.approx([0.5, 1], abs=0.05)


def test_a_tree_rules_out_no_class():
    tree = SmoothedTree().fit([[0]] * 3 + [[1]] * 9, ["a"] * 3 + ["b"] * 9)
    assert tree.predict_proba([[0], [1]]) == pytest.approx(np.array([[3.25 / 4, 0.75 / 4], [0.25 / 10, 9.75 / 10]]))


def test_a_wide_table_gets_curves_for_its_most_relevant_columns():
    X = np.random.default_rng(0).normal(size=(300, 200))
    basis = SplineBasis(random_state=0).fit(X, X[:, 150] ** 2)
    assert 150 in basis.columns_ and basis.transform(X).shape[1] <= 400


AWKWARD = {
    "eight rows": lambda: (houses(8).drop(columns="price"), houses(8).price),
    "a class of two rows": lambda: (customers(60).drop(columns="churn"), ["rare"] * 2 + ["a", "b"] * 29),
    "two positives": lambda: (houses(40), [1, 1] + [0] * 38),
    "a nearly constant column": lambda: (np.r_[1.0, np.zeros(39)][:, None], np.arange(40.0) % 7 + 0.5),
    "huge values": lambda: (houses(40).drop(columns="price") * 1e25, houses(40).price * 1e25),
    "a sparse matrix": lambda: (scipy.sparse.random(60, 300, 0.05, "csr", random_state=0), [0, 1, 2] * 20),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_an_awkward_table_fails_none_of_them(case):
    study = th.compare([*SELF_TUNING, "tree", "ensemble"], *AWKWARD[case](), **QUICK)
    assert means(study).notna().all()
    assert not any(entry.warnings for entry in study.record.result.leaderboard)


def test_rows_count_by_their_weights_in_whatever_unit():
    table = customers(200)
    is_flipped = np.arange(200) % 2 == 1
    table["churn"] = table.churn.mask(is_flipped, table.churn.map({"Yes": "No", "No": "Yes"}))
    weights = np.where(is_flipped, 0.001, 1)
    once, scaled = (
        means(th.compare(SELF_TUNING, table, target="churn", weight=weights * unit, **QUICK)) for unit in (1, 1024)
    )
    assert once[SELF_TUNING].min() > 0.7 and once.to_dict() == pytest.approx(scaled.to_dict())


@pytest.mark.parametrize(
    ("entry", "estimator"),
    [
        ({"use": "boosting", "params": {"max_iter": 5, "max_depth": 2}}, "TunedBoosting"),
        ({"use": "boosting", "params": {"max_iter": 5, "class_weight": "balanced"}}, "HistGradientBoostingClassifier"),
        ({"use": "boosting", "params": {"max_iter": 5}, "prepare": False}, "HistGradientBoostingClassifier"),
        ({"use": "linear", "params": {"class_weight": "balanced"}}, "LogisticRegression"),
    ],
)
def test_a_setting_that_only_scikit_learn_has_gets_its_estimator(entry, estimator):
    study = th.compare({"it": entry}, customers().drop(columns="plan"), target="churn", **QUICK)
    assert study.record.plan.algorithms["it"].summary == estimator and means(study)["it"] > 0.6


@pytest.mark.parametrize(
    ("count", "names", "n_splits"),
    [
        (2_000, [*SELF_TUNING, "ensemble"], 15),
        (2_001, [*SELF_TUNING, "ensemble"], 10),
        (60_000, ["linear", "splines", "boosting", "ensemble"], 5),
        (110_000, ["linear", "boosting", "ensemble"], 5),
    ],
)
def test_the_defaults_and_their_repeats_follow_the_tables_size(count, names, n_splits):
    (design,) = make_plans(parse_spec({"target": "price"}), Inputs(houses(count)), None)
    assert list(design.plan.challengers) == names and len(design.plan.splits) == n_splits
    assert list(design.plan.algorithms["ensemble"].members) == names[:-1]
