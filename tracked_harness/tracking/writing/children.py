"""A running study's child runs, each written once whatever fails, and only while the study is ours."""

import hashlib
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mlflow.entities import Run

from tracked_harness.record import index
from tracked_harness.record.index import RunEntry
from tracked_harness.record.record import file_hash
from tracked_harness.tracking.layout.runs import children_of, create_child, is_abandoned, log_entry, retire, with_author
from tracked_harness.tracking.records import StudyLost, StudyRun
from tracked_harness.tracking.store.connection import Store

LEASE_SECONDS = 1


class Lease:
    """A writer's hold on a study. A machine may sleep at any moment, so it is looked at before every write."""

    def __init__(self, store: Store, run_id: str, owner: str) -> None:
        self._store, self._run_id, self.owner = store, run_id, owner
        self._confirmed = 0.0

    def require(self) -> None:
        now = time.time()  # the monotonic clock stands still while a laptop sleeps
        if not 0 <= now - self._confirmed < LEASE_SECONDS:
            if self._store.get_run(self._run_id).data.tags.get(index.OWNER) != self.owner:
                raise StudyLost(
                    "This study was resumed elsewhere while it was silent here, so this process has stopped writing. "
                    f"To see it: tracked-harness show {self._run_id}"
                )
            self._confirmed = now


class Children:
    def __init__(self, store: Store, study: StudyRun, lease: Lease, user: str) -> None:
        self._store, self._study, self._lease, self._user = store, study, lease, user
        self._runs: dict[str, Run] = {}
        self._fetched: dict[str, dict[str, str]] = {}  # by run id, the hashes of the files that were downloaded
        self.written: dict[str, RunEntry] = {}  # by run id

    def look_up(self) -> None:
        """Learn which runs exist. A request that seemed to fail may have made a run, or even a second one."""
        self._runs.clear()
        found = [run for run in children_of(self._store, self._study) if index.KEY in run.data.tags]
        found = [run for run in found if not is_abandoned(run)]
        for run in sorted(found, key=lambda run: (run.info.run_id not in self.written, not _is_whole(run))):
            # A writer that is only asleep may yet finish a request on a run that it began.
            is_usable = _is_whole(run) or run.data.tags.get(index.OWNER) == self._lease.owner
            if not is_usable or self._runs.setdefault(run.data.tags[index.KEY], run) is not run:
                self._lease.require()
                retire(self._store, run)

    def fetch(self, key: str, names: Sequence[str], folder: Path) -> bool:
        if (run := self._runs.get(key)) is None or not _is_whole(run):
            return False
        self._store.download(run, names, folder)
        self._fetched[run.info.run_id] = {path.name: file_hash(path) for path in folder.iterdir()}
        return True

    def put(self, entry: RunEntry, start: int, seconds: float, files: Mapping[str, bytes]) -> None:
        entry = replace(entry, files={name: hashlib.sha256(content).hexdigest() for name, content in files.items()})
        run = self._runs.get(entry.key)
        if run and _is_whole(run) and self._is_as_described(run, entry):
            self.written[run.info.run_id] = with_author(entry, run)
            return
        if run and not _can_become(run, entry):  # an earlier release wrote it, or someone edited it
            self._lease.require()
            retire(self._store, self._runs.pop(entry.key))
        if entry.key not in self._runs:
            self._lease.require()
            owned = replace(entry, tags=entry.tags | {index.OWNER: self._lease.owner})
            self._runs[entry.key] = create_child(self._store, self._study, owned, start, self._user)
        self._fill(self._runs[entry.key], entry, seconds, files)

    def _is_as_described(self, run: Run, entry: RunEntry) -> bool:
        has_all = len(run.data.params) == len(entry.params) and len(run.data.metrics) == len(entry.metrics)
        has_tags = entry.present_tags.keys() <= run.data.tags.keys()
        has_files = self._fetched.get(run.info.run_id, {}) == entry.files
        return has_all and has_tags and has_files and run.info.status == entry.status and _can_become(run, entry)

    def _fill(self, run: Run, entry: RunEntry, seconds: float, files: Mapping[str, bytes]) -> None:
        """The status is set last, so a run that has one is whole."""
        self._lease.require()
        entry = log_entry(self._store, run, entry)
        if files:
            with self._store.errors(), tempfile.TemporaryDirectory() as folder:
                for name, content in files.items():
                    Path(folder, name).write_bytes(content)
                self._lease.require()
                self._store.upload(run, Path(folder))
        self._lease.require()
        with self._store.errors():
            self._store.client.set_terminated(run.info.run_id, entry.status, run.info.start_time + int(seconds * 1000))
        self.written[run.info.run_id] = with_author(entry, run)

    def unfinished(self) -> list[Run]:
        """Those that this writer began, as the store has them now."""
        query = f"tags.`{index.STUDY}` = '{self._study.run_id}' and attributes.status = 'RUNNING'"
        runs = self._store.search([self._study.experiment_id], query)
        return [run for run in runs if run.data.tags.get(index.OWNER) == self._lease.owner]


def _is_whole(run: Run) -> bool:
    return run.info.status in ("FINISHED", "FAILED")


def _can_become(run: Run, entry: RunEntry) -> bool:
    """Whether adding to the run can make it the entry. MLflow cannot take a param or a metric back."""
    latest = {name: steps[max(steps)] for name, steps in entry.metrics.items()}
    return (
        run.info.run_name == entry.name
        and run.data.params.items() <= entry.params.items()
        and run.data.metrics.items() <= latest.items()
        and all(run.data.tags.get(name, value) == value for name, value in entry.tags.items())
    )
