"""A final test that lets through a leak which the splits do not."""

from tracked_harness.data.layout import COPIES, DRIFT, ENTITY, Leak
from tracked_harness.findings.check import Check, Evidence
from tracked_harness.findings.leaks.leakage import NOTABLE_SHARE, runs_forward, share_in_final_test, share_in_splits

CODE = "final-test-leak"
_FAULTS = {
    COPIES: "are copies of rows that are trained on",
    ENTITY: "share their {} with rows that are trained on",
    DRIFT: "come earlier along {} than rows that are trained on",
}


def _test(evidence: Evidence) -> str | None:
    plan = evidence.plan

    def fault(leak: Leak) -> str | None:
        share = share_in_final_test(leak, plan)
        if share < NOTABLE_SHARE or share_in_splits(leak, plan) >= NOTABLE_SHARE:
            return None
        return f"{share:.0%} of the final test rows {_FAULTS[leak.code].format(leak.name)}."

    layout = evidence.layout
    leaks = [leak for leak in layout.leaks if leak.size and not (leak.code == ENTITY and runs_forward(layout, plan))]
    return " ".join(filter(None, map(fault, leaks))) or None


CHECK = Check(CODE, "leaks", _test, "Give a --final-test file without such rows, or a share with --strategy auto.")
