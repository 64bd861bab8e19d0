"""One comparison, written three ways. Each reads the file, and uses the same estimators, splits and metrics."""

import sys

METRICS = ["accuracy", "balanced_accuracy", "f1", "roc_auc", "neg_log_loss"]
SETS = {"light": ["linear", "tree", "naive-bayes"], "heavy": ["linear", "tree", "naive-bayes", "forest", "boosting"]}
JOBS = 2


def harness(file, target, names, uri):
    import tracked_harness as th

    return th.compare(names, file, target=target, cv=th.KFold(5, 3), scoring=METRICS, n_jobs=JOBS, tracking_uri=uri)


def cross_validated(file, target, names):
    """Yields each algorithm's name, results and splits. The preparation is what `Preparation` does, written plainly."""
    import pandas as pd
    from sklearn.compose import make_column_transformer
    from sklearn.dummy import DummyClassifier
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
    from sklearn.naive_bayes import GaussianNB
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler
    from sklearn.tree import DecisionTreeClassifier

    X = pd.read_csv(file, na_values=" ")
    y = pd.factorize(X.pop(target), sort=True)[0]
    numbers = list(X.select_dtypes("number"))
    categories = [name for name in X if name not in numbers and not X[name].is_unique]
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), categories),
    )
    estimators = {
        "linear": LogisticRegression(max_iter=1000),
        "tree": DecisionTreeClassifier(max_depth=6),
        "naive-bayes": GaussianNB(),
        "forest": RandomForestClassifier(),
        "boosting": HistGradientBoostingClassifier(early_stopping=False),
    }
    splits = list(RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0).split(X, y))
    for name in ["baseline", *names]:
        model = DummyClassifier() if name == "baseline" else make_pipeline(prepare, estimators[name])
        yield name, cross_validate(model, X, y, cv=splits, scoring=METRICS, n_jobs=JOBS), splits


def untracked(file, target, names, uri=None):
    return {name: results["test_accuracy"] for name, results, _ in cross_validated(file, target, names)}


def by_hand(file, target, names, uri):
    """A run for each algorithm, and under it one for each fold with its metrics and rows."""
    import mlflow

    mlflow.set_tracking_uri(uri)
    mlflow.set_experiment("by hand")
    for name, results, splits in cross_validated(file, target, names):
        with mlflow.start_run(run_name=name):
            mlflow.log_params({"algorithm": name, "seed": 0})
            for fold, (train, test) in enumerate(splits):
                with mlflow.start_run(run_name=f"fold {fold}", nested=True):
                    mlflow.log_metrics({metric: results[f"test_{metric}"][fold] for metric in METRICS})
                    mlflow.log_dict({"train": train.tolist(), "test": test.tolist()}, "split.json")
            mlflow.log_metrics({metric: results[f"test_{metric}"].mean() for metric in METRICS})


if __name__ == "__main__":
    file, target, algorithm_set, uri = sys.argv[1:]
    by_hand(file, target, SETS[algorithm_set], uri)
