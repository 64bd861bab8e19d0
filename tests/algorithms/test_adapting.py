"""What an estimator is given: its columns, its labels and any preparation."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from xgboost import XGBClassifier

import tracked_harness as th
from tests.support.sampling import after_sampler, needs_samplers
from tests.support.tables import customers, houses, saved

SPLITS = KFold(2, shuffle=True, random_state=0)
SEEN = []


class Witness(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        SEEN.append(X)
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return self.classes_[np.zeros(len(X), int)]


class Line:
    """Takes only numbers, and does not say so."""

    def fit(self, X, y):
        self.model = LogisticRegression().fit(X, y)

    def predict(self, X):
        return self.model.predict(X)


def run(models, *data, **settings):
    SEEN.clear()
    settings = {"cv": SPLITS, "n_jobs": 1, "track": False} | settings
    return th.compare(models, *data, **settings).leaderboard.set_index("algorithm")


def test_an_estimator_gets_the_users_own_names_dtypes_strings_and_index():
    X = pd.DataFrame(
        {
            7: np.random.default_rng(0).normal(size=40).astype(np.float32),
            "note": pd.array(["N/A", " padded ", "null", "fine"] * 10, object),
            "digits": ["1", "20"] * 20,
            "count": pd.array([1, None, 3, 3, 3] * 8, "Int64"),
            "when": pd.to_datetime(["2024-03-01", "2024-02-01"] * 20).tz_localize("Europe/Paris"),
            "size": pd.Categorical(["small", "large"] * 20, ["small", "medium", "large"], ordered=True),
        },
        index=np.arange(40)[::-1] * 2,
    )
    y = np.random.default_rng(1).integers(2, size=40)
    assert not run({"own": Witness()}, X, y).prepared["own"]
    pd.testing.assert_frame_equal(SEEN[-1], X.iloc[list(SPLITS.split(X))[-1][0]])
    run({"own": Witness()}, X.note, y, missing="null")
    assert SEEN[-1].name == "note" and set(SEEN[-1].dropna()) == {"N/A", " padded ", "fine"}


def test_a_column_that_we_leave_out_keeps_its_place_and_one_that_the_user_drops_does_not():
    table = customers().dropna().drop(columns="plan").assign(junk=1.5, shop=lambda rows: np.arange(len(rows)) % 9)
    table.insert(0, "customer_id", [f"C{n}" for n in range(len(table))])
    X, y = table.drop(columns="churn"), table.churn
    second = make_pipeline(make_column_transformer(("passthrough", [1])), LogisticRegression())
    models = {"second": second, "by hand": lambda train, test: ["Yes" if row[1] > 0 else "No" for row in test]}
    rows = run(models | {"own": Witness()}, saved(table), target="churn", drop="junk")
    assert rows.scores["second"] == pytest.approx(cross_val_score(second, X, y, cv=SPLITS))
    assert rows["mean"]["by hand"] == pytest.approx(np.mean((X.spend > 0) == (y == "Yes")))
    assert list(SEEN[-1]) == ["customer_id", "spend", "tenure", "shop"] and set(SEEN[-1].customer_id) == {0}
    run({"own": Witness()}, X, y, groups=X.shop, cv=2)
    assert list(SEEN[-1]) == list(X) and set(SEEN[-1].shop) == {0}


def test_an_estimator_that_names_no_position_gets_no_blank_column():
    X, y = houses().iloc[:, :3], houses().price > 100
    rows = run({"qda": QuadraticDiscriminantAnalysis()}, np.c_[np.arange(120), X], y)
    assert rows.scores["qda"] == pytest.approx(cross_val_score(QuadraticDiscriminantAnalysis(), X, y, cv=SPLITS))


def test_text_from_a_file_becomes_native_categories_and_gaps_stay_gaps():
    table = customers(200).rename(columns={"spend": "spend [€]"})
    table["churn"] = table.churn.mask(table.plan == "plus", "Yes")
    X = table.drop(columns="churn").astype({"plan": "category"}).rename(columns={"spend [€]": "spend"})
    quiet = {"verbose": 0, "allow_writing_files": False, "random_seed": 0, "thread_count": 1}
    models = {
        "lightgbm": LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1),
        "histogram": HistGradientBoostingClassifier(max_iter=5),
        "xgboost": XGBClassifier(n_estimators=5, enable_categorical=True, monotone_constraints=(-1, 0, 0), n_jobs=1),
        "catboost": CatBoostClassifier(5, **quiet),
    }
    rows = run(models, saved(table), target="churn", scoring="roc_auc")
    models["catboost"] = CatBoostClassifier(5, cat_features=(2,), **quiet)
    for name, model in models.items():
        expected = cross_val_score(model, X, table.churn == "Yes", cv=SPLITS, scoring="roc_auc")
        assert rows.scores[name] == pytest.approx(expected), name


@needs_samplers
def test_only_what_cannot_take_the_table_is_prepared_and_the_leaderboard_says_which():
    models = {
        "own": Witness(),
        "own, numbers only": Line(),
        "scaled": make_pipeline(StandardScaler(), LogisticRegression()),
        "sampled": after_sampler(LogisticRegression()),
        "by name": make_pipeline(make_column_transformer(("passthrough", ["spend"])), LogisticRegression()),
        "told": CatBoostClassifier(3, cat_features=["plan"]),
    }
    study = th.compare(models, customers(), target="churn", cv=SPLITS, n_jobs=1, track=False)
    rows = study.leaderboard.set_index("algorithm")
    assert set(rows.status) == {"finished"}
    assert set(rows.index[rows.prepared]) == {"own, numbers only", "scaled", "sampled"}
    (line,) = [line for line in repr(study).splitlines() if line.startswith("The columns were prepared for")]
    assert "'scaled'" in line and "'told'" not in line


def test_catboost_gets_a_seed_and_neither_prints_nor_writes(capfd):
    def made(seed):
        study = th.compare([CatBoostClassifier(5)], customers(), target="churn", cv=SPLITS, seed=seed, track=False)
        return study.predictions.probability_1.tolist()

    assert made(0) == made(0) != made(1)
    assert not capfd.readouterr().out and not list(Path().iterdir())


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model,
        lambda model: VotingClassifier([("only", make_pipeline(StandardScaler(), model))], voting="soft"),
        lambda model: GridSearchCV(make_pipeline(model), {f"{type(model).__name__.lower()}__max_depth": [2]}, cv=2),
    ],
    ids=["bare", "vote", "search"],
)
def test_the_positive_class_is_the_one_that_gets_weighted_though_it_sorts_first(wrap):
    X, is_fraud = houses().iloc[:, :3], houses().price > 115
    settings = {"n_estimators": 3, "scale_pos_weight": 20, "n_jobs": 1}
    models = {"xgb": wrap(XGBClassifier(**settings)), "lgbm": wrap(LGBMClassifier(verbose=-1, **settings))}
    rows = run(models, X, np.where(is_fraud, "fraud", "ok"), positive="fraud", scoring="recall")
    for name, model in models.items():
        assert rows.scores[name] == pytest.approx(cross_val_score(model, X, is_fraud, cv=SPLITS, scoring="recall"))


@needs_samplers
def test_a_step_before_xgboost_still_sees_the_users_labels():
    model = after_sampler(XGBClassifier(n_estimators=3), sampling_strategy={"Yes": 80})
    assert run({"sampled": model}, customers(), target="churn").status["sampled"] == "finished"


def test_a_model_that_has_already_learnt_is_refused_unless_it_is_vouched_for():
    X, y = houses().iloc[:, :3], np.arange(120) % 2
    forest, line = RandomForestClassifier(5).fit(X, y), Line()
    line.fit(X, y)
    frozen = FrozenEstimator(forest)
    swapped_in = GridSearchCV(make_pipeline(LogisticRegression()), {"logisticregression": [frozen]})
    borrowed = make_pipeline(FunctionTransformer(forest.predict_proba), LogisticRegression())
    for model in (frozen, CalibratedClassifierCV(frozen), swapped_in, borrowed, line):
        with pytest.raises(th.InputError, match=r"already fitted.*champion="):
            run({"learnt": model}, X, y)
    assert run({"reset by cloning": forest}, X, y)["mean"].max() < 0.7
    entry = {"use": make_pipeline(FrozenEstimator(StandardScaler().fit(X)), LogisticRegression()), "pretrained": True}
    study = th.compare({"vouched": entry}, X, y, cv=SPLITS, track=False)
    assert "taken on trust that 'vouched'" in repr(study) and set(study.leaderboard.status) == {"finished"}


def test_linear_holds_up_where_least_squares_does_not():
    random = np.random.default_rng(0)
    X = random.normal(size=(100, 75))
    y = X[:, :20].sum(axis=1) + random.normal(0, 2, 100)
    ideal = Ridge(4 / (20 / 75))  # the noise's variance over the coefficients'
    errors = run({"linear": "linear", "least-squares": "least-squares", "ideal": ideal}, X, y, cv=4)["mean"]
    assert errors["linear"] < 1.15 * errors["ideal"] and errors["least-squares"] > errors["baseline"]
    with pytest.raises(th.InputError, match="least-squares is for regression"):
        run(["least-squares"], customers(), target="churn")


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_category_of_many_levels_is_learnt_and_noise_in_it_is_not(classes):
    random = np.random.default_rng(0)
    town = random.integers(300, size=6000)
    effect = random.normal(0, 2, 300)[town]
    y = effect + random.normal(size=6000)
    X = pd.DataFrame({"town": town, "street": random.integers(2500, size=6000)}).astype("category")
    cuts = np.quantile(y, np.linspace(0, 1, classes + 1)[1:-1])
    best = np.mean(np.digitize(effect, cuts) == np.digitize(y, cuts)) if classes else 1 - 1 / y.var()
    y, scoring = (np.digitize(y, cuts), "accuracy") if classes else (y, "r2")
    rows = run(["linear", "tree"], X, y, scoring=scoring)
    assert (rows["mean"][["linear", "tree"]] > best - 0.06).all()
