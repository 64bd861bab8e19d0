"""Columns that were left out because they name the rows."""

from tracked_harness.findings.check import Check, Evidence
from tracked_harness.text import listing


def _test(evidence: Evidence) -> str | None:
    names = evidence.plan.info.data.columns_with("identifier")
    return f"Left out of the features as row numbers or identifiers: {listing(names)}." if names else None


CHECK = Check("identifier", "data", _test, "If one is a real measurement, name it with --keep.")
