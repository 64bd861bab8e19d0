"""A table with a period, and splits that run forward or that train on the future."""

from tracked_harness.data.layout import DRIFT
from tracked_harness.findings.check import Check, Evidence
from tracked_harness.findings.leaks.leakage import NOTABLE_SHARE, keeps_apart, share_in_splits
from tracked_harness.record.finding import Finding
from tracked_harness.text import counted


def _test(evidence: Evidence) -> list[Finding]:
    layout, plan = evidence.layout, evidence.plan
    if not (period := layout.period):
        return []
    columns = (period.column,) if period.column else ()
    drifts = f"The target drifts along {period.name}, which explains {period.size:.0%} of it"
    if period.guarded:
        message = f"{drifts if period.size else f'The rows follow each other along {period.name}'}. "
        message += "Every split trains on the past, and tests on what follows."
        if undated := int((period.levels[plan.rows.order] < 0).sum()):
            message += f" {counted(undated, 'row')} without a date will only be trained on."
        remedy = "To shuffle, name a --strategy."
        if period.column and not period.is_measurement:
            remedy = f"To use it as a feature too, name it with --keep. {remedy}"
        elif period.column and not layout.is_panel:
            remedy = "If it describes the row, as a car's year does, name it with --keep."
        return [Finding(DRIFT, message, remedy, columns, guarded=True)]
    # A panel may as well be asked about new units, over the periods that it has.
    if not period.size or (layout.is_panel and keeps_apart(layout.units[0], plan)):
        return []
    if share_in_splits(period, plan) < NOTABLE_SHARE:
        return []
    message = f"{drifts}, and the splits train on rows that are later than those they test."
    remedy = f"To score on later rows, {'name it with --time' if period.column else 'use --strategy auto'}."
    return [Finding(DRIFT, message, remedy, columns)]


CHECK = Check(DRIFT, "leaks", _test)
