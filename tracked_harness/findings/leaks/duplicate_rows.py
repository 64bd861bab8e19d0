"""Copied rows, which were kept together or were tested while a copy was trained on."""

from tracked_harness.data.layout import COPIES
from tracked_harness.findings.check import Check, Evidence
from tracked_harness.findings.leaks.leakage import NOTABLE_SHARE, share_in_splits
from tracked_harness.record.finding import Finding
from tracked_harness.text import counted


def _test(evidence: Evidence) -> list[Finding]:
    found = []
    for leak in filter(None, [evidence.layout.copies]):
        repeats = f"The table has {counted(int(leak.size), 'repeated row')}"
        if leak.guarded:
            message = f"{repeats}, more than chance explains. Copies are kept on one side, so memorising does not pay."
            remedy = "To split row by row all the same, name a --strategy."
            found.append(Finding(COPIES, message, remedy, guarded=True))
        elif (share := share_in_splits(leak, evidence.plan)) >= NOTABLE_SHARE:
            message = f"{repeats}, and {share:.0%} of tested rows have a copy in training, which rewards memorising."
            found.append(Finding(COPIES, message, "Remove the repeats, or leave the splits to --strategy auto."))
    return found


CHECK = Check(COPIES, "leaks", _test)
