"""Logs a fitted model, and registers it."""

import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import mlflow.sklearn
from mlflow.entities import LoggedModelOutput
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, ColSpec, Schema

from tracked_harness.models.shipment import SavedModel, Shipment
from tracked_harness.record import index
from tracked_harness.record.index import RunEntry
from tracked_harness.record.record import Record
from tracked_harness.text import key
from tracked_harness.tracking.protocol import StudyRun
from tracked_harness.tracking.runs import children_of, create_child, log_entry, now_ms, retire
from tracked_harness.tracking.store import Store, Unavailable

_PACKAGE = Path(__file__).parent.parent
_MODEL_CODE = ("algorithms/preparation.py", "algorithms/estimators.py")


def has_model(store: Store, study: StudyRun) -> bool:
    return any(
        run.data.tags.get(index.ROLE) == "model" and run.info.status == "FINISHED" for run in children_of(store, study)
    )


def _signature(record: Record) -> ModelSignature:
    """MLflow refuses whole numbers for a double, and a missing value for a long, so the model checks types itself."""
    rows, data = record.plan.rows, record.plan.info.data
    output = {bool: "boolean", int: "long", str: "string"}[type(rows.classes[0])] if rows.classes else "double"
    names: Iterable[str | None] = [None] * (data.feature_places[-1] + 1) if data.feature_places else data.feature_kinds
    columns: list[Any] = [ColSpec(AnyType(), name) for name in names]
    return ModelSignature(Schema(columns), Schema([ColSpec(output)]))


def _save(shipment: Shipment, record: Record, scratch: Path) -> Path:
    # The model carries the two files of ours that it needs, so it loads where this package is not installed.
    package = scratch / _PACKAGE.name
    (package / "algorithms").mkdir(parents=True)
    for name in _MODEL_CODE:
        shutil.copy(_PACKAGE / name, package / name)
    mlflow.sklearn.save_model(
        shipment.model,
        str(scratch / "model"),
        code_paths=[str(path) for path in (package, *shipment.code)],
        serialization_format="cloudpickle" if shipment.trusted_types is None else "skops",
        skops_trusted_types=shipment.trusted_types,
        signature=_signature(record),
        pip_requirements=shipment.requirements,
        metadata={"study": record.run_id, "seal": record.seal, "algorithm": shipment.algorithm},
    )
    return scratch / "model"


def log_model(
    store: Store, study: StudyRun, record: Record, shipment: Shipment, entry: RunEntry, user: str, register: str | None
) -> SavedModel:
    """The model gets a run of its own, so that the only scores attached to it are the study's overall ones."""
    store.prepare_to_write()
    client = store.registry if register else store.client
    tags = {index.STUDY: study.run_id, index.SEAL: record.seal or ""}
    with tempfile.TemporaryDirectory() as scratch:
        folder = _save(shipment, record, Path(scratch))
        with store.errors():
            for run in children_of(store, study):
                if run.data.tags.get(index.KEY) == entry.key and run.info.status != "FINISHED":
                    retire(store, run)
            run = create_child(store, study, entry, now_ms(), user)
            model = client.create_logged_model(study.experiment_id, key(shipment.algorithm), run.info.run_id, tags)
            client.log_model_artifacts(model.model_id, str(folder))
            client.finalize_logged_model(model.model_id, "READY")
            client.log_outputs(run.info.run_id, [LoggedModelOutput(model.model_id, 0)])
    log_entry(store, run, entry, model.model_id)
    registered = None
    with store.errors():
        client.set_terminated(run.info.run_id)
    if register:
        with suppress(Unavailable), store.errors():  # it exists already, or the next call fails too
            client.create_registered_model(register)
        with store.errors():
            version = client.create_model_version(
                register, model.model_uri, run.info.run_id, tags, model_id=model.model_id
            )
        registered = f"models:/{register}/{version.version}"
    return SavedModel(shipment.algorithm, model.model_uri, run.info.run_id, registered)
