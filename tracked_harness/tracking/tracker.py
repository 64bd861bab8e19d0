"""The `Tracker` for MLflow."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from tracked_harness.models.loaded import LoadedModel
from tracked_harness.models.shipment import SavedModel, Shipment
from tracked_harness.record import index
from tracked_harness.record.index import RunEntry
from tracked_harness.record.journal import Destination, Journal
from tracked_harness.record.opening import Opening
from tracked_harness.record.plan import Listing, Plan
from tracked_harness.record.record import Record
from tracked_harness.tracking.layout import deletion, descriptions, differences, studies, views
from tracked_harness.tracking.layout.runs import as_study_run, log_entry
from tracked_harness.tracking.models import held_models, model_runs
from tracked_harness.tracking.models import loading as models
from tracked_harness.tracking.protocol import Change, Differences, Expected, Links, ModelRun, Query, StudyRun, Writer
from tracked_harness.tracking.store import caller, server
from tracked_harness.tracking.store.connection import Store
from tracked_harness.tracking.writing.writer import StudyWriter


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

    def differences(self, run: StudyRun, expected: Expected) -> Differences:
        return differences.study_differences(self._store, self._store.get_run(run.run_id), expected)

    def destination(self, experiment: str | None, may_adopt: bool, is_named: bool) -> Destination:
        return caller.find_destination(self._store, experiment, may_adopt, is_named)

    def experiment_of(self, run: StudyRun) -> str | None:
        return self._store.experiments().get(run.experiment_id)

    def writer(self, plan: Plan, journal: Journal, notify: Callable[[str], None]) -> Writer:
        return StudyWriter(self._store, plan, journal, notify)

    def attach(self, run: StudyRun, files: Sequence[Path], folder: str, tags: Mapping[str, str]) -> None:
        store = self._store
        store.prepare_to_write()
        held = store.get_run(run.run_id)
        with store.needing("EDIT", run.experiment_id):
            # A bucket takes files from users whom the store would refuse, so the store is asked first.
            store.ask(store.client.set_tag, run.run_id, index.ID, run.run_id, synchronous=True)
            for file in files:
                store.upload(held, file, folder)
            log_entry(store, held, RunEntry("study", run.name, dict(tags)))

    def has_model(self, run: StudyRun) -> bool:
        return model_runs.has_model(self._store, run)

    def find_model(self, run: StudyRun, algorithm: str, entry: RunEntry) -> SavedModel | None:
        return models.find_model(self._store, run, algorithm, entry)

    def load_model(self, uri: str) -> LoadedModel:
        return models.load_model(self._store, uri)

    def add_model(
        self, run: StudyRun, record: Record, shipment: Shipment, entry: RunEntry, user: str, register: str | None
    ) -> SavedModel:
        return models.log_model(self._store, run, record, shipment, entry, user, register)

    def models(self, run: StudyRun) -> Iterator[ModelRun]:
        return held_models.describe_models(self._store, run)

    def fetch_model(self, uri: str, folder: Path) -> tuple[Path, str]:
        location, name = held_models.locate_model(self._store, uri)
        return self._store.download_folder(location, folder), name

    def delete(self, run: StudyRun, registered_too: bool) -> Change:
        return deletion.delete_study(self._store, run, registered_too)

    def restore(self, run: StudyRun) -> Change:
        return deletion.restore_study(self._store, run)

    def describe(self, run: StudyRun, opening: Opening) -> None:
        descriptions.describe(self._store, run, opening)

    def save_view(self, run: StudyRun) -> None:
        views.save_view(self._store, run.run_id)

    def links(self, run: StudyRun, record: Record, local_ui: str | None = None) -> Links:
        return views.links(self._store, run, record, local_ui)

    def serving(self, port: int | None) -> AbstractContextManager[tuple[str, Callable[[], object] | None]]:
        return server.serving(self._store, port)
