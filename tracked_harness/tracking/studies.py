"""Finds, lists, fetches and deletes the studies in a store."""

import math
import re
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from mlflow.entities import Run

from tracked_harness.errors import InputError, suggestion
from tracked_harness.plan import Listing, Plan
from tracked_harness.record.decisions import DECISIONS, Decision, write_decision
from tracked_harness.record.record import MANIFEST, read_manifest
from tracked_harness.text import key, quoted, shorten
from tracked_harness.tracking import index
from tracked_harness.tracking.runs import children_of
from tracked_harness.tracking.store import NotFound, Store

SILENCE_SECONDS = 60
_IS_STUDY = f"tags.`{index.ROLE}` = 'study'"


def _search(store: Store, tags: dict[str, str], deleted_too: bool, page: int = 1000) -> Iterator[Run]:
    query = " and ".join([_IS_STUDY, *(f"tags.`{name}` = '{_for_filter(value)}'" for name, value in tags.items())])
    return store.search(list(store.experiments(deleted_too)), query, deleted_too, page)


def _for_filter(value: str) -> str:
    """Hashes pass as they are; anything else that a record holds is made safe for a filter."""
    return value if re.fullmatch(r"[\w-]+", value, re.ASCII) else key(value)


def last_study(store: Store, user: str, deleted_too: bool = False) -> Run | None:
    """On a shared server, "last" must never mean a colleague's."""
    own = next(_search(store, {index.USER: key(user)}, deleted_too, page=1), None)
    return own or (next(_search(store, {}, deleted_too, page=1), None) if store.file else None)


def study_with_token(store: Store, token: str) -> Run | None:
    return next(_search(store, {index.TOKEN: token}, deleted_too=True), None) if store.exists else None


def find_study(store: Store, wanted: str, user: str, deleted_too: bool = False) -> Run:
    """`wanted` is a run id, a unique prefix of one, or "last", which alone skips deleted studies by default."""
    wanted, matches = wanted.strip().casefold(), []
    if wanted == "last":
        matches = list(filter(None, [last_study(store, user, deleted_too)]))
    elif re.fullmatch("[0-9a-f]{32}", wanted):
        try:
            matches = [store.get_run(wanted)]
        except NotFound:
            matches = []
    elif re.fullmatch("[0-9a-f]+", wanted):
        query = f"{_IS_STUDY} and tags.`{index.ID}` LIKE '{wanted}%'"
        matches = list(islice(store.search(list(store.experiments(True)), query, True, page=5), 5))
    if not matches:
        raise InputError(f"No study {quoted(wanted)} is in {store.name}. 'tracked-harness list' shows the studies.")
    if len(matches) > 1:
        raise InputError(f"{quoted(wanted)} fits {', '.join(run.info.run_id for run in matches)}. Give more of the id.")
    tags = matches[0].data.tags
    if tags.get(index.ROLE) != "study" and index.TOKEN not in tags:
        hint = f"Its study is {quoted(tags[index.STUDY])}." if index.STUDY in tags else "See 'tracked-harness list'."
        raise InputError(f"The run {wanted} is not a study. {hint}")
    return matches[0]


def is_finished(run: Run) -> bool:
    """`mlflow run` turns a finished study's status to FAILED when one of its algorithms failed."""
    by_project = run.info.status == "FAILED" and "mlflow.project.entryPoint" in run.data.tags
    return index.SEAL in run.data.tags and (run.info.status == "FINISHED" or by_project)


def seconds_silent(run: Run) -> float:
    """Since a running study's writer last reported; infinite for a study that is not running."""
    return time.time() - float(run.data.tags.get(index.HEARTBEAT, 0)) if run.info.status == "RUNNING" else math.inf


def _listing(run: Run, experiments: dict[str, str], active: dict[str, str]) -> Listing:
    tags, params = run.data.tags, run.data.params
    count = tags.get("harness.n_algorithms", "")
    return Listing(
        run_id=run.info.run_id,
        name=run.info.run_name or "",
        experiment=experiments.get(run.info.experiment_id, ""),
        user=tags.get("mlflow.user", ""),
        started=datetime.fromtimestamp(run.info.start_time / 1000, UTC).isoformat(timespec="milliseconds"),
        status=run.info.status,
        strategy=params.get("study.strategy", ""),
        seed=params.get("study.seed", "?"),
        n_algorithms=int(count) if count.isdecimal() else 0,
        recommended=tags.get(index.RECOMMENDED),
        final_rows=tags.get(index.FINAL_ROWS),
        deleted=run.info.lifecycle_stage != "active" or run.info.experiment_id not in active,
    )


def list_studies(
    store: Store,
    experiment: str | None,
    data: str | None,
    user: str | None,
    status: str | None,
    deleted: bool,
    page: int,
) -> Iterator[Listing]:
    """Newest first. `data` is the start of a table's hash."""
    experiments = store.experiments(deleted)
    active = store.experiments() if deleted else experiments
    ids = [number for number, name in experiments.items() if experiment in (None, name)]
    if not ids and experiment:
        raise InputError(f"There is no experiment {quoted(experiment)}. {suggestion(experiment, experiments.values())}")
    clauses = [_IS_STUDY]
    clauses += [f"tags.`{index.DATA}` LIKE '{_for_filter(data)}%'"] if data else []
    clauses += [f"tags.`{index.USER}` = '{key(user)}'"] if user else []
    clauses += [f"attributes.status = '{key(status.upper())}'"] if status else []
    return (_listing(run, experiments, active) for run in store.search(ids, " and ".join(clauses), deleted, page))


def related_studies(store: Store, plan: Plan) -> tuple[Listing, ...]:
    """The other studies of the same table or the same final test rows, in any experiment, deleted or not."""
    if not store.exists:
        return ()
    info = plan.info
    runs = list(_search(store, {index.DATA: info.data.sha256}, deleted_too=True))
    runs += _search(store, {index.FINAL_ROWS: info.final_rows}, deleted_too=True) if info.final_rows else []
    others = {run.info.run_id: run for run in runs if run.data.tags.get(index.TOKEN) != info.token}
    experiments, active = (store.experiments(True), store.experiments()) if others else ({}, {})
    return tuple(_listing(run, experiments, active) for run in others.values())


def fetch_record(store: Store, run: Run, folder: Path) -> None:
    """Downloads what the manifest lists, and the decisions. Without a manifest, the folder stays empty."""
    store.download(run, [MANIFEST], folder)
    if (folder / MANIFEST).exists():
        store.download(run, [*read_manifest(folder).files, DECISIONS], folder)


def decision_tag(decision: Decision) -> tuple[str, str]:
    return f"{index.DECISION}.{len(decision.earlier) + 1}.{decision.sha256[:8]}", shorten(str(decision), 5_000)


def add_decision(store: Store, run_id: str, decision: Decision, folder: Path) -> None:
    path = write_decision(decision, folder)
    with store.errors():
        store.client.log_artifact(run_id, str(path), DECISIONS)
        store.client.set_tag(run_id, *decision_tag(decision), synchronous=True)


def set_deleted(store: Store, study: Run, deleted: bool) -> int:
    """Delete or restore a study with its children, and return how many runs changed."""
    runs = [*children_of(store, study, deleted_too=True), study]
    # A KILLED child that is already deleted is a duplicate that the writer cleared away.
    runs = [run for run in runs if deleted or run is study or run.info.status != "KILLED"]
    changing = [run for run in runs if (run.info.lifecycle_stage == "active") == deleted]
    with store.errors():
        for run in changing:
            (store.client.delete_run if deleted else store.client.restore_run)(run.info.run_id)
    return len(changing)
