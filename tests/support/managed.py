"""The documented limits of Databricks and Azure ML, all at once, in front of a real open-source server."""

import json
import re
import uuid
from collections import defaultdict

_DASHED = re.compile(rb"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b")
_RUN_ID = re.compile(rb'("run_(?:uu)?id": *")([0-9a-f]{32})"')
_SENT_RUN_ID = re.compile(rb'(run_(?:uu)?id(?:": *"|=))(' + _DASHED.pattern + rb")")


class Limits:
    """An `answer` for `servers.proxy`."""

    def __init__(self):
        self._metric_names = defaultdict(set)

    def __call__(self, path, body, forward):
        if "mlflow-artifacts" in path:
            return forward(path, body)
        if "logged-models" in path:
            return 404, b'{"error_code": "ENDPOINT_NOT_FOUND", "message": "No such API"}'
        if refusal := self._refusal(path, json.loads(body or "{}")):
            return 400, json.dumps({"error_code": "INVALID_PARAMETER_VALUE", "message": refusal}).encode()
        if re.search(rb'run_(uu)?id(": *"|=)[0-9a-f]{32}', path.encode() + body):
            return 404, b'{"error_code": "RESOURCE_DOES_NOT_EXIST", "message": "No such run"}'
        status, content = forward(_undashed(path.encode()).decode(), _undashed(body))
        return status, _RUN_ID.sub(
            lambda found: b'%s%s"' % (found[1], str(uuid.UUID(found[2].decode())).encode()), content
        )

    def _refusal(self, path, request):
        if path.endswith("experiments/create") and not request["name"].startswith("/"):
            return "Got an invalid experiment name. An experiment name must be an absolute path within the workspace."
        if "model-versions/search" in path and "run_id" in path:
            return "Unsupported filter query. Specify a filter of the form name = 'model_name'."
        if len(request.get("experiment_ids", ())) > 100:
            return "Too many experiment_ids specified in SearchRuns request. Maximum allowed is 100."
        tags = [request] if path.endswith("set-tag") else request.get("tags", ())
        if any(len(tag["value"]) > 1_000 for tag in tags):
            return "A tag's value is too long."
        if len(metrics := request.get("metrics", ())) > 250:
            return "Too many metrics in a batch."
        names = self._metric_names[request.get("run_id")]
        if len(names | {metric["key"] for metric in metrics}) > 50:
            return "Too many metric names for one run."
        names |= {metric["key"] for metric in metrics}
        return None


def _undashed(text):
    return _SENT_RUN_ID.sub(lambda found: found[1] + found[2].replace(b"-", b""), text)
