"""Finds and lists the studies in a store."""

import heapq
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from mlflow.entities import Run

from tracked_harness.errors import InputError, suggestion
from tracked_harness.record import index
from tracked_harness.record.formats import format_1
from tracked_harness.record.plan import Listing
from tracked_harness.text import key, quoted
from tracked_harness.tracking.layout.runs import as_study_run, is_abandoned, iso_time
from tracked_harness.tracking.records import IsSuite, StudyFilter, StudyRun
from tracked_harness.tracking.store.connection import Store
from tracked_harness.tracking.store.faults import NotFound

_FEW = 3
_IS_STUDY, _IS_SUITE = (f"tags.`{index.ROLE}` = '{role}'" for role in ("study", index.SUITE))


def _for_filter(value: str) -> str:
    """Hashes pass as they are; anything else that a record holds is made safe for a filter."""
    return value if re.fullmatch(r"[\w-]+", value, re.ASCII) else key(value)


def _search(store: Store, query: StudyFilter, experiments: dict[str, str]) -> Iterator[Run]:
    ids = [number for number, name in experiments.items() if query.experiment in (None, name)]
    if query.experiment and not ids:
        hint = suggestion(query.experiment, experiments.values())
        raise InputError(f"There is no experiment {quoted(query.experiment)}. {hint}")
    tags = {index.FINAL_ROWS: query.final_rows, index.TOKEN: query.token, index.SEAL: query.seal}
    tags[index.USER] = query.user and key(query.user)
    clauses = [_IS_STUDY, *(f"tags.`{name}` = '{_for_filter(value)}'" for name, value in tags.items() if value)]
    if query.data:  # a param cannot be removed, as tags can, so no study of a table is hidden
        clauses[0] = f"params.`study.data_sha256` LIKE '{_for_filter(query.data)}%'"
    if query.status:
        clauses.append(f"attributes.status = '{key(query.status.upper())}'")
    kinds = [clauses[0]] if query.data or query.final_rows or query.token or query.seal else [_IS_STUDY, _IS_SUITE]
    filters = (" and ".join([kind, *clauses[1:]]) for kind in kinds)
    found = (store.search(ids, one, query.deleted_too, query.page_size) for one in filters)
    return heapq.merge(*found, key=lambda run: -run.info.start_time)


def _last_study(store: Store, user: str, deleted_too: bool) -> list[Run]:
    """A pipeline must never be handed a colleague's."""
    experiments = store.experiments(deleted_too)
    for run in _search(store, StudyFilter(user=user, deleted_too=deleted_too, page_size=1), experiments):
        if parent := run.data.tags.get(index.PARENT):  # a table's study stands for its suite
            query = f"{_IS_SUITE} and tags.`{index.ID}` = '{_for_filter(parent)}'"
            run = next(store.search([run.info.experiment_id], query, deleted_too), run)
        return [run]
    for run in _search(store, StudyFilter(deleted_too=deleted_too, page_size=1), experiments):
        raise InputError(
            f"No study in {store.name} is yours ({quoted(user)}), so 'last' means none. The newest is "
            f"{run.info.run_id[:12]}, by {quoted(run.data.tags.get(index.AUTHOR, '?'))}. Give its id to use that."
        )
    return []


def _matching(store: Store, wanted: str, user: str, deleted_too: bool) -> list[Run]:
    if wanted == "last":
        return _last_study(store, user, deleted_too)
    if re.fullmatch("[0-9a-f]{32}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", wanted):
        try:
            return [store.get_run(wanted)]
        except NotFound:
            return []
    if re.fullmatch("[0-9a-f][0-9a-f-]*", wanted):
        found = store.search(list(store.experiments(True)), f"tags.`{index.ID}` LIKE '{wanted}%'", True, page=5)
        return list(islice((run for run in found if not is_abandoned(run)), 5))
    return []


def find_study(store: Store, wanted: str, user: str, deleted_too: bool = False, or_suite: bool = False) -> StudyRun:
    """`wanted` is a run id, a unique prefix of one, or "last", which alone skips deleted studies by default."""
    wanted = wanted.strip().casefold()
    matches = _matching(store, wanted, user, deleted_too)
    if not matches:
        raise InputError(f"No study {quoted(wanted)} is in {store.name}. 'tracked-harness list' shows the studies.")
    if len(matches) > 1:
        raise InputError(f"{quoted(wanted)} fits {', '.join(run.info.run_id for run in matches)}. Give more of the id.")
    tags = matches[0].data.tags
    if tags.get(index.ROLE) == index.SUITE and not or_suite:
        raise IsSuite
    if tags.get(index.ROLE) not in ("study", index.SUITE) and index.TOKEN not in tags:
        hint = f"Its study is {quoted(tags[index.STUDY])}." if index.STUDY in tags else "See 'tracked-harness list'."
        raise InputError(f"The run {wanted} is not a study. {hint}")
    study = as_study_run(matches[0])
    return replace(study, experiment=store.experiments().get(study.experiment_id))


def studies_holding(store: Store, fingerprint: str) -> list[str]:
    """The ids of the newest few whose runs say that they have such a fit."""
    found = store.search(list(store.experiments()), f"tags.`{index.FINGERPRINT}` = '{fingerprint}'", page=_FEW)
    return [run.data.tags.get(index.STUDY, "") for run in islice(found, _FEW)]


def fetch_files(store: Store, study: StudyRun, names: Sequence[str], folder: Path) -> None:
    """Skips the names that the run does not have."""
    store.download(store.get_run(study.run_id), names, folder)


def list_studies(store: Store, query: StudyFilter) -> Iterator[Listing]:
    """Newest first."""
    if not store.exists:
        return iter(())
    experiments = store.experiments(query.deleted_too)
    active = store.experiments() if query.deleted_too else experiments
    return (_listing(run, experiments, active) for run in _search(store, query, experiments) if _says(run, query))


def _says(run: Run, query: StudyFilter) -> bool:
    """Not left to MLflow's filters, which cannot hold every text."""
    tags, params = run.data.tags, run.data.params
    is_described = query.description.casefold() in tags.get(index.PURPOSE, "").casefold()
    return is_described and query.tags.items() <= tags.items() and query.params.items() <= params.items()


def _listing(run: Run, experiments: dict[str, str], active: dict[str, str]) -> Listing:
    tags, params = run.data.tags, run.data.params
    count = tags.get("harness.n_algorithms", "")
    return Listing(
        run_id=run.info.run_id,
        name=run.info.run_name or "",
        experiment=experiments.get(run.info.experiment_id, ""),
        user=tags.get(index.AUTHOR, ""),
        started=iso_time(run.info.start_time),
        status=run.info.status,
        strategy=params.get("study.strategy", ""),
        seed=params.get("study.seed", "?"),
        n_algorithms=int(count) if count.isdecimal() else 0,
        recommended=tags.get(index.RECOMMENDED),
        final_rows=tags.get(index.FINAL_ROWS),
        decided=tags.get(index.DECIDED) or format_1.decided_in(tags),
        champion=params.get("study.champion_source"),
        deleted=run.info.lifecycle_stage != "active" or run.info.experiment_id not in active,
    )
