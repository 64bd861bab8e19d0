"""Whatever runs in cross_val_score runs here, on the same splits, to the same score."""

import warnings

import numpy as np
import optuna
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from optuna_integration import OptunaSearchCV
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import VotingClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV, KFold, cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import all_estimators
from xgboost import XGBClassifier, XGBRegressor

import tracked_harness as th
from tests.support.sampling import HAS_SAMPLERS, after_sampler

pytestmark = pytest.mark.filterwarnings("ignore:.*(is deprecated|is experimental)")

SPLITS = KFold(2, shuffle=True, random_state=0)
SCORING = {"classifier": "accuracy", "regressor": "r2"}
SMALL = {"n_estimators": 3, "max_iter": 20, "cv": 2, "Cs": 2, "max_subpopulation": 20, "random_state": 0}
SMALL |= {"hidden_layer_sizes": (4,), "min_samples_leaf": 5, "radius": 100.0}

_SEVERAL_TARGETS = "it needs several targets, and a study has one"
RUN_NOWHERE = {
    "ClassifierChain": _SEVERAL_TARGETS,
    "MultiOutputClassifier": _SEVERAL_TARGETS,
    "MultiOutputRegressor": _SEVERAL_TARGETS,
    "MultiTaskElasticNet": _SEVERAL_TARGETS,
    "MultiTaskElasticNetCV": _SEVERAL_TARGETS,
    "MultiTaskLasso": _SEVERAL_TARGETS,
    "MultiTaskLassoCV": _SEVERAL_TARGETS,
    "RegressorChain": _SEVERAL_TARGETS,
    "IsotonicRegression": "it takes a single column",
}
NOT_WRAPPABLE = {("optuna", "classifier", "wrapped"): "it does not say that it is a classifier, which a vote asks"}
_NO_NEGATIVES = "it takes no negative number, and the preparation centres columns"
NOT_PREPARABLE = {
    "CategoricalNB": _NO_NEGATIVES,
    "ComplementNB": _NO_NEGATIVES,
    "MultinomialNB": _NO_NEGATIVES,
}


def table(kind, mixed):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.integers(0, 4, (80, 3)) + random.random((80, 3)), columns=["a", "b", "c"])
    signal = X.a - X.b / 2 + random.normal(0, 0.5, 80)
    if mixed:
        X.insert(1, "kind", pd.Categorical(random.choice(["p", "q", "r"], 80)))
        X.loc[::7, "c"] = np.nan
    return X, (signal > 1).astype(int) if kind == "classifier" else signal + 4


def small(kind_of_estimator, kind):
    tree = (DecisionTreeClassifier if kind == "classifier" else DecisionTreeRegressor)(max_depth=2, random_state=0)
    line = LogisticRegression() if kind == "classifier" else Ridge()
    name = kind_of_estimator.__name__
    if name.startswith(("Stacking", "Voting")):
        estimator = kind_of_estimator([("tree", tree), ("line", line)])
    elif name.startswith(("OneVs", "Output", "MultiOutput", "Self")) or name.endswith(("Chain", "ThresholdClassifier")):
        estimator = kind_of_estimator(line)
    else:
        estimator = kind_of_estimator(line) if name.startswith("Tuned") else kind_of_estimator()
    own = estimator.get_params(deep=False)
    settings = {name: value for name, value in SMALL.items() if name in own and own[name] != "deprecated"}
    if name.startswith(("CCA", "PLS")):
        settings["n_components"] = 1
    if name == "OrthogonalMatchingPursuitCV":
        settings["max_iter"] = 2
    if name.startswith("Stacking"):
        settings["final_estimator"] = line
    if name.startswith("Quadratic"):
        settings["reg_param"] = 0.1
    return estimator.set_params(**settings)


def everything(kind):
    found = {name: small(estimator, kind) for name, estimator in all_estimators(kind)}
    is_classifier = kind == "classifier"
    line, strength = (LogisticRegression(), "C") if is_classifier else (Ridge(), "alpha")
    search = {"cv": 2, "scoring": SCORING[kind], "random_state": 0}
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    found |= {
        "xgboost": (XGBClassifier if is_classifier else XGBRegressor)(n_estimators=3, enable_categorical=True),
        "lightgbm": (LGBMClassifier if is_classifier else LGBMRegressor)(
            n_estimators=3, min_child_samples=5, verbose=-1, n_jobs=1
        ),
        "catboost": (CatBoostClassifier if is_classifier else CatBoostRegressor)(3, random_seed=0, **quiet),
        "halving": HalvingGridSearchCV(line, {strength: [0.01, 1, 100]}, **search),
        "optuna": OptunaSearchCV(
            line, {strength: optuna.distributions.FloatDistribution(0.01, 10)}, n_trials=2, **search
        ),
    }
    if is_classifier and HAS_SAMPLERS:
        from imblearn.ensemble import BalancedBaggingClassifier, BalancedRandomForestClassifier

        found |= {
            "smote": after_sampler(LogisticRegression(), k_neighbors=2, random_state=0),
            "balanced forest": BalancedRandomForestClassifier(3, random_state=0),
            "balanced bagging": BalancedBaggingClassifier(n_estimators=3, random_state=0),
        }
    return found


def as_numbers(X):
    """By name, and far quicker than a ColumnTransformer."""
    numbers = [np.nan_to_num(X[name].to_numpy(), nan=2) for name in "abc"]
    return np.column_stack([*numbers, *([X["kind"].cat.codes] if "kind" in X else [])])


def wrapped(estimator, kind):
    pipeline = make_pipeline(FunctionTransformer(as_numbers), estimator)
    return VotingClassifier([("only", pipeline)]) if kind == "classifier" else TransformedTargetRegressor(pipeline)


def as_scikit_learn(model, X, y, scoring):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return cross_val_score(model, X, y, cv=SPLITS, scoring=scoring, error_score="raise")
        except Exception:
            return None


def run(models, X, y, scoring, **settings):
    study = th.compare(models, X, y, cv=SPLITS, scoring=scoring, n_jobs=1, track=False, **settings)
    return study.leaderboard.set_index("algorithm"), study.record.plan.algorithms


@pytest.mark.slow
@pytest.mark.parametrize("form", ["bare", "wrapped"])
@pytest.mark.parametrize("mixed", [False, True], ids=["numeric", "mixed"])
@pytest.mark.parametrize("kind", SCORING)
def test_every_estimator_scores_as_under_cross_val_score(kind, mixed, form):
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    (X, y), models = table(kind, mixed), everything(kind)
    if form == "wrapped":
        models = {name: wrapped(model, kind) for name, model in models.items()}
    rows, infos = run(models, X, y, SCORING[kind])
    wrong = {}
    for name, model in models.items():
        expected, row = as_scikit_learn(model, X, y, SCORING[kind]), rows.loc[name]
        needs_preparation = mixed and form == "bare" and expected is None
        if name in RUN_NOWHERE or (name, kind, form) in NOT_WRAPPABLE or (needs_preparation and name in NOT_PREPARABLE):
            holds = expected is None and row.status == "failed"
        elif needs_preparation:
            holds = infos[name].handling.prepared and row.status == "finished"
        else:
            # XGBoost predicts in single precision, in which scikit-learn 1.10 then also scores.
            close = {"rtol": 1e-6 if name == "xgboost" else 1e-9}
            holds = expected is not None and row.status == "finished" and np.allclose(row.scores, expected, **close)
        if not holds:
            wrong[name] = (expected, row.scores, infos[name].handling.prepared, row.error)
    assert not wrong, "\n".join(f"{name}: {why}" for name, why in wrong.items())


def assert_as_scikit_learn(models, X, y, scoring="accuracy"):
    rows, infos = run(models, X, y, scoring)
    for name, model in models.items():
        assert rows.status[name] == "finished" and not infos[name].handling.prepared, rows.error[name]
        np.testing.assert_allclose(rows.scores[name], as_scikit_learn(clone(model), X, y, scoring), rtol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("container", [scipy.sparse.csr_matrix, scipy.sparse.coo_array])
def test_a_sparse_matrix_stays_sparse_whatever_its_width(container):
    random, y = np.random.default_rng(0), np.arange(80) % 2
    words = random.integers(0, 6, (80, 3)) + 4 * y[:, None]
    X = container(
        (np.ones(240), np.int32([np.repeat(np.arange(80), 3), words.ravel() * 100_000])), shape=(80, 1_000_000)
    )
    assert_as_scikit_learn({"bayes": MultinomialNB(), "tree": DecisionTreeClassifier(random_state=0)}, X, y)


def test_named_algorithms_and_a_final_test_take_a_sparse_matrix():
    X, y = table("classifier", mixed=False)
    X = scipy.sparse.csr_matrix(X)
    study = th.compare(["linear", "naive-bayes"], X[:60], y[:60], cv=5, final_test=(X[60:], y[60:]), track=False)
    assert (study.leaderboard["mean"][:2] > 0.7).all() and study.final_test.n_rows == 20
    with pytest.raises(th.InputError, match="whose X is sparse"):
        th.compare(["linear"], X[:60], y[:60], final_test=(X[60:].toarray(), y[60:]), track=False)


def test_a_precomputed_kernel_is_cut_on_both_sides():
    X, y = table("classifier", mixed=False)
    svm = SVC(kernel="precomputed")
    tuned = GridSearchCV(svm, {"C": [0.1, 10]}, cv=2)
    assert_as_scikit_learn({"svm": svm, "tuned": tuned, "last": make_pipeline(svm)}, rbf_kernel(X), y)


@pytest.mark.slow
def test_a_polars_frame_reaches_the_estimator_as_one():
    X, y = table("classifier", mixed=True)
    X = pl.from_pandas(X.astype({"kind": str}))
    columns = FunctionTransformer(lambda X: X.select("a", pl.col("c").fill_null(0), pl.col("kind") == "p").to_numpy())
    model = make_pipeline(columns, LogisticRegression())
    assert_as_scikit_learn({"own": model, "calibrated": CalibratedClassifierCV(model, cv=2)}, X, y)
    scaled = make_pipeline(StandardScaler(), LogisticRegression())
    study = th.compare({"scaled": scaled, "linear": "linear"}, X.with_columns(y=y.to_numpy()), target="y", track=False)
    assert (study.leaderboard["mean"][:2] > 0.75).all()
