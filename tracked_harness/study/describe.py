"""Brings a study's description up to date after a decision or a model."""

import tempfile
from contextlib import AbstractContextManager
from pathlib import Path

from tracked_harness.record.additions.decisions import DECISIONS, read_decisions
from tracked_harness.record.additions.model_records import MODELS, read_model_records
from tracked_harness.record.additions.opening import Opening
from tracked_harness.record.record import DESCRIPTION, INDEX, MANIFEST
from tracked_harness.tracking import Tracker
from tracked_harness.tracking.records import StudyRun


def changing(tracker: Tracker, run: StudyRun) -> AbstractContextManager[None]:
    return tracker.changing(run, lambda: _read_opening(tracker, run))


def _read_opening(tracker: Tracker, run: StudyRun) -> Opening:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        tracker.fetch(run, [MANIFEST, INDEX, DESCRIPTION, DECISIONS, MODELS], folder)
        return Opening.read(folder, read_decisions(folder)[0], read_model_records(folder)[0])
