"""Writes a run so that writing it again, after any failure, changes nothing."""

import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from mlflow.entities import Metric, Param, Run, RunTag

from tracked_harness.tracking import index
from tracked_harness.tracking.index import RunEntry
from tracked_harness.tracking.store import Store

_MOST_METRICS, _MOST_PARAMS = 800, 100  # a batch takes 1,000 items, of which 100 params and 100 tags


def now_ms() -> int:
    return int(time.time() * 1000)


def log_entry(store: Store, run: Run, entry: RunEntry, model_id: str | None = None) -> None:
    # MLflow drops a repeated metric only if its timestamp is the same too.
    metrics = [
        Metric(name, value, run.info.start_time, step, model_id=model_id)
        for name, steps in entry.metrics.items()
        for step, value in steps.items()
    ]
    params = [Param(*item) for item in entry.params.items()]
    tags = [RunTag(name, value) for name, value in entry.tags.items() if run.data.tags.get(name) != value]
    while metrics or params or tags:
        with store.errors():
            batch = metrics[:_MOST_METRICS], params[:_MOST_PARAMS], tags[:_MOST_PARAMS]
            store.client.log_batch(run.info.run_id, *batch, synchronous=True)
        del metrics[:_MOST_METRICS], params[:_MOST_PARAMS], tags[:_MOST_PARAMS]


def children_of(store: Store, study: Run, deleted_too: bool = False) -> Iterator[Run]:
    yield from store.search([study.info.experiment_id], f"tags.`{index.PARENT}` = '{study.info.run_id}'", deleted_too)


def create_child(store: Store, study: Run, entry: RunEntry, start: int, user: str) -> Run:
    tags = {index.PARENT: study.info.run_id, index.STUDY: study.info.run_id, index.KEY: entry.key, "mlflow.user": user}
    with store.errors():
        return store.client.create_run(study.info.experiment_id, start, tags | entry.tags, entry.name)


def upload(store: Store, run_id: str, files: Mapping[str, bytes]) -> None:
    with store.errors(), tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        store.client.log_artifacts(run_id, folder)
