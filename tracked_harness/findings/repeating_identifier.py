"""An entity whose rows can fall on both sides of a split."""

from tracked_harness.data import screening
from tracked_harness.findings.check import Check, Evidence
from tracked_harness.text import listing


def _test(evidence: Evidence) -> str | None:
    dataset = evidence.dataset
    if dataset.rows.group is not None:
        return None
    names = [
        name
        for name, kind in dataset.summary.feature_kinds.items()
        if screening.is_repeating_identifier(dataset.frame[name], kind) and not dataset.frame[name].is_unique
    ]
    if not names:
        return None
    return f"{listing(names)} looks like an identifier that repeats, so one entity can be on both sides."


CHECK = Check("repeating-identifier", "data", _test, "To score on new entities, name it with --group.")
