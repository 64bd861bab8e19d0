"""A copy of the target that the user chose to keep."""

from tracked_harness.data.screening import giveaways
from tracked_harness.findings.check import Check, Evidence
from tracked_harness.text import listing


def _test(evidence: Evidence) -> str | None:
    dataset = evidence.dataset
    features = dataset.summary.feature_kinds.items()
    copies = [name for name, kind in features if giveaways.recodes_target(dataset.frame[name], kind, dataset.rows)]
    return f"Kept at your request, though a copy or a recoding of the target: {listing(copies)}." if copies else None


CHECK = Check("target-copy", "data", _test, "Use --drop unless it is known before the target is.")
