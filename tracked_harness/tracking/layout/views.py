"""Each study's leaderboard, as a saved view of MLflow's UI, and the links to it."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from urllib.parse import quote, urlencode

from mlflow.entities import Run

from tracked_harness.findings.inflation import INFLATING
from tracked_harness.record import index
from tracked_harness.record.index import HEADLINE
from tracked_harness.record.record import Record
from tracked_harness.report.runs import links as addresses
from tracked_harness.report.runs.captions import ROW, STANDING, score_tag
from tracked_harness.report.runs.entries import INFLATED_BY, VERDICT
from tracked_harness.report.text.content import short_id
from tracked_harness.text import key, metric_key, shorten
from tracked_harness.tracking.records import Links, StudyRun
from tracked_harness.tracking.store import server
from tracked_harness.tracking.store.connection import Store
from tracked_harness.tracking.store.faults import Forbidden, NotFound

# In pixels. At a width of 1280, with MLflow's Assistant open, the columns have 625.
_NAME_AND_STATUS = {"attributes.`Run Name`": 150, "runDateAndNestInfo": 44}
_WHERE_TO_CLICK = "The studies are under [Model training › Runs]({}). There, Views has each one's leaderboard."


def _view_tag(study_id: str) -> str:
    return f"mlflow.sharedViewState.{study_id}"


def _algorithms_of(study_id: str) -> str:
    return f"tags.`{index.ROLE}` = 'algorithm' and tags.`{index.STUDY}` = '{key(study_id)}'"


def _columns(study: Run) -> dict[str, int]:
    """With their widths, from left to right."""
    metric = metric_key(study.data.params.get("study.metric", ""))
    numbers = [metric, f"{metric}_ci_low", f"{metric}_ci_high", "rank", f"baseline_{metric}"]
    if HEADLINE in study.data.tags:
        texts = {f"tags.`{score_tag(metric)}`": 190, f"params.`{STANDING}`": 238}
    else:  # its runs have no captions, and adding any would leave them outside the seal
        texts = {f"tags.`{VERDICT}`": 120}
    return texts | {f"metrics.`{name}`": 102 for name in numbers}


def _title(study: Run) -> str:
    tags, start = study.data.tags, short_id(study.info.run_id)
    codes = tags.get(INFLATED_BY if HEADLINE in tags else "harness.findings", "").split(", ")
    warning = " INFLATED" if set(codes) & set(INFLATING) else ""
    warning = warning or {"refuted": " REFUTED", "unsound": " UNSOUND"}.get(tags.get(index.OUTCOME, ""), "")
    return f"{start}{warning} {shorten(study.info.run_name.removeprefix(f'{start} '), 120)}"


def _order(store: Store, study: Run) -> str:
    query = f"{_algorithms_of(study.info.run_id)} and metrics.`{ROW}` > 0"
    return ROW if any(store.search([study.info.experiment_id], query, page=1)) else "rank"


def save_view(store: Store, study_id: str) -> None:
    """A link cannot narrow a view, since any filter in it disables the view. So each study has its own."""
    if store.is_managed:
        return
    study = store.get_run(study_id)
    experiment_id, columns = study.info.experiment_id, _columns(study)
    state = {
        "searchFilter": _algorithms_of(study_id),
        "orderByKey": f"metrics.`{_order(store, study)}`",
        "orderByAsc": True,
        "selectedColumns": list(columns),
        "columnOrder": [*_NAME_AND_STATUS, *columns, "duration"],
        "columnWidths": _NAME_AND_STATUS | columns,
    }
    view = {
        "name": _title(study),
        "createdAt": study.info.start_time,
        "state": json.dumps(state, separators=(",", ":")),
    }
    held = _experiment_tags(store, experiment_id)
    tags = {_view_tag(study_id): json.dumps(view), index.NOTE: _WHERE_TO_CLICK.format(addresses.runs(experiment_id))}
    with suppress(Forbidden):  # a reader gets the plain link
        for name in tags.keys() - held.keys():
            store.ask(store.client.set_experiment_tag, experiment_id, name, tags[name])


def remove_view(store: Store, study: StudyRun) -> None:
    if _view_tag(study.run_id) not in _experiment_tags(store, study.experiment_id):
        return
    # The oldest clients and servers cannot delete an experiment's tag, so there the view stays, empty.
    if delete := getattr(store.client, "delete_experiment_tag", None):
        with suppress(NotFound):
            store.ask(delete, study.experiment_id, _view_tag(study.run_id))


def _experiment_tags(store: Store, experiment_id: str) -> dict[str, str]:
    return dict(store.ask(store.client.get_experiment, experiment_id).tags)


@contextmanager
def serving(store: Store, study: StudyRun, port: int | None) -> Iterator[tuple[str, Callable[[], object] | None]]:
    """As `server.serving`, and the study gets its leaderboard if it has none."""
    with server.serving(store, port) as served:
        if not study.is_suite:
            save_view(store, study.run_id)
        yield served


def links(store: Store, study: StudyRun, record: Record, local_ui: str | None = None) -> Links:
    """`local_ui` is the address of a UI that is known to show this store."""
    if store.is_managed:
        return Links(None, None)
    served = store.name.rstrip("/") if store.uri.startswith("http") else local_ui or server.running_ui(store)
    base, metric = served or server.address_at(server.USUAL_PORT), record.plan.metric
    facets = {
        "searchFilter": _algorithms_of(study.run_id),
        "orderByKey": f"metrics.`{metric_key(metric.name)}`",
        "orderByAsc": json.dumps(not metric.greater_is_better),
    }
    plain = f"{base}/{addresses.runs(study.experiment_id)}&{urlencode(facets, quote_via=quote)}"
    has_view = _view_tag(study.run_id) in _experiment_tags(store, study.experiment_id)
    board = f"{base}/{addresses.leaderboard(study.experiment_id, study.run_id)}" if has_view else plain
    if served and has_view:
        return Links(board, plain)
    opener = store.command("ui", study.run_id[:12])
    if not served and server.is_usual_port_taken():
        doubt = f"Port {server.USUAL_PORT} may be showing another store."
        return Links(board, plain, f"{doubt} For this one, run: {opener}")
    return Links(board, plain, f"To open the leaderboard, run: {opener}")
