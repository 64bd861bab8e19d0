"""Which rows a saved model was trained on, and which rows it gets."""

import io
import itertools
from dataclasses import replace
from types import SimpleNamespace
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import TimeSeriesSplit

import tracked_harness as th
from tests.support.tables import customers, houses, saved
from tracked_harness.models.training_rows import _digests, fingerprint_file, rows_trained_on
from tracked_harness.record.plan import FINAL
from tracked_harness.spec import parse_spec
from tracked_harness.study.planning.inputs import Inputs
from tracked_harness.study.planning.plan import plan_studies


def planned(table, **settings):
    target = (pd.read_csv(table) if isinstance(table, str) else table).columns[-1]
    spec = parse_spec({"target": target, "algorithms": "tree", "strategy": "holdout"} | settings)
    (design,) = plan_studies(spec, Inputs(table))
    return replace(design, plan=replace(design.plan, info=replace(design.plan.info, token="seeded")))


def recognised(old, new, **settings):
    first, second = planned(old, **settings), planned(new, **settings).dataset
    file = fingerprint_file(first.plan, first.dataset, first.plan.split(FINAL).train)
    return rows_trained_on(file, first.plan, second, np.ones(len(second.frame), bool))


def survey(count, seed, questions):
    """Answers from 0 to 2 that hang together, so rows repeat far more often than independent columns would."""
    random = np.random.default_rng(seed)
    mood = random.normal(size=(count, 1))
    answers = np.digitize(mood + random.normal(0, 0.7, (count, questions)), [-0.5, 0.5])
    return (
        pd.DataFrame(answers).add_prefix("q").assign(stays=np.where(mood[:, 0] > random.normal(size=count), "y", "n"))
    )


@pytest.mark.parametrize("make", [houses, customers])
@pytest.mark.parametrize("shared", [0, 10, 150, 200])
def test_training_rows_are_found_among_others_in_any_order_and_from_a_file(make, shared):
    old = make(200)
    new = pd.concat([old[:shared], make(400, seed=1)], ignore_index=True).sample(frac=1, random_state=0)
    other_form = new[[*reversed(new.columns[:-1]), new.columns[-1]]]
    assert recognised(old, saved(other_form)).tolist() == (new.index < shared).tolist()


def test_the_final_tests_rows_are_no_training_rows():
    marks = recognised(houses(), houses()[::-1], final_test=0.25)
    assert np.flatnonzero(~marks[::-1]).tolist() == planned(houses(), final_test=0.25).plan.rows.final_test.tolist()


@pytest.mark.parametrize("questions", [2, 5, 8, 20])
def test_new_rows_that_repeat_by_nature_are_not_taken_for_training_rows_but_the_same_table_sorted_is(questions):
    old = survey(300, 0, questions)
    assert not any(recognised(old, survey(count, count, questions)).any() for count in (60, 299, 2000))
    assert recognised(old, old.sort_values("q0")).all()


def test_dates_tell_apart_rows_that_would_repeat():
    table = survey(400, 0, 2)
    table.insert(0, "day", pd.date_range("2024-01-01", periods=400))
    marks = recognised(table[:300], table[100:], time="day", strategy="forward")
    assert marks[:200].all() and marks[200:].mean() < 0.6


def test_trying_every_possible_row_does_not_read_the_rows_back():
    old = pd.DataFrame(np.random.default_rng(0).integers(0, 8, (200, 5))).add_prefix("q").assign(y=["a", "b"] * 100)
    design = planned(old)
    held = np.load(io.BytesIO(fingerprint_file(design.plan, design.dataset, design.plan.rows.order)))
    guesses = pd.DataFrame(itertools.product(*[range(8)] * 5, "ab"), columns=old.columns)

    def matches(rows, key):
        return np.isin(_digests(rows, list(old), key) % held["cells"], held["fingerprints"])

    assert matches(old, "seeded").all() and matches(guesses, "seeded").sum() > 50 * len(old)
    assert matches(old, "without the record").mean() == pytest.approx(matches(guesses, "seeded").mean(), abs=0.1)


def test_a_rows_digest_never_changes_since_saved_models_hold_it():
    row = pd.DataFrame({"n": [1.5], "t": ["é"], "d": pd.to_datetime(["2024-03-31"]), "gap": [None], "b": [True]})
    assert _digests(row, list(row), "key").tolist() == [13391897382818394852]


def drifting():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"day": np.arange(300) // 2, "dose": random.normal(size=300)})
    return table.assign(effect=np.linspace(3, 4, 300) * table.dose + random.normal(size=300))


@pytest.mark.parametrize(
    ("settings", "first"),
    [
        ({"cv": "forward", "window": 20}, 200),
        ({"cv": th.Forward(window=20)}, 200),
        ({"cv": TimeSeriesSplit(max_train_size=40)}, 200),
        ({"cv": "forward"}, 0),
    ],
)
def test_the_final_test_is_fitted_on_the_latest_window(settings, first):
    table = drifting()
    same = {"target": "effect", "time": "day", "final_test": 0.2, "prepare": False, "n_jobs": 1, "track": False}
    study = th.compare({"line": LinearRegression()}, table, **same, **settings)
    right = LinearRegression().fit(table[["dose"]][first:240], table.effect[first:240]).predict(table[["dose"]][240:])
    assert study.record.fits["line", FINAL].prediction.values == pytest.approx(right)


def test_a_windowed_model_knows_its_rows_and_is_refused_on_those_alone(client, monkeypatch):
    # The study's token keys the fingerprints, which are so short that under some keys another row matches too.
    monkeypatch.setattr("tracked_harness.study.planning.plan.uuid", SimpleNamespace(uuid4=lambda: UUID(int=1)))
    table, settings = drifting(), {"target": "effect", "n_jobs": 1, "prepare": False}
    study = th.compare({"line": LinearRegression()}, table, time="day", window=20, folds=5, register="dose", **settings)
    right = LinearRegression().fit(table[["dose"]][260:], table.effect[260:]).predict(table[["dose"]])
    assert th.predict(study.run_id, table).predicted.tolist() == pytest.approx(right)
    assert th.verify("models:/dose/1") and th.replay(study.run_id, table, n_jobs=1)
    challenge = {"champion": "models:/dose/1", "cv": 3, "drop": "day", "track": False, "target": "effect"}
    with pytest.raises(th.InputError, match="trained on 40 rows"):
        th.compare(["tree"], table[100:].sort_values("dose"), **challenge)
    assert th.compare(["tree"], table[:260], **challenge).verdict
