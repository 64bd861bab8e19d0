from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import get_scorer, make_scorer
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.svm import SVC

import tracked_harness as th
from tests.support.tables import customers, houses
from tracked_harness.data.rows import Rows
from tracked_harness.record.storage.fit_files import pack, unpack
from tracked_harness.scoring.metric import MetricInfo
from tracked_harness.scoring.outside.estimator_scorers import score_estimator
from tracked_harness.scoring.prediction import Prediction
from tracked_harness.scoring.resolve import resolve_metrics, supplied_metrics

CV = KFold(3, shuffle=True, random_state=0)
X, PRICE = houses().iloc[:, :3], houses().price
DEAR = (PRICE > 110).astype(int)


def fold_scores(model, y, scoring, **settings):
    """A column for each metric."""
    study = th.compare({"m": model}, X, y, cv=CV, scoring=scoring, n_jobs=1, track=False, **settings)
    return study.scores.query("algorithm == 'm'")[[metric.name for metric in study.record.plan.metrics]]


def theirs(model, y, scoring):
    return cross_val_score(model, X, y, cv=CV, scoring=scoring)


@pytest.mark.parametrize(("positive", "negative"), [("fraud", "ok"), ("yes", "no"), (2, 1), (0, 1), (False, True)])
def test_every_form_of_a_metric_takes_the_positive_class(positive, negative):
    def recall(actual, predicted, pos_label=1):
        return np.mean(predicted[actual == pos_label] == pos_label)

    forms = [
        ("f1", "f1"),
        ("jaccard", "jaccard"),
        ("positive_likelihood_ratio", "positive_likelihood_ratio"),
        (metrics.f1_score, "f1"),
        (recall, "recall"),
        (partial(metrics.fbeta_score, beta=2), make_scorer(metrics.fbeta_score, beta=2)),
        (get_scorer("precision"), "precision"),
        (get_scorer("average_precision"), "average_precision"),
        (get_scorer("neg_brier_score"), "neg_brier_score"),
        (get_scorer("neg_negative_likelihood_ratio"), "neg_negative_likelihood_ratio"),
        (make_scorer(metrics.recall_score, pos_label=negative), make_scorer(metrics.recall_score, pos_label=0)),
    ]
    model, classes = LogisticRegression().fit(X, DEAR), tuple(sorted([positive, negative]))
    order = np.array([classes.index(negative), classes.index(positive)])
    rows = Rows(order[DEAR], np.zeros(120, int), classes, classes.index(positive))
    prediction = Prediction(order[model.predict(X)], model.predict_proba(X)[:, order])
    found = resolve_metrics([th.metric(form, name=f"m{at}") for at, (form, _) in enumerate(forms)], rows)
    expected = [abs(get_scorer(reference)(model, X, DEAR)) for _, reference in forms]
    assert [metric.score(rows.answers(rows.order), prediction) for metric in found] == pytest.approx(expected)


HINGE = make_scorer(metrics.hinge_loss, response_method="decision_function")
PARTIAL_AUC = make_scorer(metrics.roc_auc_score, response_method="decision_function", max_fpr=0.2)


@pytest.mark.parametrize("model", [SVC(), HistGradientBoostingClassifier(max_iter=5)], ids=["svm", "boosting"])
@pytest.mark.parametrize(
    ("y", "scoring", "reference"),
    [
        (DEAR, get_scorer("roc_auc"), "roc_auc"),
        (DEAR, metrics.hinge_loss, HINGE),
        (DEAR, partial(metrics.roc_auc_score, max_fpr=0.2), PARTIAL_AUC),
        (pd.qcut(PRICE, 3, labels=False), HINGE, HINGE),
    ],
    ids=["scorer", "function", "partial", "three classes"],
)
def test_decision_values_are_scored(model, y, scoring, reference):
    np.testing.assert_allclose(fold_scores(model, y, ["accuracy", scoring]).iloc[:, 1], theirs(model, y, reference))


@pytest.mark.parametrize(
    "scoring",
    [
        get_scorer("neg_mean_squared_error"),
        make_scorer(metrics.mean_squared_error, greater_is_better=False),
        make_scorer(metrics.mean_squared_error),
        metrics.mean_squared_error,
    ],
)
def test_a_mean_squared_error_is_positive_and_smaller_is_better(scoring):
    rows = Rows(np.arange(5.0), np.zeros(5, int))
    (metric,) = resolve_metrics([scoring], rows)
    assert (metric.name, metric.greater_is_better) == ("mean_squared_error", False)
    assert metric.score(rows.answers(rows.order), Prediction(rows.actual + 2)) == 4


def test_a_record_that_has_a_scorers_loss_negated_keeps_it_so():
    rows, recorded = Rows(np.arange(5.0), np.zeros(5, int)), MetricInfo("mean_squared_error", True, "own")
    metric = supplied_metrics([get_scorer("neg_mean_squared_error")], [recorded], rows)[recorded]
    assert metric.score(rows.answers(rows.order), Prediction(rows.actual + 2)) == -4


def test_a_metric_is_tried_only_on_predictions_that_a_model_could_make():
    def deviance(actual, predicted):
        assert predicted.min() > 0
        return metrics.mean_poisson_deviance(actual, predicted)

    def surprise(actual, chance):
        assert 0 < chance.min() <= chance.max() < 1
        return -np.mean(np.log(np.where(actual, chance, 1 - chance)))

    def odds_ratio(actual, predicted):
        (a, b), (c, d) = metrics.confusion_matrix(actual, predicted).tolist()
        return a * d / (b * c)

    counts = np.random.default_rng(0).poisson(np.exp(X.area))
    got = fold_scores(PoissonRegressor(), counts, ["mae", deviance]).deviance
    np.testing.assert_allclose(got, -theirs(PoissonRegressor(), counts, "neg_mean_poisson_deviance"))
    scorer = make_scorer(surprise, response_method="predict_proba", greater_is_better=False)
    found = resolve_metrics([scorer, odds_ratio], Rows(DEAR.to_numpy(), np.zeros(120, int), (0, 1), 1))
    assert [metric.greater_is_better for metric in found] == [False, True]


def test_weights_reach_a_metric_from_elsewhere_or_it_is_refused():
    def miss(actual, predicted, sample_weight=None):
        return np.average(np.abs(actual - predicted), weights=sample_weight)

    def fit(estimator, X, y, sample_weight=None):
        return estimator.score(X, y, sample_weight)

    weight, model = np.random.default_rng(0).exponential(size=120), LinearRegression().fit(X, PRICE)
    rows, made = Rows(PRICE.to_numpy(), np.zeros(120, int), weight=weight), model.predict(X)
    answers = rows.answers(rows.order)
    *of_predictions, of_estimator = resolve_metrics([miss, get_scorer("r2"), "explained_variance", fit], rows)
    references = (metrics.mean_absolute_error, metrics.r2_score, metrics.explained_variance_score)
    expected = [reference(PRICE, made, sample_weight=weight) for reference in references]
    assert [metric.score(answers, Prediction(made)) for metric in of_predictions] == pytest.approx(expected)
    assert score_estimator([of_estimator], model, X.copy, answers) == {"fit": pytest.approx(expected[1])}
    for unweighted in ("max_error", lambda actual, predicted: 0, lambda estimator, X, y: 0):
        with pytest.raises(th.InputError, match="sample_weight parameter"):
            resolve_metrics([unweighted], rows)
    assert resolve_metrics(["max_error"], replace(rows, weight=None))


def fit_in_large_houses(estimator, X, y):
    large = (X.area > 0).to_numpy()
    return estimator.score(X[large], y[large])


def test_a_scorer_of_estimators_scores_and_tunes_as_in_scikit_learn():
    search = GridSearchCV(Ridge(), {"alpha": [1, 1000]}, cv=KFold(2))
    expected = theirs(search.set_params(scoring=fit_in_large_houses), PRICE, fit_in_large_houses)
    got = fold_scores(search.set_params(scoring=None), PRICE, fit_in_large_houses)
    np.testing.assert_allclose(got.fit_in_large_houses, expected)


def test_a_scorer_gets_raw_rows_with_a_prepared_model_and_one_that_fails_spoils_no_other_score():
    def right_on_basic(estimator, X, y):
        return np.mean((estimator.predict(X) == y)[X.plan == "basic"])

    scoring = ["accuracy", right_on_basic, lambda estimator, X, y: 1 / 0]
    study = th.compare(["linear"], customers(), target="churn", cv=3, scoring=scoring, track=False)
    made = study.predictions.query("algorithm == 'linear'").join(customers().plan, on="row").query("plan == 'basic'")
    scores = study.scores.query("algorithm == 'linear'")
    assert scores.right_on_basic.tolist() == (made.actual == made.predicted).groupby(made.split).mean().tolist()
    assert scores.accuracy.min() > 0.7 and scores["lambda"].isna().all()
    assert "ZeroDivisionError" in str(study.record.result.entry("linear").warnings)
    fits = list(study.record.fits.values())
    assert [fit.estimator_scores for fit in unpack(pack(fits))] == [fit.estimator_scores for fit in fits]


@pytest.mark.slow
def test_a_scorers_values_are_stored_verified_extended_and_resumed(client, monkeypatch):
    def interrupt(self):
        raise KeyboardInterrupt

    settings = {"scoring": [fit_in_large_houses, "mae"], "n_jobs": 1}
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr("tracked_harness.study.running.observer.Observer.fitted", interrupt)
        th.compare([LinearRegression()], X, PRICE, cv=CV, **settings)
    first = th.resume("last", X, PRICE, **settings)
    second = th.compare([Ridge(50)], X, PRICE, extend=first.run_id, **settings)
    scores = th.load(second.run_id).leaderboard.set_index("algorithm").scores
    for name, model in {"LinearRegression": LinearRegression(), "Ridge": Ridge(50)}.items():
        assert scores[name] == pytest.approx(theirs(model, PRICE, fit_in_large_houses))
    assert th.verify(first.run_id).problems == th.verify(second.run_id).problems == ()
    another = th.metric(lambda estimator, X, y: 1, name="fit_in_large_houses")
    with pytest.raises(th.InputError, match="needs fitted estimators"):
        th.compare(["tree"], X, PRICE, extend=first.run_id, scoring=another)
    with pytest.raises(th.InputError, match="needs fitted estimators"):
        th.compare_studies([first.run_id, second.run_id], scoring=another)


def top_fifth(actual, score):
    return np.asarray(actual)[np.argsort(-score, kind="stable")[: len(score) // 5]].mean()


@pytest.mark.parametrize(("kind", "response"), [(int, "predict_proba"), (int, "predict"), (float, "predict")])
@pytest.mark.parametrize("ascending", [True, False])
def test_tied_rows_count_alike_however_the_file_is_sorted(kind, response, ascending):
    random = np.random.default_rng(0)
    y = 1 * (random.random(400) < 0.3) if kind is int else random.random(400)
    scorer = make_scorer(top_fifth, response_method=response)
    settings = {"cv": 4, "scoring": scorer, "n_jobs": 1, "track": False}
    study = th.compare(["linear"], random.normal(size=(400, 1)), np.sort(y)[:: 1 if ascending else -1], **settings)
    assert study.record.result.entry("baseline").estimates["top_fifth"].mean == pytest.approx(y.mean(), abs=0.025)


def test_a_scorer_that_takes_the_estimator_does_not_follow_the_file_either():
    X, y = np.random.default_rng(0).normal(size=(600, 1)), 1 * (np.arange(600) < 180)
    scoring = {"top": lambda estimator, X, y: top_fifth(y, estimator.predict_proba(X)[:, 1])}
    study = th.compare(["linear"], X, y, scoring=scoring, n_jobs=1, track=False)
    assert study.record.result.entry("baseline").estimates["top"].mean == pytest.approx(0.3, abs=0.06)


def test_a_metric_that_reads_the_rows_as_a_series_gets_them_in_order():
    def relative_error(actual, predicted):
        return np.abs(actual - predicted).mean() / np.abs(np.diff(actual)).mean()

    random = np.random.default_rng(0)
    X, y = random.normal(size=(120, 1)), random.normal(size=120).cumsum()
    study = th.compare(["linear"], X, y, time=np.arange(120), scoring=relative_error, n_jobs=1, track=False)
    made = study.predictions.query("algorithm == 'baseline' and split == 0")
    expected = relative_error(made.actual.to_numpy(), made.predicted.to_numpy())
    assert study.record.fits["baseline", 0].scores["relative_error"] == pytest.approx(expected)
