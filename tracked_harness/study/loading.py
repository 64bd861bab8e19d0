"""Reads a finished study."""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tracked_harness.errors import RecordError
from tracked_harness.plan import Listing
from tracked_harness.record.archive import HISTORY
from tracked_harness.record.decisions import Decision, read_decisions
from tracked_harness.record.files import from_plain
from tracked_harness.record.record import Record, reading
from tracked_harness.study.stored import Stored, open_study
from tracked_harness.study.view import Study

if TYPE_CHECKING:
    from tracked_harness.tracking.store import Store


def load(run_id: str | Path, tracking_uri: str | None = None) -> Study:
    """Open a finished study by its id, a unique prefix of that, "last", or the path of an export."""
    with open_study(run_id, tracking_uri) as stored:
        study = as_study(stored.record, stored.store, stored.run) if stored.store else Study(stored.record)
        return replace(study, decisions=tuple(intact_decisions(stored)), other_studies=other_studies(stored))


def as_study(record: Record, store: "Store", run: Any) -> Study:
    from tracked_harness.tracking.views import links

    found = links(store, run.info.experiment_id, record)
    return Study(record, found.leaderboard, found.plain, other_studies=record.plan.info.earlier)


def intact_decisions(stored: Stored) -> list[Decision]:
    decisions, problems = read_decisions(stored.folder)
    if problems:
        raise RecordError(f"{problems[0]} Run 'tracked-harness verify' for the whole picture.")
    return decisions


def other_studies(stored: Stored) -> tuple[Listing, ...]:
    """As they are now, or at the export; and those that the record knows of, should they have been purged since."""
    current: tuple[Listing, ...] = ()
    if stored.store:
        from tracked_harness.tracking.studies import related_studies

        current = related_studies(stored.store, stored.record.plan)
    elif (stored.folder / HISTORY).exists():
        with reading(HISTORY):
            current = tuple(from_plain(Listing, one) for one in json.loads((stored.folder / HISTORY).read_bytes()))
    seen = {study.run_id for study in current}
    return (
        *current,
        *(replace(study, deleted=True) for study in stored.record.plan.info.earlier if study.run_id not in seen),
    )
