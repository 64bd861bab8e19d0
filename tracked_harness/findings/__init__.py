"""Every check for something that a study's reader should know. docs/findings.md explains each code."""

from collections.abc import Iterable
from dataclasses import replace

from tracked_harness.errors import with_flags_and_keywords
from tracked_harness.findings.caveats import (
    different_features,
    few_groups,
    few_splits,
    identifier,
    missing_code,
    missing_target,
    rare_class,
    repeating_identifier,
    shuffled_dates,
    undefined_metric,
)
from tracked_harness.findings.check import Evidence, Stage
from tracked_harness.findings.leaks import (
    after_outcome,
    drift,
    duplicate_rows,
    final_test_leak,
    near_perfect,
    repeated_entity,
    synthetic_rows,
    target_copy,
)
from tracked_harness.record.finding import Finding

__all__ = ["CHECKS", "Evidence", "find", "without"]

CHECKS = (
    different_features.CHECK,
    near_perfect.CHECK,
    after_outcome.CHECK,
    synthetic_rows.CHECK,
    duplicate_rows.CHECK,
    repeated_entity.CHECK,
    drift.CHECK,
    final_test_leak.CHECK,
    rare_class.CHECK,
    few_groups.CHECK,
    shuffled_dates.CHECK,
    identifier.CHECK,
    missing_target.CHECK,
    missing_code.CHECK,
    target_copy.CHECK,
    repeating_identifier.CHECK,
    undefined_metric.CHECK,
    few_splits.CHECK,
)


def find(stage: Stage, evidence: Evidence) -> tuple[Finding, ...]:
    found: tuple[Finding, ...] = ()
    for check in (check for check in CHECKS if check.stage == stage):
        found += tuple(check.findings(replace(evidence, found=found)))
    return tuple(replace(finding, remedy=with_flags_and_keywords(finding.remedy)) for finding in found)


def without(stage: Stage, findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """All but those of one stage, whose checks are to be run again."""
    codes = {check.code for check in CHECKS if check.stage == stage}
    return tuple(finding for finding in findings if finding.code not in codes)
