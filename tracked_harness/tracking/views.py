"""Links into MLflow's UI, and the saved view that gives the leaderboard its columns."""

import hashlib
import json
from urllib.parse import quote, urlencode

from tracked_harness.record import index
from tracked_harness.record.plan import Plan
from tracked_harness.record.record import Record
from tracked_harness.report.runs import comparable_set
from tracked_harness.text import key
from tracked_harness.tracking.protocol import Links
from tracked_harness.tracking.runs import now_ms
from tracked_harness.tracking.store import Store

LOCAL_UI = "http://127.0.0.1:5000"


def _facets(plan: Plan, tags: dict[str, str]) -> dict[str, object]:
    return {
        "searchFilter": " and ".join(f"tags.`{name}` = '{value}'" for name, value in tags.items()),
        "orderByKey": f"metrics.`{plan.metric.name}`",
        "orderByAsc": not plan.metric.greater_is_better,
    }


def _view_facets(plan: Plan) -> dict[str, object]:
    return _facets(plan, {index.ROLE: "algorithm", index.COMPARABLE: comparable_set(plan)})


def _view_key(plan: Plan) -> str:
    return hashlib.sha256(json.dumps(_view_facets(plan)).encode()).hexdigest()[:16]


def save_view(store: Store, experiment_id: str, plan: Plan) -> None:
    """One view for each set of comparable studies. A link cannot narrow a view: any filter in it disables the view."""
    name = plan.metric.name
    metrics = ["rank", name, f"{name}_ci_low", f"{name}_ci_high", f"baseline_{name}"]
    tags = ["harness.verdict", "harness.vs_baseline", index.STUDY]
    columns = [f"metrics.`{metric}`" for metric in metrics] + [f"tags.`{tag}`" for tag in tags]
    state = json.dumps({"selectedColumns": columns, **_view_facets(plan)})
    title = f"{plan.info.data.target[:60]} · {plan.info.scheme.label} · seed {plan.info.seed} · {name}"
    view = json.dumps({"name": title, "createdAt": now_ms(), "state": state})
    with store.errors():
        store.client.set_experiment_tag(experiment_id, f"mlflow.sharedViewState.{_view_key(plan)}", view)


def links(store: Store, experiment_id: str, record: Record, local_ui: str) -> Links:
    base = store.name.rstrip("/") if store.uri.startswith("http") else local_ui
    runs = f"{base}/#/experiments/{experiment_id}/runs?workflowType=machine_learning"
    facets = _facets(record.plan, {index.ROLE: "algorithm", index.STUDY: key(record.run_id or "")})
    query = urlencode(facets | {"orderByAsc": json.dumps(facets["orderByAsc"])}, quote_via=quote)
    return Links(f"{runs}&viewStateShareKey={_view_key(record.plan)}", f"{runs}&{query}")
