"""A record made under one scikit-learn must replay under another.

    ONE/bin/python tests/audit/across_versions.py record FOLDER
    OTHER/bin/python tests/audit/across_versions.py replay FOLDER

The second exits with 1 unless every algorithm is rebuilt as it was defined and predicts what it did.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import sklearn
from packaging.version import Version
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LassoCV, LogisticRegression, SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, SplineTransformer

import tracked_harness as th
from tracked_harness.algorithms.catalogue.logistic import STRENGTH


def write_table():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(150, 2)).round(3), columns=["spend", "tenure"])
    table["plan"] = random.choice(["basic", "plus", "family"], 150)
    table["churn"] = np.where(2 * table.spend - table.tenure + random.normal(size=150) > 0, "Yes", "No")
    table.to_csv("table.csv", index=False)


def record():
    """Estimators whose parameters were added, retired or respelled between the supported versions."""
    write_table()
    numbers = make_column_transformer((MaxAbsScaler(), ["spend", "tenure"]))
    curves = make_column_transformer((SplineTransformer(), ["spend"]), (OneHotEncoder(sparse_output=False), ["plan"]))
    lasso = {"penalty": "l1"} if Version(sklearn.__version__) < Version("1.8") else {"l1_ratio": 1}
    free = {"penalty": None} if Version(sklearn.__version__) < Version("1.10") else {"alpha": 0}
    classifiers = {
        **{name: name for name in ("linear", "naive-bayes", "tree", "knn", "svm", "boosting")},
        "forest": {"use": "forest", "params": {"n_estimators": 10}},
        "tuned": {"use": "linear", "search": {"grid": {STRENGTH: [0.01, 100]}}},
        "free": make_pipeline(numbers, LogisticRegression(**free)),
        "curves": make_pipeline(curves, LogisticRegression(**{STRENGTH: 0.5})).set_output(transform="pandas"),
        "lasso": make_pipeline(numbers, LogisticRegression(solver="saga", **lasso)),
        "descent": make_pipeline(numbers, SGDClassifier()),
        "gradient": make_pipeline(numbers, GradientBoostingClassifier(n_estimators=5, max_depth=1)),
    }
    for target, algorithms in {"churn": classifiers, "spend": {"linear": "linear", "lasso": LassoCV()}}.items():
        study = th.compare(algorithms, "table.csv", target=target, cv=3, n_jobs=1)
        assert set(study.leaderboard.status) == {"finished"}, study
        Path(th.export(study.run_id)).rename(f"{target}.zip")


def replay():
    outcomes = [th.replay(Path(f"{target}.zip"), "table.csv", n_jobs=1) for target in ("churn", "spend")]
    print(*outcomes, sep="\n")
    sys.exit(not all(one.ok and not any("definition" in change for change in one.changes) for one in outcomes))


if __name__ == "__main__":
    step, folder = sys.argv[1:]
    Path(folder).mkdir(exist_ok=True)
    os.chdir(folder)
    os.environ["TRACKED_HARNESS_JOURNAL"] = str(Path("journal").resolve())
    {"record": record, "replay": replay}[step]()
