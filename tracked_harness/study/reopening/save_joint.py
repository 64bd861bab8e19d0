"""Stores a joint ranking as a study of its own."""

import uuid
from dataclasses import replace

from tracked_harness.record.record import Record
from tracked_harness.record.storage.journal import Journal
from tracked_harness.study.environment import describe_environment, now
from tracked_harness.study.load import as_study, related_studies
from tracked_harness.study.running.publish import publish_finished
from tracked_harness.study.running.start import begin_journal
from tracked_harness.study.study import Study
from tracked_harness.tracking import open_tracker


def save_joint(
    record: Record, name: str | None, experiment: str | None, home: str | None, tracking_uri: str | None
) -> Study:
    """`home` is the first study's experiment."""
    old = record.plan.info
    with open_tracker(tracking_uri) as tracker:
        destination = tracker.destination(experiment or home, False, is_named=bool(experiment))
        info = replace(
            old,
            token=uuid.uuid4().hex,
            name=f"{name} · {old.scheme.label}" if name else old.name,
            created=now(),
            spec=old.spec.model_copy(update={"name": name, "experiment": destination.experiment_name}),
            environment=describe_environment(old.algorithms),
            final_rows=None,
            earlier=related_studies(tracker, record.plan, None),
        )
        plan, journal = replace(record.plan, info=info), Journal(info.token)
        begin_journal(journal, plan, destination)
        try:
            record, run = publish_finished(replace(record, plan=plan), tracker, journal)
        finally:
            journal.discard()  # it holds no fit, so nothing is lost
        return as_study(record, tracker, run)
