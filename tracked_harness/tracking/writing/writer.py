"""The one writer of a study. It works beside the fitting, and waits out a store that has gone away."""

import json
import queue
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from mlflow.entities import Dataset, DatasetInput, InputTag, Run

from tracked_harness.errors import InputError
from tracked_harness.record import index
from tracked_harness.record.additions.opening import LONGEST_DESCRIPTION
from tracked_harness.record.index import Index, RunEntry
from tracked_harness.record.plan import Plan
from tracked_harness.record.record import MANIFEST, Record, read_manifest
from tracked_harness.record.storage.journal import Journal
from tracked_harness.record.storage.plan_files import PLAN_FILES
from tracked_harness.text import key, without_secrets
from tracked_harness.tracking.layout.runs import as_study_run, is_abandoned, log_entry, retire
from tracked_harness.tracking.layout.views import save_view
from tracked_harness.tracking.records import SILENCE_SECONDS, StudyLost, StudyRun
from tracked_harness.tracking.store.caller import create_study_run
from tracked_harness.tracking.store.caller_state import in_own_thread
from tracked_harness.tracking.store.connection import Store, without_retries
from tracked_harness.tracking.store.faults import Unavailable, patience
from tracked_harness.tracking.writing.children import LEASE_SECONDS, Children, Lease

HEARTBEAT_SECONDS = 10
_PATIENCE_SECONDS = 60


def _deciding_first(entry: RunEntry, metric: str) -> RunEntry:
    """For a store that takes only a run's first metrics."""
    names = sorted(entry.metrics, key=lambda name: metric not in name)
    return replace(entry, metrics={name: entry.metrics[name] for name in names})


class StudyWriter:
    """Each method raises `StudyLost` once another writer has taken over."""

    _lease: Lease
    _children: Children
    _claimed_tags: dict[str, str]

    def __init__(self, store: Store, plan: Plan, journal: Journal, notify: Callable[[str], None]) -> None:
        self._store, self._plan, self._journal, self._notify = store, plan, journal, notify
        self._made: Run | None = None
        self._unsure = False  # a call failed, and may have taken effect all the same
        self._was_disturbed = False
        self._work: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._write_in_background, daemon=True)
        self._stopped, self._awaited = threading.Event(), threading.Event()
        self._error: BaseException | None = None

    @property
    def run(self) -> StudyRun | None:
        return as_study_run(self._made) if self._made else None

    @property
    def _study(self) -> Run:
        assert self._made is not None
        return self._made

    def begin(self, entry: RunEntry, existing: StudyRun | None) -> None:
        """Make or take over the study's run, and store the plan in it."""
        self._awaited.set()
        takes_over = existing is not None and existing.tags.get(index.OWNER) != self._journal.owner
        if existing and takes_over and existing.seconds_silent < SILENCE_SECONDS:
            raise InputError(
                f"This study is still running elsewhere: it reported {max(existing.seconds_silent, 0):.0f} seconds "
                f"ago. If that machine has gone, try again once it has been silent for {SILENCE_SECONDS} seconds."
            )
        self._store.prepare_to_write()
        if existing:
            self._hold(self._store.get_run(existing.run_id))
            self._unsure = True
        with self._store.needing("EDIT", existing.experiment_id) if existing else nullcontext():
            self._retrying(lambda: self._claim_run(entry))
        if takes_over:
            time.sleep(LEASE_SECONDS)  # by then the other writer, should it be awake, has looked at its lease
        self._retrying(lambda: self._store_plan(entry))
        self._awaited.clear()
        self._thread.start()

    def _hold(self, run: Run) -> None:
        self._lease = Lease(self._store, run.info.run_id, self._journal.owner)
        self._children = Children(self._store, as_study_run(run), self._lease, self._plan.info.environment.user)
        self._made = run

    def _claim_run(self, entry: RunEntry) -> None:
        environment = self._plan.info.environment
        tags = {index.OWNER: self._journal.owner, index.HEARTBEAT: str(time.time())}
        if self._made is None:
            self._hold(self._make_run(entry.name, entry.present_tags | tags))
        git = {index.GIT_COMMIT: environment.git_commit, index.GIT_REMOTE: environment.git_remote}
        tags |= {name: value for name, value in git.items() if value and name not in self._study.data.tags}
        tags[index.ID] = self._study.info.run_id
        log_entry(self._store, self._study, replace(entry, tags=entry.tags | tags))
        self._claimed_tags = self._study.data.tags | tags

    def _make_run(self, name: str, tags: dict[str, str]) -> Run:
        store, destination = self._store, self._journal.destination
        assert destination is not None
        if destination.adopted_run_id:
            return store.get_run(destination.adopted_run_id)
        # Either of two experiments may have it.
        if self._unsure and (made := next(self._runs_with_token(list(store.experiments())), None)):
            return made
        user = self._plan.info.environment.user
        tags = tags | {index.AUTHOR: user, "mlflow.source.name": "tracked-harness"}
        if destination.parent_run_id:
            tags[index.PARENT] = destination.parent_run_id
        return create_study_run(store, destination, user, name, tags)

    def _runs_with_token(self, experiment_ids: list[str]) -> Iterator[Run]:
        runs = self._store.search(experiment_ids, f"tags.`{index.TOKEN}` = '{key(self._plan.info.token)}'")
        return (run for run in runs if not is_abandoned(run))

    def _store_plan(self, entry: RunEntry) -> None:
        store, run, data = self._store, self._study, self._plan.info.data
        profile = json.dumps({"num_rows": data.n_rows, "sha256": data.sha256})
        name, digest, context = index.dataset_of(data)
        dataset = Dataset(name, digest, *index.source_of(data), profile=profile)
        with store.errors():
            if (run.info.status, run.info.run_name) != ("RUNNING", entry.name):
                store.client.update_run(run.info.run_id, "RUNNING", entry.name)
            store.client.log_inputs(run.info.run_id, [DatasetInput(dataset, [InputTag(index.CONTEXT, context)])])
        for name in reversed(PLAN_FILES):
            store.upload(run, self._journal.record / name)
        self._resynchronise()

    def _resynchronise(self) -> None:
        if not self._unsure:
            return
        self._lease.require()
        for run in self._runs_with_token([self._study.info.experiment_id]):
            if run.info.run_id != self._study.info.run_id:
                retire(self._store, run)
        self._children.look_up()
        self._unsure, self._was_disturbed = False, True

    def _retrying(self, action: Callable[[], object]) -> None:
        """Tries for as long as fitting goes on, and for a limited time once something waits for it."""
        pause, waited_since = 0.05, None
        while True:
            try:
                with without_retries():
                    action()
                return
            except Unavailable as error:
                self._unsure, now = True, time.monotonic()
                waited_since = (waited_since or now) if self._awaited.is_set() else None
                is_out_of_patience = waited_since is not None and now - waited_since >= patience(_PATIENCE_SECONDS)
                if is_out_of_patience or self._stopped.wait(pause):
                    raise
                if pause < 1 <= pause * 2:
                    self._notify(f"{error} Finished folds wait on local disk while it is tried again.")
                pause = min(pause * 2, 2)

    def _write_in_background(self) -> None:
        beat = time.time()
        try:
            while not self._stopped.is_set():
                if not 0 <= time.time() - beat < HEARTBEAT_SECONDS:
                    self._retrying(self._beat)
                    beat = time.time()
                with suppress(queue.Empty):
                    if (action := self._work.get(timeout=1)) is None:
                        return
                    self._retrying(action)
        except BaseException as error:
            self._error = error

    def _beat(self) -> None:
        self._lease.require()
        with self._store.errors():
            self._store.client.set_tag(self._study.info.run_id, index.HEARTBEAT, str(time.time()), synchronous=True)

    def require_held(self) -> None:
        if self._error:
            raise self._error

    def _wait_for(self, action: Callable[[], object]) -> None:
        """Runs it after all that is queued."""
        done: Future[None] = Future()
        self._work.put(action)
        self._work.put(lambda: done.set_result(None))
        self._awaited.set()
        while not done.done():
            self.require_held()
            with suppress(TimeoutError):
                done.result(0.1)

    def fetch_child(self, key: str, names: Sequence[str], folder: Path) -> bool:
        return self._children.fetch(key, names, folder)

    def add(self, entry: RunEntry, place: int, seconds: float, files: Callable[[], Mapping[str, bytes]]) -> None:
        """Write a child run in the background. The UI shows the highest `place` first."""

        def write() -> None:
            self._resynchronise()
            # The UI sorts by start time, so the runs stand in their order however they finish.
            self._children.put(
                _deciding_first(entry, self._plan.metric.name),
                self._study.info.start_time + 1 + place,
                seconds,
                files(),
            )

        self.require_held()
        self._work.put(write)

    def written(self) -> dict[str, RunEntry]:
        """Wait for every child, and give each by its run id, with the hashes of its files."""
        self._wait_for(self._resynchronise)
        return self._children.written

    def with_found(self, entry: RunEntry) -> RunEntry:
        """With the params, user and git commit that the store or `mlflow run` gave the study's run."""
        found = {name: self._claimed_tags.get(name) for name in (index.AUTHOR, index.GIT_COMMIT, index.GIT_REMOTE)}
        tags = {name: value for name, value in found.items() if value is None or value == without_secrets(value)}
        return replace(
            entry, params=dict(sorted(self._study.data.params.items())) | entry.params, tags=tags | entry.tags
        )

    def finish(self, record: Record, sealed: Index) -> None:
        self._wait_for(lambda: self._publish(record, sealed))
        self._work.put(None)
        self._thread.join()

    def _publish(self, record: Record, sealed: Index) -> None:
        store, run = self._store, self._study
        self._unsure |= self._was_disturbed  # a delayed request may have landed since
        self._resynchronise()
        for name in (*read_manifest(self._journal.record).files, MANIFEST):
            if name not in PLAN_FILES:
                self._lease.require()
                store.upload(run, self._journal.record / name)
        note = f"{sealed.description}\n\nSeal: {record.seal}"
        run = store.get_run(run.info.run_id)  # a resume has since set some of its tags back to the plan's
        # What someone wrote while the study ran is kept, below the verdict.
        earlier = run.data.tags.get(index.NOTE, "")
        if earlier and "[report]: " not in earlier:
            note += f"\n\n{earlier}"
        tags = sealed.study.tags | {index.SEAL: record.seal, index.NOTE: note[:LONGEST_DESCRIPTION]}
        self._lease.require()
        log_entry(store, run, replace(sealed.study, tags=tags, params={}))
        save_view(store, run.info.run_id)
        self._lease.require()
        with store.errors():
            store.client.set_terminated(run.info.run_id, "FINISHED")

    def abandon(self, status: str) -> None:
        """Stop within seconds, and mark the study if the store still answers."""
        self._stopped.set()
        self._work.put(None)
        if self._thread.is_alive():
            self._thread.join(2)
        if self._made:
            with suppress(Exception):
                in_own_thread(lambda: self._mark(status), seconds=10 if isinstance(self._error, StudyLost) else 2)

    @without_retries()
    def _mark(self, status: str) -> None:
        try:
            self._lease.require()
        except StudyLost:
            for run in self._children.unfinished():  # made in the moment of waking
                retire(self._store, run)
            return
        self._store.client.set_terminated(self._study.info.run_id, status)
        for run in self._children.unfinished():
            self._store.client.set_terminated(run.info.run_id, "KILLED")
