"""Dates or years among the features, with splits that ignore them."""

from tracked_harness.data.layout.periods import short_drift
from tracked_harness.data.screening.time_columns import time_scale
from tracked_harness.findings.check import Check, Evidence
from tracked_harness.text import listing


def _test(evidence: Evidence) -> str | None:
    plan = evidence.plan
    frame, kinds = evidence.dataset.frame, plan.info.data.feature_kinds
    if evidence.layout.period or plan.runs_forward:
        return None
    if dates := [name for name, kind in kinds.items() if kind == "date" or time_scale(frame[name], kind) == "date"]:
        return f"The splits ignore the dates in {listing(dates)}, which were not found to hold a drift."
    if short := short_drift(evidence.dataset, evidence.dataset.named(plan.info.spec.keep)):
        return (
            f"The target moves along {short.name}, which explains {short.size:.0%} of it, but has too few values to "
            "split by time. So the scores are for more rows of these periods, and may flatter a forecast of the next."
        )
    return None


CHECK = Check("shuffled-dates", "data", _test, "If you will predict later rows, name it with --time.")
