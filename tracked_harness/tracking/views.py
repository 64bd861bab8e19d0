"""Links into MLflow's UI, and the saved view that gives the leaderboard its columns."""

import hashlib
import json
from urllib.parse import quote, urlencode

from tracked_harness.record.record import Record
from tracked_harness.tracking import index
from tracked_harness.tracking.runs import now_ms
from tracked_harness.tracking.store import Store

LOCAL_UI = "http://127.0.0.1:5000"


def _view_key(record: Record) -> str:
    return "harness" + hashlib.sha256(record.plan.metric.name.encode()).hexdigest()[:8]


def _order(record: Record) -> dict[str, object]:
    return {"orderByKey": "metrics.`rank`", "orderByAsc": True}


def save_view(store: Store, experiment_id: str, record: Record) -> None:
    """One view for each metric. The link narrows it to one study, so views do not pile up."""
    name = record.plan.metric.name
    metrics = ["rank", name, f"{name}_ci_low", f"{name}_ci_high", f"baseline_{name}"]
    columns = [f"metrics.`{metric}`" for metric in metrics] + ["tags.`harness.verdict`", "tags.`harness.vs_baseline`"]
    state = {"searchFilter": f"tags.`{index.ROLE}` = 'algorithm'", "selectedColumns": columns, **_order(record)}
    view = {"name": f"Leaderboard by {name}", "createdAt": now_ms(), "state": json.dumps(state)}
    with store.errors():
        store.client.set_experiment_tag(experiment_id, f"mlflow.sharedViewState.{_view_key(record)}", json.dumps(view))


def leaderboard_link(store: Store, experiment_id: str, record: Record, base: str = LOCAL_UI) -> str:
    """The view's format is internal to MLflow, so the link carries the filter and the order by itself too."""
    query = {
        "workflowType": "machine_learning",
        "searchFilter": f"tags.`{index.STUDY}` = '{record.run_id}' and tags.`{index.ROLE}` = 'algorithm'",
        **{name: json.dumps(value).strip('"') for name, value in _order(record).items()},
        "viewStateShareKey": _view_key(record),
    }
    base = store.name.rstrip("/") if store.uri.startswith("http") else base
    return f"{base}/#/experiments/{experiment_id}/runs?{urlencode(query, quote_via=quote)}"
