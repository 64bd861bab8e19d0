"""Records a decision."""

from dataclasses import replace
from pathlib import Path

from tracked_harness.errors import InputError, suggestion
from tracked_harness.record.decisions import DECISIONS, Decision, write_decision
from tracked_harness.record.signatures import sign as sign_file
from tracked_harness.report.text.notes import decision_note
from tracked_harness.study.describe import describe_again
from tracked_harness.study.environment import current_user, now
from tracked_harness.study.load import other_studies
from tracked_harness.study.reopening.stored import open_study
from tracked_harness.text import quoted, shorten

_LONGEST_TAG = 1_000  # which every store takes


def decide(
    run_id: str, choose: str, reason: str = "", *, sign: str | Path | None = None, tracking_uri: str | None = None
) -> Decision:
    """Record that the current user chose an algorithm. Earlier decisions stay.

    `sign` is the path of an SSH key. It signs the decision, and through it the seal and the models saved so far.
    """
    with open_study(run_id, tracking_uri) as stored:
        tracker, run = stored.in_store("record a decision")
        record = stored.record
        if choose not in record.plan.algorithms:
            raise InputError(
                f"The study has no algorithm {quoted(choose)}. {suggestion(choose, record.plan.algorithms)}"
            )
        if (entry := record.result.entry(choose)).status == "failed":
            raise InputError(f"{quoted(choose)} failed on every split ({entry.error}). Mend it, and run a new study.")
        recommended = record.result.verdict.recommended
        if choose != recommended and not reason.strip():
            advice = quoted(recommended) if recommended else "nothing"
            raise InputError(f"The study recommends {advice}. To choose {quoted(choose)}, say why with --reason.")
        earlier = stored.decisions()
        decision = Decision(
            seal=record.seal or "",
            chosen=choose,
            recommended=recommended,
            against_recommendation=choose != recommended,
            reason=reason.strip(),
            user=current_user(),
            time=now(),
            earlier=tuple(decision.sha256 for decision in earlier),
            models=tuple(model.sha256 for model in stored.models()),
            other_studies=other_studies(stored),
            signed=sign is not None,
        )
        tag = shorten(str(decision), _LONGEST_TAG)
        decision, path = write_decision(replace(decision, tag=tag, note=decision_note(decision)), stored.folder)
        # The signature goes first, so that a decision never stands without it.
        files = [path] if sign is None else [sign_file(path, sign), path]
        # An earlier decision may have been stopped between its file and its tag.
        lacking = {one.tag_name: one.tag for one in earlier if one.tag and one.tag_name not in run.tags}
        tracker.attach(run, files, DECISIONS, lacking | {decision.tag_name: tag})
        describe_again(tracker, run)
        return decision
