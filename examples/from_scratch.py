"""Plain functions, written from scratch, against the baseline on scikit-learn's wine data."""

import math
from collections import Counter

from sklearn.datasets import load_wine

import tracked_harness as th


def nearest_neighbours(train, test, k):
    """Rows are lists with the label last. A test row's label is None."""
    spans = [max(column) - min(column) or 1 for column in zip(*(row[:-1] for row in train), strict=True)]

    def scaled(row):
        return [value / span for value, span in zip(row, spans, strict=False)]

    known = [(scaled(row), row[-1]) for row in train]
    predictions = []
    for point in map(scaled, test):
        nearest = sorted(known, key=lambda pair: math.dist(pair[0], point))[:k]
        predictions.append(Counter(label for _, label in nearest).most_common(1)[0][0])
    return predictions


def nearest_mean(train, test):
    """Unscaled, so the column with the largest numbers decides nearly everything."""
    means = {}
    for label in sorted({row[-1] for row in train}):
        rows = [row[:-1] for row in train if row[-1] == label]
        means[label] = [sum(column) / len(rows) for column in zip(*rows, strict=True)]
    return [min(means, key=lambda label: math.dist(means[label], row[:-1])) for row in test]


if __name__ == "__main__":
    X, y = load_wine(return_X_y=True)
    rows = [[*features, label] for features, label in zip(X.tolist(), y.tolist(), strict=True)]
    algorithms = {"5 neighbours": th.function(nearest_neighbours, 5), "nearest mean": nearest_mean, "guess": "random"}
    print(th.compare(algorithms, rows, cv="kfold", scoring="accuracy", name="wine", experiment="examples"))
