"""A target that drifts, with splits that run forward or that train on the future."""

from tracked_harness.data.leaks import DRIFT
from tracked_harness.findings.check import Check, Evidence
from tracked_harness.findings.crossing import NOTABLE_SHARE, share_in_splits
from tracked_harness.record.finding import Finding
from tracked_harness.text import counted, quoted


def _test(evidence: Evidence) -> list[Finding]:
    found = []
    for leak in (leak for leak in evidence.leaks if leak.code == DRIFT):
        columns = (str(leak.column),)
        drifts = f"The target drifts along {quoted(leak.column)}, which explains {leak.size:.0%} of it"
        if leak.guarded:
            message = f"{drifts}. Every split trains on the past, and tests on what follows."
            if undated := int((leak.levels[evidence.plan.rows.order] < 0).sum()):
                message += f" {counted(undated, 'row')} without a date will only be trained on."
            remedy = "To use the date as a feature too, name it with --keep. To shuffle, name a --strategy."
            found.append(Finding(DRIFT, message, remedy, columns, guarded=True))
        elif share_in_splits(leak, evidence.plan) >= NOTABLE_SHARE:
            message = f"{drifts}, and the splits train on rows that are later than those they test."
            found.append(Finding(DRIFT, message, "To score on later rows, name it with --time.", columns))
    return found


CHECK = Check(DRIFT, "leaks", _test)
