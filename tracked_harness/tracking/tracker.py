"""The `Tracker` for MLflow."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from tracked_harness.models.loaded import LoadedModel
from tracked_harness.models.shipment import SavedModel, Shipment
from tracked_harness.record.index import RunEntry
from tracked_harness.record.journal import Destination, Journal
from tracked_harness.record.plan import Listing, Plan
from tracked_harness.record.record import Record
from tracked_harness.tracking import caller, differences, models, server, studies, views
from tracked_harness.tracking.protocol import Expected, Links, Query, StudyRun, Writer
from tracked_harness.tracking.runs import as_study_run
from tracked_harness.tracking.store import Store
from tracked_harness.tracking.writer import StudyWriter


class MlflowTracker:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.uri, self.name, self.is_default = store.uri, store.name, store.is_default

    def find(self, wanted: str, user: str, deleted_too: bool = False) -> StudyRun:
        return as_study_run(studies.find_study(self._store, wanted, user, deleted_too))

    def studies(self, query: Query) -> Iterator[Listing]:
        return studies.list_studies(self._store, query)

    def fetch(self, run: StudyRun, names: Sequence[str], folder: Path) -> None:
        self._store.download(self._store.get_run(run.run_id), names, folder)

    def differences(self, run: StudyRun, expected: Expected) -> Iterator[str]:
        return differences.study_differences(self._store, self._store.get_run(run.run_id), expected)

    def destination(self, experiment: str | None, may_adopt: bool) -> Destination:
        return caller.find_destination(self._store, experiment, may_adopt)

    def experiment_of(self, run: StudyRun) -> str | None:
        return self._store.experiments().get(run.experiment_id)

    def writer(self, plan: Plan, journal: Journal, notify: Callable[[str], None]) -> Writer:
        return StudyWriter(self._store, plan, journal, notify)

    def attach(self, run: StudyRun, file: Path, folder: str, tags: Mapping[str, str]) -> None:
        self._store.prepare_to_write()
        self._store.upload(self._store.get_run(run.run_id), file, folder)
        with self._store.errors():
            for name, value in tags.items():
                self._store.client.set_tag(run.run_id, name, value, synchronous=True)

    def has_model(self, run: StudyRun) -> bool:
        return models.has_model(self._store, run)

    def find_model(self, run: StudyRun, algorithm: str, entry: RunEntry) -> SavedModel | None:
        return models.find_model(self._store, run, algorithm, entry)

    def load_model(self, uri: str) -> LoadedModel:
        return models.load_model(self._store, uri)

    def add_model(
        self, run: StudyRun, record: Record, shipment: Shipment, entry: RunEntry, user: str, register: str | None
    ) -> SavedModel:
        return models.log_model(self._store, run, record, shipment, entry, user, register)

    def set_deleted(self, run: StudyRun, deleted: bool) -> int:
        return studies.set_deleted(self._store, run, deleted)

    def links(self, run: StudyRun, record: Record, local_ui: str | None = None) -> Links:
        return views.links(self._store, run.experiment_id, record, local_ui or views.LOCAL_UI)

    def serving(self, port: int | None) -> AbstractContextManager[tuple[str, Callable[[], object] | None]]:
        return server.serving(self._store, port)
