"""Learning curves, and importances where the test rows are alike."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

import tracked_harness as th
from tests.report.test_validation import read
from tests.support.tables import customers, houses, saved
from tracked_harness.report.tables.refitted import would_more_data_help
from tracked_harness.study.planning.inputs import Inputs
from tracked_harness.study.reopening.learning_curve import SHARES, training_rows
from tracked_harness.study.reopening.probe import Questions, probe
from tracked_harness.study.reopening.recorded_code import Supplied
from tracked_harness.study.running.observer import Observer


def panel():
    """A column that has one value on each day."""
    random = np.random.default_rng(0)
    table = pd.DataFrame({"day": np.repeat(np.arange(24), 12), "own": random.normal(size=288)})
    table["shared"] = random.normal(size=24)[table.day]
    return table.assign(y=table.own + 3 * table.shared + random.normal(size=288))


def refitted(model, table, importance=False, **settings):
    plan = th.compare({"own": model}, table, target="y", track=False, n_jobs=1, **settings).record.plan
    questions = Questions(importance, False, Supplied(Inputs(table), {"own": model}), not importance)
    return plan, probe(plan, ["own"], questions, Observer())


@pytest.mark.parametrize("splits", [{"time": "day", "horizon": 1}, {"groups": "day", "cv": "loo"}])
def test_a_column_with_one_value_in_each_test_set_has_its_importance(splits):
    losses = refitted(LinearRegression(), panel(), importance=True, **splits)[1].losses["own"]
    assert np.mean(losses["shared"]) > np.mean(losses["own"]) > 0.2


def test_smaller_training_sets_keep_time_groups_and_classes():
    table = panel()
    forward, grouped = (
        th.compare("linear", table, target="y", track=False, **{role: "day"}).record.plan for role in ("time", "groups")
    )
    for plan in (forward, grouped):
        split = plan.splits[-1]
        parts = [training_rows(plan, split, share) for share in SHARES]
        assert [len(part) for part in parts] == pytest.approx([share * split.n_train for share in SHARES], abs=12)
        assert set(parts[0]) < set(parts[1]) < set(parts[2]) < set(parts[3]) == set(split.train)
        assert all(set(table.day[part].value_counts()) == {12} for part in parts)
    latest = training_rows(forward, forward.splits[-1], 0.25)
    assert list(latest) == list(forward.splits[-1].train[-len(latest) :])
    rare = customers().assign(churn=["Yes"] * 6 + ["No"] * 114)
    plan = th.compare("tree", rare, target="churn", cv=3, track=False).record.plan
    assert all(set(rare.churn[training_rows(plan, split, 0.125)]) == {"Yes", "No"} for split in plan.splits)


@pytest.mark.parametrize(("columns", "answer"), [(80, "is still rising"), (1, "is not shown to be rising")])
def test_the_curve_has_scikit_learns_scores_and_says_whether_it_still_rises(columns, answer):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(300, columns))).add_prefix("x")
    y = X.x0 + random.normal(size=300)
    plan, found = refitted(LinearRegression(), X.assign(y=y), cv=5, scoring="mae")
    for share in (0.5, 1):
        pairs = [(training_rows(plan, split, share), split.test) for split in plan.splits]
        theirs = -cross_val_score(LinearRegression(), X, y, cv=pairs, scoring="neg_mean_absolute_error").mean()
        assert found.curves["own"][240 * share] == pytest.approx(theirs)
    assert answer in would_more_data_help(plan, found)


def test_a_size_that_fails_is_left_out_and_nothing_is_claimed():
    def needs_many(train, test):
        assert len(train) > 60
        return [0.0] * len(test)

    plan, found = refitted(needs_many, houses().rename(columns={"price": "y"}), cv=3)
    assert list(found.curves["own"]) == [80] and "cannot be judged" in would_more_data_help(plan, found)


def test_the_report_has_the_curve_and_its_sentence(cli, client):
    th.compare(["linear", "tree"], saved(customers()), target="churn", cv=3, n_jobs=1)
    said = cli("report", "last", "--learning-curve", "-o", "r.html").stderr.strip()
    assert said.startswith("More data") and said in read("r.html").text
    assert read("r.html").find("img", alt="Learning curves")
