"""What the rest of the package can ask of a store. Each verb is a function of `layout`, `writing` or `models`."""

from functools import partial

from tracked_harness.tracking.layout import deletion, descriptions, differences, studies, suites, views
from tracked_harness.tracking.models import aliases, held_models, loading
from tracked_harness.tracking.store import caller
from tracked_harness.tracking.store.connection import Store
from tracked_harness.tracking.writing.writer import StudyWriter


class Tracker:
    def __init__(self, store: Store) -> None:
        self.uri, self.name, self.command = store.uri, store.name, store.command
        # Reading
        self.find = partial(studies.find_study, store)
        self.studies = partial(studies.list_studies, store)
        self.holding = partial(studies.studies_holding, store)
        self.fetch = partial(studies.fetch_files, store)
        self.differences = partial(differences.study_differences, store)
        self.links = partial(views.links, store)
        self.serving = partial(views.serving, store)
        # Writing
        self.destination = partial(caller.find_destination, store)
        self.writer = partial(StudyWriter, store)
        self.attach = partial(descriptions.attach, store)
        self.changing = partial(descriptions.changing, store)
        self.delete = partial(deletion.delete_study, store)
        self.restore = partial(deletion.restore_study, store)
        # Suites
        self.begin_suite = partial(suites.begin_suite, store)
        self.write_suite = partial(suites.write_suite, store)
        self.stop_suite = partial(suites.stop_suite, store)
        self.suite_differences = partial(differences.suite_differences, store)
        # Models
        self.models = partial(held_models.describe_models, store)
        self.locate_model = partial(held_models.locate_model, store)
        self.fetch_model = partial(held_models.fetch_model, store)
        self.load_model = partial(loading.load_model, store)
        self.add_model = partial(loading.log_model, store)
        self.versions = partial(aliases.versions, store)
        self.move_alias = partial(aliases.move_alias, store)
        self.describe_name = partial(aliases.describe_name, store)
