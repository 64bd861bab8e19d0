"""What the algorithms on one split have in common is made once, and none can spoil it for another."""

from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tracked_harness as th
from tests.support.tables import customers, houses
from tracked_harness.algorithms.adapting.preparing import Preparation
from tracked_harness.algorithms.adapting.view import View

QUICK = {"cv": 2, "n_jobs": 1, "track": False}


def calls_of(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given, **named: calls.append(1) or real(*given, **named))
    return calls


def test_a_split_and_its_inner_splits_are_prepared_once_whatever_stands_between(monkeypatch):
    calls = calls_of(monkeypatch, Preparation, "fit_transform")
    th.compare(["naive-bayes", "boosting", "knn"], customers(), target="churn", threshold="tune", **QUICK)
    together = len(calls)
    calls.clear()
    th.compare(["naive-bayes", "boosting"], customers(), target="churn", threshold="tune", **QUICK)
    assert together == len(calls) >= 2 * (1 + 3)


def test_rows_are_taken_once_for_the_estimators_that_leave_them_alone(monkeypatch):
    X, y = houses().iloc[:, :3].to_numpy() * [1, 50, 1] + 9, houses().price
    alone = th.compare({"knn": KNeighborsRegressor()}, X, y, **QUICK).leaderboard.set_index("algorithm").scores["knn"]
    calls = calls_of(monkeypatch, View, "take")
    field = {"ridge": Ridge(), "spoiler": make_pipeline(StandardScaler(copy=False), LinearRegression())}
    field |= {"in place": LinearRegression(copy_X=False), "knn": KNeighborsRegressor()}
    assert list(th.compare(field, X, y, **QUICK).leaderboard.set_index("algorithm").scores["knn"]) == list(alone)
    calls.clear()
    th.compare([Ridge(), KNeighborsRegressor(), LinearRegression()], X, y, **QUICK)
    assert len(calls) == 2 * 2
