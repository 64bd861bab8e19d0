"""Inner splits, weights and validation rows reach every part of a model."""

import pickle

import numpy as np
import optuna
import pandas as pd
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from optuna_integration import OptunaSearchCV
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    AdaBoostClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, Ridge
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    HalvingGridSearchCV,
    KFold,
    StratifiedKFold,
    TunedThresholdClassifierCV,
)
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier, XGBRegressor

import tracked_harness as th
from tests.support.sampling import after_sampler, needs_samplers
from tracked_harness.algorithms.adapting.abilities import takes_weights
from tracked_harness.algorithms.adapting.wrappers import NumberedLabels
from tracked_harness.algorithms.catalogue.ridge import STRENGTHS, TunedRidge
from tracked_harness.algorithms.nested.inner_splits import TrainingRows
from tracked_harness.algorithms.nested.routing import Router
from tracked_harness.data.rows import Rows

pytestmark = pytest.mark.filterwarnings("ignore:.*is experimental")

ROW = np.arange(120)
RANDOM = np.random.default_rng(0)
X = np.column_stack([ROW, RANDOM.normal(size=120)])
LABELS = ROW % 2  # every fold of one size has the same labels, so they cannot tell the folds apart
NUMBERS = X[:, 1] + RANDOM.normal(size=120)
GROUP, TIME, WEIGHT = RANDOM.permutation(120) // 4, ROW // 3, RANDOM.exponential(size=120)
PROMISES = {"groups": {"group": GROUP}, "time": {"time": TIME}}
EVENTS, WEIGHTS = [], []


def rows_in(X):
    return np.asarray(X)[:, 0].astype(int)


class Spy(ClassifierMixin, BaseEstimator):
    """Its first column is the row's position."""

    def __init__(self, level=0):
        self.level = level

    def fit(self, X, y, sample_weight=None):
        self.rows_, self.classes_, self.coef_ = rows_in(X), np.unique(y), np.arange(X.shape[1], 0, -1)
        WEIGHTS.append((self.rows_, sample_weight))
        return self

    def predict_proba(self, X):
        EVENTS.append((self.rows_, rows_in(X)))
        chance = rows_in(X) % 7 / 7
        return np.column_stack([1 - chance, chance])

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def search(estimator, name="level"):
    return GridSearchCV(estimator, {name: [0]}, cv=2)


def piped(estimator):
    return make_pipeline(FunctionTransformer(np.array), estimator)


SPLITTING = {
    "calibration": CalibratedClassifierCV(Spy(), cv=3),
    "threshold": TunedThresholdClassifierCV(Spy(), cv=3),
    "threshold on a share": TunedThresholdClassifierCV(Spy(), cv=0.25),
    "elimination": make_pipeline(RFECV(Spy(), cv=3), LogisticRegression()),
    "halving": HalvingGridSearchCV(Spy(), {"level": [0, 1]}, cv=2, min_resources=60, return_train_score=False),
    "optuna": OptunaSearchCV(Spy(), {"level": optuna.distributions.IntDistribution(0, 1)}, cv=2, n_trials=1),
    "shuffled splitter": GridSearchCV(Spy(), {"level": [0]}, cv=StratifiedKFold(2, shuffle=True)),
    "search in a search": search(piped(search(Spy())), "gridsearchcv__verbose"),
    "search in calibration in a vote": VotingClassifier([("a", CalibratedClassifierCV(piped(search(Spy())), cv=2))]),
    "search in a stack": StackingClassifier([("a", piped(search(Spy())))], cv=3),
}


def fitted(model, y=LABELS, X=X, **facts):
    EVENTS.clear()
    WEIGHTS.clear()
    rows = Rows(y, np.zeros(120, np.int8), (0, 1) if y is LABELS else (), **facts)
    weighted = rows.weight is not None and takes_weights(model)
    return Router(TrainingRows(rows, ROW, seed=0), rows.weight, weighted).fit(clone(model), X, y)


@pytest.mark.slow
@pytest.mark.parametrize("promise", PROMISES)
@pytest.mark.parametrize("name", SPLITTING)
def test_every_inner_split_keeps_groups_whole_and_time_in_order(name, promise):
    model = fitted(SPLITTING[name], **PROMISES[promise])
    assert EVENTS
    if promise == "groups":
        assert not any(set(GROUP[learnt]) & set(GROUP[asked]) for learnt, asked in EVENTS)
    else:
        backwards = [asked for learnt, asked in EVENTS if TIME[learnt].max() >= TIME[asked].min()]
        # A stack needs a prediction for its earliest rows too, which have no past.
        assert [asked.tolist() for asked in backwards] == ([list(range(30))] if "stack" in name else [])
    assert b"tracked_harness" not in pickle.dumps(model)


@pytest.mark.slow
@pytest.mark.filterwarnings("error:Scoring failed")
@pytest.mark.parametrize("name", SPLITTING)
def test_every_row_keeps_its_weight_at_any_depth(name):
    model = fitted(SPLITTING[name], weight=WEIGHT)
    assert len(WEIGHTS) > 1 and all(np.array_equal(weight, WEIGHT[rows]) for rows, weight in WEIGHTS)
    assert b"tracked_harness" not in pickle.dumps(model)


def test_weighted_fits_equal_scikit_learns():
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    boosted = AdaBoostClassifier(n_estimators=4, random_state=0)
    stack = StackingClassifier([("line", LogisticRegression()), ("tree", DecisionTreeClassifier(max_depth=1))], cv=2)
    for model, name in ((pipeline, "logisticregression__sample_weight"), (boosted, None), (stack, None)):
        expected = clone(model).fit(X, LABELS, **{name or "sample_weight": WEIGHT}).predict_proba(X)
        np.testing.assert_allclose(fitted(model, weight=WEIGHT).predict_proba(X), expected)


@pytest.mark.parametrize(("estimator", "setting"), [(Ridge(), "alpha"), (KNeighborsRegressor(), "n_neighbors")])
def test_a_search_scores_with_the_weights_even_if_it_cannot_fit_with_them(estimator, setting):
    model = GridSearchCV(estimator, {setting: [3]}, cv=KFold(2), scoring="neg_mean_absolute_error")
    weights = {"sample_weight": WEIGHT[60:]} if isinstance(estimator, Ridge) else {}
    by_hand = clone(estimator).set_params(**{setting: 3}).fit(X[60:], NUMBERS[60:], **weights).predict(X[:60])
    found = fitted(model, NUMBERS, weight=WEIGHT).cv_results_["split0_test_score"][0]
    assert -found == pytest.approx(mean_absolute_error(NUMBERS[:60], by_hand, sample_weight=WEIGHT[:60]))


@needs_samplers
def test_what_cannot_take_weights_is_known_beforehand():
    vote = VotingClassifier([("line", LogisticRegression()), ("knn", KNeighborsClassifier())])
    sampled = after_sampler(LogisticRegression(), "RandomOverSampler")
    assert not any(map(takes_weights, [KNeighborsClassifier(), vote, sampled, search(vote)]))
    assert all(map(takes_weights, [XGBClassifier(), piped(Spy()), *SPLITTING.values()]))


def test_a_splitter_that_keeps_the_promises_is_kept_and_given_the_groups():
    model = LogisticRegressionCV(Cs=2, cv=GroupKFold(3), scoring="neg_log_loss")
    expected = clone(model).set_params(cv=list(GroupKFold(3).split(X, groups=GROUP))).fit(X, LABELS)
    np.testing.assert_allclose(fitted(model, group=GROUP).scores_[1], expected.scores_[1])


def test_a_searchs_own_strategy_is_honoured():
    EVENTS.clear()
    model = GridSearchCV(Spy(), {"level": [0]}, cv=th.Holdout(0.5))
    study = th.compare({"spy": model}, X, LABELS, cv=th.Holdout(0.5), keep="column_0", n_jobs=1, track=False)
    assert {(len(learnt), len(asked)) for learnt, asked in EVENTS} == {(30, 30), (60, 60)}
    assert study.record.plan.algorithms["spy"].inner_fits == 1


@pytest.mark.parametrize("promise", PROMISES)
def test_a_target_encoder_never_sees_its_rows_own_group_or_future(promise):
    level = (GROUP if promise == "groups" else TIME)[:, None]
    y = np.random.default_rng(0).normal(size=40)[level.ravel()]
    encoded = []
    model = make_pipeline(TargetEncoder(), FunctionTransformer(lambda X: encoded.append(X) or X), Ridge())
    fitted(model, y, level, **PROMISES[promise])
    assert abs(np.corrcoef(encoded[0].ravel(), y)[0, 1]) < 0.6 and len(np.unique(encoded[0].round(9))) <= 6


def test_ridge_is_not_flattered_by_near_copies_within_a_group():
    random = np.random.default_rng(0)
    wide, noise = random.normal(size=(30, 60))[GROUP], random.normal(size=30)[GROUP]
    assert fitted(TunedRidge(), noise, wide).alpha_ < 1 and fitted(TunedRidge(), noise, wide, group=GROUP).alpha_ > 100


def test_ridge_chooses_as_a_search_would():
    wide = np.random.default_rng(0).normal(size=(120, 40))
    y, folds = wide[:, :5].sum(axis=1) + 2 * NUMBERS, KFold(5, shuffle=True, random_state=0)
    expected = GridSearchCV(Ridge(), {"alpha": STRENGTHS}, cv=folds, scoring="neg_mean_squared_error").fit(wide, y)
    np.testing.assert_allclose(TunedRidge().fit(wide, y).predict(wide), expected.predict(wide))


STOPPING = {
    "histogram": HistGradientBoostingRegressor(early_stopping=True, n_iter_no_change=2, min_samples_leaf=2),
    "xgboost": XGBRegressor(early_stopping_rounds=2, n_jobs=1),
    "lightgbm": LGBMRegressor(early_stopping_rounds=2, min_child_samples=2, verbose=-1, n_jobs=1),
    "catboost": CatBoostRegressor(100, 0.3, early_stopping_rounds=2, verbose=0, allow_writing_files=False),
}


@pytest.mark.parametrize("promise", PROMISES)
@pytest.mark.parametrize("name", STOPPING)
def test_early_stopping_validates_on_whole_groups_or_the_latest_rows(name, promise, monkeypatch):
    kind, seen = type(STOPPING[name]), []
    real = kind.fit

    def fit(self, X, y, sample_weight=None, X_val=None, **more):
        seen.append((rows_in(X), sample_weight))
        return real(self, X, y, sample_weight=sample_weight, **more, **({} if X_val is None else {"X_val": X_val}))

    monkeypatch.setattr(kind, "fit", fit)
    model = fitted(piped(STOPPING[name]), NUMBERS, weight=WEIGHT, **PROMISES[promise])[-1]
    ((learnt, weight),) = seen
    held = np.setdiff1d(ROW, learnt)
    assert len(held) == 12 and np.array_equal(weight, WEIGHT[learnt])
    assert held.min() == 108 if promise == "time" else not set(GROUP[held]) & set(GROUP[learnt])
    rounds = ("n_iter_", "best_iteration", "best_iteration_")
    assert 0 <= next(getattr(model, name) for name in rounds if hasattr(model, name)) < 50


@pytest.mark.slow
def test_boosters_stop_early_deep_inside_a_model_that_is_weighted_and_grouped():
    labels = np.where(NUMBERS > 0, "fraud", "ok")
    tuned = GridSearchCV(XGBClassifier(n_estimators=20, early_stopping_rounds=2, n_jobs=1), {"max_depth": [1]}, cv=2)
    model = NumberedLabels(XGBClassifier(n_estimators=20, early_stopping_rounds=2, n_jobs=1))
    assert fitted(CalibratedClassifierCV(model, cv=2), weight=WEIGHT, group=GROUP).predict(X).shape == (120,)
    models = {"deep": CalibratedClassifierCV(tuned, cv=2)}
    study = th.compare(models, X[:, 1:], labels, groups=GROUP, cv=2, positive="fraud", track=False)
    assert study.leaderboard.set_index("algorithm")["mean"]["deep"] > 0.6


@needs_samplers
def test_what_cannot_be_told_its_rows_says_so():
    uneven = (ROW % 3 == 0).astype(int)
    sampled = after_sampler(LogisticRegressionCV(Cs=2, cv=2), "RandomOverSampler")
    table = pd.DataFrame({"size": X[:, 1]})
    shown = repr(th.compare({"sampled": sampled}, table, uneven, groups=GROUP, cv=2, track=False))
    assert "LogisticRegressionCV gets resampled rows" in shown and "failed" not in shown
    with pytest.warns(UserWarning, match="stops early on rows that it draws itself"):
        fitted(GradientBoostingRegressor(n_estimators=3, n_iter_no_change=1), NUMBERS, group=GROUP)
