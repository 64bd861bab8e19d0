import zipfile

import numpy as np
import pytest

import tracked_harness as th
from tests.support.tables import artifacts, child, customers, houses, saved
from tests.support.tampering import NAMED, Tampering


@pytest.fixture
def study(client):
    return th.compare(["linear", "tree"], saved(customers()), target="churn", cv=6, scoring="accuracy")


@pytest.mark.parametrize("change", NAMED)
def test_verify_names_each_change(cli, client, study, change):
    getattr(Tampering(client, study), change)()
    assert NAMED[change] in cli("verify", study.run_id, status=1).stdout


def test_a_persons_own_notes_tags_and_attachments_are_no_fault(cli, client, study):
    note = client.get_run(study.run_id).data.tags["mlflow.note.content"]
    client.set_tag(study.run_id, "mlflow.note.content", f"{note}\n\nReviewed in March.")
    client.set_tag(study.run_id, "ticket", "RISK-1")
    client.set_tag(child(client, study.run_id, "tree").info.run_id, "mlflow.note.content", "Too deep.")
    client.log_text(study.run_id, "minutes", "minutes.txt")
    assert "Verified" in cli("verify", study.run_id, "--seal", study.seal, "--data", "table.csv").stdout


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
    other = th.compare(["linear"], "table.csv", target="churn", cv=6, random_state=99)
    forged = th.export(other.run_id)
    assert "--seal" in cli("verify", forged).stdout
    assert "that you kept" in cli("verify", forged, "--seal", study.seal, status=1).stdout


def test_verify_says_which_columns_changed(cli, study):
    customers().to_csv("resaved.tsv", sep="\t", index=False)
    cli("verify", "last", "--data", "resaved.tsv")
    edited = customers().assign(spend=lambda table: table.spend.mask(table.index == 5, 9), extra=1).drop(columns="plan")
    shown = cli("verify", "last", "--data", saved(edited, "edited.csv"), status=1).stdout
    assert all(
        part in shown
        for part in ("changed in the data: 'spend'", "missing in the data: 'plan'", "new in the data: 'extra'")
    )


@pytest.mark.parametrize("first", [True, False])
def test_verify_says_what_it_could_not_recompute_and_still_holds_it_against_the_record(client, first):
    scoring = [th.metric(lambda actual, made: np.abs(actual - made).max(), name="worst"), "mae"][:: 1 if first else -1]
    study = th.compare(["linear"], houses(), target="price", cv=5, scoring=scoring, final_test=0.2)
    outcome = th.verify(study.run_id)
    assert outcome and any("'worst'" in line and ("verdict" in line) == first for line in outcome.not_checked)
    client.log_metric(child(client, study.run_id, "fold 01").info.run_id, "worst/linear", 0)
    assert "worst/linear" in th.verify(study.run_id).problems[0]


def test_decisions_add_up_and_one_against_the_recommendation_needs_a_reason(cli, client, study):
    assert "--reason" in cli("decide", "last", "--choose", "tree", status=2).stderr
    cli("decide", "last", "--choose", "linear")
    cli("decide", "last", "--choose", "tree", "--reason", "Rules are easier to explain.")
    export = cli("export", "last").stdout.strip()
    for source in ("last", export):
        first, second = th.load(source).decisions
        assert (first.against_recommendation, second.against_recommendation, second.seal) == (False, True, study.seal)
        assert "AGAINST the recommendation (linear): Rules are" in cli("show", source).stdout
        assert "decisions (2)" in cli("verify", source).stdout
    assert sum("chose" in value for value in client.get_run(study.run_id).data.tags.values()) == 2
    assert "exists" in cli("export", "last", status=2).stderr


def test_other_studies_of_the_data_are_listed_even_when_deleted(cli, client, study):
    cli("delete", study.run_id)
    elsewhere = th.compare(["knn"], "table.csv", target="churn", cv=3, random_state=1, experiment="scratch")
    client.delete_experiment(client.get_run(elsewhere.run_id).info.experiment_id)
    th.compare(["linear"], houses(), target="price", cv=3)
    lucky = th.compare(["linear"], "table.csv", target="churn", cv=3, random_state=2)
    sentence = "2 other studies of this data (2 deleted), which ran 3 algorithms in all. With this one, 3 seeds"
    assert sentence in cli("show", "last").stdout and sentence in cli("show", th.export("last")).stdout
    assert sentence in (artifacts(client, lucky.run_id) / "report.html").read_text()


def test_an_archive_cannot_write_outside_its_folder(cli, study, tmp_path):
    with zipfile.ZipFile(export := th.export("last"), "a") as archive:
        archive.writestr(f"../{tmp_path.name}-escaped", "x")
    assert "not a file of a record" in cli("verify", export, status=1).stdout


def test_a_newer_format_is_refused(cli, client, study):
    Tampering(client, study)._edit("manifest.json", '"format": 2', '"format": 3')
    for verb in ("show", "verify"):
        assert "Upgrade tracked-harness" in cli(verb, "last", status=2).stderr
