import hashlib
import json
import zipfile
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

import tracked_harness as th
from tests.support.tables import ROOT, artifacts, child, customers, houses, saved
from tests.support.tampering import NAMED, NAMED_BY_SIGNERS, NAMED_WITH_A_MODEL, OUTSIDE_THE_SEAL, SignedTampering
from tracked_harness.tracking.layout import differences


@pytest.mark.parametrize(("change", "named"), (NAMED | NAMED_WITH_A_MODEL).items(), ids=lambda text: text[:30])
def test_verify_names_each_change(cli, study, change, named):
    getattr(SignedTampering(study.client, study), change)()
    assert named in cli("verify", study.run_id, status=1).stdout


@pytest.mark.parametrize("change", NAMED_BY_SIGNERS)
def test_a_forgery_that_agrees_with_itself_fails_against_the_signers(study, change):
    getattr(SignedTampering(study.client, study), change)()
    unaided = th.verify(study.run_id)
    assert unaided.problems == () and any("--signers" in gap for gap in unaided.not_checked)
    assert NAMED_BY_SIGNERS[change] in th.verify(study.run_id, signers="signers").problems[0]


def test_peoples_own_notes_tags_and_files_are_no_fault_and_are_named_as_outside_the_seal(cli, study):
    assert len(th.verify(study.run_id).outside_the_seal) == 1  # what no record ever covers
    tampering = SignedTampering(study.client, study)
    for change in OUTSIDE_THE_SEAL:
        getattr(tampering, change)()
    shown = cli("verify", study.run_id, "--seal", study.seal, "--data", "table.csv", "--signers", "signers").stdout
    (outside,) = (line for line in shown.splitlines() if line.startswith("Outside the seal"))
    assert [named for named in OUTSIDE_THE_SEAL.values() if named not in outside] == []


def test_past_the_limit_the_earlier_values_of_folds_are_named_as_outside_the_seal(study, monkeypatch):
    monkeypatch.setattr(differences, "_MOST_HISTORIES", 12)  # two of the six folds
    (named, _) = th.verify(study.run_id).outside_the_seal
    assert named.startswith("the earlier values of the metrics of run 'fold") and named.endswith("3 other runs")


@pytest.mark.parametrize(
    "settings",
    [
        *({"cv": name} for name in ("holdout", "kfold", "loo")),
        *({"cv": name, "repeats": 3} for name in ("repeated-holdout", "repeated-kfold", "bootstrap")),
        {"time": np.arange(30) // 2, "final_test": 0.2},
        {"cv": "holdout", "groups": np.arange(30) // 2},
    ],
    ids=lambda settings: str(settings)[:30],
)
@pytest.mark.parametrize("table", [customers(30), houses(30)], ids=["classes", "numbers"])
def test_an_untouched_study_verifies_under_every_strategy(client, table, settings):
    run_id = th.compare(["linear"], table, target="last", **settings).run_id
    assert th.verify(run_id).problems == ()


def test_a_rewrite_of_the_whole_record_shows_only_against_a_kept_seal(cli, study):
    forged = th.export(study.other)
    assert "--seal" in cli("verify", forged).stdout
    assert "that you kept" in cli("verify", forged, "--seal", study.seal, status=1).stdout


def test_verify_says_which_columns_changed(cli, study):
    customers().to_csv("resaved.tsv", sep="\t", index=False)
    assert "same table in a file with other bytes" in cli("verify", "last", "--data", "resaved.tsv").stdout
    assert "byte for byte" in cli("verify", "last", "--data", "table.csv").stdout
    edited = customers().assign(spend=lambda table: table.spend.mask(table.index == 5, 9), extra=1).drop(columns="plan")
    shown = cli("verify", "last", "--data", saved(edited, "edited.csv"), status=1).stdout
    assert all(
        part in shown
        for part in ("changed in the data: 'spend'", "missing in the data: 'plan'", "new in the data: 'extra'")
    )


def test_the_files_hash_is_that_of_its_bytes_before_they_are_unpacked():
    packed = Path(saved(houses(), "houses.csv.gz"))
    data = th.compare(["linear"], packed, target="price", cv=2, track=False).record.plan.info.data
    assert data.file_sha256 == hashlib.sha256(packed.read_bytes()).hexdigest()


@pytest.mark.parametrize("first", [True, False])
def test_verify_says_what_it_could_not_recompute_and_still_holds_it_against_the_record(client, first):
    scoring = [th.metric(lambda actual, made: np.abs(actual - made).max(), name="worst"), "mae"][:: 1 if first else -1]
    study = th.compare(["linear"], houses(), target="price", cv=5, scoring=scoring, final_test=0.2)
    outcome = th.verify(study.run_id)
    assert outcome and any("'worst'" in line and ("verdict" in line) == first for line in outcome.not_checked)
    client.log_metric(child(client, study.run_id, "fold 01").info.run_id, "worst/linear", 0)
    assert "worst/linear" in th.verify(study.run_id).problems[0]


def test_a_decision_that_was_stopped_before_its_tag_is_mended_by_the_next(cli, client, monkeypatch):
    th.compare(["linear"], customers(), target="churn", cv=3)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(type(client), "log_batch", Mock(side_effect=KeyboardInterrupt))
        th.decide("last", "linear", "First try")
    assert "has yet to show" in cli("verify", "last").stdout
    cli("decide", "last", "--choose", "linear", "--reason", "Second try")
    assert "decisions (2)" in cli("verify", "last").stdout
    assert sum(name.startswith("harness.decision.") for name in client.get_run(th.load("last").run_id).data.tags) == 2


def test_a_decision_is_refused_and_leaves_nothing_or_is_accepted_and_stands(study, monkeypatch, caplog):
    refusal = Mock(side_effect=OSError("No space left"))
    with monkeypatch.context() as patch, pytest.raises(th.HarnessError):
        patch.setattr(Path, "replace", refusal)
        th.decide(study.run_id, "tree", "Never stored")
    assert len(th.load(study.run_id).decisions) == 1 and "yet to show" not in str(th.verify(study.run_id))
    th.decide(study.run_id, "tree", b"Caf\xe9".decode(errors="surrogateescape"))
    assert th.verify(study.run_id) and not caplog.text
    monkeypatch.setattr(type(study.client), "log_batch", refusal)
    th.decide(study.run_id, "linear")
    assert "may lag" in caplog.text and len(th.load(study.run_id).decisions) == 3 and th.verify(study.run_id)
    study.client.set_tag(study.run_id, "harness.decided", "baseline")
    assert "'harness.decided'" in th.verify(study.run_id).problems[0]


def test_decisions_add_up_and_one_against_the_recommendation_needs_a_reason(cli, client):
    study = th.compare(["linear", "tree"], customers(), target="churn", cv=6, scoring="accuracy")
    assert "--reason" in cli("decide", "last", "--choose", "tree", status=2).stderr
    cli("decide", "last", "--choose", "linear")
    cli("decide", "last", "--choose", "tree", "--reason", "Rules are easier to explain.")
    export = cli("export", "last").stdout.strip()
    for source in ("last", export):
        first, second = th.load(source).decisions
        assert (first.against_recommendation, second.against_recommendation, second.seal) == (False, True, study.seal)
        assert "AGAINST the recommendation (linear): Rules are" in cli("show", source).stdout
        assert "decisions (2)" in cli("verify", source).stdout
    tags = client.get_run(study.run_id).data.tags
    assert sum("chose" in value for name, value in tags.items() if name.startswith("harness.decision")) == 2
    assert "exists" in cli("export", "last", status=2).stderr


def test_other_studies_of_the_data_are_listed_even_when_deleted(cli, client):
    study = th.compare(["linear", "tree"], saved(customers()), target="churn", cv=3)
    cli("delete", study.run_id)
    elsewhere = th.compare(["knn"], "table.csv", target="churn", cv=3, random_state=1, experiment="scratch")
    client.delete_experiment(client.get_run(elsewhere.run_id).info.experiment_id)
    th.compare(["linear"], houses(), target="price", cv=3)
    lucky = th.compare(["linear"], "table.csv", target="churn", cv=3, random_state=2)
    sentence = "2 other studies of this data (2 deleted), which ran 3 algorithms in all. With this one, 3 seeds"
    assert sentence in cli("show", "last").stdout and sentence in cli("show", th.export("last")).stdout
    assert sentence in (artifacts(client, lucky.run_id) / "report.html").read_text()


@pytest.mark.parametrize("tag", ["harness.data", "harness.role"])
def test_removing_a_tag_does_not_hide_a_study_from_what_else_was_tried(study, tag):
    study.client.delete_tag(study.run_id, tag)
    (other,) = th.load(study.other).other_studies
    assert (other.run_id, other.deleted) == (study.run_id, False)


def repacked(export, changes):
    """`changes` gives each file's new content, or None to leave it out."""
    with zipfile.ZipFile(export) as archive:
        files = {name: archive.read(name) for name in archive.namelist()} | changes
    with zipfile.ZipFile("repacked.zip", "w") as archive:
        for name, content in files.items():
            if content is not None:
                archive.writestr(name, content)
    return "repacked.zip"


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"other_studies.json": "[]"}, "other_studies.json was changed in the export"),
        ({"other_studies.json": None}, "other_studies.json is missing from the export"),
        ({"other_studies.json": None, "export.json": None}, "export.json is missing"),
        ({"export.json": "{}"}, "export.json cannot be read"),
        ({"report_final.html": "All is well."}, "report_final.html was added to the export"),
    ],
)
def test_an_edited_export_neither_verifies_nor_shows(cli, study, changes, named):
    edited = repacked(th.export(study.run_id), changes)
    assert named in cli("verify", edited, status=1).stdout and named in cli("show", edited, status=1).stderr


def test_an_export_whose_list_was_rewritten_fails_its_kept_hash_and_a_decision_still_knows_the_study(cli, study):
    kept = cli("export", study.run_id, "-o", "study.zip").stderr.split()[-1]
    assert "the export's hash that you kept" in cli("verify", "study.zip", "--seal", kept).stdout
    contents = json.loads(zipfile.ZipFile("study.zip").read("export.json"))
    contents["files"]["other_studies.json"] = hashlib.sha256(b"[]").hexdigest()
    forged = repacked("study.zip", {"other_studies.json": "[]", "export.json": json.dumps(contents)})
    assert "that you kept" in cli("verify", forged, "--seal", kept, status=1).stdout
    assert [other.run_id for other in th.load(forged).other_studies] == [study.other]


def test_the_releases_export_says_that_its_list_of_studies_is_outside_the_seal():
    outcome = th.verify(ROOT / "tests/fixtures/format_1_classes.zip")
    assert outcome and outcome.outside_the_seal == ("the list of other studies in other_studies.json",)


def test_an_archive_cannot_write_outside_its_folder(cli, study, tmp_path):
    with zipfile.ZipFile(export := th.export("last"), "a") as archive:
        archive.writestr(f"../{tmp_path.name}-escaped", "x")
    assert "not a file of a record" in cli("verify", export, status=1).stdout


def test_a_newer_format_is_refused(cli, study):
    SignedTampering(study.client, study)._edit("manifest.json", '"format": 3', '"format": 4')
    for verb in ("show", "verify"):
        assert "Upgrade tracked-harness" in cli(verb, study.run_id, status=2).stderr
