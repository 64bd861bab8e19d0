"""A class that was filled up with made rows before the table was split."""

from tracked_harness.data.layout.interpolation import find_interpolated
from tracked_harness.findings.check import Check, Evidence
from tracked_harness.text import quoted

CODE = "synthetic-rows"


def _test(evidence: Evidence) -> str | None:
    if not (found := find_interpolated(evidence.dataset)):
        return None
    label, share = evidence.plan.rows.classes[found[0]], found[1]
    return f"About {share:.0%} of the rows of class {quoted(label)} lie exactly between two others, as after SMOTE."


CHECK = Check(CODE, "leaks", _test, "Give the real rows alone, and oversample inside an imblearn Pipeline.")
