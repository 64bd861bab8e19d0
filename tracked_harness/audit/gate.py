"""Turns a verified study into yes or no, for a pipeline that promotes models."""

from dataclasses import dataclass, replace
from pathlib import Path

from tracked_harness.audit.conclusions import todays_result
from tracked_harness.audit.verify import verify_stored
from tracked_harness.errors import InputError, RecordError
from tracked_harness.findings.inflation import inflated_by
from tracked_harness.inference import METHOD
from tracked_harness.inference.comparing.margins import clears
from tracked_harness.record.record import Record
from tracked_harness.record.signatures import Signers
from tracked_harness.report.text.gate import gate_reason
from tracked_harness.study.planning.inputs import Inputs
from tracked_harness.study.reopening.stored import open_study
from tracked_harness.text import listing, printable, quoted


@dataclass(frozen=True)
class Gate:
    ok: bool
    reason: str
    algorithm: str | None = None  # the one that was judged

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return printable(f"{'PASS' if self.ok else 'FAIL'}: {self.reason}")


def gate(
    run_id: str | Path,
    *,
    by: float | None = None,
    within: float | None = None,
    seal: str | None = None,
    signers: str | Path | None = None,
    min_signers: int | None = None,
    tracking_uri: str | None = None,
) -> Gate:
    """True if the study verifies, and its choice is shown to beat the champion, or else the baseline.

    `by` demands that margin. `within` accepts a challenger that is shown to be no more than that much worse.
    `signers` is an allowed-signers file, of whom `min_signers` must have signed for that very choice.
    """
    if by is not None and within is not None:
        raise InputError("--by demands a lead, and --within accepts a shortfall. Give one of them.")
    if not all(0 <= margin < float("inf") for margin in (by, within) if margin is not None):
        raise InputError("A margin is zero or more, in the units of the study's metric.")
    allowed = Signers.read(signers, min_signers)
    try:
        with open_study(run_id, tracking_uri) as stored:
            problems = verify_stored(stored, Inputs(), seal, allowed).problems
            if not problems:
                outcome = judge(stored.record, by, within)
                if outcome and allowed and (chosen := stored.decisions()[-1].chosen) != outcome.algorithm:
                    reason = f"the signed choice is {quoted(chosen)}, and not {quoted(outcome.algorithm)}."
                    return Gate(False, reason, outcome.algorithm)
                return outcome
    except RecordError as error:
        problems = (str(error),)
    return Gate(False, f"the study does not verify. {problems[0]}")


def judge(record: Record, by: float | None = None, within: float | None = None) -> Gate:
    if codes := inflated_by(record.result.findings):
        return Gate(False, f"the study's scores are inflated, by {listing(codes)}.")
    result = record.result
    if result.method != METHOD and record.plan.metric.is_computable:  # the stored choice, held to today's tests
        today = todays_result(replace(record, fits=record.plan.all_scored(record.fits)))
        assert today
        result = replace(today, verdict=result.verdict)
    outcome = clears(record.plan, result, by, within)
    return Gate(outcome.code == "clears", gate_reason(record.plan, result, outcome, by, within), outcome.algorithm)
