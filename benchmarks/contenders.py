"""One comparison, written three ways. Each reads the file, and uses the same estimators, splits and metrics."""

import sys
from itertools import product

METRICS = ["accuracy", "balanced_accuracy", "f1", "roc_auc", "neg_log_loss"]
JOBS = 2


# With these, a name means scikit-learn's own estimator, and not one that tunes itself.
PLAIN = {"linear": {"C": 1.0}, "tree": {"min_samples_leaf": 3}, "boosting": {"early_stopping": False}}


def named(*names):
    return {name: {"use": name, "params": PLAIN.get(name, {})} for name in names}


def varied(use, **grid):
    settings = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    return {f"{use} {[*one.values()]}": {"use": use, "params": PLAIN.get(use, {}) | one} for one in settings}


LIGHT = named("linear", "tree", "naive-bayes")
FIELDS = {
    "30 varied": {
        **varied("linear", C=[0.0001, 0.001, 0.01, 0.1, 1, 10]),
        **varied("tree", max_depth=[2, 3, 4, 6, 8, 12]),
        **varied("knn", n_neighbors=[5, 15, 45, 135, 405]),
        **varied("forest", min_samples_leaf=[1, 3, 10, 30, 100, 300]),
        **varied("boosting", learning_rate=[0.003, 0.01, 0.03, 0.1, 0.3, 1]),
        **named("naive-bayes"),
    },
    "24 close": {
        **varied("linear", C=[0.03, 0.1, 0.3, 1, 3, 10]),
        **varied("forest", min_samples_leaf=[3, 5, 10], max_depth=[8, 12]),
        **varied("boosting", learning_rate=[0.03, 0.06, 0.1], max_leaf_nodes=[4, 8, 16, 31]),
    },
}


def harness(file, target, entries, uri, metrics=METRICS, race=False):
    import tracked_harness as th

    settings = {"cv": th.KFold(5, 3), "scoring": metrics, "race": race, "n_jobs": JOBS, "reuse": False}
    return th.compare(entries, file, target=target, tracking_uri=uri, **settings)


def estimator(use, params):
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.naive_bayes import GaussianNB
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.tree import DecisionTreeClassifier

    estimators = {
        "linear": LogisticRegression(max_iter=1000),
        "tree": DecisionTreeClassifier(max_depth=6),
        "naive-bayes": GaussianNB(),
        "knn": KNeighborsClassifier(),
        "forest": RandomForestClassifier(),
        "boosting": HistGradientBoostingClassifier(early_stopping=False),
    }
    return estimators[use].set_params(**params)


def cross_validated(file, target, entries, metrics=METRICS):
    """Yields each algorithm's name, results and splits. The preparation is what `Preparation` does, written plainly."""
    import pandas as pd
    from sklearn.compose import make_column_transformer
    from sklearn.dummy import DummyClassifier
    from sklearn.impute import SimpleImputer
    from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    X = pd.read_csv(file, na_values=" ")
    y = pd.factorize(X.pop(target), sort=True)[0]
    numbers = list(X.select_dtypes("number"))
    categories = [name for name in X if name not in numbers and not X[name].is_unique]
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), categories),
    )
    splits = list(RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0).split(X, y))
    models = {name: make_pipeline(prepare, estimator(**entry)) for name, entry in entries.items()}
    for name, model in ({"baseline": DummyClassifier()} | models).items():
        yield name, cross_validate(model, X, y, cv=splits, scoring=metrics, n_jobs=JOBS), splits


def untracked(file, target, entries, metrics=METRICS):
    return {name: results["test_accuracy"] for name, results, _ in cross_validated(file, target, entries, metrics)}


def on_arrays(X, y, uri=None):
    """Two cheap fits on five folds: as a study in the store `uri`, or else by `cross_validate`."""
    from sklearn.dummy import DummyClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_validate
    from sklearn.naive_bayes import GaussianNB

    models = [LogisticRegression(), GaussianNB()]
    settings = {"cv": StratifiedKFold(5, shuffle=True, random_state=0), "scoring": METRICS, "n_jobs": JOBS}
    if uri is None:
        return [cross_validate(model, X, y, **settings) for model in (*models, DummyClassifier())]
    import tracked_harness as th

    return th.compare(models, X, y, tracking_uri=uri, reuse=False, **settings)


def by_hand(file, target, entries, uri):
    """A run for each algorithm, and under it one for each fold with its metrics and rows."""
    import mlflow

    mlflow.set_tracking_uri(uri)
    mlflow.set_experiment("by hand")
    for name, results, splits in cross_validated(file, target, entries):
        with mlflow.start_run(run_name=name):
            mlflow.log_params({"algorithm": name, "seed": 0})
            for fold, (train, test) in enumerate(splits):
                with mlflow.start_run(run_name=f"fold {fold}", nested=True):
                    mlflow.log_metrics({metric: results[f"test_{metric}"][fold] for metric in METRICS})
                    mlflow.log_dict({"train": train.tolist(), "test": test.tolist()}, "split.json")
            mlflow.log_metrics({metric: results[f"test_{metric}"].mean() for metric in METRICS})


if __name__ == "__main__":
    file, target, uri = sys.argv[1:]
    by_hand(file, target, LIGHT, uri)
