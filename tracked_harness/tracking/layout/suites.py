"""Writes the run that stands over a suite's studies."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tracked_harness.errors import HarnessError
from tracked_harness.record import index
from tracked_harness.record.index import RunEntry
from tracked_harness.record.storage.journal import Destination
from tracked_harness.text import key
from tracked_harness.tracking.layout.runs import as_study_run, log_entry
from tracked_harness.tracking.records import StudyRun
from tracked_harness.tracking.store.caller import create_study_run
from tracked_harness.tracking.store.connection import Store, without_retries


def begin_suite(store: Store, destination: Destination, user: str, name: str) -> StudyRun:
    store.prepare_to_write()
    tags = {index.ROLE: index.SUITE, index.USER: key(user), index.AUTHOR: user}
    tags |= {index.PARENT: destination.parent_run_id} if destination.parent_run_id else {}
    run_id = destination.adopted_run_id or create_study_run(store, destination, user, name, tags).info.run_id
    log_entry(store, store.get_run(run_id), RunEntry("suite", name, {**tags, index.ID: run_id, index.NAME: name}))
    return as_study_run(store.get_run(run_id))


def write_suite(store: Store, suite: StudyRun, files: Iterable[Path], entry: RunEntry) -> None:
    """The status comes last, so a run that is finished is whole."""
    run = store.get_run(suite.run_id)
    for file in files:
        store.upload(run, file)
    log_entry(store, run, entry)
    store.ask(store.client.set_terminated, suite.run_id, entry.status)


def stop_suite(store: Store, suite: StudyRun, status: str) -> None:
    with suppress(HarnessError), without_retries():
        if not as_study_run(store.get_run(suite.run_id)).is_finished:  # by another process
            store.ask(store.client.set_terminated, suite.run_id, status)
