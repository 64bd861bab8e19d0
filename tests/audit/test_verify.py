import hashlib
import json
import re
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tracked_harness as th
from tests.support.tables import ROOT, artifacts, child, customers, houses, saved


class Tampering:
    """Each public method makes one change to a real store."""

    def __init__(self, client, study):
        self.client, self.id, self.folder = client, study.run_id, artifacts(client, study.run_id)
        self.linear, self.fold = (child(client, self.id, name).info.run_id for name in ("linear", "fold 02"))

    def _sql(self, statement, *values):
        with closing(sqlite3.connect("mlflow.db")) as database, database:
            database.execute(statement, values)

    def _edit(self, name, old, new):
        content = (self.folder / name).read_text()
        assert old in content
        (self.folder / name).write_text(content.replace(old, new))

    def _reseal(self):
        manifest = json.loads((self.folder / "manifest.json").read_text())
        manifest["files"] = {
            name: hashlib.sha256((self.folder / name).read_bytes()).hexdigest() for name in manifest["files"]
        }
        (self.folder / "manifest.json").write_text(json.dumps(manifest))
        self.client.set_tag(
            self.id, "harness.seal", hashlib.sha256((self.folder / "manifest.json").read_bytes()).hexdigest()
        )

    def _set_column(self, name, column, change):
        table = pq.read_table(self.folder / name)
        values = pa.array(change(table[column].to_pylist(), table), table[column].type)
        pq.write_table(table.set_column(table.column_names.index(column), column, values), self.folder / name)
        self._reseal()

    def algorithm_metric(self):
        self.client.log_metric(self.linear, "accuracy", 0.99)

    def backdated_metric(self):
        self.client.log_metric(self.linear, "by_fold/accuracy", 0.99, timestamp=1, step=2)

    def fold_metric(self):
        self.client.log_metric(self.fold, "accuracy/linear", 0.99)

    def added_metric(self):
        self.client.log_metric(self.id, "profit", 1)

    def removed_metric(self):
        self._sql("DELETE FROM latest_metrics WHERE run_uuid = ? AND key = 'rank'", self.linear)

    def param(self):
        self._sql("UPDATE params SET value = '9' WHERE run_uuid = ? AND key = 'study.seed'", self.id)

    def added_param(self):
        self.client.log_param(self.linear, "depth", 3)

    def description(self):
        note = self.client.get_run(self.id).data.tags["mlflow.note.content"]
        self.client.set_tag(self.id, "mlflow.note.content", note.replace("Choose linear", "Choose tree"))

    def recommendation_tag(self):
        self.client.set_tag(self.id, "harness.recommended", "tree")

    def renamed_run(self):
        self.client.update_run(self.linear, name="tree")

    def artifact(self):
        self._edit("report.html", "Choose linear", "Choose tree")

    def missing_artifact(self):
        (self.folder / "predictions.parquet").unlink()

    def missing_manifest(self):
        (self.folder / "manifest.json").unlink()

    def garbled_manifest(self):
        (self.folder / "manifest.json").write_text("[")

    def escaping_manifest(self):
        self._edit("manifest.json", "scores.csv", "../scores.csv")

    def fold_artifact(self):
        self.client.log_text(self.fold, "{}", "split.json")

    def deleted_child(self):
        self.client.delete_run(self.fold)

    def added_child(self):
        self.client.create_run(
            self.client.get_run(self.id).info.experiment_id, tags={"mlflow.parentRunId": self.id}, run_name="lucky"
        )

    def unfinished(self):
        self.client.update_run(self.id, status="RUNNING")

    def resealed_verdict(self):
        self._edit("result.json", '"recommended": "linear"', '"recommended": "tree"')
        self._reseal()

    def resealed_predictions(self):
        self._set_column("predictions.parquet", "predicted", lambda values, table: table["actual"].to_pylist())

    def resealed_actuals(self):
        self._set_column("predictions.parquet", "actual", lambda values, table: table["predicted"].to_pylist())

    def resealed_splits(self):
        self._set_column("splits.parquet", "stop", lambda values, table: [values[0] + 1, *values[1:]])

    def edited_decision(self):
        self._edit(f"decisions/{th.decide(self.id, 'tree', 'easier to explain').sha256}.json", "easier", "harder")

    def removed_decision(self):
        (self.folder / f"decisions/{th.decide(self.id, 'linear').sha256}.json").unlink()

    def edited_decision_tag(self):
        self.client.set_tag(self.id, f"harness.decision.1.{th.decide(self.id, 'linear').sha256[:8]}", "nobody chose")


NAMED = {
    "algorithm_metric": "'accuracy' of run 'linear' is 0.99",
    "backdated_metric": "'by_fold/accuracy' of run 'linear' is 0.99 at step 2",
    "fold_metric": "'accuracy/linear' of run 'fold 02' is 0.99",
    "added_metric": "'profit' of the study was added",
    "removed_metric": "'rank' of run 'linear' is missing",
    "param": "'study.seed' of the study is '9'",
    "added_param": "'depth' of run 'linear'",
    "description": "description",
    "recommendation_tag": "'harness.recommended' of the study is 'tree'",
    "renamed_run": "name of run 'linear' is 'tree'",
    "artifact": "report.html was changed",
    "missing_artifact": "predictions.parquet is missing",
    "missing_manifest": "manifest.json is missing",
    "garbled_manifest": "manifest.json cannot be read",
    "escaping_manifest": "not a file of the record's own folder",
    "fold_artifact": "split.json of run 'fold 02' was changed",
    "deleted_child": "'fold 02' was deleted",
    "added_child": "'lucky'",
    "unfinished": "unfinished",
    "resealed_verdict": "verdict › recommended is 'tree'; the predictions give 'linear'",
    "resealed_predictions": "linear › estimates › accuracy › mean",
    "resealed_actuals": "column 'actual'",
    "resealed_splits": "Split 1 has row",
    "edited_decision": "decision file",
    "removed_decision": "has no intact file",
    "edited_decision_tag": "was changed",
}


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
    Tampering(client, study)._edit("manifest.json", '"format": 1', '"format": 2')
    for verb in ("show", "verify"):
        assert "Upgrade tracked-harness" in cli(verb, "last", status=2).stderr


@pytest.mark.parametrize("name", ["classes", "numbers"])
def test_format_1_opens_whole(name):
    """These files were written by release 0.1.0. Never write them again: a later release must open them as they are."""
    export = ROOT / f"tests/fixtures/format_1_{name}.zip"
    study = th.load(export)
    assert th.verify(export).problems == () and study.verdict.recommended == "linear"
    assert study.final_test.algorithm == "linear" and len(study.decisions) == 1
    assert th.replay(export, ROOT / "examples/penguins.csv").verdict_stands


def test_the_documented_recipe_recomputes_a_score_with_pandas_alone():
    export = shutil.copy(ROOT / "tests/fixtures/format_1_classes.zip", "study.zip")
    shutil.unpack_archive(export, "study")
    (recipe,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/record.md").read_text(), re.S)
    names = {}
    exec(recipe, names)
    recorded = pd.read_csv("study/scores.csv").groupby("algorithm").accuracy.mean()
    assert "tracked_harness" not in recipe and names["accuracy"].to_dict() == pytest.approx(recorded.to_dict())
    assert names["test_rows"] == th.load(Path(export)).splits[0].test.tolist()
