import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import model_selection
from sklearn.linear_model import LinearRegression

import tracked_harness as th
from tests.support.tables import customers, houses
from tracked_harness.resampling.splits import from_ranges, to_ranges

seeds = st.integers(0, 10_000)


@st.composite
def samples(draw):
    random = np.random.default_rng(draw(seeds))
    count = draw(st.integers(12, 70))
    y = random.choice(4, count, p=[0.6, 0.3, 0.07, 0.03])
    groups = random.permutation(np.arange(count) % draw(st.integers(6, 12))) if draw(st.booleans()) else None
    return np.zeros((count, 1)), y, groups


@pytest.mark.slow
@given(samples(), seeds, st.sampled_from(["holdout", "kfold", "bootstrap", "loo"]))
def test_no_side_is_empty_and_no_row_or_group_is_on_both(sample, seed, name):
    X, y, groups = sample
    splitter = {
        "holdout": th.Holdout(0.3, 3, random_state=seed),
        "kfold": th.KFold(4, 2, random_state=seed),
        "bootstrap": th.Bootstrap(4, random_state=seed),
        "loo": th.LeaveOneOut(),
    }[name]
    pairs = list(splitter.split(X, y, groups))
    assert len(pairs) == splitter.get_n_splits(X, y, groups)
    owner = np.arange(len(y)) if groups is None else groups
    for (train, test), (again, _) in zip(pairs, splitter.split(X, y, groups), strict=True):
        assert len(train) and len(test)
        assert not set(owner[train]) & set(owner[test])
        assert set(train) | set(test) == set(range(len(y)))
        assert train.tolist() == again.tolist()


@given(samples(), seeds, st.integers(2, 6))
def test_kfold_tests_every_row_once_in_each_repeat(sample, seed, folds):
    X, y, groups = sample
    tests = [test for _, test in th.KFold(folds, 2, random_state=seed).split(X, y, groups)]
    for repeat in (tests[:folds], tests[folds:]):
        assert sorted(np.concatenate(repeat)) == list(range(len(y)))
        if groups is None:
            assert np.ptp([len(test) for test in repeat]) <= 1
        if groups is None and np.bincount(y).max() >= folds:
            assert np.ptp([np.bincount(y[test], minlength=4) for test in repeat], axis=0).max() <= 1


@given(seeds, st.integers(1, 4), st.integers(0, 2), st.none() | st.integers(1, 5))
def test_forward_trains_only_on_the_past_and_keeps_a_timestamp_together(seed, folds, gap, window):
    times = np.random.default_rng(seed).integers(0, 30, 80)
    stamps = sorted(set(times))
    assume(len(stamps) > 20)
    tested = []
    for train, test in th.Forward(folds, gap, window, time=times).split(np.zeros((80, 1))):
        assert stamps.index(times[test].min()) - stamps.index(times[train].max()) == gap + 1
        for side in (train, test):
            assert np.isin(times, times[side]).sum() == len(side)
        assert len(set(times[train])) <= window if window else times[train].min() == stamps[0]
        tested += list(test)
    assert len(tested) == len(set(tested))
    assert times[tested].max() == stamps[-1]


@given(st.lists(st.integers(0, 30), min_size=1))
def test_ranges_keep_order_and_repeats(places):
    assert from_ranges(to_ranges(np.array(places))).tolist() == places


def test_forward_equals_time_series_split_on_distinct_timestamps():
    X = np.zeros((53, 1))
    for ours, theirs in zip(
        th.Forward(4, 2, 9).split(X), model_selection.TimeSeriesSplit(4, gap=2, max_train_size=9).split(X), strict=True
    ):
        assert [side.tolist() for side in ours] == [side.tolist() for side in theirs]


def test_forward_with_groups_drops_tested_groups_from_training():
    groups = np.arange(60) // 7
    for train, test in th.Forward(3).split(np.zeros((60, 1)), groups=groups):
        assert train.max() < test.min() and not set(groups[train]) & set(groups[test])


def test_bootstrap_keeps_repeats_and_records_its_out_of_bag_share():
    study = th.compare(["linear"], houses(400), target="price", cv=th.Bootstrap(20), track=False)
    assert all(len(split.train) == 400 > len(set(split.train)) for split in study.splits)
    assert study.to_dict()["coverage"]["test_share"] == pytest.approx(np.exp(-1), abs=0.015)


def test_bootstrap_draws_an_empty_test_set_again():
    assert [len(test) for _, test in th.Bootstrap(40, random_state=0).split([[1], [2]])] == [1] * 40


def test_repeated_holdout_counts_rows_never_tested_and_never_trained_on():
    study = th.compare(["linear"], houses(), target="price", cv=th.Holdout(0.5, 3), track=False)
    seen = study.to_dict()["coverage"]
    assert seen["never_tested"] == 120 - len({row for split in study.splits for row in split.test}) > 0
    assert seen["never_trained"] == 120 - len({row for split in study.splits for row in split.train}) > 0


@pytest.mark.parametrize(
    "cv", [th.Holdout(), th.KFold(3, 2), th.Bootstrap(3), th.LeaveOneOut(), th.Forward(3)], ids=repr
)
def test_each_strategy_works_as_a_scikit_learn_splitter(cv):
    table = houses(30)
    scores = model_selection.cross_val_score(
        LinearRegression(), table[["area"]], table.price, cv=cv, scoring="neg_mean_absolute_error"
    )
    assert len(scores) == cv.get_n_splits(table) and (scores < 0).all()


def test_kfold_iterator_splits_nested_lists_and_arrays_along_the_first_axis():
    assert list(th.KFoldCrossValidation([[1, 2], [3, 4]], 2)) == [([[3, 4]], [[1, 2]]), ([[1, 2]], [[3, 4]])]
    cube = np.arange(24).reshape(6, 2, 2)
    folds = th.KFoldCrossValidation(cube, 3)
    train, test = next(folds)
    assert (train == cube[2:]).all() and (test == cube[:2]).all() and len(list(folds)) == 2
    assert [len(test) for _, test in th.KFoldCrossValidation(list(range(7)), 3)] == [3, 2, 2]
    with pytest.raises(ValueError, match="between 2 and"):
        th.KFoldCrossValidation([[1], [2]], 3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cv": [([0, 1, 2], [2, 3])]}, "row 2 in both"),
        ({"cv": [([0, 1], [])]}, "empty test set"),
        ({"cv": [([0, 1], [500])]}, "names row 500"),
        ({"cv": [([0, 1], [-1])]}, "names row -1"),
        ({"cv": [([0, 1], [2, 2])]}, "tests a row twice"),
        ({"cv": []}, "no splits"),
        ({"cv": model_selection.KFold(3), "groups": np.arange(120) % 7}, "group on both sides"),
        ({"cv": model_selection.KFold(3), "time": np.arange(120)}, "not earlier"),
        ({"cv": "kfold", "time": np.arange(120)}, "train on the future"),
        ({"cv": "forward"}, "time="),
        ({"cv": "kfold", "folds": 200}, "200 folds are more than the 120 rows"),
        ({"cv": "loo", "folds": 3}, "folds= has no effect"),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_splits_that_break_a_promise_are_refused_before_any_fit(settings, message):
    calls = []
    with pytest.raises(th.InputError, match=message):
        th.compare([lambda train, test: calls.append(1)], houses(), target="price", n_jobs=1, **settings)
    assert not calls


@pytest.mark.parametrize(
    ("count", "label"), [(199, "5-fold × 5"), (200, "5-fold × 3"), (20_001, "· 5-fold"), (200_001, "25% holdout")]
)
def test_auto_follows_the_number_of_rows(cli, count, label):
    houses(count).to_parquet("table.parquet")
    (plan,) = cli("run", "table.parquet", "-t", "price", "--dry-run", "--format", "json").objects
    assert plan["name"].endswith(label) and "rows" in plan["strategy_reason"]


def test_a_time_column_gives_the_same_windows_whatever_the_order_of_the_file():
    table = houses().assign(day=pd.date_range("2024-01-01", periods=40).repeat(3))
    mixed = table.sample(frac=1, random_state=0).reset_index(drop=True)
    studies = [th.compare(["linear"], one, target="price", time="day", track=False) for one in (table, mixed)]
    assert studies[0].to_dict()["strategy"] == "forward"
    np.testing.assert_allclose(studies[0].scores.rmse, studies[1].scores.rmse)


def test_a_group_column_is_no_feature():
    widths = set()

    def spy(train, test):
        widths.add(len(train[0]))
        return ["No"] * len(test)

    table = customers().assign(shop=np.arange(120) % 24)
    study = th.compare([spy], table, target="churn", group="shop", cv="kfold", n_jobs=1, track=False)
    assert widths == {4}
    assert all(not set(split.train % 24) & set(split.test % 24) for split in study.splits)


def test_splits_are_pinned_so_that_colleagues_get_the_same_ones():
    study = th.compare(["linear"], houses(12), target="price", cv=3, random_state=0, track=False)
    assert [split.test.tolist() for split in study.splits] == [[4, 6, 10, 11], [1, 2, 7, 8], [0, 3, 5, 9]]
