import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline

import tracked_harness as th
from tests.support.tables import artifacts, child, customers, houses, saved

EVENTS = []


class Spy(RegressorMixin, BaseEstimator):
    """Notes the rows that it is fitted on and asked about. Its first column is the row's position."""

    def __init__(self, slope=20):
        self.slope = slope

    def fit(self, X, y):
        self.rows_ = set(np.asarray(X)[:, 0].astype(int))
        return self

    def predict(self, X):
        EVENTS.append((self.rows_, set(np.asarray(X)[:, 0].astype(int))))
        return 100 + self.slope * np.asarray(X)[:, 1]


def spied(**settings):
    EVENTS.clear()
    table = houses().rename_axis("position").reset_index()
    search = GridSearchCV(Spy(), {"slope": [0, 20]}, cv=3)
    return th.compare({"spy": search}, table, target="price", keep="position", n_jobs=1, track=False, **settings)


@pytest.mark.slow
def test_on_noise_the_nested_score_is_chance_though_the_searchs_own_best_is_not():
    nested, flattered = [], []
    for seed in range(10):
        X, y = np.random.default_rng(seed).normal(size=(60, 1000)), np.arange(60) % 2
        pipeline = Pipeline([("select", SelectKBest()), ("model", GaussianNB())])
        search = GridSearchCV(pipeline, {"select__k": [1, 2, 3, 5, 8, 13, 30, 80, 200]}, cv=3)
        study = th.compare({"tuned": search}, X, y, cv=5, scoring="accuracy", track=False)
        nested.append(study.leaderboard.set_index("algorithm")["mean"]["tuned"])
        flattered.append(search.fit(X, y).best_score_)
        assert not study.verdict.beats_baseline
    assert np.mean(nested) == pytest.approx(0.5, abs=0.06) and np.mean(flattered) > 0.56


@pytest.mark.parametrize(
    ("settings", "owner"),
    [
        ({"cv": "kfold", "groups": np.arange(120) % 30}, lambda row: row % 30),
        ({"cv": th.Bootstrap(4)}, lambda row: row),
    ],
    ids=["groups", "bootstrap"],
)
def test_no_inner_split_shares_a_group_or_a_repeated_row(settings, owner):
    study = spied(**settings)
    cross_validated = [(fitted, asked) for fitted, asked in EVENTS if len(fitted | asked) < 120 or len(fitted) < 120]
    # The bootstrap's extra fit on all rows, for the .632 estimates, is the only one scored on its own rows.
    assert len(EVENTS) - len(cross_validated) <= 1 and len(cross_validated) >= 7 * len(study.splits)
    assert all(not set(map(owner, fitted)) & set(map(owner, asked)) for fitted, asked in cross_validated)


def test_no_inner_split_looks_ahead():
    times = np.random.default_rng(0).permutation(120) // 2
    spied(time=times, gap=1, folds=5)
    assert len(EVENTS) == 7 * 5
    assert all(times[list(fitted)].max() + 1 < times[list(asked)].min() for fitted, asked in EVENTS)


@pytest.mark.parametrize(
    "settings",
    [{"cv": 5}, {"cv": 5, "groups": np.arange(120) % 30}, {"time": np.arange(120)[::-1]}],
    ids=["rows", "groups", "time"],
)
def test_no_fit_or_search_sees_a_final_test_row_and_they_are_scored_once(settings):
    study = spied(final_test=0.2, **settings)
    final = set(study.record.plan.rows.final_test)
    assert len(final) == 24 and not any(fitted & final for fitted, _ in EVENTS)
    assert [asked for _, asked in EVENTS if asked & final] == [final] == [EVENTS[-1][1]]
    if "time" in settings:
        assert final == set(range(24))
    if "groups" in settings:
        assert len({row % 30 for row in final}) == 6


def test_a_search_object_scores_as_under_cross_validate():
    table, search = houses(), GridSearchCV(Ridge(), {"alpha": [0.1, 30, 300]}, cv=3, scoring="neg_mean_absolute_error")
    study = th.compare({"ridge": search}, table, target="price", cv=4, scoring="r2", track=False)
    assert study.leaderboard.scores[0] == pytest.approx(
        cross_validate(search, table.iloc[:, :3], table.price, cv=study.splits, scoring="r2")["test_score"]
    )


@pytest.mark.slow
def test_a_search_optimises_the_studys_metric():
    table = houses().assign(price=np.random.default_rng(0).exponential(1, 120) ** 3)
    entry = {"use": "sklearn.dummy:DummyRegressor", "search": {"grid": {"strategy": ["mean", "median"]}}}
    for metric, expected in (("mae", "median"), ("mse", "mean")):
        study = th.compare({"constant": entry}, table, target="price", cv=3, scoring=metric, track=False)
        assert study.record.result.entry("constant").chosen == {"strategy": {expected: 3}}


def test_tuning_is_counted_shown_on_the_runs_and_replayed(cli, client):
    (plan,) = cli(
        "run", saved(customers()), "-t", "churn", "-a", "knn", "-s", "kfold", "--tune", "--dry-run", "--format", "json"
    ).objects
    assert plan["n_fits"] == 5 * (8 * 3 + 1) + 5
    space = {"random": {"C": {"loguniform": [0.01, 100]}}, "candidates": 2}
    study = th.compare(
        {"knn": "knn", "linear": {"use": "linear", "search": space}}, "table.csv", target="churn", cv=3, tune=True
    )
    chosen = [child(client, study.run_id, f"fold 0{n}").data.params["chosen/knn/n_neighbors"] for n in (1, 2, 3)]
    assert (
        child(client, study.run_id, "knn").data.metrics["stability/n_neighbors"] == max(map(chosen.count, chosen)) / 3
    )
    assert th.replay(study.run_id) and th.verify(study.run_id)


@pytest.mark.slow
@pytest.mark.parametrize("table", [customers(60), houses(60)], ids=["classes", "numbers"])
def test_every_named_algorithm_has_a_space_that_works(table):
    names = [
        "linear",
        "tree",
        "knn",
        "svm",
        {"use": "forest", "params": {"n_estimators": 3}},
        {"use": "boosting", "params": {"max_iter": 3}},
    ]
    study = th.compare(
        names + ["naive-bayes"] * ("churn" in table), table, target="last", cv="holdout", tune=True, track=False
    )
    assert all(
        entry.chosen and not entry.warnings
        for entry in study.record.result.leaderboard
        if entry.algorithm != "baseline"
    )


def test_variants_are_separate_algorithms_that_the_verdict_corrects_for():
    study = th.compare(
        [{"use": "tree", "variants": {"max_depth": [1, 3], "min_samples_leaf": [1, 9]}}],
        houses(),
        target="price",
        cv=5,
        track=False,
    )
    assert (
        "tree max_depth=3 min_samples_leaf=9" in set(study.leaderboard.algorithm)
        and study.leaderboard["mean"].nunique() >= 4
    )
    to_baseline = study.gaps[(study.gaps[["first", "second"]] == "baseline").any(axis=1)]
    assert to_baseline.p_adjusted.min() == pytest.approx(4 * to_baseline.p.min())


def test_the_final_test_scores_only_the_choice_and_the_baseline_and_counts_earlier_use(client):
    table = customers(200)
    th.compare(["tree"], table, target="churn", cv=3)
    first, second = (th.compare(["linear", "tree"], table, target="churn", cv=5, final_test=0.25) for _ in range(2))
    path = artifacts(client, second.run_id) / "final_predictions.parquet"
    made = pd.read_parquet(path)
    linear, score = made[made.algorithm == "linear"], second.final_test.estimates["linear"]["accuracy"]
    assert set(made.algorithm) == {"linear", "baseline"} and not set(made.row) & set(second.predictions.row)
    assert score.ci_low < score.mean == np.mean(table.churn[linear.row].to_numpy() == linear.predicted) < score.ci_high
    assert np.mean(linear.actual == "Yes") == pytest.approx(np.mean(table.churn == "Yes"), abs=0.02)
    assert (
        "1 earlier study of this table compared" in first.final_test.text
        and "set the same rows aside" not in first.final_test.text
    )
    assert "1 earlier study set the same rows aside" in second.final_test.text
    assert th.verify(second.run_id)
    path.unlink()
    assert "final_predictions.parquet is missing" in th.verify(second.run_id).problems[0]


def test_a_final_test_file_is_appended_checked_and_replayed(cli, client):
    saved(houses(40, seed=1)[["price", "light", "age", "area"]], "later.csv")
    (study,) = cli(
        "run",
        saved(houses()),
        "-t",
        "price",
        "-a",
        "linear",
        "-s",
        "kfold",
        "--final-test",
        "later.csv",
        "--format",
        "json",
    ).objects
    assert study["final_test"]["estimates"]["linear"]["rmse"]["mean"] == pytest.approx(10, abs=3)
    assert th.load("last").record.plan.rows.final_test.tolist() == list(range(120, 160)) and th.replay("last")
    saved(houses(40).drop(columns="age"), "later.csv")
    assert "lacks 'age'" in cli("run", "table.csv", "-t", "price", "--final-test", "later.csv", status=2).stderr


def test_the_final_test_is_not_spent_when_nothing_is_recommended():
    study = th.compare(["random"], houses(), target="price", cv=5, final_test=0.2, track=False)
    assert study.final_test.estimates == {} and "were not used" in study.final_test.text


def test_the_labels_of_a_final_test_cannot_shape_the_selection():
    X, y = houses(100).iloc[:, :3], np.where(houses(100).area > 0.5, "big", "small")
    settings = {"cv": 5, "scoring": "f1", "track": False}
    study = th.compare(["linear"], X, y, final_test=(houses(90, 1).iloc[:, :3], ["big"] * 90), **settings)
    assert study.to_dict()["positive"] == "big" and study.final_test.n_rows == 90
    assert study.scores.equals(th.compare(["linear"], X, y, **settings).scores)
    with pytest.raises(th.InputError, match="lacks: 'huge'"):
        th.compare(["linear"], X, y, final_test=(X[:2], ["big", "huge"]), **settings)
