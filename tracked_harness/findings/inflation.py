"""Which findings mean that a study's scores are too good."""

from collections.abc import Iterable

from tracked_harness.data.layout import COPIES, DRIFT, ENTITY
from tracked_harness.findings.leaks import after_outcome, final_test_leak, near_perfect, synthetic_rows
from tracked_harness.record.finding import Finding

INFLATING = (COPIES, ENTITY, DRIFT, near_perfect.CODE, after_outcome.CODE, synthetic_rows.CODE, final_test_leak.CODE)


def inflating(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.code in INFLATING and not finding.guarded]


def inflated_by(findings: Iterable[Finding]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(finding.code for finding in inflating(findings)))
