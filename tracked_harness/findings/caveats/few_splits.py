"""More splits than one, and too few for an interval."""

from tracked_harness.findings.check import Check, Evidence
from tracked_harness.inference.variance.measure import FEWEST_SPLITS


def _test(evidence: Evidence) -> str | None:
    return "Two splits give no interval and no verdict." if 1 < len(evidence.plan.splits) < FEWEST_SPLITS else None


CHECK = Check("few-splits", "metric", _test, "Use more folds or repeats.")
