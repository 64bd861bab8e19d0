"""The sentence that goes before a verdict whose scores are too good."""

from collections.abc import Iterable

from tracked_harness.data.layout import COPIES, DRIFT, ENTITY
from tracked_harness.findings.inflation import inflating
from tracked_harness.findings.leaks import after_outcome, final_test_leak, near_perfect, synthetic_rows
from tracked_harness.record.finding import Finding
from tracked_harness.text import listing

_CAUSES = {
    COPIES: "copied rows on both sides of the splits",
    ENTITY: "rows of the same {} on both sides of the splits",
    DRIFT: "training on the future, since the target drifts along {}",
    near_perfect.CODE: "a near-perfect fit, which suggests that {} the answer away",
    after_outcome.CODE: "{}, which the outcome seems to have filled in",
    synthetic_rows.CODE: "rows that were made from other rows before the table was split",
    final_test_leak.CODE: "training rows that give the final test rows away",
}


def _cause(finding: Finding) -> str:
    named = listing(finding.columns, 3)
    if finding.code == near_perfect.CODE:
        named = f"{named or 'a column'} {'give' if len(finding.columns) > 1 else 'gives'}"
    return _CAUSES[finding.code].format(named or "the file's order")


def with_warning(text: str, findings: Iterable[Finding]) -> str:
    causes = dict.fromkeys(map(_cause, inflating(findings)))
    return f"The score is inflated by {', and by '.join(causes)}. {text}" if causes else text
