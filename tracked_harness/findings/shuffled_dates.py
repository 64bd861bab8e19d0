"""Dates among the features, with splits that ignore them."""

from tracked_harness.data.leaks import DRIFT
from tracked_harness.findings.check import Check, Evidence
from tracked_harness.text import listing


def _test(evidence: Evidence) -> str | None:
    plan = evidence.plan
    dates = [name for name, kind in plan.info.data.feature_kinds.items() if kind == "date"]
    if any(leak.code == DRIFT for leak in evidence.leaks):
        return None
    if not dates or plan.rows.time is not None or plan.info.scheme.kind.runs_forward:
        return None
    return f"The splits ignore the dates in {listing(dates)}, which were not found to hold a drift."


CHECK = Check("shuffled-dates", "data", _test, "If you will predict later rows, name it with --time.")
