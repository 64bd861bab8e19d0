"""Records a decision."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tracked_harness.errors import InputError, suggestion
from tracked_harness.outcome.judging import acceptable, by_todays_method, judge
from tracked_harness.outcome.outcome import require_acceptable
from tracked_harness.record.additions.decisions import DECISIONS, Decision
from tracked_harness.record.additions.hashed_files import write_addition
from tracked_harness.record.additions.signatures import sign as sign_file
from tracked_harness.report.runs.notes import escaped, opening_lines, outcome_tags
from tracked_harness.report.text.answer import decided, gate_reason
from tracked_harness.spec import parse_spec
from tracked_harness.study.describe import changing
from tracked_harness.study.environment import current_user, now
from tracked_harness.study.load import other_studies
from tracked_harness.study.reopening.stored import StoredStudy, StudyId, open_study
from tracked_harness.text import quoted, shorten

_LONGEST_TAG = 1_000  # which every store takes


def decide(
    run_id: StudyId,
    choose: str | None = None,
    reason: str = "",
    *,
    accept: Mapping[str, str] | None = None,
    sign: str | Path | None = None,
    tracking_uri: str | None = None,
) -> Decision:
    """Record that the current user chose an algorithm. Earlier decisions stay.

    `accept` gives, by a finding's code, the reason why it is wrong here. Without `choose`, the choice stays as it is.
    `sign` is the path of an SSH key. It signs the decision, and through it the seal and the models saved so far.
    """
    accepted = parse_spec({"accept": accept or {}}).accept
    with open_study(run_id, tracking_uri) as stored:
        tracker, run = stored.in_store("record a decision")
        record, earlier = stored.record, stored.decisions()
        require_acceptable(accepted, acceptable(by_todays_method(record)))
        decision = _drafted(stored, choose, reason.strip(), accepted)
        if choose:
            decision = replace(decision, overrules=_overruled(stored, decision))
        outcome = judge(record, [*earlier, decision], now=replace(stored.now, champion=None))
        decision = replace(decision, signed=sign is not None, other_studies=other_studies(stored))
        tag = shorten(str(decision), _LONGEST_TAG)
        words: dict[str, Any] = {"answer": opening_lines(record, outcome), "shown": outcome_tags(record, outcome)}
        decision = replace(decision, tag=tag, note=escaped(decided(decision)), **words)
        path = write_addition(decision, stored.folder / DECISIONS)
        # The signature goes first, so that a decision never stands without it.
        files = [path] if sign is None else [sign_file(path, sign), path]
        with changing(tracker, run):
            tracker.attach(run, files, DECISIONS)
        return replace(decision, sha256=path.stem)


def _drafted(stored: StoredStudy, choose: str | None, reason: str, accepted: dict[str, str]) -> Decision:
    record, earlier = stored.record, stored.decisions()
    recommended, overrules = record.result.verdict.recommended, None
    if choose is None and earlier:
        choose, reason, overrules = earlier[-1].chosen, reason or earlier[-1].reason, earlier[-1].overrules
    else:
        overrules, choose = (), choose or (recommended if accepted else None)
    if choose is None:
        raise InputError("Say which algorithm you choose, with --choose.")
    if choose not in record.plan.algorithms:
        raise InputError(f"The study has no algorithm {quoted(choose)}. {suggestion(choose, record.plan.algorithms)}")
    if (entry := record.result.entry(choose)).status == "failed":
        raise InputError(f"{quoted(choose)} failed on every split ({entry.error}). Mend it, and run a new study.")
    if choose != recommended and not reason:
        advice = quoted(recommended) if recommended else "nothing"
        raise InputError(f"The study recommends {advice}. To choose {quoted(choose)}, say why with --reason.")
    return Decision(
        seal=record.seal or "",
        chosen=choose,
        recommended=recommended,
        against_recommendation=choose != recommended,
        reason=reason,
        user=current_user(),
        time=now(),
        earlier=tuple(decision.sha256 for decision in earlier),
        models=tuple(model.sha256 for model in stored.models()),
        accepted=accepted,
        overrules=overrules,
    )


def _overruled(stored: StoredStudy, decision: Decision) -> tuple[str, ...]:
    """What speaks against the choice now. Whatever turns up later needs a decision of its own."""
    record = stored.record
    outcome = judge(record, [*stored.decisions(), decision], None, stored.now, stored.models())
    if decision.reason:
        return outcome.objections if decision.against_recommendation or outcome.algorithm == decision.chosen else ()
    if outcome.is_blocked and outcome.algorithm == decision.chosen:
        raise InputError(
            f"The outcome is {outcome.status}: {gate_reason(record, outcome)} To choose {quoted(decision.chosen)} "
            "all the same, say why with --reason."
        )
    return ()
