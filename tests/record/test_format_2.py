"""What release 0.2.0 stored. The fixture is never written again: every later release must open it as it is."""

import pytest

import tracked_harness as th
from tests.record.test_format_1 import assert_holds, ready_to_resume

# What a person would say of each, from how the fixture's tables were made.
OUTCOMES = {
    "first": ("unsound", "not-final-tested"),  # its decision chose what the final test had not scored
    "extension": ("refuted", "rejected"),  # the decision on its parent had passed over the algorithm that it chooses
    "forward": ("undecided", "baseline-not-beaten"),  # five windows are too few for the test that allows for drift
    "bootstrap": ("choose", "beats-baseline"),
    "xgboost": ("choose", "beats-baseline"),
    "refuted": ("refuted", "final-test-refutes"),
    "refuted by segment": ("refuted", "final-test-refutes"),  # that release dropped the final test, but kept its fits
    "comparison": ("unsound", "not-final-tested"),
    "replacing": ("unsound", "weak-champion"),  # at these costs, being right 7 times in 10 is no gain
    "against a model": ("unsound", "weak-champion"),
    "race": ("choose", "beats-baseline"),
}


def test_every_study_shows_what_it_stored_verifies_and_has_an_outcome(format_2, cli):
    assert format_2.studies.keys() == OUTCOMES.keys()
    found = {}
    for name, then in format_2.studies.items():
        (now,) = cli("show", then["run_id"], "--format", "json").objects
        assert_holds(
            now, {key: value for key, value in then.items() if key not in ("url", "plain_url", "other_studies")}
        )
        gate = th.gate(then["run_id"], seal=then["seal"])
        assert (gate.status, list(gate.reasons)) == (now["outcome"]["status"], now["outcome"]["reasons"])
        found[name] = gate.status, gate.reasons[0]
    assert found == OUTCOMES


@pytest.mark.parametrize("name", ["refuted", "refuted by segment", "replacing"])
def test_an_export_verifies_replays_and_extends(format_2, name):
    export = f"{name}.zip"
    assert th.verify(export).problems == () and th.load(export).outcome.status == OUTCOMES[name][0]
    assert th.replay(export, n_jobs=1).ok
    extended = th.compare(["naive-bayes"], extend=export, accept={"weak-champion": "It is."}, n_jobs=1)
    assert th.verify(extended).problems == () and th.gate(extended).passed == (name == "replacing")


@pytest.mark.parametrize("name", ["first", "extension", "forward", "bootstrap", "xgboost", "comparison", "race"])
def test_a_study_replays(format_2, name):
    replay = th.replay(format_2.studies[name]["run_id"], trust="xgboost", n_jobs=1)
    assert replay.ok and replay.verdict_stands, str(replay)


def test_signatures_and_models_still_hold_and_a_new_decision_and_model_join_them(format_2):
    run_id = format_2.studies["replacing"]["run_id"]
    assert th.verify(run_id, signers="allowed_signers") and th.verify("models:/left/1", signers="allowed_signers")
    th.decide(run_id, "tree", "Rules are easier to explain.")
    assert th.refit(run_id, register="left").registered == "models:/left/2" and th.verify(run_id).problems == ()
    assert th.refit(format_2.studies["first"]["run_id"]).algorithm == "tree"


def test_a_killed_study_resumes(format_2, cli):
    ready_to_resume(format_2)
    cli("resume", format_2.killed, "--trust", "stopping")
    assert th.gate(format_2.killed).passed
