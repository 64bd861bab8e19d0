"""What a study puts in the store for people to read."""

import json
import re
import socket
from pathlib import Path

import pytest
from mlflow.entities import Dataset, DatasetInput

import tracked_harness as th
from tests.support.signed import new_key
from tests.support.tables import child, children, customers, houses, saved
from tracked_harness.record.additions.opening import LONGEST_DESCRIPTION
from tracked_harness.tracking.store import server
from tracked_harness.tracking.store.connection import Store

NOTE = "mlflow.note.content"
EDITED = ("The study's description no longer opens with the recorded verdict and leaderboard.",)


def note_of(client, run_id):
    return client.get_run(run_id).data.tags[NOTE]


def views(client, run_id):
    tags = client.get_experiment(client.get_run(run_id).info.experiment_id).tags
    return {name.rpartition(".")[2]: json.loads(value) for name, value in tags.items() if "sharedViewState" in name}


@pytest.fixture
def study(client):
    return th.compare(["linear", "tree"], saved(customers()), target="churn", cv=5, n_jobs=1)


def test_a_view_goes_and_comes_back_with_its_study(cli, client, study):
    other = th.compare(["knn"], "table.csv", target="churn", cv=5, drop="plan", seed=3, n_jobs=1)
    before = views(client, study.run_id)
    assert before[other.run_id]["name"] == f"{other.run_id[:6]} table · stratified 5-fold · without plan · seed 3"
    assert client.get_run(other.run_id).info.run_name == before[other.run_id]["name"]
    cli("delete", study.run_id)
    assert list(views(client, study.run_id)) == [other.run_id]
    cli("restore", study.run_id)
    assert views(client, study.run_id) == before and th.verify(study.run_id).problems == ()


def test_a_chosen_name_stays_as_it_is_until_it_recurs(client):
    first, second = (th.compare(["linear"], houses(), target="price", cv=3, name="mine") for _ in range(2))
    names = [client.get_run(one.run_id).info.run_name for one in (first, second)]
    assert names == ["mine · 3-fold", f"{second.run_id[:6]} mine · 3-fold"]


def test_a_decision_comes_first_in_the_description_and_cannot_be_hidden_or_forged(cli, client, study, monkeypatch):
    sealed = note_of(client, study.run_id)
    client.set_tag(study.run_id, NOTE, f"{sealed}\n\nAnn: looks fine.")
    th.decide(study.run_id, "linear", "For now")
    first = note_of(client, study.run_id)
    th.decide(study.run_id, "tree", "Easier to explain")
    note = note_of(client, study.run_id)
    head, _, rest = note.partition("\n\n")
    assert "chose tree" in head and "overruling the recommendation (linear): Easier to explain" in head
    assert "For now" not in note and rest == sealed.partition("\n\n")[2] + "\n\nAnn: looks fine."
    monkeypatch.setattr("tracked_harness.report.text.answer.decided", lambda decision: "other words")
    assert th.verify(study.run_id).problems == ()
    for forged in (sealed, rest, first, note.replace("chose tree", "chose linear"), f"**Model:** linear\n{note}"):
        client.set_tag(study.run_id, NOTE, forged)
        assert th.verify(study.run_id).problems == EDITED
    th.decide(study.run_id, "linear")
    assert th.verify(study.run_id).problems == EDITED


def test_other_studies_show_what_was_decided_beside_what_was_recommended(cli, client, study):
    th.decide(study.run_id, "tree", "Easier to explain")
    (listed,) = cli("list", "--format", "json").objects
    assert (listed["recommended"], listed["decided"]) == ("linear", "tree")
    assert cli("list").stdout.split()[-2:] == ["linear", "tree"]
    client.set_tag(study.run_id, "harness.decided", "linear")
    assert "harness.decided" in th.verify(study.run_id).problems[0]


def test_a_full_description_still_takes_a_long_reason_and_loses_nobodys_notes(client, monkeypatch):
    monkeypatch.setattr("tracked_harness.report.runs.notes._LONGEST_LINE", 1_800)  # as two long lines would
    names = {f"a_long_name_for_variant_{n}": lambda train, test: [100 + 20 * row[0] for row in test] for n in range(50)}
    study = th.compare(names, houses(), target="price", cv=3, n_jobs=1)
    client.set_tag(study.run_id, NOTE, note_of(client, study.run_id) + "\n\nmine")
    th.decide(study.run_id, "baseline", "<" * 9000)
    note = note_of(client, study.run_id)
    assert study.seal in note and note.endswith("\n\nmine") and "|" not in note
    client.set_tag(study.run_id, NOTE, note.ljust(LONGEST_DESCRIPTION, "!"))
    th.decide(study.run_id, "baseline", "Short")
    tags = client.get_run(study.run_id).data.tags
    assert tags[tags[NOTE].split()[-1].rstrip(".")].startswith("mine!!!") and "|" in tags[NOTE]
    assert th.verify(study.run_id).problems == ()


def test_a_new_decision_on_a_study_of_the_release_shows_and_verifies(released, cli):
    then = released.studies["first"]
    listed = {one["run_id"]: one["decided"] for one in cli("list", "--format", "json").objects}
    assert listed[then["run_id"]] == "tree"
    assert "viewStateShareKey" not in th.load(then["run_id"]).url
    th.decide(then["run_id"], "linear")
    assert note_of(released.client, then["run_id"]).startswith("**Choose linear.**")
    assert th.verify(then["run_id"], seal=then["seal"]).problems == ()


def test_a_failures_cause_is_on_the_studys_page_and_on_its_own(client):
    study = th.compare({"linear": "linear", "broken": lambda train, test: 1 / 0}, houses(), target="price", cv=3)
    cause = "ZeroDivisionError: division by zero"
    assert cause in note_of(client, study.run_id).partition("|")[0]
    assert child(client, study.run_id, "broken").data.tags[NOTE].startswith(f"**It failed:** {cause}")


def test_colours_stay_through_an_extension_and_people_may_change_them_and_child_descriptions(client):
    def colours(study):
        runs = children(client, study.run_id, "algorithm")
        return {run.info.run_name: run.data.tags["mlflow.runColor"] for run in runs}

    study = th.compare({"mine": "tree", "linear": "linear"}, saved(houses()), target="price", cv=3, n_jobs=1)
    extended = colours(th.compare({"new": "knn"}, extend=study.run_id, n_jobs=1))
    assert colours(study).items() <= extended.items() and len(set(extended.values())) == 4
    lines = study.plot("folds").axes[0].lines
    assert [line.get_color() for line in lines] == [extended[name] for name in study.leaderboard.algorithm]
    for tag in ("mlflow.runColor", NOTE):
        client.set_tag(child(client, study.run_id, "mine").info.run_id, tag, "#123456")
    outcome = th.verify(study.run_id)
    assert outcome.problems == () and "the description of run 'mine'" in outcome.outside_the_seal


def test_a_folds_page_agrees_with_its_name_and_the_datas_hash_finds_it(client):
    study = th.compare(["linear"], houses(), target="price", repeats=3, strategy="repeated-kfold", n_jobs=1)
    fold = child(client, study.run_id, "fold 13")
    assert fold.data.params["fold_number"] == "13" and "Fold 13 of 15: part 3 of repeat 3" in fold.data.tags[NOTE]
    query = f"tags.harness.data = '{study.to_dict()['data_sha256']}' and tags.harness.role = 'fold'"
    assert len(client.search_runs([fold.info.experiment_id], query)) == 15


@pytest.mark.slow
def test_versions_in_the_registry_say_what_they_are(client):
    study = th.compare(["linear", "tree"], saved(customers(300)), target="churn", cv=5, final_test=0.2, register="c")
    th.decide(study.run_id, "tree", "Rules")
    th.refit(study.run_id, register="c")
    first, second = (client.get_model_version("c", number) for number in (1, 2))
    mean = study.leaderboard.set_index("algorithm")["mean"]
    assert f"linear: accuracy {mean.linear:.3f}" in first.description and study.run_id in first.description
    assert f"tree: accuracy {mean.tree:.3f}" in second.description
    assert "60 final test rows" in first.tags["harness.final_test"] and second.tags["harness.algorithm"] == "tree"
    assert second.tags["harness.final_test"] == "not final-tested"
    assert "models:/c/2" in note_of(client, study.run_id).partition("\n\n")[0] and th.verify(study.run_id)
    assert "models:/c/2" in th.load(study.run_id)._repr_html_()


def test_the_link_says_what_to_run_unless_this_stores_ui_is_known_to_be_up(cli, study, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as another_ui:
        monkeypatch.setattr(server, "USUAL_PORT", port := another_ui.getsockname()[1])
        advice, link = cli("show", "last").stdout.splitlines()[-2:]
    assert advice.startswith(f"Port {port} may be showing another store") and f":{port}/" in link
    assert advice.endswith(f"tracked-harness ui {study.run_id[:12]}")
    with Store() as store, server.announced(store, "http://127.0.0.1:5123"):
        assert th.load("last").url.startswith("http://127.0.0.1:5123/#/")
        assert "tracked-harness ui" not in cli("show", "last").stdout
    assert cli("show", "last").stdout.splitlines()[-2].startswith("To open the leaderboard, run")


def test_ui_passes_over_a_stopped_study_and_says_so(cli, client, study):
    stopped = th.compare(["knn"], "table.csv", target="churn", cv=3, n_jobs=1)
    client.set_terminated(stopped.run_id, "KILLED")
    with Store() as store, server.announced(store, "http://127.0.0.1:5123"):
        shown = cli("ui", "--no-browser")
    assert study.run_id in shown.stdout and f"resume {stopped.run_id[:12]}" in shown.stderr


def test_the_threshold_on_top_is_the_one_that_ships_and_a_signature_is_checked_on_request(cli, client):
    study = th.compare(["linear"], saved(customers(300)), target="churn", cv=3, costs={"fn": 5, "fp": 1}, register="c")
    scored = th.predict(study, customers(3000, seed=1))
    lowest = scored.probability_Yes[scored.predicted == "Yes"].min()
    shown = float(re.search(r"with threshold (\d\.\d+)", repr(study))[1])
    assert shown == pytest.approx(lowest, abs=0.003) and f"threshold {shown:.3f}" in note_of(client, study.run_id)
    Path("signers").write_text(new_key("validator"))
    th.decide(study, "linear", sign="validator")
    assert (
        "(signed, not checked)" in th.write_report(study).read_text()
        and "signed" in client.get_model_version("c", 1).description
    )
    assert "(signed by validator@example.com)" in th.write_report(study, signers="signers").read_text()
    assert "print it as PDF" in cli("report", "last", "-o", "x.pdf", status=2).stderr and not Path("x.pdf").exists()


def test_a_forged_score_in_the_dataset_column_is_caught(client, study):
    forged = Dataset("accuracy 0.999", "0.99 to 1", "local", "{}")
    client.log_inputs(child(client, study.run_id, "tree").info.run_id, [DatasetInput(forged)])
    assert "dataset column" in th.verify(study).problems[0]


def test_a_joint_ranking_is_saved_with_one_row_and_one_rank_for_each_algorithm(cli, client):
    settings = {"target": "churn", "cv": 5, "final_test": 0.2, "n_jobs": 1}
    first = th.compare(["linear", "tree"], saved(customers(300)), **settings)
    second = th.compare(["linear"], "table.csv", drop="spend", **settings)
    third = th.compare(["knn"], extend=first.run_id, n_jobs=1)
    ids = [one.run_id for one in (first, second, third)]
    (joint,) = cli("compare", *ids, "--save", "--format", "json").objects
    unsaved = th.compare_studies(ids)
    ranks = {run.info.run_name: run.data.metrics["rank"] for run in children(client, joint["run_id"], "algorithm")}
    assert (
        ranks == dict(zip(unsaved.leaderboard.algorithm, unsaved.leaderboard["rank"], strict=True)) and len(ranks) == 5
    )
    assert joint["verdict"]["text"] == unsaved.verdict.text and joint["run_id"] in views(client, first.run_id)
    assert th.verify(joint["run_id"], "table.csv").problems == () and joint["final_test"]["algorithm"]
    th.decide(joint["run_id"], f"linear ({second.run_id[:8]})", "No spend in production")
    cli("refit", joint["run_id"])
    rows = customers(20).drop(columns="spend")
    assert th.predict(joint["run_id"], rows).predicted.isin(["Yes", "No"]).all()
    assert th.verify(th.compare(["svm"], extend=joint["run_id"], n_jobs=1).run_id).problems == ()
