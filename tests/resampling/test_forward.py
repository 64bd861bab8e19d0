"""Forward windows, and a final test from a date."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import TimeSeriesSplit

import tracked_harness as th
from tracked_harness.report.tables.methods import periods


def run(days, zone=None, **settings):
    x, noise = np.random.default_rng(0).normal(size=(2, days))
    table = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=days, tz=zone), "x": x, "y": 3 * x + noise})
    exact = {"exact": lambda train, test: [3 * row[0] for row in test]}
    return th.compare(exact, table, target="y", n_jobs=1, track=False, **({"time": "day"} | settings))


@pytest.mark.parametrize(("days", "windows"), [(60, 5), (96, 8), (150, 10), (240, 10), (730, 20)])
def test_there_are_as_many_windows_as_the_rows_allow(days, windows):
    splits = run(days).splits
    assert len(splits) == windows and len(splits[0].train) >= days // 6 and splits[-1].test[-1] == days - 1


def test_a_horizon_is_scikit_learns_test_size():
    expected = TimeSeriesSplit(20, test_size=7, gap=2).split(np.empty(300))
    for split, (train, test) in zip(run(300, horizon=7, gap=2).splits, expected, strict=True):
        assert np.array_equal(split.train, train) and np.array_equal(split.test, test)


@pytest.mark.parametrize(("opening", "zone"), [(date(2020, 4, 1), None), ("2020-04-01T00:00+09:00", "Asia/Tokyo")])
def test_a_final_test_begins_on_its_date(opening, zone):
    study = run(121, zone, final_test=opening)
    assert study.final_test.n_rows == 30 and study.splits[-1].test[-1] == 90


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"horizon": 60}, "horizon="),
        ({"final_test": "2021-01-01"}, "2020-01-01 to 2020-02-29"),
        ({"final_test": "01/02/2020"}, "2024-03-31"),
        ({"final_test": "2020-02-01", "time": None}, "time="),
    ],
)
def test_what_cannot_be_met_is_refused_with_the_remedy(settings, message):
    with pytest.raises(th.InputError, match=message):
        run(60, **settings)


def test_the_report_gives_the_window_that_the_final_fit_was_trained_on():
    days, random = pd.date_range("2024-01-01", periods=100), np.random.default_rng(0)
    table = pd.DataFrame({"day": days, "x": random.normal(size=100), "y": random.normal(size=100)})
    settings = {"time": "day", "window": 30, "folds": 3, "final_test": "2024-03-21"}
    study = th.compare(["least-squares"], table, target="y", track=False, n_jobs=1, **settings)
    assert periods(study.record.plan).rows[-1] == ["final", "2024-02-20 to 2024-03-20", "2024-03-21 to 2024-04-09"]
