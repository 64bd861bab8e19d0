"""The one writer of a study. It works beside the fitting, and waits out a store that has gone away."""

import json
import os
import queue
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from mlflow.entities import Dataset, DatasetInput, InputTag, Run

from tracked_harness.algorithms.fitting import Fit
from tracked_harness.errors import InputError, StoreError
from tracked_harness.plan import Plan
from tracked_harness.record.fit_files import pack, unpack
from tracked_harness.record.journal import Journal
from tracked_harness.record.plan_files import PLAN_FILES
from tracked_harness.record.record import DESCRIPTION, Record, reading
from tracked_harness.resampling.splits import Split
from tracked_harness.text import key
from tracked_harness.tracking import index
from tracked_harness.tracking.caller import ensure_experiment
from tracked_harness.tracking.runs import children_of, create_child, log_entry, now_ms, upload
from tracked_harness.tracking.store import Store, Unavailable, within
from tracked_harness.tracking.studies import SILENCE_SECONDS, seconds_silent
from tracked_harness.tracking.views import save_view

Value = TypeVar("Value")
HEARTBEAT_SECONDS = 10


def _patience() -> float:
    return float(os.environ.get("TRACKED_HARNESS_STORE_WAIT") or 60)


class StudyWriter:
    def __init__(self, store: Store, plan: Plan, journal: Journal, notify: Callable[[str], None]) -> None:
        self._store, self._plan, self._journal, self._notify = store, plan, journal, notify
        self._run: Run | None = None
        self._children: dict[str, Run] = {}
        self._complete: set[str] = set()
        self._unsure = False  # a call failed, and may have taken effect all the same
        self._was_disturbed = False
        self._work: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._write_in_background, daemon=True)
        self._stopped, self._awaited = threading.Event(), threading.Event()
        self._error: BaseException | None = None

    @property
    def run(self) -> Run:
        assert self._run is not None
        return self._run

    @property
    def run_id(self) -> str | None:
        return self._run.info.run_id if self._run else None

    def begin(self, existing: Run | None) -> None:
        """Make or take over the study's run, and store the plan in it."""
        self._awaited.set()
        if existing:
            self._require_abandoned(existing)
        self._run, self._unsure = existing, existing is not None
        self._store.create_if_missing()
        self._retrying(self._store_plan)
        self._awaited.clear()
        self._thread.start()

    def _require_abandoned(self, run: Run) -> None:
        if run.data.tags.get(index.OWNER) != self._journal.owner and (silence := seconds_silent(run)) < SILENCE_SECONDS:
            raise InputError(
                f"This study is still running elsewhere: it reported {max(silence, 0):.0f} seconds ago. "
                f"If that machine has gone, try again once it has been silent for {SILENCE_SECONDS} seconds."
            )

    def _store_plan(self) -> None:
        store, entry, environment = self._store, index.planned_study(self._plan), self._plan.info.environment
        claim = {index.OWNER: self._journal.owner, index.HEARTBEAT: str(time.time())}
        self._run = self._run or self._make_run(entry, claim)
        git = {"mlflow.source.git.commit": environment.git_commit, "mlflow.source.git.repoURL": environment.git_remote}
        claim |= {name: value for name, value in git.items() if value and name not in self.run.data.tags}
        claim[index.ID] = self.run.info.run_id
        log_entry(
            store, self.run, index.RunEntry(entry.key, entry.name, entry.tags | claim, entry.params, entry.metrics)
        )
        data = self._plan.info.data
        profile = json.dumps({"num_rows": data.n_rows, "sha256": data.sha256})
        dataset = Dataset(
            Path(data.source).name[:200], data.sha256[:32], "local", json.dumps({"uri": data.source}), profile=profile
        )
        with store.errors():
            if (self.run.info.status, self.run.info.run_name) != ("RUNNING", entry.name):
                store.client.update_run(self.run.info.run_id, "RUNNING", entry.name)
            store.client.log_inputs(
                self.run.info.run_id, [DatasetInput(dataset, [InputTag("mlflow.data.context", "eval")])]
            )
            for name in reversed(PLAN_FILES):
                store.client.log_artifact(self.run.info.run_id, str(self._journal.record / name))
        self._resynchronise()

    def _make_run(self, entry: index.RunEntry, claim: dict[str, str]) -> Run:
        store, destination = self._store, self._journal.destination
        assert destination is not None
        if destination.adopted_run_id:
            return store.get_run(destination.adopted_run_id)
        experiment_id = ensure_experiment(store, destination)
        if self._unsure and (made := next(self._runs_with_token(experiment_id), None)):
            return made
        tags = (
            entry.tags
            | claim
            | {"mlflow.user": self._plan.info.environment.user, "mlflow.source.name": "tracked-harness"}
        )
        tags |= {index.PARENT: destination.parent_run_id} if destination.parent_run_id else {}
        with store.errors():
            return store.client.create_run(experiment_id, now_ms(), tags, entry.name)

    def _runs_with_token(self, experiment_id: str) -> Iterator[Run]:
        return self._store.search([experiment_id], f"tags.`{index.TOKEN}` = '{key(self._plan.info.token)}'")

    def _resynchronise(self) -> None:
        """Learn which runs exist. A request that seemed to fail may have made a run, or even a second one."""
        if not self._unsure:
            return
        if self._store.get_run(self.run.info.run_id).data.tags.get(index.OWNER) != self._journal.owner:
            raise StoreError("This study has been resumed elsewhere, and will be finished there.")
        self._children.clear()
        extra = [run for run in self._runs_with_token(self.run.info.experiment_id) if run.info.run_id != self.run_id]
        for child in sorted(children_of(self._store, self.run), key=lambda run: run.info.status == "RUNNING"):
            if (name := child.data.tags.get(index.KEY)) and self._children.setdefault(name, child) is not child:
                extra.append(child)
        self._complete = {name for name, run in self._children.items() if run.info.status in ("FINISHED", "FAILED")}
        with self._store.errors():
            for run in extra:
                self._store.client.set_terminated(run.info.run_id, "KILLED")
                self._store.client.delete_run(run.info.run_id)
        self._unsure, self._was_disturbed = False, True

    def _retrying(self, action: Callable[[], Value]) -> Value:
        """Tries for as long as fitting goes on, and for a limited time once something waits for it."""
        pause, waited_since = 0.05, None
        while True:
            try:
                return action()
            except Unavailable as error:
                self._unsure, now = True, time.monotonic()
                waited_since = (waited_since or now) if self._awaited.is_set() else None
                if (waited_since and now - waited_since >= _patience()) or self._stopped.wait(pause):
                    raise
                if pause < 1 <= pause * 2:
                    self._notify(f"{error} Finished folds wait on local disk while it is tried again.")
                pause = min(pause * 2, 2)

    def _write_in_background(self) -> None:
        beat = time.monotonic()
        try:
            while not self._stopped.is_set():
                if time.monotonic() - beat >= HEARTBEAT_SECONDS:
                    self._retrying(self._beat)
                    beat = time.monotonic()
                with suppress(queue.Empty):
                    if (action := self._work.get(timeout=1)) is None:
                        return
                    self._retrying(action)
        except BaseException as error:
            self._error = error

    def _beat(self) -> None:
        self._resynchronise()
        with self._store.errors():
            self._store.client.set_tag(self.run.info.run_id, index.HEARTBEAT, str(time.time()), synchronous=True)

    def _enqueue(self, action: Callable[[], object]) -> None:
        if self._error:
            raise self._error
        self._work.put(action)

    def _put_child(self, entry: index.RunEntry, start: int, seconds: float, files: Mapping[str, bytes]) -> None:
        """The status is set last, so a run that has one is whole."""
        self._resynchronise()
        if entry.key in self._complete:
            return
        if entry.key not in self._children:
            self._children[entry.key] = create_child(
                self._store, self.run, entry, start, self._plan.info.environment.user
            )
        child = self._children[entry.key]
        log_entry(self._store, child, entry)
        if files:
            upload(self._store, child.info.run_id, files)
        with self._store.errors():
            self._store.client.set_terminated(
                child.info.run_id, entry.status, child.info.start_time + int(seconds * 1000)
            )
        self._complete.add(entry.key)

    def add_fold(self, split: Split, fits: Sequence[Fit]) -> None:
        # Scored here and not in the background, since a user's metric need not be safe in threads.
        entry = index.fold_run(self._plan, split, fits)

        def write() -> None:
            files = {index.SPLIT_FILE: index.split_file(split), index.FITS_FILE: pack(fits)}
            # The UI sorts by start time, so the folds stand in their order however they finish.
            self._put_child(entry, self.run.info.start_time + 1 + split.index, sum(fit.seconds for fit in fits), files)

        if entry.key not in self._complete:
            self._enqueue(write)

    def add_algorithms(self, record: Record) -> None:
        """Worst first, so that the UI, which shows the newest first, shows the ranking."""
        first = max(now_ms() - len(record.result.leaderboard), self.run.info.start_time + len(self._plan.splits)) + 1
        for place, entry in enumerate(reversed(record.result.leaderboard)):
            seconds = entry.fit_seconds * len(self._plan.splits)
            self._enqueue(partial(self._put_child, index.algorithm_run(record, entry), first + place, seconds, {}))

    def stored_fits(self) -> list[Fit]:
        """The fits of the folds that the store already has, whichever machine made them."""
        fits = []
        for split in self._plan.splits:
            if (name := index.fold_key(split)) in self._complete:
                with tempfile.TemporaryDirectory() as folder, reading(f"The stored fold {split.index + 1}"):
                    self._store.download(self._children[name], [index.FITS_FILE], Path(folder))
                    fits += unpack(Path(folder, index.FITS_FILE).read_bytes())
        return fits

    @property
    def project_params(self) -> dict[str, str]:
        return {name: value for name, value in sorted(self.run.data.params.items()) if not name.startswith("study.")}

    def finish(self, record: Record) -> None:
        self._enqueue(partial(self._publish, record))
        self._work.put(None)
        self._awaited.set()
        self._thread.join()
        if self._error:
            raise self._error

    def _publish(self, record: Record) -> None:
        store, run_id = self._store, self.run.info.run_id
        self._unsure |= self._was_disturbed  # a delayed request may have landed since
        self._resynchronise()
        with store.errors():
            store.client.log_artifacts(run_id, str(self._journal.record))
        ids = [self._children[index.algorithm_key(entry.algorithm)].info.run_id for entry in record.result.leaderboard]
        text = (self._journal.record / DESCRIPTION).read_bytes().decode()
        note = index.linked_description(text, record, self.run.info.experiment_id, ids)
        # What someone wrote while the study ran is kept, below the verdict.
        earlier = store.get_run(run_id).data.tags.get(index.NOTE, "")
        if earlier and "[report]: " not in earlier:
            note += f"\n\n{earlier}"
        entry = index.finished_study(record)
        log_entry(
            store,
            self.run,
            index.RunEntry(entry.key, entry.name, entry.tags | {index.NOTE: note[:8000]}, {}, entry.metrics),
        )
        save_view(store, self.run.info.experiment_id, self._plan)
        with store.errors():
            store.client.set_terminated(run_id, "FINISHED")

    def abandon(self, status: str) -> None:
        """Stop within seconds, and mark the study if the store still answers."""
        self._stopped.set()
        self._work.put(None)
        if self._thread.is_alive():
            self._thread.join(2)

        def mark() -> None:
            if self.run_id and self._store.get_run(self.run_id).data.tags.get(index.OWNER) == self._journal.owner:
                unfinished = [run.info.run_id for name, run in self._children.items() if name not in self._complete]
                for run_id, ending in [(self.run_id, status), *((run_id, "KILLED") for run_id in unfinished)]:
                    self._store.client.set_terminated(run_id, ending)

        with suppress(Exception):
            within(2, mark)
