"""The gate passes, and a model ships, only where the whole record says so."""

import logging
from pathlib import Path

import mlflow
import pandas as pd
import pytest
import yaml
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import tracked_harness as th
from tests.support.challenges import challenge, leaking, refuted, renewals
from tests.support.tables import child, houses, saved

NOTE = "mlflow.note.content"


def said(study):
    outcome = study.outcome
    return outcome.status, outcome.algorithm, outcome.objections


def test_each_status_follows_from_its_evidence():
    assert said(challenge(track=False)) == ("replace", "linear", ())
    assert said(challenge(track=False, champion=None, drop="live")) == ("choose", "linear", ())
    assert said(challenge(track=False, live=0.97)) == ("keep", "linear", ("champion-not-beaten",))
    noise = renewals(200, 0, informative=False).drop(columns="live")
    undecided = th.compare(["linear"], noise, target="renews", cv=4, track=False)
    assert said(undecided) == ("undecided", None, ("baseline-not-beaten",))
    assert said(refuted(track=False)) == ("refuted", "linear", ("final-test-refutes",))
    assert said(leaking(track=False)) == ("unsound", "linear", ("inflated",))


def test_a_final_test_that_confirms_passes_and_one_that_the_challenger_crashes_on_does_not():
    assert challenge(later=renewals(200, 1), track=False).outcome.reasons == ("beats-champion",)
    past, later = renewals(300, 0).assign(shop=["north", "south"] * 150), renewals(100, 1).assign(shop="web")
    strict = make_column_transformer((OneHotEncoder(), ["shop"]), remainder="passthrough")
    algorithms = {"strict": make_pipeline(strict, LogisticRegression())}
    study = th.compare(algorithms, past, target="renews", champion="live", final_test=later, cv=4, track=False)
    assert said(study) == ("unsound", "strict", ("final-test-failed",))


def test_a_champion_that_only_guesses_makes_the_outcome_unsound_until_that_is_accepted():
    assert said(challenge(live=0.52, track=False)) == ("unsound", "linear", ("weak-champion",))
    accepted = challenge(live=0.52, track=False, accept={"weak-champion": "Production is a coin toss."})
    assert accepted.outcome.reasons == ("beats-champion", "finding-accepted")


@pytest.mark.parametrize(("informative", "status"), [(True, "replace"), (False, "refuted")])
def test_a_margin_is_held_against_the_final_rows_too(client, informative, status):
    study = challenge(live=0.93, later=renewals(200, 1, 0.93, informative))
    assert study.outcome.status == "keep" and "linear" in study.final_test.estimates
    assert th.gate(study, within=0.08).status == status
    if informative:
        assert th.refit(study, within=0.08).algorithm == "linear" and len(th.predict(study, "later.csv")) == 200
    else:
        with pytest.raises(th.InputError, match="refuted"):
            th.refit(study, within=0.08)


def test_no_extension_or_comparison_undoes_a_final_test(client):
    study = refuted()
    without_final_test = challenge()
    heirs = [
        th.compare(extend=study, segments="age", n_jobs=1),
        th.compare(extend=study, champion="live", n_jobs=1),
        th.compare(["tree"], extend=study, scoring="f1", rule="best", n_jobs=1),
        th.compare_studies([study, without_final_test], save=True),
        th.compare_studies([without_final_test, study], save=True),
    ]
    heirs.append(th.compare(extend=heirs[-1], segments="age", n_jobs=1))
    for heir in heirs:
        assert (th.gate(heir).status, th.gate(heir).reasons[0]) == ("refuted", "final-test-refutes")


def test_a_comparison_keeps_a_final_test_that_confirmed_and_ships_and_replays(client):
    first, second = (challenge([name], later=renewals(200, 1)) for name in ("tree", "linear"))
    joint = th.compare_studies([first, second], save=True)
    assert joint.final_test.estimates["linear"] == second.final_test.estimates["linear"]
    assert th.gate(joint).passed and th.refit(joint).algorithm == "linear"
    assert {one.outcome for one in th.replay(joint, n_jobs=1).algorithms.values()} == {"identical"}


def test_a_comparison_replays_namesakes_with_the_seeds_and_columns_that_each_had(client):
    saved(houses().assign(fold=lambda table: table.index % 4))
    settings = {"target": "price", "splits": "fold", "n_jobs": 1}
    forest = {"forest": {"use": "forest", "params": {"n_estimators": 5}}}
    studies = [th.compare(forest, "table.csv", **settings, **own) for own in ({}, {"seed": 1}, {"drop": "age"})]
    replay = th.replay(th.compare_studies(studies, save=True), n_jobs=1)
    assert len(replay.algorithms) == 4 and {one.outcome for one in replay.algorithms.values()} == {"identical"}


def test_a_rejection_stands_through_an_extension_and_a_new_name_until_someone_decides_again(client):
    study = challenge()
    th.decide(study, "champion", "The column calls is not there when we predict.")
    assert th.gate(study).reasons == ("rejected",)
    renamed = th.compare({"afresh": "linear"}, extend=study, n_jobs=1)
    assert said(renamed) == ("refuted", "afresh", ("rejected",))
    with pytest.raises(th.InputError, match="say why"):
        th.decide(renamed, "afresh")
    th.decide(renamed, "afresh", "It is there now.")
    assert th.gate(renamed).passed and not th.gate(study).passed


def test_after_an_override_the_gate_judges_what_refit_ships(client):
    study = challenge({"linear": "linear", "stump": DecisionTreeClassifier(max_depth=1)}, live=0.82)
    th.decide(study, "stump", "One rule is easier to explain.")
    gate = th.gate(study)
    assert (gate.passed, gate.algorithm, th.refit(study).algorithm) == (False, "stump", "stump")


def test_a_refuted_model_ships_only_on_a_decision_with_a_reason_and_then_says_so(client, caplog):
    with caplog.at_level(logging.WARNING, "tracked_harness"):
        study = refuted(register="renewals")
    assert study.model is None and not client.search_registered_models() and "final test shows" in caplog.text
    assert child(client, study.run_id, "linear").data.params["harness.standing"].startswith("REFUTED")
    for step in (lambda: th.refit(study), lambda: th.decide(study, "linear")):
        with pytest.raises(th.InputError, match="refuted"):
            step()
    th.decide(study, "linear", "That month was a strike.")
    model = th.refit(study, register="renewals")
    version = client.get_model_version("renewals", 1)
    assert version.description.startswith("**Refuted: do not ship linear.**")
    assert "That month was a strike" in version.tags["harness.overruled"]
    folder = Path(client.get_logged_model(model.uri.removeprefix("models:/")).artifact_location.removeprefix("file://"))
    assert "That month was a strike" in yaml.safe_load((folder / "MLmodel").read_text())["metadata"]["overruled"]
    assert not th.gate(study) and th.verify(study)


def test_a_finding_can_be_accepted_before_or_after_and_every_page_then_gives_the_reason(client, cli):
    reason = "Receipts are known a week ahead"
    before = leaking(accept={"near-perfect": reason})
    after = leaking()
    assert (
        not th.gate(after)
        and "no finding 'near-prefect'" in cli("decide", "last", "--accept", "near-prefect=x", status=2).stderr
    )
    cli("decide", "last", "--accept", f"near-perfect={reason}")
    for study in (before, after):
        assert th.gate(study).reasons == ("beats-baseline", "finding-accepted")
        pages = (cli("show", study.run_id).stdout, th.write_report(study).read_text(), repr(th.load(study)))
        assert all(
            reason in page for page in (*pages, client.get_run(study.run_id).data.tags[NOTE].partition("\n\n")[0])
        )
    assert th.gate(th.compare(["tree"], extend=after, n_jobs=1))
    wider = saved(pd.read_csv("leaking.csv", dtype=str).assign(shop=["north", "south", "web"] * 400))
    assert "inflated" in th.gate(th.compare(["tree"], wider, extend=after, n_jobs=1)).reasons


@pytest.mark.parametrize("accept", [{"near-perfect": " "}, {"no-such-code": "why"}])
def test_an_acceptance_needs_a_known_code_and_a_reason(accept):
    with pytest.raises(th.InputError):
        challenge(track=False, accept=accept)


def register_lines(client, tmp_path):
    """Version 1 knows one column, and version 2 both."""
    old = houses(seed=5)
    client.create_registered_model("prices")
    for columns in (["age"], ["area", "age"]):
        folder = tmp_path / "-".join(columns)
        mlflow.sklearn.save_model(LinearRegression().fit(old[columns], old.price), folder, pip_requirements=[])
        client.create_model_version("prices", folder.as_uri())


def test_a_champion_given_by_alias_must_still_be_the_version_that_the_study_met(client, tmp_path):
    register_lines(client, tmp_path)
    client.set_registered_model_alias("prices", "live", 1)
    accept = {"weak-champion": "It is."}
    study = th.compare(["linear"], saved(houses()), target="price", cv=4, champion="models:/prices@live", accept=accept)
    export = th.export(study)
    th.decide(study, "linear", "Agreed, before anything moved.")
    assert th.gate(study) and th.gate(export)
    client.set_registered_model_alias("prices", "live", 2)
    for source in (study, export, th.compare(["tree"], extend=study, n_jobs=1)):
        assert th.gate(source).reasons[0] == "champion-replaced"
    with pytest.raises(th.InputError, match="models:/prices/2 now"):
        th.refit(study)
    client.delete_registered_model_alias("prices", "live")
    assert th.load(study).outcome.status == "unsound"


def test_the_gate_names_its_study_and_last_is_never_another_accounts(client, cli, monkeypatch):
    study = challenge()
    (gate,) = cli("gate", "last", "--format", "json").objects
    wanted = {"run_id": study.run_id, "passed": True, "status": "replace", "algorithm": "linear"}
    assert wanted.items() <= gate.items() and gate["reasons"] == ["beats-champion"]
    assert study.run_id in cli("gate", "last").stdout
    monkeypatch.setenv("LOGNAME", "a-colleague")
    assert study.run_id[:12] in cli("gate", "last", status=2).stderr


def test_a_study_brings_its_own_store_along(tmp_path, client):
    (tmp_path / "mlflow.db").rename(tmp_path / "other.db")
    study = challenge(tracking_uri="sqlite:///other.db")
    assert th.gate(study) and th.verify(study) and th.gate(th.load(th.export(study)))
    with pytest.raises(th.InputError, match="in no store"):
        th.gate(challenge(track=False))


def test_a_rejection_reaches_the_studies_that_were_built_on_it_before_and_after(client, cli):
    parent = challenge(champion=None, drop="live")
    child = th.compare(["tree"], extend=parent, n_jobs=1)
    joint = th.compare_studies([parent, child], save=True)
    assert all(th.gate(one).passed and th.gate(one).algorithm == "linear" for one in (child, joint))

    th.decide(parent, "baseline", "linear must not ship")
    cli("delete", parent.run_id)
    grandchild = th.compare(["knn"], extend=child, n_jobs=1)
    for study in (child, joint, grandchild):
        assert th.gate(study).reasons[0] == "rejected" and th.load(study).outcome.status == "refuted"
        assert not th.promote(study, "renewals@prod") and th.verify(study).problems == ()
        with pytest.raises(th.InputError, match=f"rejected linear .in study {parent.run_id[:6]}"):
            th.refit(study)
    assert th.gate(th.export(grandchild)).status == "refuted"
    th.decide(child, "linear", "The objection has been met")
    assert th.gate(child).passed and not th.gate(joint).passed
