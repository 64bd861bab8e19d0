"""Turns a verified study into yes or no, for a pipeline that promotes models."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tracked_harness.audit.verify import verify_stored
from tracked_harness.errors import RecordError
from tracked_harness.outcome.judging import judge
from tracked_harness.outcome.outcome import Claim, Outcome
from tracked_harness.record.additions.signatures import Signers
from tracked_harness.report.text.answer import gate_reason
from tracked_harness.study.planning.inputs import Inputs
from tracked_harness.study.reopening.stored import StoredStudy, StudyId, champion_alias, open_study, surroundings
from tracked_harness.text import printable, quoted
from tracked_harness.tracking import open_tracker


@dataclass(frozen=True)
class Gate:
    """True if the study passes. It has its outcome's `passed`, `status`, `algorithm` and `reasons`."""

    outcome: Outcome
    reason: str
    run_id: str | None = None
    name: str | None = None

    @property
    def passed(self) -> bool:
        return self.outcome.passed

    ok = passed

    @property
    def status(self) -> str:
        return self.outcome.status

    @property
    def algorithm(self) -> str | None:
        return self.outcome.algorithm

    @property
    def reasons(self) -> tuple[str, ...]:
        return self.outcome.reasons

    def to_dict(self) -> dict[str, Any]:
        return {"run_id": self.run_id, "name": self.name, **self.outcome.to_dict(), "reason": self.reason}

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        study = f", study {self.run_id}" if self.run_id else ""
        study += f" {quoted(self.name)}" if self.name else ""
        return printable(f"{'PASS' if self.passed else 'FAIL'}: {self.reason} [{self.status}{study}]")


def gate(
    run_id: StudyId,
    *,
    by: float | None = None,
    within: float | None = None,
    seal: str | None = None,
    signers: str | Path | None = None,
    min_signers: int | None = None,
    revoked: str | Path | None = None,
    tracking_uri: str | None = None,
) -> Gate:
    """True if the study verifies, and its outcome is `replace` or `choose`.

    `by` demands that margin. `within` accepts a challenger that is shown to be no more than that much worse.
    `signers` is an allowed-signers file, of whom `min_signers` must have signed for that very choice.
    The keys in the file `revoked` do not count.
    """
    claim, allowed = Claim(by, within), Signers.read(signers, min_signers, revoked)
    try:
        with open_study(run_id, tracking_uri) as stored:
            return gate_stored(stored, claim, seal, allowed, tracking_uri)
    except RecordError as error:
        return _unreadable(str(error), None)


def gate_stored(stored: StoredStudy, claim: Claim, seal: str | None, signers: Signers | None, uri: str | None) -> Gate:
    verification = verify_stored(stored, Inputs(), seal, signers)
    problem = next(iter(verification.problems), None)
    try:
        record, outcome = stored.record, stored.outcome(claim, problem)
    except RecordError as error:
        return _unreadable(problem or str(error), verification.run_id)
    if stored.tracker is None and champion_alias(record.plan):  # an export cannot know where the alias points now
        with open_tracker(uri) as tracker:
            now = surroundings(record.plan, tracker)
        outcome = judge(record, stored.decisions(), claim, now, stored.models(), problem)
    return Gate(outcome, gate_reason(record, outcome), record.run_id, record.plan.info.name)


def _unreadable(problem: str, run_id: str | None) -> Gate:
    outcome = Outcome("unsound", None, ("not-verified",), problem=problem)
    return Gate(outcome, f"the study does not verify. {problem}", run_id)
