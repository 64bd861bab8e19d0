import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.model_selection import cross_val_score

import tracked_harness as th
from tests.support.tables import codes, customers, houses


@pytest.mark.slow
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


@pytest.mark.slow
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
    assert rows["svm"]["metrics"]["log_loss"]["unavailable"].endswith("needs predict_proba and classes_")
    assert "not available" in repr(study)


def test_the_default_metric_follows_the_task_and_the_class_shares():
    rare = customers().assign(churn=["Yes"] * 20 + ["No"] * 100)
    chosen = [
        th.compare(["linear"], table, target="last", cv="holdout", track=False).to_dict()["metric"]
        for table in (houses(), customers(), rare)
    ]
    assert chosen == ["rmse", "accuracy", "roc_auc"]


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
        th.compare(["linear"], table, scoring=lambda y_true, y_prob: 0, **settings)


@pytest.mark.parametrize(
    ("scoring", "message"),
    [
        ("mape", "zero in 3 rows. Use mae"),
        ("neg_mean_absolute_percentage_error", "zero in 3 rows"),
        (metrics.mean_absolute_percentage_error, "zero in 3 rows"),
        (metrics.get_scorer("neg_mean_absolute_percentage_error"), "zero in 3 rows"),
        ("gamma_deviance", "zero in 3 rows. Use tweedie_deviance"),
        ("tweedie_deviance_0.5", "1 or more"),
        (th.metric("rmse", greater_is_better=True), "smaller rmse is better"),
    ],
)
def test_a_metric_that_cannot_judge_the_target_is_refused(scoring, message):
    table = houses()
    table.loc[:2, "price"] = 0
    with pytest.raises(th.InputError, match=message):
        th.compare(["linear"], table, target="price", scoring=scoring)


def test_a_deviance_says_who_predicts_below_zero_and_is_stored_with_its_power(client):
    table = houses().assign(price=lambda table: np.random.default_rng(0).poisson(np.exp(table.area)))
    scoring = {"loss": "tweedie_deviance_1.3", "rank order": "gini", "d2": "d2_absolute_error_score"}
    study = th.compare([PoissonRegressor(), "linear"], table, target="price", cv=3, scoring=scoring)
    scorer = metrics.make_scorer(metrics.mean_tweedie_deviance, power=1.3)
    expected = cross_val_score(PoissonRegressor(), table.iloc[:, :3], table.price, cv=study.splits, scoring=scorer)
    assert study.scores.query("algorithm == 'PoissonRegressor'").loss.tolist() == pytest.approx(expected)
    assert "predicts zero or less" in study.leaderboard.set_index("algorithm").unavailable["linear"]
    assert th.verify(study.run_id).problems == ()
    assert all(metric.is_computable for metric in th.load(study.run_id).record.plan.metrics)


def test_noise_does_not_beat_the_baseline_on_ks():
    table = houses(200).assign(price=np.arange(200) % 2)
    assert not th.compare(["linear"], table, target="price", scoring="ks", track=False).verdict.beats_baseline
