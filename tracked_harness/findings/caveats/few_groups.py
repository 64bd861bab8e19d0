"""Too few groups to trust an interval."""

import numpy as np

from tracked_harness.findings.check import Check, Evidence
from tracked_harness.text import counted

ENOUGH_GROUPS = 20


def _test(evidence: Evidence) -> str | None:
    rows = evidence.plan.rows
    if rows.group is None or (count := len(np.unique(rows.group[rows.order]))) >= ENOUGH_GROUPS:
        return None
    return f"There are only {counted(count, 'group')}, so the intervals may be too narrow."


CHECK = Check("few-groups", "data", _test, f"Collect {ENOUGH_GROUPS} or more before relying on a close call.")
