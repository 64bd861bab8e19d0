"""Studies that are ranked together, and were not given the same columns."""

from tracked_harness.findings.check import Check, Evidence
from tracked_harness.text import listing


def _test(evidence: Evidence) -> str | None:
    features = [set(plan.info.data.feature_kinds) for plan in evidence.sources]
    if uneven := sorted(set.union(*features) - set.intersection(*features)):
        return f"Only some of these studies have {listing(uneven)} as features, so a gap may be due to that."
    return None


CHECK = Check("different-features", "studies", _test, "To compare algorithms alone, use --extend.")
