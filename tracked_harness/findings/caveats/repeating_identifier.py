"""A column that is named like an entity, though its rows do not show it to be one."""

from tracked_harness.data.screening import giveaways
from tracked_harness.findings.check import Check, Evidence
from tracked_harness.text import listing


def _test(evidence: Evidence) -> str | None:
    dataset = evidence.dataset
    if dataset.rows.group is not None or dataset.rows.time is not None or evidence.plan.info.scheme.kind.runs_forward:
        return None
    known = {leak.column for leak in evidence.layout.leaks}
    names = [
        name
        for name, kind in dataset.summary.feature_kinds.items()
        if name not in known
        and giveaways.is_repeating_identifier(dataset.frame[name], kind)
        and not dataset.frame[name].is_unique
    ]
    if not names:
        return None
    return (
        f"{listing(names)} looks like an identifier that repeats. It does not behave like a unit, so it is a feature."
    )


CHECK = Check("repeating-identifier", "data", _test, "To score on new entities, name it with --group.")
