"""Dates among the features, with splits that ignore them."""

from tracked_harness.data.screening.time_columns import time_scale
from tracked_harness.findings.check import Check, Evidence
from tracked_harness.text import listing


def _test(evidence: Evidence) -> str | None:
    plan = evidence.plan
    frame, kinds = evidence.dataset.frame, plan.info.data.feature_kinds
    dates = [name for name, kind in kinds.items() if kind == "date" or time_scale(frame[name], kind) == "date"]
    if not dates or evidence.layout.period or plan.rows.time is not None or plan.info.scheme.kind.runs_forward:
        return None
    return f"The splits ignore the dates in {listing(dates)}, which were not found to hold a drift."


CHECK = Check("shuffled-dates", "data", _test, "If you will predict later rows, name it with --time.")
