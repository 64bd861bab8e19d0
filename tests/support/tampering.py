"""Edits that someone could make to a stored study."""

import hashlib
import json
import sqlite3
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq

import tracked_harness as th
from tests.support.tables import artifacts, child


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

    def gap_metric(self):
        self.client.log_metric(self.linear, "vs_baseline/ci_low", 0.99)

    def interval_metric(self):
        self.client.log_metric(self.linear, "accuracy_ci_high", 0.9999)

    def second_recommendation(self):
        self.client.set_tag(child(self.client, self.id, "baseline").info.run_id, "harness.verdict", "recommended")

    def removed_recommendation(self):
        self.client.delete_tag(self.linear, "harness.verdict")

    def backdated_metric(self):
        self.client.log_metric(self.linear, "by_fold/accuracy", 0.99, timestamp=1, step=2)

    def fold_metric(self):
        self.client.log_metric(self.fold, "accuracy/linear", 0.99)

    def added_metric(self):
        self.client.log_metric(self.id, "profit", 12)

    def removed_metric(self):
        self._sql("DELETE FROM latest_metrics WHERE run_uuid = ? AND key = 'rank'", self.linear)

    def param(self):
        self._sql("UPDATE params SET value = '9' WHERE run_uuid = ? AND key = 'study.seed'", self.id)

    def added_param(self):
        self.client.log_param(self.linear, "depth", 3)

    def description(self):
        note = self.client.get_run(self.id).data.tags["mlflow.note.content"]
        self.client.set_tag(self.id, "mlflow.note.content", note.replace("linear", "tree"))

    def recommendation_tag(self):
        self.client.set_tag(self.id, "harness.recommended", "tree")

    def renamed_run(self):
        self.client.update_run(self.linear, name="tree")

    def artifact(self):
        self._edit("report.html", "linear", "tree")

    def missing_artifact(self):
        (self.folder / "predictions.parquet").unlink()

    def missing_manifest(self):
        (self.folder / "manifest.json").unlink()

    def garbled_manifest(self):
        (self.folder / "manifest.json").write_text("[")

    def escaping_manifest(self):
        self._edit("manifest.json", "scores.csv", "../scores.csv")

    def fold_artifact(self):
        (artifacts(self.client, self.fold) / "split.json").write_text("{}")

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

    def resealed_index(self):
        index = json.loads((self.folder / "index.json").read_text())
        next(run for run in index["children"] if run["name"] == "linear")["metrics"]["accuracy"] = {"0": 0.99}
        (self.folder / "index.json").write_text(json.dumps(index))
        for table in ("metrics", "latest_metrics"):
            self._sql(f"UPDATE {table} SET value = 0.99 WHERE run_uuid = ? AND key = 'accuracy'", self.linear)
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
        self.client.set_tag(self.id, th.decide(self.id, "linear").tag_name, "nobody chose")


NAMED = {
    "algorithm_metric": "'accuracy' of run 'linear' is 0.99",
    "gap_metric": "'vs_baseline/ci_low' of run 'linear'",
    "interval_metric": "'accuracy_ci_high' of run 'linear' is 0.9999",
    "second_recommendation": "'harness.verdict' of run 'baseline' is 'recommended'",
    "removed_recommendation": "'harness.verdict' of run 'linear' is absent",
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
    "resealed_index": "In index.json, 'accuracy' of run 'linear' does not agree",
    "resealed_predictions": "linear › estimates › accuracy › mean",
    "resealed_actuals": "column 'actual'",
    "resealed_splits": "Split 1 has row",
    "edited_decision": "decision file",
    "removed_decision": "has no intact file",
    "edited_decision_tag": "was changed",
}
