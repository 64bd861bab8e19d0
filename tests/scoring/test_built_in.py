from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from tracked_harness.data.rows import Answers
from tracked_harness.errors import InputError
from tracked_harness.scoring.built_in import BUILT_IN, built_in
from tracked_harness.scoring.prediction import Prediction

SEEDS = st.integers(0, 10_000)


def scores(names, answers, prediction):
    return {name: built_in(name).score(answers, prediction) for name in names}


def widest_roc_gap(hits, ranked, sample_weight):
    false, true, _ = metrics.roc_curve(hits, ranked, sample_weight=sample_weight)
    return np.abs(true - false).max()


@pytest.mark.slow
@settings(max_examples=30)
@given(SEEDS, st.integers(2, 4), st.integers(0, 1), st.booleans())
def test_classification_metrics_equal_scikit_learns(seed, size, positive, is_weighted):
    random = np.random.default_rng(seed)
    actual, made = np.r_[np.arange(size), random.integers(0, size, 25)], random.integers(0, size, 25 + size)
    votes = random.integers(0, 4, (len(actual), size)) + np.eye(size)[made]  # with ties and zeros
    chances = votes / votes.sum(axis=1, keepdims=True)
    weight = random.exponential(size=len(actual)) if is_weighted else None
    weighted = {"sample_weight": weight}
    answers = Answers(actual, tuple(range(size)), positive if size == 2 else None, weight)
    averaging = {"pos_label": positive} if size == 2 else {"average": "macro"}
    hits, ranked = (actual == positive, chances[:, positive]) if size == 2 else (np.eye(size)[actual], chances)
    columns = zip(hits.reshape(len(actual), -1).T, ranked.reshape(len(actual), -1).T, strict=True)
    expected = {
        "accuracy": metrics.accuracy_score(actual, made, **weighted),
        "balanced_accuracy": metrics.balanced_accuracy_score(actual, made, **weighted),
        "mcc": metrics.matthews_corrcoef(actual, made, **weighted),
        "roc_auc": metrics.roc_auc_score(hits, ranked, **weighted),
        "ks": np.mean([widest_roc_gap(*column, weight) for column in columns]),
        "average_precision": metrics.average_precision_score(hits, ranked, **weighted),
        "log_loss": metrics.log_loss(actual, chances, **weighted),
        "brier": metrics.brier_score_loss(actual, chances[:, 1] if size == 2 else chances, **weighted),
    }
    expected["gini"] = 2 * expected["roc_auc"] - 1
    for name in ("f1", "precision", "recall"):
        score = partial(getattr(metrics, f"{name}_score"), actual, made, zero_division=0, **weighted)
        expected |= {name: score(**averaging), f"{name}_macro": score(average="macro")}
    assert scores(expected, answers, Prediction(made, chances)) == pytest.approx(expected)
    assert expected.keys() == {name for name, metric in BUILT_IN.items() if metric.task != "regression"}


@given(SEEDS, st.sampled_from([0, 1e9]), st.booleans())
def test_errors_equal_scikit_learns(seed, offset, is_weighted):
    random = np.random.default_rng(seed)
    actual, made = random.normal(offset, 1, (2, 20))
    weight = random.exponential(size=20) if is_weighted else None
    functions = {
        "mse": metrics.mean_squared_error,
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "mape": metrics.mean_absolute_percentage_error,
        "r2": metrics.r2_score,
    }
    expected = {name: function(actual, made, sample_weight=weight) for name, function in functions.items()}
    assert scores(expected, Answers(actual, weight=weight), Prediction(made)) == pytest.approx(expected)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(
    ("name", "power"),
    [("poisson_deviance", 1), ("tweedie_deviance", 1.5), ("gamma_deviance", 2), ("tweedie_deviance_2.25", 2.25)],
)
def test_deviances_equal_scikit_learns(name, power, is_weighted):
    random = np.random.default_rng(0)
    actual, made = random.poisson(1, 30) + (power >= 2) * 0.5, random.exponential(size=30)
    weight = random.exponential(size=30) if is_weighted else None
    expected = metrics.mean_tweedie_deviance(actual, made, power=power, sample_weight=weight)
    assert built_in(name).score(Answers(actual, weight=weight), Prediction(made)) == pytest.approx(expected)


@given(SEEDS)
def test_the_gini_of_numbers_is_a_ratio_of_covariances_with_ranks_and_a_weight_is_a_repeat(seed):
    random = np.random.default_rng(seed)
    actual, made = np.r_[0, 1, random.poisson(2, 28)].astype(float), random.integers(8, size=30).astype(float)
    weight = random.integers(1, 4, 30)
    repeated = np.repeat(actual, weight)
    got, best = (np.cov(repeated, stats.rankdata(np.repeat(by, weight)))[0, 1] for by in (made, actual))
    gini, answers = BUILT_IN["gini"], Answers(actual, weight=weight)
    assert gini.score(answers, Prediction(made)) == pytest.approx(got / best)
    assert replace(gini, exact=None).score(answers, Prediction(made)) == pytest.approx(got / best)


def test_a_constant_has_the_ks_of_a_random_order():
    random, actual = np.random.default_rng(0), (np.arange(2000) < 400).astype(int)
    by_chance = [stats.ks_2samp(*np.split(random.random(2000), [400]), method="asymp")[0] for _ in range(200)]
    constant = Prediction(np.zeros(2000, int), np.full((2000, 2), 0.5))
    assert BUILT_IN["ks"].score(Answers(actual, (0, 1), 1), constant) == pytest.approx(np.mean(by_chance), rel=0.07)


@pytest.mark.parametrize("name", [name for name, metric in BUILT_IN.items() if metric.no_information])
def test_the_unrelated_score_and_the_best_constant_agree_with_brute_force(name):
    metric, (actual, made, weight) = BUILT_IN[name], np.random.default_rng(0).exponential(size=(3, 15))
    answers = Answers(actual, weight=weight)
    pairs = Answers(np.repeat(actual, 15), weight=np.outer(weight, weight).ravel()), Prediction(np.tile(made, 15))
    assert metric.no_information(answers, Prediction(made)) == pytest.approx(metric.score(*pairs))
    constants = [metric.best_constant(answers), *actual, *made]
    assert np.argmin([metric.score(answers, Prediction(np.full(15, value))) for value in constants]) == 0


def test_forecast_metrics_agree_with_their_definitions():
    actual, made, weight = np.random.default_rng(0).exponential(size=(3, 40)) - [[0.3], [0], [0]]
    given = Answers(actual, weight=weight), Prediction(made)
    assert built_in("wape").score(*given) == pytest.approx(weight @ abs(actual - made) / (weight @ abs(actual)))
    expected = metrics.mean_pinball_loss(actual, made, alpha=0.25, sample_weight=weight)
    assert built_in("pinball@0.25").score(*given) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["pinball", "pinball@90", "pinball@0.0", "pinball@nan"])
def test_a_pinball_loss_needs_a_quantile(name):
    with pytest.raises(InputError, match=r"as in pinball@0\.9"):
        built_in(name)
