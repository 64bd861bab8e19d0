"""Classes too small to be in every test set."""

from tracked_harness.findings.check import Check, Evidence
from tracked_harness.text import listing


def _test(evidence: Evidence) -> str | None:
    plan, rows = evidence.plan, evidence.plan.rows
    if not rows.classes:
        return None
    folds = 2 if plan.info.scheme.kind.leaves_one_out else max(2, 1 + max(split.fold for split in plan.splits))
    rare = [label for label, count in zip(rows.classes, rows.class_counts, strict=True) if count < folds]
    return f"Classes with fewer than {folds} rows are missing from some test sets: {listing(rare)}." if rare else None


CHECK = Check("rare-class", "data", _test, "Merge them into other classes, or use fewer folds.")
