"""The monthly retrain: only new rows test the champion, and only a pass moves its alias."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from threading import Barrier

import mlflow
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import tracked_harness as th
from tests.support.challenges import challenge, refuted, renewals
from tests.support.signed import new_key
from tests.support.tables import customers, houses, saved
from tracked_harness.tracking.models import aliases

PROD = "models:/sales@prod"


def sales(days, shift_from=None):
    """Ten rows a day. From day `shift_from`, the second column matters too."""
    day = np.arange(days).repeat(10)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(len(day), 3)).round(4), columns=["ads", "rain", "units"])
    table["units"] = (table.units + 3 * table.ads + 4 * table.rain * (day >= (shift_from or days))).round(4)
    return table.assign(day=pd.Timestamp("2026-01-01") + pd.to_timedelta(day, "D"))


def study_of(table, algorithm="least-squares", **settings):
    name = saved(table, f"{len(table)} rows.csv")
    return th.compare([algorithm], name, **{"target": "units", "time": "day", "n_jobs": 1} | settings)


@pytest.fixture
def first(client):
    study = study_of(sales(30), folds=5)
    assert th.promote(study, "sales@prod").moved
    return study


def prod(client):
    return int(client.get_model_version_by_alias("sales", "prod").version)


def test_only_the_rows_after_the_champions_test_it_and_challengers_train_on_all_before(first):
    table = sales(60).sample(frac=1, random_state=0).query("day >= '2026-01-10'").reset_index(drop=True)
    study = study_of(table, champion=PROD)
    tested = np.concatenate([split.test for split in study.splits])
    assert sorted(tested) == table.index[table.day > "2026-01-30"].tolist()
    for split in study.splits:
        assert sorted(split.train) == table.index[table.day < table.day[split.test].min()].tolist()
    assert study.outcome.status == "keep" and th.verify(study) and th.replay(study, trust="models:/sales/1", n_jobs=1)
    with pytest.raises(th.InputError, match="Not yet: 20 rows came after 2026-01-30"):
        study_of(sales(32), champion=PROD)


def test_a_champion_whose_study_had_no_time_is_placed_by_its_rows(client):
    old = th.compare(["linear"], sales(30).drop(columns="day"), target="units", cv=3, register="sales")
    study = study_of(sales(40), champion=old.model.registered, track=False)
    assert min(split.test.min() for split in study.splits) == 300


@pytest.mark.parametrize(("time", "opening", "windows"), [("day", "2026-01-31", 15), ("month", 1, 1)])
def test_test_from_says_where_another_champions_rows_end(time, opening, windows):
    table = sales(60).eval("live = ads")
    table = table if time == "day" else table.drop(columns="day").assign(month=table.index // 300)
    study = study_of(table, champion="live", time=time, test_from=opening, track=False)
    assert (len(study.splits), study.splits[0].test.min(), study.outcome.status) == (windows, 300, "replace")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"test_from": "2025-01-01"}, "nothing to train on"),
        ({"test_from": "2027-01-01"}, "Not yet: 0 rows"),
        ({"test_from": "spring"}, "takes a value like"),
        ({"test_from": "2026-01-20", "time": None, "drop": "day"}, "Name the column"),
        ({"test_from": "2026-01-27", "folds": 8}, "4 new timestamps cannot fill"),
    ],
)
def test_a_test_from_that_cannot_be_met_is_refused(settings, message):
    with pytest.raises(th.InputError, match=message):
        study_of(sales(30), track=False, **settings)


def test_all_rows_trains_on_the_final_test_too_says_so_and_the_next_study_starts_after_it(client):
    table = sales(40)
    study = study_of(table, folds=5, final_test=0.25)
    assert th.promote(study, "sales@prod", all_rows=True)
    line = LinearRegression().fit(table[["ads", "rain"]], table.units)
    assert th.predict(study, table).predicted.tolist() == pytest.approx(line.predict(table[["ads", "rain"]]))
    assert "scores come from before that" in client.get_model_version("sales", 1).description and th.verify(PROD)
    later = study_of(sales(60), champion=PROD, final_test=0.25, track=False)
    assert later.splits[0].test.min() == 400 and later.final_test.n_rows == 50


def test_promote_moves_the_alias_once_and_history_tells_it(client, cli, first):
    kept, better = study_of(sales(50), champion=PROD), study_of(sales(70, 30), champion=PROD)
    assert "Nothing was moved" in cli("promote", kept.run_id, "--to", "sales@prod", status=1).stdout
    (moved,) = cli("promote", better.run_id, "--to", "sales@prod", "--format", "json").objects
    assert (moved["moved"], moved["previous"], moved["version"]) == (True, "models:/sales/1", "models:/sales/2")
    before = client.get_registered_model("sales")
    assert "Already promoted" in cli("promote", better.run_id, "--to", "sales@prod").stdout
    assert client.get_registered_model("sales") == before and prod(client) == 2 and th.verify(PROD)
    assert not th.promote(first, "sales@prod") and prod(client) == 2
    story = [(event.version, event.study, event.status, event.aliases) for event in th.history("sales")]
    assert story == [
        ("models:/sales/1", first.run_id, "choose", ()),
        (None, kept.run_id, "keep", ()),
        ("models:/sales/2", better.run_id, "replace", ("prod",)),
    ]
    assert "Keep the champion (models:/sales/1)" in cli("history", "sales").stdout and kept.run_id in before.description
    assert "no registered model" in cli("history", "sale", status=2).stderr


def test_a_study_that_is_refuted_or_never_met_the_live_version_moves_nothing(client, first):
    overruled = refuted()
    th.decide(overruled, "linear", "We know better.")
    for study in (overruled, challenge()):
        assert not th.promote(study, "sales@prod")
    assert prod(client) == 1 and len(client.search_model_versions()) == 1
    for target in ("sales", "sales@latest", "sales/1", "@prod"):
        with pytest.raises(th.InputError, match="as in churn@prod"):
            th.promote(first, target)


def test_on_the_live_models_own_table_its_algorithm_stands_in_for_it(client):
    table, field = houses(300), {"stump": DecisionTreeRegressor(max_depth=1), "line": LinearRegression()}
    assert th.promote(th.compare({"old": field["stump"]}, table, target="price", cv=5), "sales@prod", table)
    with pytest.raises(th.InputError, match="unfair edge"):
        th.compare(field, table, target="price", cv=5, champion="models:/sales@prod")

    others = [
        (field | {"stump": DecisionTreeRegressor(max_depth=1, min_samples_leaf=99)}, table, {"champion": "stump"}),
        (field, houses(300, seed=1), {"champion": "stump"}),
        (field, table, {"champion": "stump", "drop": "age"}),
        (field, table, {}),
    ]
    for algorithms, data, settings in others:
        refused = th.promote(th.compare(algorithms, data, target="price", cv=5, **settings), "sales@prod", data)
        assert refused.gate.passed and not refused and "did not challenge that version" in str(refused)
    promotion = th.promote(th.compare(field, table, target="price", cv=5, champion="stump"), "sales@prod", table)
    assert (promotion.previous, promotion.version) == ("models:/sales/1", "models:/sales/2")


@pytest.mark.parametrize(
    ("respell", "is_refused"),
    [
        (lambda plans: plans.str.upper(), True),
        (lambda plans: plans.replace({plans[0]: "renamed"}), True),
        (lambda plans: plans.mask(plans.index % 3 == 0, "a new one"), False),
        (lambda plans: plans.astype("category"), False),
    ],
)
def test_a_champion_does_not_lose_for_the_spelling_of_a_category(client, respell, is_refused):
    settings, later = {"target": "churn", "cv": 3, "n_jobs": 1}, customers(200, seed=1)
    th.compare(["linear"], customers(200), register="churn", **settings)
    later, settings = later.assign(plan=respell(later.plan)), settings | {"champion": "models:/churn/1"}
    with pytest.raises(th.InputError, match=r"'plan' has other labels.*keep='plan'") if is_refused else nullcontext():
        assert th.compare(["linear"], later, **settings).verdict.keeps_champion
    assert th.compare(["linear"], later, keep="plan", **settings).run_id


@pytest.mark.parametrize(
    ("factor", "shift", "is_refused"), [(100, 0, True), (0.1, 0, True), (0, 0, True), (2, 50, False)]
)
def test_a_champion_does_not_lose_for_a_change_of_units(client, factor, shift, is_refused):
    settings, later = {"target": "price", "cv": 3, "n_jobs": 1}, houses(200, seed=1)
    th.compare(["least-squares"], houses(200), register="sales", **settings)
    with pytest.raises(th.InputError, match="'age' has numbers of another size") if is_refused else nullcontext():
        th.compare(["tree"], later.assign(age=later.age * factor + shift), champion="models:/sales/1", **settings)


@pytest.mark.parametrize(
    ("live", "later", "moves"),
    [
        ({"threshold": "tune"}, {}, False),
        ({"costs": {"fn": 5, "fp": 1}}, {"threshold": "tune"}, False),
        ({}, {"threshold": 0.7}, False),
        ({}, {"weight": "hours"}, False),
        ({}, {"threshold": "tune"}, True),
        ({"threshold": 0.4}, {"threshold": 0.4}, True),
    ],
)
def test_a_stand_in_must_label_and_weigh_rows_as_the_live_model_does(client, live, later, moves):
    table = renewals(600, 0).drop(columns="live").assign(hours=np.arange(600) % 3 + 1)
    field = {"stump": DecisionTreeClassifier(max_depth=2), "linear": "linear"}

    def promoted(algorithms, **settings):
        settings |= {"target": "renews", "cv": 4, "drop": None if "weight" in settings else "hours"}
        return th.promote(th.compare(algorithms, table, **settings), "renewals@prod", table)

    assert promoted({"stump": field["stump"]}, **live)
    promotion = promoted(field, champion="stump", **later)
    assert promotion.gate.passed and promotion.moved == moves


def test_a_promoted_study_can_go_on_to_its_model_of_all_rows(client):
    study = th.compare(["least-squares"], houses(200), target="price", cv=4, final_test=0.2)
    versions = [th.promote(study, "sales@prod", houses(200), all_rows=all_rows).version for all_rows in (False, True)]
    assert versions == ["models:/sales/1", "models:/sales/2"]
    with pytest.raises(th.InputError, match="not as NoneType"):
        th.promote(None, "sales@prod")


def test_a_classifier_of_a_sparse_matrix_predicts_one(client):
    X, y = sparse.csr_matrix(houses()[["area", "age"]].clip(0)), houses().price > 100
    study = th.compare(["linear"], X, y, cv=4, refit=True)
    served = mlflow.sklearn.load_model(study.model.uri).predict_proba(X)[:, 1]
    assert th.predict(study, X).probability_True.tolist() == pytest.approx(served)


def test_with_signers_only_a_model_that_they_signed_for_goes_live(client):
    Path("signers").write_text(new_key("author") + new_key("validator"))
    table = houses(200)
    study = th.compare(["least-squares"], table, target="price", cv=4, final_test=0.2)
    th.decide(study, "least-squares", sign="author")
    with pytest.raises(th.InputError, match="not saved yet"):
        th.promote(study, "sales@prod", table, signers="signers")
    th.refit(study, table, register="sales")
    assert not th.promote(study, "sales@prod", table, signers="signers").gate.passed
    th.decide(study, "least-squares", sign="validator")
    for demands, message in (({"all_rows": True}, "not saved yet"), ({"min_signers": 2}, "must sign for this model")):
        with pytest.raises(th.InputError, match=message):
            th.promote(study, "sales@prod", table, signers="signers", **demands)
    assert not client.get_registered_model("sales").aliases
    assert [th.promote(study, "sales@prod", signers="signers").moved for _ in range(2)] == [True, False]
    assert th.verify("models:/sales@prod", signers="signers").problems == ()


def test_history_heads_a_version_with_its_own_evidence_whatever_was_decided_since(client):
    study = th.compare(["least-squares", "tree"], houses(), target="price", cv=4)
    th.promote(study, "sales@prod", houses())
    th.decide(study, "tree", "Easier to explain")
    (event,) = th.history("sales")
    lines = event.text.splitlines()
    assert lines[0] == "Choose least-squares." and lines[-1].startswith("Since:") and "chose tree" in lines[-1]


def test_predict_takes_the_alias_whatever_study_came_last(client, cli):
    table = houses()
    th.promote(th.compare(["least-squares"], table, target="price", cv=3), "sales@prod", table)
    th.compare(["tree"], table, target="price", cv=3, refit=True)
    assert "least-squares (models:/sales/1)" in cli("predict", "models:/sales@prod", saved(table), "-o", "a.csv").stdout
    served = mlflow.pyfunc.load_model(th.load(th.history("sales")[0].study).models[0].uri)
    assert pd.read_csv("a.csv").predicted.tolist() == pytest.approx(served.predict(table.drop(columns="price")))
    assert (
        "no model 'models:/sales@test'" in cli("predict", "models:/sales@test", "table.csv", "-o", "b", status=2).stderr
    )


def test_of_two_promotions_at_once_one_wins(client, first, monkeypatch):
    rivals = [study_of(sales(70, 30), name, champion=PROD) for name in ("linear", "least-squares")]
    for study in rivals:
        th.refit(study, register="sales")
    together, move = Barrier(2), aliases.move_alias
    monkeypatch.setattr(aliases, "move_alias", lambda *arguments: (together.wait(120), move(*arguments))[1])
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda study: th.promote(study, "sales@prod"), rivals))
    (winner,) = filter(None, results)
    assert {one.version for one in results} == {winner.version} == {f"models:/sales/{prod(client)}"}


KILLED = """
import os, sys, mlflow, tracked_harness as th
setattr(mlflow.MlflowClient, sys.argv[2], lambda *arguments, **keywords: os._exit(9))
th.promote(sys.argv[1], "sales@prod")
"""


@pytest.mark.parametrize("call", ["create_model_version", "set_registered_model_alias", "delete_registered_model_tag"])
def test_a_killed_promotion_can_be_run_again(client, first, monkeypatch, call):
    study = study_of(sales(70, 30), champion=PROD)
    assert subprocess.run([sys.executable, "-c", KILLED, study.run_id, call]).returncode == 9
    monkeypatch.setattr(aliases, "TURN_SECONDS", 4)
    assert th.promote(study, "sales@prod") and prod(client) == 2 and th.verify(PROD).problems == ()
    assert "harness.promoted.prod" in client.get_model_version("sales", 2).tags
