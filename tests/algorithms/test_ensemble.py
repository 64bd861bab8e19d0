import json
from collections import Counter
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import tracked_harness as th
from tests.models.test_models import predict_elsewhere
from tests.support.tables import artifacts, child, customers, houses, saved
from tracked_harness.algorithms.ensemble.blend import best_weights
from tracked_harness.algorithms.fitting.fold import Fold
from tracked_harness.data.rows import Answers
from tracked_harness.errors import InputError

QUICK = {"cv": 3, "n_jobs": 1, "track": False}
FOUR = ["linear", "kernel", "tree", "ensemble"]


class Broken(RegressorMixin, BaseEstimator):
    def __init__(self, below=np.inf):
        self.below = below

    def fit(self, X, y):
        if len(y) < self.below:
            raise ValueError("too few")
        self.mean_ = np.mean(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


@pytest.fixture
def fitted(monkeypatch):
    """How often each algorithm was fitted, by its number of training rows."""
    counts, fit_model = Counter(), Fold._fit_model

    def counting(fold, info, *rest):
        counts[info.name, len(fold.train)] += 1
        return fit_model(fold, info, *rest)

    monkeypatch.setattr(Fold, "_fit_model", counting)
    return counts


def on_column(name):
    return make_pipeline(FunctionTransformer(pd.DataFrame.filter, kw_args={"items": [name]}), LinearRegression())


def weights_of(study, name="ensemble"):
    return study.record.result.entry(name).weights


def predictions_of(study, name="ensemble"):
    return study.predictions.query("algorithm == @name").drop(columns="algorithm").reset_index(drop=True)


@pytest.mark.parametrize("seed", range(5))
def test_the_weights_are_those_that_a_general_solver_finds(seed):
    random = np.random.default_rng(seed)
    actual, weight = random.normal(size=50), random.uniform(0, 2, 50)
    made = actual + random.normal(size=(4, 50)) * random.uniform(0.3, 3, (4, 1)) + random.normal(size=50)
    best = minimize(
        lambda shares: weight @ (shares @ made - actual) ** 2,
        np.full(4, 0.25),
        bounds=[(0, 1)] * 4,
        constraints={"type": "eq", "fun": lambda shares: shares.sum() - 1},
    )
    found = best_weights(dict(zip("abcd", made[:, :, None], strict=True)), Answers(actual, (), None, weight))
    assert list(found.values()) == pytest.approx(best.x, abs=0.006) and sum(found.values()) == pytest.approx(1)


def test_a_perfect_member_takes_all_the_weight_and_a_wild_one_none():
    actual = np.arange(20.0)
    made = {"near": actual + np.cos(actual), "wild": actual * 1e20, "perfect": actual}
    answers, made = Answers(actual, (), None), {name: values[:, None] for name, values in made.items()}
    assert best_weights(made, answers) == {"near": 0, "wild": 0, "perfect": 1}
    assert best_weights({name: made[name] for name in ("near", "wild")}, answers) == {"near": 1, "wild": 0}


@pytest.mark.parametrize("target", ["churn", "plan", "spend"])
def test_it_is_its_members_weighted_average_and_none_is_fitted_twice(target, fitted):
    study = th.compare(["ensemble", *FOUR[:3]], customers(), target=target, **QUICK)
    for split in range(3):
        fit = study.record.fits["ensemble", split]
        made = {name: study.record.fits[name, split].prediction for name in FOUR}
        made = {name: one.probabilities if study.classes else one.values for name, one in made.items()}
        assert min(fit.weights.values()) >= 0 and sum(fit.weights.values()) == pytest.approx(1)
        assert made["ensemble"] == pytest.approx(sum(share * made[name] for name, share in fit.weights.items()))
    total = Counter(name for name, _ in fitted.elements())
    assert [total[name] for name in FOUR] == [3, 3, 3 + 9, 0]  # only the tree has no inner splits of its own


def test_members_that_know_different_things_are_beaten_by_their_average():
    table = houses(600).assign(price=lambda rows: rows.area + rows.age)
    members = {"area": on_column("area"), "age": on_column("age"), "light": on_column("light")}
    study = th.compare(members | {"ensemble": "ensemble"}, table, target="price", n_jobs=1, track=False)
    assert study.verdict.recommended == "ensemble"
    assert weights_of(study) == pytest.approx({"area": 0.5, "age": 0.5, "light": 0}, abs=0.08)
    assert "ensemble = 0.5" in str(study)


def test_a_member_that_is_as_good_is_chosen_as_simpler():
    twins = {"ensemble": "ensemble", "one": HistGradientBoostingRegressor(max_iter=9, random_state=0)}
    assert th.compare(twins | {"two": twins["one"]}, houses(200), target="price", **QUICK).verdict.recommended == "one"


def test_no_test_rows_target_reaches_its_weights_or_its_predictions():
    table, splits = houses(), [(np.arange(80), np.arange(80, 120)), (np.arange(40, 120), np.arange(40))]
    changed = table.assign(price=table.price.mask(table.index >= 80, -table.price))
    one, other = (
        th.compare(FOUR, rows, target="price", **QUICK | {"cv": splits}).record.fits for rows in (table, changed)
    )
    assert one["ensemble", 0].weights == other["ensemble", 0].weights
    assert one["ensemble", 0].prediction.values.tolist() == other["ensemble", 0].prediction.values.tolist()
    assert one["ensemble", 1].weights != other["ensemble", 1].weights


@pytest.mark.parametrize("layout", [{"group": "unit"}, {"time": "unit"}, {"strategy": "bootstrap", "repeats": 3}])
def test_a_member_that_learns_groups_periods_or_copies_by_heart_earns_no_weight_by_it(layout):
    table = (
        houses(300) if "strategy" in layout else houses(75).loc[np.arange(300) // 4].assign(unit=np.arange(300) // 4)
    )
    members = {"line": "linear", "by heart": KNeighborsRegressor(1), "ensemble": "ensemble"}
    study = th.compare(members, table.reset_index(drop=True), target="price", n_jobs=1, track=False, **layout)
    assert weights_of(study)["by heart"] < 0.35


def test_row_weights_say_which_member_matters():
    table = houses(300)
    is_first = np.arange(300) % 2 == 0
    table["price"] = np.where(is_first, table.area, table.age)
    members = {"area": on_column("area"), "age": on_column("age"), "ensemble": "ensemble"}
    study = th.compare(members, table, target="price", weight=np.where(is_first, 100.0, 1), **QUICK)
    assert weights_of(study)["area"] > 0.9


def test_its_threshold_follows_the_costs(fitted):
    study = th.compare(FOUR, customers(600), target="churn", costs={"Yes:No": 6, "No:Yes": 1}, **QUICK)
    for split in range(3):
        fit = study.record.fits["ensemble", split]
        assert fit.threshold == pytest.approx(1 / 7, abs=0.12)
        assert (fit.prediction.values == (fit.prediction.probabilities[:, 1] >= fit.threshold)).all()
    assert sum(count for (name, _), count in fitted.items() if name == "tree") == 3 + 9


@pytest.mark.parametrize("below", [np.inf, 70])
def test_a_member_that_fails_on_a_split_or_on_its_inner_ones_is_left_out(below):
    pair = {"linear": "linear", "tree": "tree", "ensemble": "ensemble"}
    study = th.compare(pair | {"broken": Broken(below)}, houses(), target="price", **QUICK)
    pd.testing.assert_frame_equal(
        predictions_of(study), predictions_of(th.compare(pair, houses(), target="price", **QUICK))
    )
    assert "broken" not in weights_of(study) and "'broken' failed, on all or part of the rows" in str(study)


def test_a_race_changes_nothing_in_it():
    members = {"area": on_column("area"), "light": on_column("light"), "knn": "knn", "ensemble": "ensemble"}
    raced, whole = (
        th.compare(members, houses(300), target="price", race=race, n_jobs=1, track=False) for race in (True, False)
    )
    assert "light" in raced.record.plan.dropped and "ensemble" not in raced.record.plan.dropped
    pd.testing.assert_frame_equal(predictions_of(raced), predictions_of(whole))


def test_it_leaves_out_what_cannot_be_averaged_and_takes_a_list_of_members():
    algorithms = {name: name for name in [*FOUR, "svm", "random"]} | {"rule": lambda train, test: ["No"] * len(test)}
    algorithms["pair"] = {"use": "ensemble", "params": {"members": ["tree", "linear"]}}
    study = th.compare(algorithms, customers(), target="churn", **QUICK)
    assert list(weights_of(study)) == FOUR[:3] and list(weights_of(study, "pair")) == ["tree", "linear"]


def test_each_feature_set_has_its_own():
    sets = {"few": ["age"], "all": ["area", "age"]}
    study = th.compare(["linear", "tree", "ensemble"], houses(), target="price", feature_sets=sets, **QUICK)
    assert list(weights_of(study, "ensemble (few)")) == ["linear (few)", "tree (few)"]


@pytest.mark.parametrize(
    ("algorithms", "message"),
    [
        (["ensemble"], "needs two"),
        (["linear", "svm", "ensemble"], "give probabilities, and needs two"),
        (["linear", "tree", {"use": "ensemble", "params": {"members": ["linear", "tre"]}}], "Did you mean 'tree'"),
        (["linear", "tree", {"use": "ensemble", "params": {"weights": [1, 2]}}], "only the parameter 'members'"),
    ],
)
def test_one_that_cannot_be_made_is_refused(algorithms, message):
    with pytest.raises(InputError, match=message):
        th.compare(algorithms, customers(), target="churn", **QUICK)


def test_a_scorer_of_estimators_gets_the_whole_model():
    scoring = {"accuracy": "accuracy", "asked": lambda estimator, X, y: np.mean(estimator.predict(X) == y)}
    algorithms = [*FOUR, make_pipeline(LogisticRegression())]
    scores = th.compare(algorithms, customers(), target="churn", scoring=scoring, threshold=0.3, **QUICK).scores
    assert scores.asked.tolist() == pytest.approx(scores.accuracy.tolist())


MEMBERS = """
import os
from sklearn.linear_model import Ridge

class Noted(Ridge):
    def fit(self, X, y):
        with open("fitted", "a") as file:
            print(len(y), file=file)
        return super().fit(X, y)

class Deadly(Ridge):
    def fit(self, X, y):
        os._exit(3)
"""


@pytest.mark.slow
def test_workers_hand_it_their_fits_and_it_outlives_a_member_that_kills_them(client):
    Path("mine.py").write_text(MEMBERS)
    algorithms = {"noted": {"use": "mine:Noted", "prepare": False}, "kernel": "kernel", "ensemble": "ensemble"}
    settings = {"target": "price", "cv": 3, "final_test": 0.2}
    deadly = {"deadly": {"use": "mine:Deadly", "prepare": False}}
    study = th.compare(algorithms | deadly, saved(houses(150)), n_jobs=2, **settings)
    assert Path("fitted").read_text().split().count("80") == 3
    alone = th.compare(algorithms, "table.csv", n_jobs=1, track=False, **settings)
    pd.testing.assert_frame_equal(predictions_of(study), predictions_of(alone))
    th.decide(study.run_id, "ensemble", "to try it")
    assert th.refit(study.run_id, trust=["mine"]).algorithm == "ensemble"


def test_it_is_final_tested_shown_saved_served_replayed_and_verified(client, monkeypatch):
    """One member gets the caller's own columns, with the identifier blanked, and the others prepared ones."""
    monkeypatch.setenv("MLFLOW_TRACKING_URI", client.tracking_uri)
    table = houses(400).assign(price=lambda rows: 3 * rows.area + rows.age * rows.light)
    table.insert(0, "id", range(400))
    own = HistGradientBoostingRegressor(max_iter=30, monotonic_cst=[0, 1, 0, 0])
    members = {"linear": "linear", "own": own, "boosting": {"use": "boosting", "params": {"max_iter": 20}}}
    members |= {"knn": {"use": "knn", "search": {"grid": {"n_neighbors": [1, 3]}}}, "ensemble": "ensemble"}
    study = th.compare(
        members, table[:300], target="price", cv=3, final_test=table[300:], rule="best", register="price"
    )
    assert study.model.algorithm == "ensemble" and {name for name, step in study.record.fits if step < 0} == {
        "ensemble",
        "baseline",
    }
    tested = pd.read_parquet(next(artifacts(client, study.run_id).rglob("final_predictions.parquet")))
    rows = json.loads(table[300:].drop(columns="price").to_json(orient="records"))
    served = predict_elsewhere(rows, "models:/price/1")[0]
    assert served == pytest.approx(tested.query("algorithm == 'ensemble'").predicted.tolist())
    assert "lightgbm==" in Path(mlflow.artifacts.download_artifacts(study.model.uri), "requirements.txt").read_text()
    shown = child(client, study.run_id, "ensemble").data.metrics
    assert {name: shown[f"weight/{name}"] for name in weights_of(study)} == weights_of(study)
    study.save_report("report.html")
    assert "ensemble = 0." in Path("report.html").read_text(encoding="utf-8")
    assert th.replay(study.run_id, table[:300], final_test=table[300:]).ok and th.verify(study.run_id).problems == ()


def test_a_saved_classifier_gives_the_final_tests_labels_at_its_threshold(client, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", client.tracking_uri)
    table, settings = (
        customers(300),
        {"costs": {"Yes:No": 4, "No:Yes": 1}, "simplicity": ["ensemble"], "rule": "simplest"},
    )
    study = th.compare(FOUR, table[:200], target="churn", cv=5, final_test=table[200:], refit=True, **settings)
    tested, model = study.record.fits["ensemble", -2], mlflow.sklearn.load_model(study.model.uri)
    assert model.predict_proba(table[200:]) == pytest.approx(tested.prediction.probabilities)
    assert model.predict(table[200:]).tolist() == [study.classes[place] for place in tested.prediction.values]


def test_an_extension_averages_the_stored_fits_without_making_them_again(client, fitted):
    whole = th.compare(FOUR, saved(customers()), target="churn", **QUICK)
    first = th.compare(FOUR[:2], "table.csv", target="churn", cv=3, n_jobs=1)
    fitted.clear()
    extended = th.compare(FOUR[2:], "table.csv", extend=first.run_id, n_jobs=1)
    assert {name for name, _ in fitted} - {"baseline"} == {"tree"}
    columns = ["probability_0", "probability_1"]
    assert predictions_of(extended)[columns].to_numpy() == pytest.approx(predictions_of(whole)[columns].to_numpy())
    later = th.compare(["knn"], "table.csv", extend=extended.run_id, n_jobs=1)
    assert weights_of(later) == weights_of(extended) and th.replay(later.run_id).ok


def test_in_a_saved_comparison_it_keeps_its_own_members_where_names_clash(client, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", client.tracking_uri)
    other = th.compare({"tree": {"use": "tree", "params": {"max_depth": 1}}}, saved(houses()), target="price", cv=3)
    study = th.compare(FOUR, "table.csv", target="price", cv=3)
    joint = th.compare_studies([other.run_id, study.run_id], save=True)
    assert weights_of(joint) == weights_of(study) and th.verify(joint.run_id).problems == ()
    th.decide(joint.run_id, "ensemble", "to try it")
    model = mlflow.sklearn.load_model(th.refit(joint.run_id).uri)
    assert list(model["model"].weights) == ["linear", "kernel", f"tree ({study.run_id[:8]})"]


def test_a_study_that_stops_between_a_member_and_the_ensemble_resumes_to_the_same_result(client, monkeypatch):
    whole, fit = th.compare(FOUR, saved(customers()), target="churn", **QUICK), Fold.fit

    def interrupted(fold, algorithm):
        if algorithm.members and fold.index == 1:
            raise KeyboardInterrupt
        return fit(fold, algorithm)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(Fold, "fit", interrupted)
        th.compare(FOUR, "table.csv", target="churn", cv=3, n_jobs=1)
    resumed = th.resume("last", n_jobs=1)
    pd.testing.assert_frame_equal(predictions_of(resumed), predictions_of(whole))
    assert th.verify(resumed.run_id).problems == ()
