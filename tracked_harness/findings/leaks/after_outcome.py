"""A feature that was filled in once the outcome was known."""

from tracked_harness.data.layout.outcomes import find_outcomes
from tracked_harness.findings.check import Check, Evidence
from tracked_harness.record.finding import Finding
from tracked_harness.text import quoted

CODE = "after-outcome"
_MOST_SHOWN = 3


def _test(evidence: Evidence) -> list[Finding]:
    dataset = evidence.dataset
    settled = {*dataset.named(evidence.plan.info.spec.keep), *(name for one in evidence.found for name in one.columns)}
    if not (signs := {name: sign for name, sign in find_outcomes(dataset).items() if name not in settled}):
        return []
    message = " ".join(f"{quoted(name)} {sign}." for name, sign in list(signs.items())[:_MOST_SHOWN])
    remedy = "If it is known only after the target is, leave it out with --drop. If not, name it with --keep."
    return [Finding(CODE, message, remedy, tuple(signs))]


CHECK = Check(CODE, "scores", _test)
