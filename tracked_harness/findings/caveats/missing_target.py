"""Rows that were left out because they have no target."""

from tracked_harness.data.rows import NO_TARGET
from tracked_harness.findings.check import Check, Evidence
from tracked_harness.text import counted, quoted


def _test(evidence: Evidence) -> str | None:
    count, target = int((evidence.plan.rows.role == NO_TARGET).sum()), evidence.plan.info.data.target
    return f"Left out {counted(count, 'row')} without a value for {quoted(target)}." if count else None


CHECK = Check("missing-target", "data", _test, "Check that such rows are not a special kind of case.")
