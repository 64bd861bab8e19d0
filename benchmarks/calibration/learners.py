"""Learners that cost little. Each takes a column for each class, or one of numbers, and predicts the same."""

from dataclasses import dataclass

import numpy as np
from scipy import special
from scipy.spatial.distance import cdist
from sklearn.tree import DecisionTreeRegressor

from tracked_harness.scoring.prediction import Prediction

_TIES = np.random.RandomState(0)  # shared, since seeding one costs as much as growing a tree


def constant(X, Y, new):
    return np.tile(Y.mean(axis=0), (len(new), 1))


def linear(X, Y, new):
    """Least squares. For two classes it is linear discriminant analysis, cut midway between the class means."""
    centre = X.mean(axis=0)
    X, new = X - centre, new - centre
    weights = np.linalg.solve(X.T @ X + np.eye(X.shape[1]), X.T @ Y)
    if Y.shape[1] == 1:
        return new @ weights + Y.mean()
    if Y.shape[1] > 2:
        return special.softmax(6 * (new @ weights + Y.mean(axis=0)), axis=1)
    cut = np.mean((X @ weights[:, 1]) @ Y / np.maximum(Y.sum(axis=0), 1))
    chance = special.expit(4 * (new @ weights[:, 1] - cut))
    return np.column_stack([1 - chance, chance])


def tree(X, Y, new):
    """Fully grown, and so unstable."""
    model = DecisionTreeRegressor(random_state=_TIES)
    model.fit(X.astype(np.float32), Y, check_input=False)
    return model.tree_.predict(new.astype(np.float32)).reshape(len(new), -1)


def neighbours(X, Y, new):
    return Y[np.argpartition(cdist(new, X, "sqeuclidean"), 5, axis=1)[:, :5]].mean(axis=1)


def kernel(X, Y, new):
    """Ridge regression with a Gaussian kernel."""
    among, between = (np.exp(-cdist(rows, X, "sqeuclidean") / (2 * X.shape[1])) for rows in (X, new))
    made = between @ np.linalg.solve(among + 0.3 * np.eye(len(X)), Y - Y.mean(axis=0)) + Y.mean(axis=0)
    return made if Y.shape[1] == 1 else special.softmax(6 * made, axis=1)


@dataclass(frozen=True)
class Learner:
    function: object
    blocks: tuple[int, ...] = (0,)
    simplicity: int = 0

    def features(self, blocks):
        return np.hstack([blocks[at] for at in self.blocks])

    def predict(self, X, y, new, n_classes):
        made = self.function(X, np.eye(n_classes)[y] if n_classes else y[:, None], new)
        return Prediction(made.argmax(axis=1), made) if n_classes else Prediction(made[:, 0])


BASELINE = Learner(constant)
_TWINS = {
    "linear": Learner(linear),
    "linear twin": Learner(linear, (1,), simplicity=2),
    "tree": Learner(tree, simplicity=1),
    "tree twin": Learner(tree, (1,), simplicity=2),
}
USUAL = _TWINS | {"linear on both": Learner(linear, (0, 1))}
VARIED = _TWINS | {"neighbours": Learner(neighbours, simplicity=1), "kernel": Learner(kernel, simplicity=2)}
TWENTY_EQUALS = {f"linear {block}": Learner(linear, (block,)) for block in range(20)}
