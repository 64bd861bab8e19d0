"""Gradient boosting that chooses its own number of trees."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.utils import ClassifierTags, RegressorTags, check_array
from sklearn.utils.metaestimators import available_if

from tracked_harness.algorithms.catalogue.self_tuning import SelfTuning, relative

_STEP, _PATIENCE = 10, 30  # in rounds
_LEAST_GAIN = 0.001  # of the inner loss
_MORE_ROUNDS = 1.2  # all the rows bear more trees than an inner split's
_ONE_SPLIT_ABOVE = 10_000  # rows
_OUTLIERS = 3  # at each end of a column, which are drawn in, or they would tilt a leaf's line


class TunedBoosting(SelfTuning):
    """LightGBM, with random cuts and a linear model in each leaf. Its settings have scikit-learn's names.

    It stops on inner splits, and is then fitted on all the rows. Leaves that are left open follow the number of rows.
    """

    def __init__(
        self,
        task: str,
        learning_rate: float = 0.07,
        max_iter: int = 1000,
        max_leaf_nodes: int | None = None,
        max_depth: int | None = None,
        min_samples_leaf: int | None = None,
        l2_regularization: float = 3.0,
        max_features: float = 0.8,
        cv: Any = 5,
        random_state: int | None = None,
    ) -> None:
        self.task = task
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.max_leaf_nodes = max_leaf_nodes
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.max_features = max_features
        self.cv = cv
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.task == "classification":
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    def fit(self, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        with warnings.catch_warnings(action="ignore"):  # what its plotting libraries say on import is not of this fit
            import lightgbm  # not for the commands that fit nothing

        X, weight = check_array(X, dtype=np.float32), relative(sample_weight, len(y))
        edge = min(_OUTLIERS, len(y) // 2000)
        self.range_ = np.partition(X, [edge, -1 - edge], axis=0)[[edge, -1 - edge]]
        X = X.clip(*self.range_)
        if self.task == "classification":
            self.classes_, strata = np.unique(y, return_inverse=True)
            targets = strata
        else:  # LightGBM holds targets as float32
            self.centre_, self.scale_ = float(np.mean(y)), float(np.std(y)) or 1.0
            targets, strata = (np.asarray(y) - self.centre_) / self.scale_, np.zeros(len(y), int)
        settings = self._settings(len(y))

        def table(rows: Any, reference: Any = None) -> Any:
            return lightgbm.Dataset(X[rows], targets[rows], reference, weight[rows], params=settings)

        pairs = self._inner_splits(X, strata)[-1 if len(y) > _ONE_SPLIT_ABOVE else 0 :]
        boosters = [lightgbm.Booster(settings, table(train)) for train, _ in pairs]
        for booster, (_, test) in zip(boosters, pairs, strict=True):
            booster.add_valid(table(test, booster.train_set), "held out")
        rounds = self._best_rounds(boosters)
        self.held_out_ = np.full((len(y), len(getattr(self, "classes_", [0]))), np.nan)
        for _, test in pairs:
            self.held_out_[test] = self._outputs(boosters.pop(0), X[test], rounds)
        self.n_iter_ = min(self.max_iter, round(rounds * _MORE_ROUNDS))
        self.booster_ = lightgbm.train(settings, table(slice(None)), self.n_iter_)
        return self

    def predict(self, X: Any) -> np.ndarray:
        outputs = self._outputs(self.booster_, X)
        return self.classes_[outputs.argmax(axis=1)] if self.task == "classification" else outputs[:, 0]

    @available_if(lambda self: self.task == "classification")
    def predict_proba(self, X: Any) -> np.ndarray:
        return self._outputs(self.booster_, X)

    def _settings(self, count: int) -> dict[str, Any]:
        n_classes = len(getattr(self, "classes_", ()))
        return {
            "objective": "multiclass" if n_classes > 2 else "binary" if n_classes else "l2",
            "num_class": n_classes if n_classes > 2 else 1,
            "learning_rate": self.learning_rate,
            "num_leaves": self.max_leaf_nodes or int(np.clip(np.sqrt(count) / 6, 12, 63)),
            "max_depth": self.max_depth or -1,
            "min_data_in_leaf": self.min_samples_leaf or int(np.clip(count / 10, 1, 5)),
            "lambda_l2": self.l2_regularization,
            "feature_fraction": self.max_features,
            "extra_trees": True,
            "linear_tree": True,
            "linear_lambda": 10,
            "max_bin": int(np.clip(count / 20, 63, 255)),
            "seed": self.random_state or 0,
            "force_col_wise": True,  # or it would choose by the clock, and sums would differ
            "num_threads": 1,
            "verbose": -1,
        }

    def _best_rounds(self, boosters: list[Any]) -> int:
        least, best, done = np.inf, 1, 0
        while done < min(self.max_iter, best + _PATIENCE):
            step = min(_STEP, self.max_iter - done)
            for booster in boosters * step:
                booster.update()
            done += step
            if (loss := sum(booster.eval_valid()[0][2] for booster in boosters)) < least * (1 - _LEAST_GAIN):
                least, best = loss, done
        return best

    def _outputs(self, booster: Any, X: Any, rounds: int | None = None) -> np.ndarray:
        """A leaf's line is not followed beyond the values that were seen."""
        X = check_array(X).clip(*self.range_).astype(np.float32)
        made = booster.predict(X, num_iteration=rounds, num_threads=1).reshape(len(X), -1)
        if self.task != "classification":
            return made * self.scale_ + self.centre_
        return made if len(self.classes_) > 2 else np.hstack([1 - made, made])[:, : len(self.classes_)]
