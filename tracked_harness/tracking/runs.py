"""Writes a run so that writing it again, after any failure, changes nothing."""

import time
from collections.abc import Iterator

from mlflow.entities import Metric, Param, Run, RunTag

from tracked_harness.record import index
from tracked_harness.record.index import RunEntry
from tracked_harness.tracking.caller_state import without_active_model
from tracked_harness.tracking.protocol import StudyRun
from tracked_harness.tracking.store import Store

_MOST_METRICS, _MOST_PARAMS = 800, 100  # a batch takes 1,000 items, of which 100 params and 100 tags


def now_ms() -> int:
    return int(time.time() * 1000)


def as_study_run(run: Run) -> StudyRun:
    info = run.info
    return StudyRun(
        run_id=info.run_id,
        experiment_id=info.experiment_id,
        name=info.run_name or "",
        status=info.status,
        started=info.start_time / 1000,
        is_deleted=info.lifecycle_stage != "active",
        tags=run.data.tags,
    )


def log_entry(store: Store, run: Run, entry: RunEntry, model_id: str | None = None) -> None:
    # MLflow drops a repeated metric only if its timestamp is the same too.
    metrics = [
        Metric(name, value, run.info.start_time, step, model_id=model_id)
        for name, steps in entry.metrics.items()
        for step, value in steps.items()
    ]
    params = [Param(*item) for item in entry.params.items()]
    tags = [RunTag(name, value) for name, value in entry.present_tags.items() if run.data.tags.get(name) != value]

    def log_batches() -> None:
        while metrics or params or tags:
            batch = metrics[:_MOST_METRICS], params[:_MOST_PARAMS], tags[:_MOST_PARAMS]
            store.client.log_batch(run.info.run_id, *batch, synchronous=True)
            del metrics[:_MOST_METRICS], params[:_MOST_PARAMS], tags[:_MOST_PARAMS]

    with store.errors():
        without_active_model(log_batches)


def children_of(store: Store, study: StudyRun, deleted_too: bool = False) -> Iterator[Run]:
    yield from store.search([study.experiment_id], f"tags.`{index.PARENT}` = '{study.run_id}'", deleted_too)


def create_child(store: Store, study: StudyRun, entry: RunEntry, start: int, user: str) -> Run:
    tags = {index.PARENT: study.run_id, index.STUDY: study.run_id, index.KEY: entry.key, "mlflow.user": user}
    with store.errors():
        return store.client.create_run(study.experiment_id, start, tags | entry.present_tags, entry.name)


def retire(store: Store, run: Run) -> None:
    """Clear away a run of ours that another stands in for."""
    with store.errors():
        store.client.set_terminated(run.info.run_id, "KILLED")
        store.client.delete_run(run.info.run_id)
