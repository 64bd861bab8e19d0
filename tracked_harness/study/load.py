"""Makes a `Study` of a finished record, with its links, its decisions, and what else was tried."""

from dataclasses import replace
from pathlib import Path

from tracked_harness.record.plan import Listing, Plan
from tracked_harness.record.record import Record, reading
from tracked_harness.record.storage.archive import HISTORY
from tracked_harness.record.storage.files import read_json
from tracked_harness.study.reopening.stored import StoredStudy, address_of, open_study, surroundings
from tracked_harness.study.study import Study
from tracked_harness.tracking import Tracker
from tracked_harness.tracking.records import StudyFilter, StudyRun


def load(run_id: str | Path, tracking_uri: str | None = None) -> Study:
    """Open a finished study by its id, a unique prefix of that, "last", or the path of an export."""
    with open_study(run_id, tracking_uri) as stored:
        record, tracker, run = stored.record, stored.tracker, stored.run
        study = (
            as_study(record, tracker, run)
            if tracker and run
            else Study(record, location=Path(address_of(run_id, None)[0]).resolve())
        )
        decisions, models = tuple(stored.decisions()), tuple(stored.models())
        return replace(study, decisions=decisions, models=models, other_studies=other_studies(stored))


def as_study(record: Record, tracker: Tracker, run: StudyRun) -> Study:
    links = tracker.links(run, record)
    return Study(
        record,
        links.leaderboard,
        links.plain,
        other_studies=record.plan.info.earlier,
        url_advice=links.advice,
        location=tracker.uri,
        now=surroundings(record.plan, tracker),
    )


def related_studies(tracker: Tracker, plan: Plan, own_id: str | None) -> tuple[Listing, ...]:
    """The other studies of the same table or the same final test rows, in any experiment, deleted or not."""
    queries = [StudyFilter(data=plan.info.data.sha256, deleted_too=True)]
    if plan.info.final_rows:
        queries.append(StudyFilter(final_rows=plan.info.final_rows, deleted_too=True))
    found = {study.run_id: study for query in queries for study in tracker.studies(query)}
    return tuple(study for study in found.values() if study.run_id != own_id)


def other_studies(stored: StoredStudy) -> tuple[Listing, ...]:
    """As they are now, or at the export; and those that the record or a decision knows of, if purged since."""
    current: tuple[Listing, ...] = ()
    if stored.tracker:
        current = related_studies(stored.tracker, stored.record.plan, stored.record.run_id)
    elif (stored.folder / HISTORY).exists():
        with reading(HISTORY):
            current = read_json(tuple[Listing, ...], stored.folder / HISTORY)
    seen = {study.run_id for study in current}
    known = [*stored.record.plan.info.earlier, *(study for one in stored.decisions() for study in one.other_studies)]
    purged = {study.run_id: replace(study, deleted=True) for study in known if study.run_id not in seen}
    return (*current, *purged.values())
