"""Adds to a sealed study, and replaces the opening of its description while keeping what people wrote there."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from tracked_harness.errors import HarnessError
from tracked_harness.record import index
from tracked_harness.record.additions.model_records import ModelRecord, name_and_version
from tracked_harness.record.additions.opening import LONGEST_DESCRIPTION, Opening
from tracked_harness.record.index import RunEntry
from tracked_harness.tracking.layout.runs import children_of, cut_short, is_long_ago, log_entry, now_ms
from tracked_harness.tracking.records import StudyRun
from tracked_harness.tracking.store.connection import Store
from tracked_harness.tracking.store.faults import Fault, notice


@contextmanager
def changing(store: Store, study: StudyRun, read_opening: Callable[[], Opening]) -> Iterator[None]:
    """Around the adding of a decision or a model, which counts once its file is stored.

    MLflow cannot change the study's page in that same step, so until the page has followed, a tag says that it may lag.
    """
    store.prepare_to_write()
    mark = f"{index.CHANGING}{uuid.uuid4().hex[:12]}"
    # A bucket takes files from users whom the store would refuse, so this also asks the store first.
    with store.needing("EDIT", study.experiment_id):
        store.ask(store.client.set_tag, study.run_id, mark, str(now_ms()), synchronous=True)
    try:
        yield
    finally:
        try:
            # It looks once more after writing, so that of two people who decide at once, neither hides the other.
            written = None
            while (opening := read_opening()) != written and (opening.decisions or opening.models):
                _describe(store, study, written := opening)
            for name, began in store.get_run(study.run_id).data.tags.items():
                if name == mark or (name.startswith(index.CHANGING) and began.isdecimal() and is_long_ago(int(began))):
                    store.ask(store.client.delete_tag, study.run_id, name)
        except HarnessError as error:
            notice(f"The study's page may lag behind its record until the next 'decide' or 'refit'. {error}")


def attach(store: Store, study: StudyRun, files: Sequence[Path], folder: str) -> None:
    run = store.get_run(study.run_id)
    for file in files:
        store.upload(run, file, folder)


def _describe(store: Store, study: StudyRun, opening: Opening) -> None:
    run = store.get_run(study.run_id)
    held = run.data.tags.get(index.NOTE, "").replace("\r\n", "\n")
    known = [text for whole in opening.ever for text in (whole, cut_short(whole)) if held.startswith(text)]
    tags = opening.tags | {one.tag_name: one.tag for one in opening.decisions if one.tag_name not in run.data.tags}
    # An opening that someone has edited stays as it is, for `verify` to report.
    if known:
        theirs = held.removeprefix(max(known, key=len))
        if len(opening.now + theirs) > LONGEST_DESCRIPTION:
            moved = f"harness.notes.{now_ms()}"
            tags[moved], theirs = theirs.strip(), f"\n\nThe notes that stood here are in the tag {moved}."
        tags[index.NOTE] = (opening.now + theirs)[:LONGEST_DESCRIPTION]
    log_entry(store, run, RunEntry("study", study.name, tags))
    for child in children_of(store, study, role="model"):
        if child.info.status != "FINISHED" and child.info.run_id in [model.run_id for model in opening.models]:
            store.ask(store.client.set_terminated, child.info.run_id)
    for model in opening.models:
        if model.registered:
            with suppress(Fault):  # it may be gone from the registry, or be closed to this user
                _describe_version(store, opening, model)


def _describe_version(store: Store, opening: Opening, model: ModelRecord) -> None:
    """It opens with the study's answer too, above what the model's run says."""
    name, number = name_and_version(model.registered or "")
    version, own = store.ask(store.registry.get_model_version, name, number), model.run.tags.get(index.NOTE)
    if not own or version.run_id != model.run_id or own not in (held := version.description or ""):
        return
    before, _, after = held.partition(own)
    heads = [opening.head(one, [model]) for one in ([], *([decision] for decision in opening.decisions))]
    theirs = next((before.removeprefix(f"{head}\n\n") for head in heads if before.startswith(f"{head}\n\n")), before)
    store.ask(store.registry.update_model_version, name, number, f"{heads[-1]}\n\n{theirs}{own}{after}")
    if status := opening.tags.get(index.OUTCOME):
        store.ask(store.registry.set_model_version_tag, name, number, index.OUTCOME, status)
