"""The metrics once more, written apart from the product's, for scoring fresh rows."""

import numpy as np
from scipy import stats
from sklearn.metrics import average_precision_score


def median_error(actual, predicted):
    return np.median(np.abs(actual - predicted))


def mistakes_cost(actual, predicted):
    return np.mean(3 * (actual > predicted) + (actual < predicted))


OWN = {function.__name__: function for function in (median_error, mistakes_cost)}


def _f1(y, made, label):
    return 2 * np.sum((y == label) & (made == label)) / (np.sum(y == label) + np.sum(made == label))


def _auc(y, chances):
    return (stats.rankdata(chances)[y == 1].mean() - (y.sum() + 1) / 2) / np.sum(y == 0)


_OF_VALUES = OWN | {
    "accuracy": lambda y, made: np.mean(y == made),
    "balanced_accuracy": lambda y, made: np.mean([np.mean(made[y == label] == label) for label in np.unique(y)]),
    "f1": lambda y, made: _f1(y, made, 1),
    "f1_macro": lambda y, made: np.mean([_f1(y, made, label) for label in np.unique(y)]),
    "mse": lambda y, made: np.mean((y - made) ** 2),
    "rmse": lambda y, made: np.sqrt(np.mean((y - made) ** 2)),
    "mae": lambda y, made: np.mean(np.abs(y - made)),
    "r2": lambda y, made: 1 - np.mean((y - made) ** 2) / y.var(),
}
_OF_CHANCES = {"roc_auc": _auc, "average_precision": average_precision_score}


def true_score(metric, y, prediction):
    if metric in _OF_CHANCES:
        return _OF_CHANCES[metric](y, prediction.probabilities[:, 1])
    return _OF_VALUES[metric](y, prediction.values)
