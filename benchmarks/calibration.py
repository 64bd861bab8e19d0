"""Do the 95% intervals hold the truth, and are equal algorithms called equal?

Each data set has two blocks of features that are equally informative, so one learner on either block gives two
algorithms with exactly the same expected score. The truth is measured apart from the product: each learner is
fitted on a study's training rows and scored on fresh rows, and that is averaged over all the data sets.
"""

import argparse
from dataclasses import dataclass

import joblib
import numpy as np
import sklearn
from scipy import signal, stats
from sklearn import metrics
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import tracked_harness as th

BLOCK, FRESH_ROWS, GROUP_SIZE = 3, 2_000, 10
LEFT, RIGHT, BOTH = slice(0, BLOCK), slice(BLOCK, 2 * BLOCK), slice(0, 2 * BLOCK)
POSITIVE_SHARE = {"balanced": 0.5, "rare": 0.1, "regression": None}
STRATEGIES = ("holdout", "repeated-holdout", "kfold", "repeated-kfold", "loo", "bootstrap", "groups", "forward")
SCORERS = {
    "accuracy": lambda y, made: np.mean(y == made),
    "balanced_accuracy": lambda y, made: (np.mean(made[y == 1] == 1) + np.mean(made[y == 0] == 0)) / 2,
    "f1": lambda y, made: 2 * np.sum(y * made) / (y.sum() + made.sum()),
    "rmse": lambda y, made: np.sqrt(np.mean((y - made) ** 2)),
    "mae": lambda y, made: np.mean(np.abs(y - made)),
    "r2": lambda y, made: 1 - np.mean((y - made) ** 2) / y.var(),
}


class Stable:
    """Least squares. For classes it is linear discriminant analysis, cut midway between the class means."""

    def __init__(self, columns, classify):
        self.columns, self.classify = columns, classify

    def _inputs(self, X):
        return np.column_stack([X[:, self.columns], np.ones(len(X))])

    def fit(self, X, y):
        self.weights = np.linalg.lstsq(self._inputs(X), y.astype(float), rcond=None)[0]
        if self.classify:
            self.classes_, fitted = np.array([0, 1]), self._inputs(X) @ self.weights
            self.cut = (fitted[y == 0].mean() + fitted[y == 1].mean()) / 2 if y.any() else 0.5
        return self

    def predict(self, X):
        values = self._inputs(X) @ self.weights
        return (values > self.cut).astype(int) if self.classify else values

    def predict_proba(self, X):
        chance = 1 / (1 + np.exp(4 * (self.cut - self._inputs(X) @ self.weights)))
        return np.column_stack([1 - chance, chance])


class Unstable:
    """A fully grown tree."""

    def __init__(self, columns, classify):
        self.columns, self.classify = columns, classify

    def fit(self, X, y):
        tree = (DecisionTreeClassifier if self.classify else DecisionTreeRegressor)()
        self.tree = tree.fit(X[:, self.columns].astype(np.float32), y, check_input=False)
        return self

    def predict(self, X):
        return self.tree.predict(X[:, self.columns].astype(np.float32), check_input=False)


@dataclass(frozen=True)
class Case:
    strategy: str
    problem: str

    @property
    def rows(self):
        return 100 if self.strategy == "loo" else 150 if self.strategy == "groups" else 200

    @property
    def metrics(self):
        """The product's defaults, first the one that decides. Leave-one-out decides only on a mean over rows."""
        if self.problem == "regression":
            return ["rmse", "mae", "r2"]
        first = "balanced_accuracy" if self.problem == "rare" and self.strategy != "loo" else "accuracy"
        return list(dict.fromkeys([first, "accuracy", "balanced_accuracy", "f1", "roc_auc"]))

    def draw(self, random, count):
        """Standard normal features and noise: shared within a group, or following on in time."""
        values = random.normal(size=(count, 2 * BLOCK + 1))
        if self.strategy == "groups":
            shared = random.normal(size=(count // GROUP_SIZE, values.shape[1]))
            values = 0.7**0.5 * values + 0.3**0.5 * np.repeat(shared, GROUP_SIZE, axis=0)
        if self.strategy == "forward":
            values[1:] *= 0.75**0.5
            values = signal.lfilter([1], [1, -0.5], values, axis=0)
        latent = 0.5 * values[:, :-1].sum(axis=1) + values[:, -1]
        if (share := POSITIVE_SHARE[self.problem]) is None:
            return values[:, :-1], latent
        return values[:, :-1], (latent > stats.norm.isf(share, scale=(0.25 * 2 * BLOCK + 1) ** 0.5)).astype(int)


def one_data_set(case, seed):
    random, classify = np.random.default_rng([seed, STRATEGIES.index(case.strategy)]), case.problem != "regression"
    X, y = case.draw(random, case.rows)
    kinds = {"stable": (Stable, LEFT), "stable twin": (Stable, RIGHT), "better": (Stable, BOTH)}
    kinds |= {"unstable": (Unstable, LEFT), "unstable twin": (Unstable, RIGHT)}
    learners = {name: kind(columns, classify) for name, (kind, columns) in kinds.items()}
    splitting = {
        "groups": {"cv": "kfold", "groups": np.arange(case.rows) // GROUP_SIZE},
        "forward": {"cv": "forward", "time": np.arange(case.rows)},
    }.get(case.strategy, {"cv": case.strategy})
    with sklearn.config_context(skip_parameter_validation=True):
        study = th.compare(learners, X, y, scoring=case.metrics, random_state=seed, n_jobs=1, track=False, **splitting)
    board = {row["algorithm"]: row for row in study.to_dict()["leaderboard"]}
    fresh_X, fresh_y = case.draw(random, FRESH_ROWS)
    intervals = {}
    for name in ("stable", "unstable"):
        splits = study.splits if case.strategy == "forward" else study.splits[:1]
        truths = [true_scores(learners[name].fit(X[s.train], y[s.train]), fresh_X, fresh_y, case) for s in splits]
        for metric in truths[0]:
            score = board[name]["metrics"][metric]
            truth = np.mean([found[metric] for found in truths])
            intervals[name, metric] = (truth, score["ci_low"], score["ci_high"], *usual_interval(score["scores"]))
    gaps = {frozenset((gap.first, gap.second)): gap.p for gap in study.gaps.itertuples()}
    pairs = [("stable", "stable twin"), ("unstable", "unstable twin"), ("stable", "better")]
    return intervals, [(gaps.get(frozenset(pair)), usual_p(study, case, *pair)) for pair in pairs]


def true_scores(model, X, y, case):
    made = model.predict(X)
    scores = {name: SCORERS[name](y, made) for name in case.metrics if name in SCORERS}
    if "roc_auc" in case.metrics and hasattr(model, "predict_proba"):
        scores["roc_auc"] = metrics.roc_auc_score(y, model.predict_proba(X)[:, 1])
    return scores


def usual_interval(scores):
    values = np.array([score for score in scores if score is not None])
    if len(values) < 2:
        return None, None
    half = stats.t.ppf(0.975, len(values) - 1) * values.std(ddof=1) / len(values) ** 0.5
    return values.mean() - half, values.mean() + half


def usual_p(study, case, first, second):
    """The paired t-test on split scores; on row losses where there is one split, or one row in each."""
    if case.strategy in ("holdout", "loo"):
        made = study.predictions
        wrong = (made.actual - made.predicted) ** 2
        values = [wrong[made.algorithm == name].to_numpy() for name in (first, second)]
    else:
        scores = study.scores.dropna(subset=case.metrics[0])
        values = [scores.loc[scores.algorithm == name, case.metrics[0]].to_numpy() for name in (first, second)]
    return stats.ttest_rel(*values).pvalue if len(values[0]) > 1 and np.ptp(values[0] - values[1]) > 0 else None


def share(flags):
    return 100 * np.mean(flags) if len(flags) else np.nan


def summarise(case, outcomes):
    coverage, usual = {}, {}
    for key in outcomes[0][0]:
        truth, *ends = np.array([intervals[key] for intervals, _ in outcomes], dtype=float).T
        for table, (low, high) in ((coverage, ends[:2]), (usual, ends[2:])):
            table[key] = share(((low <= truth.mean()) & (truth.mean() <= high))[~np.isnan(low)])
    called = 100 * (np.array([tests for _, tests in outcomes], dtype=float) < 0.05).mean(axis=0)
    main = [(name, case.metrics[0]) for name in ("stable", "unstable")]
    worst = min((key for key in coverage if key not in main), key=coverage.get)
    target = 88 if case.strategy in ("groups", "forward") else 93
    met = min(coverage.values()) >= target and called[:2, 0].max() <= 6

    def beside(ours, theirs):
        return f"{ours:.1f} ({'–' if np.isnan(theirs) else f'{theirs:.0f}'})"

    cells = [beside(coverage[key], usual[key]) for key in main] + [f"{coverage[worst]:.1f} {worst[1]}"]
    cells += [beside(*pair) for pair in called]
    return f"| {case.strategy} | {case.problem} | {' | '.join(cells)} | {'met' if met else '**missed**'} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=500)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--strategy", nargs="*", choices=STRATEGIES, default=STRATEGIES)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    print("| Strategy | Problem | Covered, stable | Covered, unstable | Least covered other metric |", end="")
    print(" False wins, stable | False wins, unstable | Power | Targets |\n" + "|---" * 9 + "|")
    seeds = range(options.first_seed, options.first_seed + options.data_sets)
    for case in (Case(strategy, problem) for strategy in options.strategy for problem in POSITIVE_SHARE):
        outcomes = joblib.Parallel(options.jobs)(joblib.delayed(one_data_set)(case, seed) for seed in seeds)
        print(summarise(case, outcomes), flush=True)


if __name__ == "__main__":
    main()
