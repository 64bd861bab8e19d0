"""Writes a run so that writing it again, after any failure, changes nothing."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice

from mlflow.entities import Dataset, DatasetInput, Metric, Param, Run, RunTag

from tracked_harness.record import index
from tracked_harness.record.index import RunEntry
from tracked_harness.tracking.records import StudyRun
from tracked_harness.tracking.store.caller_state import without_active_model
from tracked_harness.tracking.store.connection import Store
from tracked_harness.tracking.store.faults import Fault, Forbidden

# The least that any store is known to take: in a batch, and on a run.
_MOST_METRICS, _MOST_PARAMS = 250, 100
_SHORT_TAG, _FEW_METRICS = 1_000, 50
_CUT = " … (cut short by this store)"


def now_ms() -> int:
    return int(time.time() * 1000)


def iso_time(time_ms: int) -> str:
    return datetime.fromtimestamp(time_ms / 1000, UTC).isoformat(timespec="milliseconds")


def is_long_ago(time_ms: int) -> bool:
    """Whatever began then, and has not ended, never will."""
    return now_ms() - time_ms > 24 * 3_600_000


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


def cut_short(tag: str) -> str:
    return tag if len(tag) <= _SHORT_TAG else tag[: _SHORT_TAG - len(_CUT)] + _CUT


def log_entry(store: Store, run: Run, entry: RunEntry, model_id: str | None = None) -> RunEntry:
    """Returns what was logged. A store that refuses the whole gets shorter tags, and then only the first metrics."""
    short = replace(entry, tags={name: value and cut_short(value) for name, value in entry.tags.items()})
    few = replace(short, metrics=dict(islice(entry.metrics.items(), _FEW_METRICS)))
    lack = None
    for smaller, its_lack in ((short, "long tags"), (few, f"over {_FEW_METRICS} metrics on a run"), (None, None)):
        if smaller == entry:
            continue
        try:
            _log_whole(store, run, entry, model_id)
            break
        except Fault as fault:
            if fault.status != 400 or smaller is None:
                raise
        entry, lack = smaller, its_lack
    if lack:
        store.say_once(f"This store takes no {lack}, so its pages show less. The record and its report have all.")
    return entry


def _log_whole(store: Store, run: Run, entry: RunEntry, model_id: str | None) -> None:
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

    store.ask(without_active_model, log_batches)
    if entry.dataset:
        predictions = Dataset(*entry.dataset, "local", '{"uri": "predictions.parquet"}')
        store.ask(store.client.log_inputs, run.info.run_id, [DatasetInput(predictions)])


def children_of(store: Store, study: StudyRun, deleted_too: bool = False, role: str | None = None) -> Iterator[Run]:
    query = f"tags.`{index.PARENT}` = '{study.run_id}'" + (f" and tags.`{index.ROLE}` = '{role}'" if role else "")
    return store.search([study.experiment_id], query, deleted_too)


def create_child(store: Store, study: StudyRun, entry: RunEntry, start: int, user: str) -> Run:
    """Long tags are left to `log_entry`."""
    tags = {index.PARENT: study.run_id, index.STUDY: study.run_id, index.KEY: entry.key, index.AUTHOR: user}
    tags |= {name: value for name, value in entry.present_tags.items() if len(value) <= _SHORT_TAG}
    with store.errors():
        return store.client.create_run(study.experiment_id, start, tags, entry.name)


def with_author(entry: RunEntry, run: Run) -> RunEntry:
    """As the store has it, since some put their own name for the user."""
    return replace(entry, tags=entry.tags | {index.AUTHOR: run.data.tags.get(index.AUTHOR)})


def is_abandoned(run: Run) -> bool:
    return bool(run.data.tags.get(index.ROLE) == index.ABANDONED)


def retire(store: Store, run: Run) -> None:
    """Clear away a run of ours that another stands in for. Without the right to delete it, marking it is enough."""
    store.ask(store.client.update_run, run.info.run_id, "KILLED", f"{index.ABANDONED}: {run.info.run_name}")
    store.ask(store.client.set_tag, run.info.run_id, index.ROLE, index.ABANDONED, synchronous=True)
    with suppress(Forbidden):
        store.ask(store.client.delete_run, run.info.run_id)
