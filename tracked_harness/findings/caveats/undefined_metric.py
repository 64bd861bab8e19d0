"""Splits on which the deciding metric has no value."""

from tracked_harness.findings.check import Check, Evidence


def _test(evidence: Evidence) -> str | None:
    plan = evidence.plan
    judged, count = plan.metric.root_of or plan.metric, len(plan.splits)
    lacking = sum(not judged.is_defined(plan.rows.answers(split.test)) for split in plan.splits)
    if lacking == count:
        return f"No split has a value for {plan.metric.name}, so there is no verdict."
    return f"{plan.metric.name} has no value on {lacking} of {count} splits; they are left out." if lacking else None


CHECK = Check(
    "undefined-metric", "metric", _test, "Use repeated k-fold with fewer folds, or a metric such as accuracy or mae."
)
