"""An entity with several rows, which were kept together or fell on both sides."""

from tracked_harness.data.leaks import DRIFT, ENTITY
from tracked_harness.findings.check import Check, Evidence
from tracked_harness.findings.crossing import NOTABLE_SHARE, share_in_splits
from tracked_harness.record.finding import Finding
from tracked_harness.text import quoted

# Folds that are not shuffled cut a few entities at their edges.
_NOTABLE_SHARE = 0.05


def _runs_forward(evidence: Evidence) -> bool:
    plan, drifts = evidence.plan, [leak for leak in evidence.leaks if leak.code == DRIFT]
    return plan.info.scheme.kind.runs_forward or any(share_in_splits(leak, plan) < NOTABLE_SHARE for leak in drifts)


def _test(evidence: Evidence) -> list[Finding]:
    found = []
    for leak in (leak for leak in evidence.leaks if leak.code == ENTITY):
        columns = (str(leak.column),)
        alike = f"{quoted(leak.column)} tells {int(leak.size):,} entities apart, whose rows give each other away"
        if leak.guarded:
            message = f"{alike}. Each is kept on one side, so the scores are those for new ones."
            remedy = "To split row by row all the same, name the column with --keep, or name a --strategy."
            found.append(Finding(ENTITY, message, remedy, columns, guarded=True))
        elif not _runs_forward(evidence) and (share := share_in_splits(leak, evidence.plan)) > _NOTABLE_SHARE:
            message = f"{alike}. For {share:.0%} of tested rows, another is in training."
            remedy = "To score on new entities, use --group or --strategy auto. To forecast for known ones, use --time."
            found.append(Finding(ENTITY, message, remedy, columns))
    return found


CHECK = Check(ENTITY, "leaks", _test)
