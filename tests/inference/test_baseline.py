"""The baseline is the best that can be done without features. Expected values come from pandas and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import TimeSeriesSplit

import tracked_harness as th
from tests.support.tables import child, saved
from tracked_harness.algorithms.catalogue import named

MEDIAN = {"median": DummyRegressor(strategy="median")}


def run(algorithms, table, **settings):
    return th.compare(algorithms, table, target="y", n_jobs=1, **({"track": False} | settings))


def noise(count=300, shares=None):
    random = np.random.default_rng(3)
    y = random.choice(list("abc")[: len(shares)], count, p=shares) if shares else random.lognormal(0, 1.3, count)
    return pd.DataFrame({"x": random.normal(size=count), "y": y})


def panel(units=6, years=24):
    random = np.random.default_rng(4)
    table = pd.MultiIndex.from_product([[f"shop {n}" for n in range(units)], range(2000, 2000 + years)]).to_frame(False)
    walks = random.normal(size=(units, years)).cumsum(axis=1) * np.arange(1, units + 1)[:, None]
    table = table.set_axis(["shop", "year"], axis=1).assign(y=(walks + 40 * np.arange(units)[:, None]).ravel())
    return table.assign(x=random.normal(size=len(table))).sample(frac=1, random_state=0, ignore_index=True)


def said(study, split=0, name="baseline"):
    return study.predictions.query("algorithm == @name and split == @split")


def score_of(study, name="baseline"):
    return study.leaderboard.set_index("algorithm")["mean"][name]


def under_forecast(actual, predicted):
    return np.mean(np.maximum(4 * (actual - predicted), predicted - actual))


@pytest.mark.parametrize(
    ("scoring", "loss"),
    [
        ("rmse", metrics.mean_squared_error),
        ("mae", metrics.mean_absolute_error),
        ("wape", metrics.mean_absolute_error),
        ("mape", metrics.mean_absolute_percentage_error),
        ("pinball@0.8", under_forecast),
        ("neg_mean_squared_log_error", metrics.mean_squared_log_error),
        (under_forecast, under_forecast),
        (lambda estimator, X, y: -under_forecast(y, estimator.predict(X)), under_forecast),
    ],
)
def test_no_constant_does_better_on_the_training_rows(scoring, loss):
    table = noise(90)
    study = run(MEDIAN, table, cv=3, scoring=scoring)
    train, (constant,) = table.y.to_numpy()[study.splits[0].train], said(study).predicted.unique()
    ours, *others = (loss(train, np.full(len(train), value)) for value in (constant, train.mean(), *train))
    assert ours <= min(others) * (1 + 1e-4)


@pytest.mark.parametrize(("scoring", "label"), [("accuracy", "a"), ("mcc", "a"), ("f1", "b"), ("jaccard", "b")])
def test_it_says_the_class_that_suits_the_metric(scoring, label):
    assert set(said(run(["linear"], noise(shares=(0.7, 0.3)), cv=3, scoring=scoring)).predicted) == {label}


@pytest.mark.parametrize(
    "scoring", ["f1_macro", "precision_macro", metrics.make_scorer(metrics.f1_score, average="macro")]
)
def test_it_guesses_where_any_guess_would_beat_a_constant(scoring):
    study = run(["tree", "random"], noise(900, (0.4, 0.3, 0.3)), cv=3, scoring=scoring)
    assert score_of(study) == pytest.approx(1 / 3, abs=0.04) and study.verdict.recommended is None


def test_its_probability_suits_ones_own_metric():
    def costly_misses(actual, chance):
        return -np.mean(np.where(actual == "b", 5 * np.log(chance), np.log(1 - chance)))

    table = noise(shares=(0.7, 0.3))
    scorer = metrics.make_scorer(costly_misses, response_method="predict_proba", greater_is_better=False)
    study = run(["linear"], table, cv=3, scoring=scorer)
    share = (table.y[study.splits[0].train] == "b").mean()
    assert said(study).probability_1.iloc[0] == pytest.approx(5 * share / (1 + 4 * share), abs=1e-3)


def test_in_a_panel_it_is_each_units_last_value_before_the_gap():
    table = panel()
    study = run(["linear", "last-value"], table, time="year", gap=2, folds=5, scoring="mase")
    for split in study.splits:
        past, made = table.iloc[split.train].sort_values("year").groupby("shop").y, said(study, split.index)
        shops = table.shop[made.row]
        assert made.predicted.tolist() == past.last()[shops].tolist()
        scaled = (made.actual - made.predicted).abs().to_numpy() / past.agg(lambda y: y.diff().abs().mean())[shops]
        assert study.record.fits["baseline", split.index].scores["mase"] == pytest.approx(scaled.mean())
    assert score_of(study) == score_of(study, "last-value") and study.verdict.recommended is None


@pytest.mark.parametrize(
    "settings", [{"cv": TimeSeriesSplit(6)}, {"cv": th.Forward(30, horizon=1), "time": np.arange(300)}]
)
@pytest.mark.parametrize("drifts", [True, False])
def test_forward_it_is_the_better_of_the_constant_and_the_last_value(settings, drifts):
    table = noise().assign(y=lambda table: np.log(table.y).cumsum() if drifts else np.log(table.y))
    study = run({"mean": DummyRegressor(), "last-value": "last-value"}, table, **settings)
    assert score_of(study) == pytest.approx(min(score_of(study, "mean"), score_of(study, "last-value")))
    assert study.record.result.entry("last-value" if drifts else "mean").vs_baseline.gap == pytest.approx(0)
    assert ("last known value" in study.verdict.text) == drifts


def test_a_class_that_persists_is_carried_forward():
    table = noise(400).assign(y=np.arange(400) // 55 % 2 == 0)
    study = run(["linear"], table, time=np.arange(400), folds=20, scoring="accuracy")
    assert all(set(said(study, one.index).predicted) == {table.y[one.train.max()]} for one in study.splits)


@pytest.mark.parametrize("settings", [{"algorithms": ["last-value"]}, {"algorithms": ["linear"], "scoring": "mase"}])
def test_what_needs_a_past_is_refused_without_one(settings):
    with pytest.raises(th.InputError, match=r"needs forward splits.*time"):
        run(table=noise(), **settings)


@pytest.mark.parametrize("is_old", [True, False])
def test_noise_does_not_beat_a_stored_baseline_that_suits_another_metric(client, monkeypatch, is_old):
    file = saved(noise(1500))
    with monkeypatch.context() as released:
        if is_old:
            released.setattr(named, "BestConstant", DummyRegressor)
        first = run(MEDIAN, file, cv=3, track=True, scoring="mae" if is_old else "rmse")
    other = run(["linear"], file, cv=3, track=True)
    extension = th.compare(["knn"], extend=first.run_id, scoring="mae", n_jobs=1)
    joint = th.compare_studies([first.run_id, other.run_id], scoring="mae")
    assert score_of(joint) > 1.1 * score_of(joint, "median") and score_of(extension) == score_of(extension, "median")
    assert (extension.verdict.recommended, joint.verdict.recommended) == (None, None)
    for study in (first, extension):
        assert th.verify(study.run_id).problems == ()
        assert th.replay(study.run_id, n_jobs=1).algorithms["baseline"].outcome == "identical"


def test_forecast_metrics_reach_the_store_the_final_test_and_a_replay(client):
    settings = {"time": "year", "folds": 5, "final_test": 0.2, "scoring": ["pinball@0.9", "mase", "wape"]}
    table = panel().assign(x=lambda table: table.y + table.x / 2)
    study = run(["linear"], saved(table), track=True, keep=["x"], **settings)
    logged = child(client, study.run_id, "linear").data.metrics
    assert logged["pinball_0.9"] == study.record.result.entry("linear").estimates["pinball@0.9"].mean
    final = study.record.result.final_test.estimates["linear"]["mase"]
    assert final.ci_low < final.mean < final.ci_high < 1
    assert th.verify(study.run_id).problems == () and th.replay(study.run_id, n_jobs=1).ok


def test_a_baseline_that_was_decided_on_is_saved(client):
    table = noise(shares=(0.7, 0.3))
    study = run(["linear"], saved(table), cv=3, scoring="f1", track=True)
    th.decide(study.run_id, "baseline", reason="Nothing beats it")
    th.refit(study.run_id)
    assert set(th.predict(study.run_id, table[["x"]]).predicted) == {"b"}


def widest_gap(actual, chance):
    false, true, _ = metrics.roc_curve(actual == "b", chance)
    return np.max(true - false)


@pytest.mark.parametrize(
    ("scoring", "function"),
    [
        ("average_precision", lambda actual, chance: metrics.average_precision_score(actual == "b", chance)),
        (metrics.make_scorer(widest_gap, response_method="predict_proba"), widest_gap),
    ],
)
def test_gaps_are_to_a_random_order_where_any_order_beats_ties(scoring, function):
    table, random = noise(200, (0.85, 0.15)), np.random.default_rng(0)
    study = run(["linear"], table, cv=5, scoring=scoring)
    by_chance = np.mean([function(table.y[one.test], random.random(40)) for one in study.splits for _ in range(40)])
    held_against = score_of(study, "linear") - study.record.result.entry("linear").vs_baseline.gap
    assert held_against == pytest.approx(by_chance, rel=0.15) and held_against > 1.3 * score_of(study)
