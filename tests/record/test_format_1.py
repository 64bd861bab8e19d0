"""What release 0.1.0 stored. The fixtures are never written again: every later release must open them as they are."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from importlib import metadata
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from packaging.version import Version
from sklearn.linear_model import LinearRegression

import tracked_harness as th
from tests.support.tables import ROOT, artifacts, child, children
from tests.support.tampering import NAMED, Tampering
from tracked_harness.record.formats.migrations import upgraded_plan

STUDIES = ("first", "extension", "forward", "bootstrap", "xgboost")


def assert_holds(found, stored, path=""):
    """Everything in `stored` is in `found`, which may have more keys."""
    if isinstance(stored, dict):
        for name, part in stored.items():
            assert_holds(found[name], part, f"{path}/{name}")
    elif isinstance(stored, list):
        for place, pair in enumerate(zip(found, stored, strict=True)):
            assert_holds(*pair, f"{path}/{place}")
    else:
        assert found == stored, path


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_shows_what_it_stored_and_verifies_against_its_seal(released, cli, name):
    then = released.studies[name]
    (now,) = cli("show", then["run_id"], "--format", "json").objects
    assert_holds(now, {key: value for key, value in then.items() if key not in ("url", "plain_url", "model")})
    assert then["verdict"]["text"] in cli("show", then["run_id"]).stdout
    assert (
        now["outcome"]["status"] == th.gate(then["run_id"]).status
        and "not-verified" not in th.gate(then["run_id"]).reasons
    )
    for source in (then["run_id"], th.export(then["run_id"])):
        assert th.verify(source, seal=then["seal"]).problems == ()


def test_verify_says_what_rests_on_the_seal_and_gives_todays_verdict_beside_it(released, cli):
    then = released.studies["first"]
    lines = cli("verify", then["run_id"], "--data", "customers.csv").stdout.splitlines()
    recomputed, sealed = (next(line for line in lines if line.startswith(word)) for word in ("Recomputed", "Unchanged"))
    assert "score on every split" in recomputed and "verdict" not in recomputed
    assert "intervals, gaps and the verdict, since they are from method 1" in sealed
    assert f"The stored verdict: {then['verdict']['text']}" in lines
    assert th.verify(then["run_id"]).todays_verdict.recommended == "linear"


# The others edit files that format 1 lacks, or conclusions that rest on its seal.
@pytest.mark.slow
@pytest.mark.parametrize("change", [name for name in NAMED if name not in ("resealed_index", "resealed_verdict")])
def test_an_edit_is_still_caught(released, cli, change):
    run_id = released.studies["first"]["run_id"]
    released.settle()
    getattr(Tampering(released.client, th.load(run_id)), change)()
    assert NAMED[change] in cli("verify", run_id, status=1).stdout


def test_what_a_colleague_adds_is_outside_the_seal(released):
    run_id = released.studies["first"]["run_id"]
    released.client.log_metric(run_id, "profit", 12)
    released.client.log_param(run_id, "ticket", "42")
    outcome = th.verify(run_id)
    assert outcome and {"the metric 'profit' of the study", "the param 'ticket' of the study"} < {
        *outcome.outside_the_seal
    }


def test_an_edit_to_a_stored_decisions_tag_is_caught(released):
    run_id = released.studies["first"]["run_id"]
    ((name, text),) = [tag for tag in released.client.get_run(run_id).data.tags.items() if " chose " in tag[1][:20]]
    for forged in (text.replace("chose tree", "chose linear"), re.sub(", AGAINST.*?\\)", "", text)):
        released.client.set_tag(run_id, name, forged)
        assert th.verify(run_id).problems == (f"The decision tag '{name}' was changed.",)


def test_a_key_that_has_since_been_renamed_still_verifies_until_its_value_is_edited(released):
    run_id = released.studies["first"]["run_id"]
    with closing(sqlite3.connect("mlflow.db")) as database, database:
        for table in ("metrics", "latest_metrics"):
            database.execute(f"UPDATE {table} SET key = 'earlier_name' WHERE key = 'vs_baseline/gap'")
    assert th.verify(run_id).problems == ()
    released.client.log_metric(child(released.client, run_id, "linear").info.run_id, "earlier_name", 0.77)
    assert "'earlier_name' of run 'linear'" in th.verify(run_id).problems[0]


@pytest.mark.slow
@pytest.mark.parametrize("name", STUDIES)
def test_a_study_replays(released, name):
    outcome = th.replay(released.studies[name]["run_id"], trust="xgboost")
    assert outcome.ok and outcome.verdict_stands, str(outcome)
    assert not any("definition" in change for change in outcome.changes)


@pytest.mark.slow
def test_a_study_extends_with_todays_keys_covering_the_old_ones(released):
    then, client = released.studies["first"], released.client
    study = th.compare(["knn"], extend=then["run_id"])
    assert th.verify(study.run_id).problems == () and th.verify(then["run_id"], seal=then["seal"]).problems == ()
    scores = study.leaderboard.set_index("algorithm").scores
    assert all(scores[row["algorithm"]] == pytest.approx(row["scores"]) for row in then["leaderboard"])
    for name in ("tree", "fold 01"):
        old, new = (child(client, run_id, name).data.metrics.keys() for run_id in (then["run_id"], study.run_id))
        assert old <= new
    assert len(th.compare_studies([released.studies["extension"]["run_id"], study.run_id]).leaderboard) == 6


def ready_to_resume(released):
    # A resume refuses other library versions, and which are installed here is not the point.
    for path in Path().rglob("plan.json"):
        if not path.with_name("manifest.json").exists():
            plan = json.loads(path.read_text())
            versions = plan["environment"]["versions"]
            versions |= {name: metadata.version(name) for name in ("scikit-learn", "numpy", "scipy", "pandas")}
            path.write_text(json.dumps(plan))
    with closing(sqlite3.connect("mlflow.db")) as database, database:
        database.execute("DELETE FROM params WHERE key LIKE 'study.version.%'")
    released.client.set_tag(released.killed, "harness.heartbeat", "0")


@pytest.mark.slow
@pytest.mark.parametrize("journal", ["journal", "another machine"])
def test_a_killed_study_resumes(released, cli, monkeypatch, journal):
    ready_to_resume(released)
    monkeypatch.setenv("TRACKED_HARNESS_JOURNAL", str(Path(journal).resolve()))
    shown = cli("resume", released.killed, "--trust", "stopping").stderr
    assert int(re.search(r"(\d+) fits to make", shown)[1]) <= 3 * 3  # two of the five folds were stored
    assert th.verify(released.killed).problems == () and len(children(released.client, released.killed)) == 5 + 3
    algorithms = {"linear": LinearRegression(), "line": "stopping:line"}
    unbroken = th.compare(algorithms, "houses.csv", target="price", cv=5, track=False).scores
    resumed = th.load(released.killed).scores
    pd.testing.assert_frame_equal(
        *(one.sort_values(["algorithm", "split"], ignore_index=True) for one in (resumed, unbroken))
    )


@pytest.mark.slow
def test_a_study_refits_its_decision_and_its_registered_model_still_predicts(released, monkeypatch):
    then = released.studies["first"]
    saved = th.refit(then["run_id"], register="churn")
    assert (saved.algorithm, saved.registered) == ("tree", "models:/churn/2")
    assert th.verify(then["run_id"], seal=then["seal"]).problems == ()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", released.uri)
    table = pd.read_csv("customers.csv")
    assert (mlflow.pyfunc.load_model(saved.registered).predict(table) == table.churn).mean() > 0.7
    plan = json.loads((artifacts(released.client, then["run_id"]) / "plan.json").read_text())
    if Version(metadata.version("scikit-learn")) >= Version(plan["environment"]["versions"]["scikit-learn"]):
        assert list(mlflow.pyfunc.load_model("models:/churn/1").predict(table)) == released.model


@pytest.mark.parametrize("name", ["classes", "numbers"])
def test_an_export_opens_whole(name):
    export = ROOT / f"tests/fixtures/format_1_{name}.zip"
    study = th.load(export)
    assert th.verify(export).problems == () and study.verdict.recommended == "linear"
    assert study.final_test.algorithm == "linear" and len(study.decisions) == 1
    assert th.replay(export, ROOT / "examples/penguins.csv").verdict_stands


def test_only_our_own_splitters_stratify_is_migrated():
    ours = {"class": "tracked_harness.resampling.strategies:KFold", "params": {"stratify": True}}
    theirs = {"class": "team:Model", "params": {"stratify": True, "cv": ours, "note": '"stratify": true'}}
    flat = {"name": "m", "recipe": theirs, "reference": None, "settings": None, "is_reference": False}
    (migrated,) = upgraded_plan({"format": 1, "spec": {"extend": None}, "algorithms": [flat]})["algorithms"]
    splitter = {"class": "tracked_harness:KFold", "params": {"stratify": None}}
    assert migrated["recipe"]["params"] == theirs["params"] | {"cv": splitter}


def test_the_documented_recipe_recomputes_a_score_with_pandas_alone():
    export = shutil.copy(ROOT / "tests/fixtures/format_1_classes.zip", "study.zip")
    shutil.unpack_archive(export, "study")
    (recipe,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/record.md").read_text(), re.S)
    names = {}
    exec(recipe, names)
    recorded = pd.read_csv("study/scores.csv").groupby("algorithm").accuracy.mean()
    assert "tracked_harness" not in recipe and names["accuracy"].to_dict() == pytest.approx(recorded.to_dict())
    assert names["test_rows"] == th.load(Path(export)).splits[0].test.tolist()
