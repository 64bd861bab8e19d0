"""The positive class, and codes for a missing value."""

import numpy as np
import pandas as pd
import pytest

import tracked_harness as th
from tests.support.tables import houses
from tracked_harness.data.screening.missing_codes import find_missing_codes
from tracked_harness.data.target.encoding import encode_target
from tracked_harness.errors import InputError

QUICK = {"target": "price", "cv": th.KFold(3, 1), "n_jobs": 1, "track": False}
ORDINARY = {
    "normal": lambda random, n: random.normal(0, 100, n).round(),
    "heavy tails": lambda random, n: (random.standard_t(2, n) * 10).round(),
    "mostly zero": lambda random, n: random.lognormal(6, 1, n).round() * (random.random(n) < 0.2),
    "capped at 999": lambda random, n: random.lognormal(5.5, 1, n).round().clip(0, 999),
    "capped at 99": lambda random, n: random.normal(70, 20, n).round().clip(0, 99),
    "floored at -100": lambda random, n: random.normal(0, 80, n).round().clip(-100),
    "steps of 100": lambda random, n: random.integers(-1, 15, n) * 100,
    "from -1 up": lambda random, n: random.poisson(5, n) - 1,
    "signs": lambda random, n: random.integers(-1, 2, n),
    "prices": lambda random, n: random.choice([99, 199, 299, 999], n),
    "small frosts": lambda random, n: random.normal(12, 6, n).round(),
}


def positive(labels):
    rows = encode_target(pd.Series(labels), "category", "classification", None)
    return rows.classes[rows.positive]


@pytest.mark.parametrize(
    ("no", "yes"),
    [
        ("notsick", "sick"),
        ("Not Fraud", "Fraud"),
        ("NonSmoker", "Smoker"),
        ("no-recurrence-events", "recurrence-events"),
        ("did not pay", "paid"),
        ("tested_negative", "tested_positive"),
        ("negative", "sick"),
        ("without_mask", "with_mask"),
        ("benign", "malignant"),
        ("No", "Yes"),
    ],
)
def test_a_negated_label_is_not_the_positive_class_however_rare(no, yes):
    assert positive([no, yes, yes]) == positive([no, no, yes]) == yes


@pytest.mark.parametrize("pair", [("north", "south"), ("notice", "letter"), ("no a", "no b"), ("not normal", "normal")])
def test_otherwise_the_rarer_class_is_positive(pair):
    for rare, common in (pair, pair[::-1]):
        assert positive([rare, common, common]) == rare


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (np.linspace(0.1, 12, 90), [-200] * 5),
        (np.linspace(650, 2040, 90), [-200] * 5),
        (np.linspace(-5, 45, 90), [-200] * 5),
        (np.linspace(-30, 30, 90), [-999]),
        (np.linspace(-30, 30, 90).astype(np.float32), np.float32([-999.9] * 2)),
        (np.arange(18, 90), [-1] * 5),
        (np.arange(0, 90), [-1] * 30),
        (np.arange(18, 90), [999] * 2),
        (np.arange(18, 90), [-999, -998, 9999]),
        (np.tile([1, 2, 3, 4, 5], 9), [98, 99, 99]),
        (np.tile([0, 1], 9), [-9] * 2),
    ],
)
def test_codes_are_found_with_their_rows(values, codes):
    expected = pd.Series([str(code) for code in codes]).value_counts().to_dict()
    assert find_missing_codes(pd.Series(np.concatenate([values, codes]))) == expected


@pytest.mark.parametrize("kind", ORDINARY)
def test_ordinary_columns_have_no_code(kind):
    random = np.random.default_rng(0)
    columns = [ORDINARY[kind](random, rows) for rows in (30, 300, 3000) for _ in range(20)]
    assert not any(find_missing_codes(pd.Series(column)) for column in columns)


def with_code(column):
    table = houses()
    table.loc[::20, column] = -200
    return table


def test_a_code_in_the_target_stops_until_it_is_called_missing_or_real():
    with pytest.raises(InputError, match=r"-200 in 6 rows.*missing=-200 .*keep='price'"):
        th.compare(["linear"], with_code("price"), **QUICK)
    for settings, rows in (({"missing": -200}, 114), ({"keep": "price"}, 120)):
        assert th.compare(["linear"], with_code("price"), **QUICK, **settings).to_dict()["n_rows"] == rows


def test_a_code_in_the_target_of_a_final_test_stops_too():
    with pytest.raises(InputError, match="missing=-200"):
        th.compare(["linear"], houses(seed=1), final_test=with_code("price"), **QUICK)


def test_a_code_in_a_feature_is_a_finding_until_it_is_called_missing_or_real():
    (finding,) = th.compare(["linear"], with_code("light"), **QUICK).findings
    assert finding.code == "missing-code" and "-200 in 'light'" in finding.message and "--missing" in finding.remedy
    for settings in ({"missing": -200}, {"keep": "light"}, {"drop": "light"}):
        assert not th.compare(["linear"], with_code("light"), **QUICK, **settings).findings
