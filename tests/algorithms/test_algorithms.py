import random
import threading
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import ShuffleSplit, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

import tracked_harness as th
from tests.support.tables import customers, houses, saved
from tracked_harness.algorithms.adapting.preparing import Preparation

NAMED = ["linear", "naive-bayes", "tree", "knn", "svm", "forest", "boosting", "random"]


def scores_of(study, name):
    return study.scores[study.scores.algorithm == name]


@pytest.mark.slow
@pytest.mark.parametrize("cv", ["kfold", th.Bootstrap(3), ShuffleSplit(3, random_state=1)], ids=str)
def test_classification_scores_equal_cross_validates(cv):
    X, y = load_breast_cancer(return_X_y=True)
    scoring = ["accuracy", "balanced_accuracy", "f1", "roc_auc"]
    models = {
        "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
        "svm": make_pipeline(StandardScaler(), SVC()),
        "bayes": GaussianNB(),
        "forest": RandomForestClassifier(10, random_state=3),
    }
    study = th.compare(models, X, y, cv=cv, scoring=scoring, track=False)
    for name, model in (models | {"baseline": DummyClassifier()}).items():
        expected = cross_validate(model, X, y, cv=cv if isinstance(cv, ShuffleSplit) else study.splits, scoring=scoring)
        for metric in scoring:
            np.testing.assert_allclose(scores_of(study, name)[metric], expected[f"test_{metric}"], rtol=1e-12)


def test_regression_scores_equal_cross_validates_and_report_mean_and_deviation():
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    study = th.compare({"ridge": Ridge()}, X, y, cv=10, track=False)
    expected = -cross_validate(Ridge(), X, y, cv=study.splits, scoring="neg_root_mean_squared_error")["test_score"]
    best = study.leaderboard.iloc[0]
    np.testing.assert_allclose(best.scores, expected, rtol=1e-12)
    assert (best["mean"], best["std"]) == pytest.approx((expected.mean(), expected.std(ddof=1)))


def test_leave_one_out_equals_the_closed_form_for_least_squares():
    table = houses(40)
    inputs = np.column_stack([np.ones(40), table.iloc[:, :3]])
    hat = inputs @ np.linalg.pinv(inputs)
    press = np.mean(((table.price - hat @ table.price) / (1 - np.diag(hat))) ** 2)
    study = th.compare(["least-squares"], table, target="price", cv="loo", scoring="mse", track=False)
    assert study.leaderboard["mean"][0] == pytest.approx(press, rel=1e-10)


def test_a_pipeline_gets_the_columns_untouched():
    table = customers()
    model = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["plan"]), ("passthrough", ["spend"])), LogisticRegression()
    )
    study = th.compare({"own": model}, table, target="churn", cv=4, track=False)
    expected = cross_validate(model, table.drop(columns="churn"), table.churn, cv=study.splits)["test_score"]
    np.testing.assert_allclose(scores_of(study, "own").accuracy, expected)


def test_sharing_preparation_cannot_let_one_algorithm_spoil_another():
    table = houses()
    careless, careful = (
        make_pipeline(StandardScaler(with_mean=False), model)
        for model in (Ridge(copy_X=False), LinearRegression(fit_intercept=False))
    )
    study = th.compare({"careless": careless, "careful": careful}, table, target="price", cv=3, n_jobs=1, track=False)
    expected = cross_validate(careful, table.iloc[:, :3], table.price, cv=study.splits)["test_score"]
    np.testing.assert_allclose(scores_of(study, "careful").r2, expected)


@pytest.mark.slow
def test_every_named_algorithm_handles_every_kind_of_column():
    random = np.random.default_rng(0)
    words = np.array(["late", "parcel", "kind", "staff", "broken", "quick", "refund", "never", "again"])
    table = customers(300).assign(
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 99, 300), "D"),
        member=random.random(300) > 0.5,
        ratio=np.where(random.random(300) > 0.9, np.inf, 1e300 * random.random(300)),
        constant=1,
        empty=np.nan,
        remark=[" ".join(random.choice(words, 6)) for _ in range(300)],
        town=[f"{'ab'[n % 2]}town {n}" for n in random.integers(0, 200, 300)],
    )
    study = th.compare(NAMED, table, target="churn", cv=5, track=False)
    assert set(study.leaderboard.status) == {"finished"} and study.verdict.beats_baseline
    assert "Warning in" not in repr(study)
    regression = th.compare(
        [name for name in NAMED if name != "naive-bayes"], table, target="spend", cv="holdout", track=False
    )
    assert set(regression.leaderboard.status) == {"finished"}


def test_preparation_learns_from_training_rows_alone_and_stays_narrow():
    train = pd.DataFrame({"size": [1.0, 3.0, np.nan], "town": ["a", "b", "a"]})
    prepared = Preparation({"size": "number", "town": "category"}).fit(train)
    new = prepared.transform(pd.DataFrame({"size": [np.nan, 1000.0], "town": ["never seen", "b"]}))
    assert new[0, 0] == 0 and new[:, 2:].tolist() == [[0, 0], [0, 1]]
    many = pd.DataFrame({"town": [f"t{n % 5000}" for n in range(10_000)]})
    assert Preparation({"town": "category"}).fit_transform(many).shape[1] <= 64


def test_changing_one_test_row_changes_no_other_prediction():
    table, pairs = customers(), [(np.arange(90), np.arange(90, 120))]
    altered = table.copy()
    altered.loc[119, ["spend", "plan"]] = [1e6, "unheard of"]
    made = [
        th.compare(["linear", "knn"], one, target="churn", cv=pairs, track=False).predictions.query("row < 119")
        for one in (table, altered)
    ]
    pd.testing.assert_frame_equal(*made)


def test_xgboost_and_lightgbm_take_text_labels_and_a_missing_class():
    table = customers(150)
    table.loc[0, "churn"] = "Paused"
    models = {"xgb": XGBClassifier(n_estimators=10), "lgbm": LGBMClassifier(n_estimators=10, verbose=-1)}
    study = th.compare(models, table, target="churn", cv=3, track=False)
    assert (study.leaderboard.set_index("algorithm")["mean"][["xgb", "lgbm"]] > 0.7).all()


def test_a_bare_estimator_is_prepared_on_the_record_unless_the_user_says_no():
    prepared, raw = (
        th.compare([LogisticRegression()], customers(), target="churn", cv=3, prepare=prepare, track=False)
        for prepare in (True, False)
    )
    assert prepared.record.plan.algorithms["LogisticRegression"].handling.prepared
    error = raw.leaderboard.set_index("algorithm").error["LogisticRegression"]
    assert "could not convert" in error and not any(level in error for level in ("basic", "plus", "family"))


def test_a_function_can_neither_see_test_labels_nor_spoil_anything():
    rows, seen = customers().to_numpy().tolist(), []
    before = repr(rows)

    def vandal(train, test, notes):
        seen.append(({row[-1] for row in test}, {row[-1] for row in train}, list(notes)))
        notes.append("was here")
        for row in train + test:
            row[:] = [0] * len(row)
        return ["No"] * len(test)

    study = th.compare({"vandal": th.function(vandal, []), "linear": "linear"}, rows, cv=3, n_jobs=1, track=False)
    assert seen == [({None}, {"Yes", "No"}, [])] * 3
    assert repr(rows) == before and study.verdict.leader == "linear"


def test_the_baseline_is_the_zero_rule_and_random_guesses_training_labels():
    table = houses()
    study = th.compare(["random"], table, target="price", cv="holdout", track=False)
    known, made = table.price[study.splits[0].train], study.predictions.groupby("algorithm").predicted
    assert made.get_group("baseline").tolist() == pytest.approx([known.mean()] * 30)
    assert made.get_group("random").isin(known).all() and made.get_group("random").nunique() > 10


def noisy(train, test):
    return [random.random() + np.random.random() for _ in test]


@pytest.mark.slow
def test_neither_workers_nor_other_algorithms_change_a_prediction():
    algorithms = {
        "forest": RandomForestRegressor(5, n_jobs=-1),
        "boosting": "boosting",
        "noisy": noisy,
        "random": "random",
    }

    def predictions(algorithms, **settings):
        return th.compare(algorithms, houses(), target="price", cv=3, track=False, **settings).predictions

    alone = predictions(algorithms, n_jobs=1)
    pd.testing.assert_frame_equal(alone, predictions(algorithms, n_jobs=2), check_exact=True)
    beside = predictions({"first": noisy, **algorithms}, n_jobs=1).query("algorithm != 'first'")
    pd.testing.assert_frame_equal(alone, beside.reset_index(drop=True), check_exact=True)
    assert not alone.equals(predictions(algorithms, n_jobs=1, random_state=1))


def test_a_reloaded_module_is_not_served_stale_by_a_warm_worker(cli, client):
    means = []
    for guess in ("100", "-5000"):
        Path("mine.py").write_text(f"def guess(train, test):\n    return [{guess}] * len(test)\n")
        (study,) = cli(
            "run", saved(houses()), "-t", "price", "-a", "mine:guess", "-s", "holdout", "--format", "json"
        ).objects
        means += [row["mean"] for row in study["leaderboard"] if row["algorithm"] == "guess"]
    assert means[0] < 50 and means[1] > 5000


@pytest.mark.parametrize(
    ("algorithm", "cause"),
    [
        (lambda train, test: 1 / 0, "ZeroDivisionError"),
        (lambda train, test: [np.nan] * len(test), "NaN"),
        (lambda train, test: [np.inf] * len(test), "infinite"),
        (lambda train, test: [1.0], "1 prediction for 20 test rows"),
        (lambda train, test: None, "NoneType"),
        (lambda train, test: __import__("sys").exit(0), "SystemExit"),
    ],
)
def test_a_failing_algorithm_has_a_cause_and_no_rank_and_the_others_finish(algorithm, cause):
    study = th.compare({"bad": algorithm, "linear": "linear"}, houses(), target="price", cv=6, track=False)
    bad = study.leaderboard.iloc[-1]
    assert (bad.algorithm, bad.status) == ("bad", "failed") and cause in bad.error
    assert pd.isna(bad["rank"]) and pd.isna(bad["mean"]) and study.verdict.recommended == "linear"


def test_one_failed_fold_leaves_an_algorithm_incomplete_and_unranked():
    table = houses()

    def picky(train, test):
        assert table.area[0] not in [row[0] for row in test]
        return [100 + 20 * row[0] for row in test]

    row = th.compare([picky], table, target="price", cv=3, track=False).leaderboard.iloc[-1]
    assert (row.algorithm, row.status) == ("picky", "incomplete") and pd.isna(row["mean"]) and "1 of 3" in row.error


def test_warnings_are_gathered_and_shown_once(recwarn):
    def grumbler(train, test):
        warnings.warn("this is shaky", stacklevel=1)
        return [0.0] * len(test)

    shown = repr(th.compare([grumbler], houses(), target="price", cv=4, track=False))
    assert shown.count("this is shaky") == 1 and "4 fits" in shown and not recwarn


def test_what_cannot_be_pickled_is_refused_only_where_workers_were_asked_for():
    lock = threading.Lock()
    algorithms = {"locked": lambda train, test: [float(lock.locked())] * len(test)}
    with pytest.raises(th.InputError, match="cannot be sent to a worker"):
        th.compare(algorithms, houses(), target="price", n_jobs=2)
    assert set(th.compare(algorithms, houses(), target="price", cv=40, track=False).leaderboard.status) == {"finished"}
