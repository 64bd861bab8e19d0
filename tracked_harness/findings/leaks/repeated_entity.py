"""A unit with several rows, which were kept together or fell on both sides."""

import numpy as np

from tracked_harness.data.layout import ENTITY
from tracked_harness.findings.check import Check, Evidence
from tracked_harness.findings.leaks.leakage import keeps_apart, runs_forward, share_in_splits
from tracked_harness.record.finding import Finding


def _test(evidence: Evidence) -> list[Finding]:
    found, plan = [], evidence.plan
    for unit in evidence.layout.units:
        columns = (str(unit.column),)
        alike = f"{unit.name} tells {len(np.unique(unit.levels[plan.rows.order])):,} units apart, whose rows "
        alike += "give each other away" if unit.size else "belong together"
        if unit.guarded:
            message = f"{alike}. Each is kept on one side, so the scores are those for new ones."
            remedy = "To split row by row all the same, name the column with --keep, or name a --strategy."
            found.append(Finding(ENTITY, message, remedy, columns, guarded=True))
        elif unit.size and not runs_forward(evidence.layout, plan) and not keeps_apart(unit, plan):
            message = f"{alike}. For {share_in_splits(unit, plan):.0%} of tested rows, another is in training."
            remedy = "To score on new units, use --group or --strategy auto. To forecast for known ones, use --time."
            found.append(Finding(ENTITY, message, remedy, columns))
    return found


CHECK = Check(ENTITY, "leaks", _test)
