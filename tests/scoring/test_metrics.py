from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score

import tracked_harness as th
from tests.support.tables import codes, customers, houses
from tracked_harness.data.rows import Answers
from tracked_harness.scoring.built_in import BUILT_IN
from tracked_harness.scoring.prediction import Prediction


@given(st.integers(0, 10_000), st.integers(2, 4), st.integers(0, 1))
def test_classification_metrics_equal_scikit_learns(seed, size, positive):
    random = np.random.default_rng(seed)
    actual, made = np.r_[np.arange(size), random.integers(0, size, 25)], random.integers(0, size, 25 + size)
    weights = random.integers(0, 4, (len(actual), size)) + np.eye(size)[made]  # with ties and zeros
    chances = weights / weights.sum(axis=1, keepdims=True)
    answers = Answers(actual, tuple(range(size)), positive if size == 2 else None)
    averaging = {"pos_label": positive} if size == 2 else {"average": "macro"}
    hits, ranked = (actual == positive, chances[:, positive]) if size == 2 else (np.eye(size)[actual], chances)
    expected = {
        "accuracy": metrics.accuracy_score(actual, made),
        "balanced_accuracy": metrics.balanced_accuracy_score(actual, made),
        "mcc": metrics.matthews_corrcoef(actual, made),
        "roc_auc": metrics.roc_auc_score(hits, ranked),
        "average_precision": metrics.average_precision_score(hits, ranked),
        "log_loss": metrics.log_loss(actual, chances),
        "brier": metrics.brier_score_loss(actual, chances[:, 1] if size == 2 else chances),
    }
    for name in ("f1", "precision", "recall"):
        score = partial(getattr(metrics, f"{name}_score"), actual, made, zero_division=0)
        expected |= {name: score(**averaging), f"{name}_macro": score(average="macro")}
    assert {name: BUILT_IN[name].score(answers, Prediction(made, chances)) for name in expected} == pytest.approx(
        expected
    )


@given(st.integers(0, 10_000), st.sampled_from([0, 1e9]))
def test_regression_metrics_equal_scikit_learns(seed, offset):
    actual, made = np.random.default_rng(seed).normal(offset, 1, (2, 20))
    expected = {
        "mse": metrics.mean_squared_error(actual, made),
        "rmse": metrics.root_mean_squared_error(actual, made),
        "mae": metrics.mean_absolute_error(actual, made),
        "r2": metrics.r2_score(actual, made),
    }
    assert {name: BUILT_IN[name].score(Answers(actual), Prediction(made)) for name in expected} == pytest.approx(
        expected
    )


@pytest.mark.parametrize(("given", "positive"), [(None, "Yes"), ("no", "No")])
def test_the_positive_class_is_shown_and_can_be_set(given, positive):
    study = th.compare(
        ["linear"],
        customers(),
        target="churn",
        cv="holdout",
        scoring=["recall", "jaccard"],
        positive=given,
        track=False,
    )
    made = study.predictions.query("algorithm == 'linear'")
    scores = study.scores.set_index("algorithm").loc["linear"]
    assert study.to_dict()["positive"] == positive
    assert scores.recall == pytest.approx(metrics.recall_score(made.actual, made.predicted, pos_label=positive))
    assert scores.jaccard == pytest.approx(metrics.jaccard_score(made.actual, made.predicted, pos_label=positive))


@pytest.mark.parametrize(
    ("scoring", "name", "reference"),
    [
        ("neg_mean_squared_error", "mse", "neg_mean_squared_error"),
        ("neg_median_absolute_error", "median_absolute_error", "neg_median_absolute_error"),
        (metrics.max_error, "max_error", "neg_max_error"),
    ],
)
def test_scorer_names_and_functions_keep_their_natural_sign_and_direction(scoring, name, reference):
    table = houses()
    study = th.compare([LinearRegression()], table, target="price", cv="kfold", scoring=scoring, track=False)
    expected = -cross_val_score(LinearRegression(), table.iloc[:, :3], table.price, cv=study.splits, scoring=reference)
    assert study.verdict.leader == "LinearRegression"
    np.testing.assert_allclose(study.scores.query("algorithm != 'baseline'")[name], expected)


def test_probabilities_line_up_when_a_training_set_lacks_a_class():
    table = houses(61).assign(price=["middle"] + ["a", "z"] * 30)
    study = th.compare([LogisticRegression()], table, target="price", cv=3, track=False)
    row = study.predictions.query("algorithm != 'baseline' and row == 0").iloc[0]
    assert study.classes == ("a", "middle", "z")
    assert row.probability_1 == 0 and row.probability_0 + row.probability_2 == pytest.approx(1)
    assert "rare-class" in codes(study)


def test_a_metric_that_an_algorithm_cannot_give_is_not_available_and_never_zero():
    algorithms = {"labels": lambda train, test: ["No"] * len(test), "svm": "svm", "linear": "linear"}
    study = th.compare(algorithms, customers(), target="churn", cv=3, scoring=["roc_auc", "log_loss"], track=False)
    rows = {row["algorithm"]: row for row in study.to_dict()["leaderboard"]}
    assert (rows["labels"]["mean"], rows["labels"]["rank"], rows["labels"]["status"]) == (None, None, "finished")
    assert rows["svm"]["mean"] > 0.8
    assert rows["svm"]["metrics"]["log_loss"]["unavailable"] == "it gives no probabilities"
    assert "not available" in repr(study)


def test_the_default_metric_follows_the_task_and_the_class_shares():
    rare = customers().assign(churn=["Yes"] * 20 + ["No"] * 100)
    chosen = [
        th.compare(["linear"], table, target="last", cv="holdout", track=False).to_dict()["metric"]
        for table in (houses(), customers(), rare)
    ]
    assert chosen == ["rmse", "accuracy", "balanced_accuracy"]


@pytest.mark.parametrize(
    ("scoring", "message"),
    [
        ("acuracy", "Did you mean 'accuracy'"),
        ("rmse", "is for regression"),
        (lambda actual, made: 1, "greater_is_better"),
        (lambda one: 1, "fails on"),
    ],
)
def test_an_unusable_metric_is_refused(scoring, message):
    with pytest.raises(th.InputError, match=message):
        th.compare(["linear"], customers(), target="churn", scoring=scoring)


def test_a_function_of_probabilities_is_never_given_labels():
    table = houses().assign(price=lambda table: (table.price > 100).astype(int))
    settings = {"target": "price", "cv": 3, "track": False}
    study = th.compare([LogisticRegression()], table, scoring=metrics.roc_auc_score, **settings)
    expected = cross_val_score(LogisticRegression(), table.iloc[:, :3], table.price, cv=study.splits, scoring="roc_auc")
    assert study.leaderboard.scores[0] == pytest.approx(expected)
    with pytest.raises(th.InputError, match="make_scorer"):
        th.compare(["linear"], table, scoring=metrics.hinge_loss, **settings)
