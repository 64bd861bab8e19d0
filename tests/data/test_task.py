"""Telling amounts from the codes of classes."""

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

import tracked_harness as th
from tracked_harness.data.reading import read_table
from tracked_harness.data.target.task import guess_task
from tracked_harness.errors import InputError
from tracked_harness.spec import ReadOptions

AMOUNTS = {
    "rare counts": lambda random, level: random.poisson(np.exp(0.4 * level - 0.5)),
    "counts": lambda random, level: random.poisson(np.exp(1.5 + 0.3 * level)).clip(0, 18),
    "counts with many zeros": lambda random, level: (
        random.poisson(np.exp(1.8 + 0.2 * level)) * (random.random(600) < 0.6)
    ),
    "marks": lambda random, level: (11 + 2 * level + random.normal(0, 2.5, 600)).round().clip(0, 20),
    "marks in fives": lambda random, level: 5 * (12 + 2 * level + random.normal(0, 2, 600)).round().clip(0, 20),
    "ages": lambda random, level: (45 + 8 * level + random.normal(0, 9, 600)).round(),
}


def guessed(features, target, unused=()):
    return guess_task(read_table(pd.DataFrame(features).assign(y=target), ReadOptions(), "y"), None, unused)[0]


def clusters(count, seed=0, rows=600):
    random = np.random.default_rng(seed)
    codes = random.choice(count, rows, p=random.dirichlet(np.full(count, 5)))
    return pd.DataFrame(random.normal(size=(count, 6))[codes] + random.normal(size=(rows, 6))), codes


@pytest.mark.parametrize("signal", [0, 1])
@pytest.mark.parametrize("kind", AMOUNTS)
def test_counts_and_marks_are_amounts(kind, signal):
    for random in map(np.random.default_rng, range(5)):
        features = random.normal(size=(600, 4))
        assert guessed(features, AMOUNTS[kind](random, signal * features[:, 0])) == "regression"


def test_evenly_spread_values_that_follow_a_feature_are_amounts():
    features = np.random.default_rng(0).normal(size=(600, 8))
    assert guessed(features, pd.qcut(features[:, 0] + features[:, 1], 10, labels=False)) == "regression"


def test_a_few_rows_for_each_of_many_values_are_amounts():
    assert guessed(np.random.default_rng(0).normal(size=(32, 1)), [*range(16)] * 2) == "regression"


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("count", [3, 5, 12, 26, 60])
def test_codes_are_classes(count, first):
    for seed in range(5):
        features, codes = clusters(count, seed)
        assert guessed(features, codes + first) == "classification"


def test_labels_and_texts_show_codes_too():
    random = np.random.default_rng(0)
    codes = random.integers(26, size=800)
    words = [f"topic{code} item {number}" for number, code in enumerate(codes)]
    shelves = random.choice(list("abcdef"), 26)[codes]
    assert guessed({"title": words}, codes) == guessed({"shelf": shelves}, codes) == "classification"


def test_a_key_or_a_dropped_copy_does_not_make_codes_a_scale():
    features, codes = clusters(12)
    table = features.iloc[:, :2].assign(copy=codes).sort_values("copy").assign(key=range(600))
    assert guessed(table, table["copy"], unused=["Copy"]) == "classification"


@pytest.mark.parametrize("rows", [30, 60, 150])
@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine, datasets.load_digits])
def test_the_bundled_classes_need_no_question(load, rows):
    features, codes = load(return_X_y=True)
    for chosen in (np.arange(rows), np.random.default_rng(0).permutation(len(codes))[:rows]):
        assert guessed(features[chosen], codes[chosen]) == "classification"


def test_what_cannot_be_told_is_asked_and_can_be_answered():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.normal(size=240), "y": random.integers(12, size=240)})
    settings = {"target": "y", "cv": th.KFold(3, 1), "n_jobs": 1, "track": False}
    with pytest.raises(InputError, match=r"12 whole values, from 0 to 11.*task='regression'.*task='classification'"):
        th.compare(["tree"], table, **settings)
    assert th.compare(["tree"], table, task="regression", **settings).to_dict()["task"] == "regression"
    assert th.compare(["tree"], table, scoring="accuracy", **settings).to_dict()["task"] == "classification"
