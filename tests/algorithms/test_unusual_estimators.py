"""Estimators that bend scikit-learn's conventions get the score that they have when fitted by hand."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from scipy.special import expit
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, log_loss, make_scorer, top_k_accuracy_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

import tracked_harness as th

SPLITS = KFold(3, shuffle=True, random_state=5)
_random = np.random.default_rng(5)
X = pd.DataFrame(_random.normal(size=(240, 2)), columns=["u", "v"])
SIGNAL = X.u - X.v + _random.normal(0, 0.6, 240)
TWO, FOUR = (SIGNAL > 0).astype(int), pd.Series(np.digitize(SIGNAL, [-1, 0, 1]))
WORDS = TWO.map({1: "bad", 0: "good"})


def lightgbm(**settings):
    return LGBMClassifier(n_estimators=30, verbose=-1, n_jobs=1, random_state=0, **settings)


def catboost(**settings):
    return CatBoostClassifier(5, random_seed=0, verbose=0, thread_count=1, allow_writing_files=False, **settings)


def logistic_loss(actual, margin):
    return expit(margin) - actual, expit(margin) * expit(-margin)


class Clipped(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return np.clip(X, -1, 1)


def run(model, y, scoring, features=X, **settings):
    return th.compare({"m": model}, features, y, cv=SPLITS, scoring=scoring, n_jobs=1, **{"track": False} | settings)


def scores(*arguments, **settings):
    return run(*arguments, **settings).scores.query("algorithm == 'm'")[arguments[2].removeprefix("neg_")].tolist()


def by_hand(make, y, score):
    return [score(make().fit(X.iloc[a], y[a]), X.iloc[b], y[b]) for a, b in SPLITS.split(X)]


@pytest.mark.parametrize("labels", [FOUR + 1, FOUR.map(dict(enumerate("abcd"))), TWO * 2 - 1])
def test_lightgbm_stops_early_alike_however_the_classes_are_named(labels):
    model, numbered = lightgbm(early_stopping_rounds=3), np.unique(labels, return_inverse=True)[1]
    study = run(model, labels, "log_loss")
    assert study.scores.query("algorithm == 'm'").log_loss.tolist() == scores(model, numbered, "log_loss")
    assert "deprecated" not in str(study)


@pytest.mark.parametrize(
    ("model", "y", "scoring"),
    [
        (lightgbm(early_stopping_rounds=-3), TWO, "neg_log_loss"),
        (make_pipeline(StandardScaler(), Clipped(), "passthrough", LogisticRegression()), TWO, "roc_auc"),
        (lightgbm(objective="ova"), FOUR, "accuracy"),
        (XGBClassifier(n_estimators=4, objective="binary:logitraw", n_jobs=1), TWO, "roc_auc"),
        (XGBClassifier(n_estimators=4, objective="binary:logitraw", n_jobs=1), TWO, "accuracy"),
    ],
)
def test_the_score_is_that_of_cross_val_score(model, y, scoring):
    assert scores(model, y, scoring) == pytest.approx(abs(cross_val_score(model, X, y, cv=SPLITS, scoring=scoring)))


def test_one_against_all_probabilities_are_scaled_before_they_are_judged():
    def scaled_loss(model, features, y):
        chances = model.predict_proba(features)
        return log_loss(y, chances / chances.sum(axis=1, keepdims=True))

    expected = by_hand(lambda: lightgbm(objective="ova"), FOUR, scaled_loss)
    assert scores(lightgbm(objective="ova"), FOUR, "log_loss") == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:Cannot compute class probabilities")
def test_an_objective_of_ones_own_gives_labels_by_the_sign_of_its_margin():
    expected = by_hand(
        lambda: lightgbm(objective=logistic_loss, class_weight={1: 3, 0: 1}),
        TWO,
        lambda model, features, y: accuracy_score(y, model.predict(features) > 0),
    )
    model = lightgbm(objective=logistic_loss, class_weight={"bad": 3, "good": 1})
    assert scores(model, WORDS, "accuracy", positive="bad") == pytest.approx(expected)


def test_catboost_with_a_list_is_copied_inside_a_pipeline_and_a_search():
    def model():
        return make_pipeline(StandardScaler(), catboost(class_weights=[2, 1], depth=2))

    expected = by_hand(model, TWO, lambda fitted, *rows: fitted.score(*rows))
    assert scores(model(), TWO, "accuracy") == pytest.approx(expected)
    search = GridSearchCV(model(), {"catboostclassifier__depth": [2]}, cv=2)
    assert scores(search, TWO, "accuracy") == pytest.approx(expected)


def test_float32_probabilities_are_clipped_as_scikit_learn_does_and_the_record_knows(client):
    features = X.assign(w=9 * TWO.where(X.index != 3, 1 - TWO) + X.u / 9).astype("float32")
    expected = -cross_val_score(GaussianNB(), features, TWO, cv=SPLITS, scoring="neg_log_loss")
    study = run(GaussianNB(), TWO, "log_loss", features, track=True)
    stored = th.load(study.run_id).scores.query("algorithm == 'm'").log_loss
    assert stored.tolist() == pytest.approx(expected, abs=1e-6) and th.verify(study.run_id)


@pytest.mark.parametrize(
    "scoring", ["top_k_accuracy", make_scorer(top_k_accuracy_score, response_method="predict_proba")]
)
def test_a_split_that_lacks_a_class_has_a_top_k_accuracy(scoring):
    def among_top_two(model, features, y):
        return np.mean(
            [
                label in model.classes_[row.argsort()[-2:]]
                for label, row in zip(y, model.predict_proba(features), strict=True)
            ]
        )

    y = FOUR.where(X.index != 11, 9)
    found = run(LogisticRegression(), y, {"top": scoring}).scores.query("algorithm == 'm'").top
    assert found.tolist() == pytest.approx(by_hand(LogisticRegression, y, among_top_two))


class Forgetful(RegressorMixin, BaseEstimator):
    def __init__(self, depth=1):
        self.levels = depth

    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.zeros(len(X))


class Secretive(Forgetful):
    def get_params(self, deep=True):
        raise RuntimeError("not telling")


@pytest.mark.parametrize("kind", [Forgetful, Secretive])
def test_a_get_params_that_raises_is_refused_in_words_wherever_the_estimator_is(kind):
    swapped_in = GridSearchCV(Pipeline([("model", Ridge())]), {"model": [kind()]})
    as_argument = th.function(lambda train, test, model: [0] * len(test), kind())
    for algorithm in (kind, kind(), Pipeline([("model", kind())]), swapped_in, as_argument):
        with pytest.raises(th.InputError, match=r"get_params fails .* an attribute of the same name"):
            th.compare({"m": algorithm}, np.eye(30), np.arange(30) / 7, track=False, n_jobs=1)
