import sys

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score

import tracked_harness as th
from tests.support.tables import child, customers, houses, saved
from tracked_harness.outcome.judging import judge
from tracked_harness.outcome.outcome import Claim


def untracked(algorithms, table, y=None, **settings):
    return th.compare(algorithms, table, y, n_jobs=1, track=False, **settings)


def with_live(noise, count=200):
    """Production knows the true relation, up to some noise of its own."""
    table = houses(count)
    return table.assign(live=100 + 20 * table.area - 5 * table.age + np.random.default_rng(1).normal(0, noise, count))


def test_a_weak_champion_is_replaced_and_the_final_test_scores_it_too():
    table = with_live(15)
    study = untracked(["linear", "tree"], table, target="price", champion="live", scoring="mae", final_test=0.3)
    made = study.predictions.query("algorithm == 'champion'")
    assert made.predicted.tolist() == table.live[made.row].tolist()
    assert {"name": "live", "type": "number", "role": "champion"} in study.to_dict()["columns"]
    assert study.verdict.beats_champion and str(study.verdict).startswith("Replace the champion with linear.")
    final = table.iloc[study.record.plan.rows.final_test]
    assert study.final_test.estimates["champion"]["mae"].mean == pytest.approx(abs(final.live - final.price).mean())
    assert "confirms the replacement" in study.final_test.text


def test_a_champion_that_is_not_shown_to_be_beaten_is_kept():
    study = untracked(["linear", "tree"], with_live(0), target="price", champion="live")
    verdict = study.verdict
    assert (verdict.recommended, verdict.beats_champion, verdict.challenger) == ("champion", False, "linear")
    assert str(verdict).startswith("Keep the champion.")


@pytest.mark.slow
def test_one_of_the_algorithms_can_be_the_champion():
    replaced, kept = (
        untracked(["linear", "knn"], houses(300), target="price", champion=name) for name in ("knn", "linear")
    )
    assert str(replaced.verdict).startswith("Replace the champion, knn, with linear.")
    assert str(kept.verdict).startswith("Keep the champion, linear.") and kept.verdict.recommended == "linear"


@pytest.mark.parametrize("form", ["probabilities", "points", "labels", "flags"])
def test_a_classifiers_output_is_taken_in_any_usual_form(form):
    table = customers()
    chance, is_churn = 1 / (1 + np.exp(-table.spend)), table.churn == "Yes"
    forms = {"probabilities": chance, "points": 600 + 50 * table.spend, "flags": (chance > 0.5).astype(int)}
    live = forms.get(form, np.where(chance > 0.5, "yes", "no"))
    study = untracked(["linear"], table.drop(columns="churn"), table.churn, champion=live, cv=3)
    scores, test = study.scores.query("algorithm == 'champion'").iloc[0], study.splits[0].test
    if form != "points":
        assert scores.accuracy == pytest.approx(((chance > 0.5) == is_churn)[test].mean())
    if form in ("probabilities", "points"):
        assert scores.roc_auc == pytest.approx(roc_auc_score(is_churn[test], chance[test])) and scores.accuracy > 0.7


def test_last_weeks_value_serves_for_a_forecast_although_the_first_week_has_none():
    day = np.arange(280)
    table = pd.DataFrame({"day": day, "weekday": [f"d{n % 7}" for n in day]})
    table["units"] = 50 + 10 * (day % 7) + np.random.default_rng(0).normal(0, 4, 280)
    table["last_week"] = table.units.shift(7)
    assert untracked(["linear"], table, target="units", time="day", champion="last_week").verdict.beats_champion
    with pytest.raises(th.InputError, match="no prediction for 7 tested rows"):
        untracked(["linear"], table, target="units", drop="day", cv=5, champion="last_week")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"champion": "lives"}, "Did you mean 'live'"),
        ({"champion": "backwards"}, "lower for 'Yes'"),
        ({"champion": "plan"}, "the classes are 'No', 'Yes'"),
        ({"champion": "live", "scoring": "roc_auc"}, "Give its probabilities"),
        ({"champion": "live", "keep": "live"}, "cannot be kept"),
        ({"champion": "churn"}, "is the target"),
        ({"champion": "linear"}, "no challenger"),
    ],
)
def test_a_champion_that_cannot_be_judged_fairly_is_refused(settings, message):
    table = customers().assign(live=lambda table: table.spend > 0, backwards=lambda table: -table.spend)
    with pytest.raises(th.InputError, match=message):
        untracked(["linear"], table, target="churn", **settings)


@pytest.mark.parametrize(
    "settings",
    [
        *({"cv": name} for name in ("holdout", "kfold", "loo")),
        *({"cv": name, "repeats": 3} for name in ("repeated-holdout", "bootstrap")),
        {"time": "week", "final_test": 0.2},
        {"group": "week", "cv": 4},
    ],
    ids=str,
)
@pytest.mark.slow
def test_everything_together_verifies_and_replays_under_every_strategy(client, settings):
    table = customers(24 if settings.get("cv") == "loo" else 90).assign(
        week=lambda table: table.index // 6,
        size=lambda table: 1 + table.index % 3,
        live=lambda table: table.spend.rank(pct=True),
    )
    terms = {"champion": "live", "weight": "size", "costs": {"fn": 3, "fp": 1}, "segments": "plan"}
    sets = {"a": ["spend"], "b": ["spend", "tenure"]}
    study = th.compare(["naive-bayes"], saved(table), target="churn", feature_sets=sets, n_jobs=1, **terms, **settings)
    assert set(study.leaderboard.status) == {"finished"} and len(study.segments) == 4 * 3
    assert th.verify(study.run_id, "table.csv").problems == ()
    assert {one.outcome for one in th.replay(study.run_id, n_jobs=1).algorithms.values()} == {"identical"}


@pytest.mark.slow
def test_a_registered_champion_is_scored_as_it_is_and_refused_on_its_own_training_rows(cli, client, monkeypatch):
    old, new = houses(150), houses(400, seed=1)
    first = th.compare(["knn"], saved(old, "old.csv"), target="price", cv=5, register="prices")
    client.set_registered_model_alias("prices", "live", 1)
    run = ("-t", "price", "-a", "linear", "--champion", "models:/prices@live")
    for seen in (old, old.assign(extra=new.age[:150]), pd.concat([old, new]), pd.concat([new, old])):
        refusal = cli("run", saved(seen), *run, status=2).stderr
        assert "trained on 150 rows" in refusal and first.run_id in refusal and "'knn'" in refusal
    (study,) = cli("run", saved(new), *run, "-s", "kfold", "--format", "json").objects
    made = th.load(study["run_id"]).predictions.query("algorithm == 'champion'").sort_values("row")
    assert made.predicted.tolist() == th.predict(first.run_id, new).predicted.tolist()
    assert study["champion_source"] == "models:/prices/1"
    assert child(client, study["run_id"], "linear").data.tags["harness.vs_champion"] == "better"

    assert "identical" in str(th.replay("last", trust="models:/prices/1").algorithms["champion"])
    monkeypatch.setitem(vars(sys.modules["mlflow.pyfunc"]), "load_model", None)
    assert "champion: not replayed (loading a model runs its code" in cli("replay", "last", status=1).stdout
    cli("run", "--extend", "last", "-a", "tree")
    assert th.verify("last") and th.load("last").verdict.beats_champion


@pytest.mark.slow
def test_a_model_that_was_registered_without_us_can_be_the_champion(client, tmp_path):
    old, new = houses(seed=1), houses()
    model = LinearRegression().fit(old[["age", "area"]], old.price)
    mlflow.sklearn.save_model(model, tmp_path / "theirs", pip_requirements=[])
    client.create_registered_model("theirs")
    client.create_model_version("theirs", (tmp_path / "theirs").as_uri())
    study = th.compare(["tree"], new, target="price", champion="models:/theirs/1", cv=5, register="theirs")
    made = study.predictions.query("algorithm == 'champion'")
    assert made.predicted.tolist() == pytest.approx(model.predict(new[["age", "area"]].iloc[made.row]))
    assert study.verdict.recommended == "champion" and study.model is None
    with pytest.raises(th.InputError, match="needs no new model"):
        th.refit(study.run_id, new)


@pytest.mark.slow
def test_the_gate_holds_a_challenger_to_its_margin():
    better, equal = (untracked(["linear"], with_live(noise), target="price", champion="live") for noise in (15, 0))
    gain = -better.record.result.entry("linear").vs_champion.gap
    assert better.outcome.passed and passes(better, by=gain / 4) and not passes(better, by=gain)
    assert not equal.outcome.passed and passes(equal, within=2) and not passes(equal, within=0.01)
    assert equal.outcome.reasons == ("champion-not-beaten",)


def passes(study, **margins):
    return judge(study.record, claim=Claim(**margins)).passed


@pytest.mark.slow
def test_without_a_champion_the_gate_needs_the_baseline_beaten_by_an_honest_score():
    assert passes(untracked(["linear"], houses(), target="price"))
    assert not passes(untracked(["linear"], houses(), target="light", drop="price"), within=100)
    copied = untracked(["tree"], pd.concat([houses(), houses()]), target="price", cv=5)
    assert copied.verdict.recommended and (copied.outcome.status, copied.outcome.reasons) == ("unsound", ("inflated",))


@pytest.mark.slow
def test_the_gate_command_prints_one_line_and_fails_an_edited_study(cli, client):
    shown = cli("run", saved(with_live(15)), "-t", "price", "-a", "linear", "-s", "kfold", "--champion", "live").stdout
    assert "Against the champion" in shown
    (line,) = cli("gate", "last", "--by", "1", "--within", "").stdout.splitlines()
    assert line.startswith("PASS: linear is shown to beat the champion by more than 1")
    assert cli("gate", "last", "--by", "50", status=1).stdout.startswith("FAIL")
    assert "Give one of them" in cli("gate", "last", "--by", "1", "--within", "1", status=2).stderr
    client.log_metric(child(client, th.load("last").run_id, "linear").info.run_id, "vs_champion/gap", -99)
    assert "does not verify" in cli("gate", "last", status=1).stdout
