"""Edits that someone could make to a stored study."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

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

    def posing_child(self):
        run = self.client.get_run(self.linear)
        tags = {name: run.data.tags[name] for name in ("mlflow.parentRunId", "harness.role", "harness.verdict")}
        self.client.create_run(run.info.experiment_id, tags=tags, run_name="lucky")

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

    def earlier_fold_value(self):
        self.client.log_metric(self.fold, "accuracy/linear", 0.99, timestamp=1)

    def user(self):
        self.client.set_tag(self.id, "mlflow.user", "another")

    def childs_user(self):
        self.client.delete_tag(self.linear, "mlflow.user")

    def git_commit(self):
        self.client.set_tag(self.id, "mlflow.source.git.commit", "abc123")

    def dataset(self):
        self._sql("UPDATE datasets SET digest = 'abc123' WHERE name LIKE '%.csv'")

    def dataset_tag(self):
        self._sql("UPDATE input_tags SET value = 'holdout'")

    def edited_decision(self):
        self._edit(f"decisions/{th.decide(self.id, 'tree', 'easier to explain').sha256}.json", "easier", "harder")

    def removed_decision(self):
        (self.folder / f"decisions/{th.decide(self.id, 'linear').sha256}.json").unlink()

    def edited_decision_tag(self):
        self.client.set_tag(self.id, th.decide(self.id, "linear").tag_name, "nobody chose")


class SignedTampering(Tampering):
    """More changes, for a study with a signed decision and a registered model."""

    def __init__(self, client, study):
        super().__init__(client, study)
        self.model = client.get_logged_model(study.model.removeprefix("models:/"))
        self.model_folder = Path(self.model.artifact_location.removeprefix("file://"))
        self.weights = next(self.model_folder.glob("model.*"))
        (self.model_record,), (self.decision,) = (
            self.folder.glob(f"{name}/*.json") for name in ("models", "decisions")
        )
        self.signature = Path(f"{self.decision}.sig")

    def _replace(self, path, old, new):
        """As a careful forger would: the file gets the name that its new hash calls for."""
        assert old in path.read_text()
        content = path.read_text().replace(old, new).encode()
        path.unlink()
        (renamed := path.with_stem(hashlib.sha256(content).hexdigest())).write_bytes(content)
        return renamed

    def _replace_decision(self, old, new):
        was, now = self.decision.stem, self._replace(self.decision, old, new)
        self.signature.rename(f"{now}.sig")
        self._sql("UPDATE tags SET key = replace(key, ?, ?) WHERE run_uuid = ?", was[:8], now.stem[:8], self.id)
        self.decision, self.signature = now, Path(f"{now}.sig")

    def model_weights(self):
        self.weights.write_bytes(self.weights.read_bytes() + b"flipped")

    def model_code(self):
        (self.model_folder / "code" / "sklearn.py").write_text("")

    def missing_model_file(self):
        (self.model_folder / "requirements.txt").unlink()

    def deleted_model(self):
        self.client.delete_logged_model(self.model.model_id)

    def emptied_model(self):
        shutil.rmtree(self.model_folder)

    def deleted_model_run(self):
        self.client.delete_run(self.model.source_run_id)

    def model_metric(self):
        self.client.log_metric(self.model.source_run_id, "cross_validated/accuracy", 0.99)

    def model_metric_from_another_run(self):
        run = self.client.create_run(self.model.experiment_id)
        self.client.log_metric(run.info.run_id, "cross_validated/accuracy", 0.99, model_id=self.model.model_id)

    def model_metric_in_the_database(self):
        self._sql("UPDATE logged_model_metrics SET metric_value = 0.99")

    def repointed_version(self):
        shutil.copytree(self.model_folder, "elsewhere")
        Path("elsewhere", self.weights.name).write_bytes(b"other")
        self._sql("UPDATE model_versions SET storage_location = ?", str(Path("elsewhere").resolve()))

    def edited_model_record(self):
        self.model_record.write_text(self.model_record.read_text().replace("linear", "tree"))

    def removed_model_record(self):
        self.model_record.unlink()

    def rewritten_model(self):
        old = hashlib.sha256(self.weights.read_bytes()).hexdigest()
        self.model_weights()
        was = self.model_record.stem
        self._replace_decision(
            was, self._replace(self.model_record, old, hashlib.sha256(self.weights.read_bytes()).hexdigest()).stem
        )

    def rewritten_record(self):
        old = self.client.get_run(self.id).data.tags["harness.seal"]
        self._edit("report.html", "linear", "tree")
        self._reseal()
        new = self.client.get_run(self.id).data.tags["harness.seal"]
        for table, column in (("tags", "value"), ("logged_model_tags", "tag_value")):
            self._sql(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", old, new)
        self._replace_decision(self.model_record.stem, self._replace(self.model_record, old, new).stem)
        self._replace_decision(old, new)

    def removed_signature(self):
        self.signature.unlink()

    def garbled_signature(self):
        self.signature.write_bytes(b"\xff")

    def unsigned_decision(self):
        th.decide(self.id, "tree", "I prefer it.")

    def strangers_decision(self):
        th.decide(self.id, "linear", sign="stranger")

    def added_report(self):
        (self.folder / "report_final.html").write_text("All is well.")

    def added_fold_file(self):
        (artifacts(self.client, self.fold) / "better.csv").write_text("1")

    def added_decision_file(self):
        (self.folder / "decisions" / "approved.txt").write_text("Approved.")

    def added_tag(self):
        self.client.set_tag(self.linear, "approved", "yes")

    def added_note(self):
        note = self.client.get_run(self.id).data.tags["mlflow.note.content"]
        self.client.set_tag(self.id, "mlflow.note.content", f"{note}\n\nReviewed in March.")

    def childs_note(self):
        self.client.set_tag(self.linear, "mlflow.note.content", "Too deep.")

    def compiled_model_code(self):
        (self.model_folder / "code" / "__pycache__").mkdir()
        (self.model_folder / "code" / "__pycache__" / "rows.cpython-311.pyc").write_bytes(b"")


NAMED = {
    "algorithm_metric": "'accuracy' of run 'linear' is 0.99",
    "gap_metric": "'vs_baseline/ci_low' of run 'linear'",
    "interval_metric": "'accuracy_ci_high' of run 'linear' is 0.9999",
    "second_recommendation": "'harness.verdict' of run 'baseline' is 'recommended'",
    "removed_recommendation": "'harness.verdict' of run 'linear' is absent",
    "backdated_metric": "'by_fold/accuracy' of run 'linear' is 0.99 at step 2",
    "fold_metric": "'accuracy/linear' of run 'fold 02' is 0.99",
    "removed_metric": "'rank' of run 'linear' is missing",
    "param": "'study.seed' of the study is '9'",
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
    "posing_child": "'lucky'",
    "unfinished": "unfinished",
    "resealed_verdict": "verdict › recommended is 'tree'; the predictions give 'linear'",
    "resealed_index": "In index.json, 'accuracy' of run 'linear' does not agree",
    "resealed_predictions": "linear › estimates › accuracy › mean",
    "resealed_actuals": "column 'actual'",
    "resealed_splits": "Split 1 has row",
    "earlier_fold_value": "'accuracy/linear' of run 'fold 02' is 0.99",
    "user": "'mlflow.user' of the study is 'another'",
    "childs_user": "'mlflow.user' of run 'linear' is absent",
    "git_commit": "'mlflow.source.git.commit' of the study is 'abc123'",
    "dataset": "'abc123', 'eval'; in the record",
    "dataset_tag": "'holdout'; in the record",
    "edited_decision": "decision file",
    "removed_decision": "has no intact file",
    "edited_decision_tag": "was changed",
}
NAMED_WITH_A_MODEL = {
    "model_weights": "of the model models:/churn/1 was changed",
    "model_code": "'code/sklearn.py' was added to the model",
    "missing_model_file": "'requirements.txt' of the model models:/churn/1 is missing",
    "deleted_model": "was deleted",
    "emptied_model": "The files of the model models:/churn/1 are gone",
    "deleted_model_run": "The run 'model: linear' was deleted",
    "model_metric": "'cross_validated/accuracy' of run 'model: linear' is 0.99",
    "model_metric_from_another_run": "'cross_validated/accuracy' of the model",
    "model_metric_in_the_database": "'cross_validated/accuracy' of the model",
    "repointed_version": "of the model models:/churn/1 was changed",
    "edited_model_record": "The model record file",
    "removed_model_record": "The run 'model: linear' has no model record",
    "removed_signature": "for 'linear' is missing",
}
# These leave a store that agrees with itself.
NAMED_BY_SIGNERS = {
    "rewritten_model": "does not fit the decision",
    "rewritten_record": "does not fit the decision",
    "garbled_signature": "does not fit the decision",
    "unsigned_decision": "for 'tree': it is not signed",
    "strangers_decision": "a key that the signers' file does not allow",
}
OUTSIDE_THE_SEAL = {
    "added_metric": "the metric 'profit' of the study",
    "added_param": "the param 'depth' of run 'linear'",
    "added_child": "the added run 'lucky' of the study",
    "added_report": "the file 'report_final.html' of the study",
    "added_fold_file": "the file 'better.csv' of run 'fold 02'",
    "added_decision_file": "the file 'decisions/approved.txt'",
    "added_tag": "the tag 'approved' of run 'linear'",
    "added_note": "the text added to the description of the study",
    "childs_note": "the description of run 'linear'",
    "compiled_model_code": "the compiled Python files",
}
