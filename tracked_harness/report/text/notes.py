"""What the study's description says of a decision or a model, in Markdown. Each keeps these words in its record."""

from tracked_harness.record.decisions import Decision
from tracked_harness.record.model_records import ModelRecord
from tracked_harness.report.runs import links
from tracked_harness.text import counted, markdown, shorten

_LONGEST_REASON = 2_000  # as Markdown; the decision's file has all of it


def _text(text: str, most: int = 200) -> str:
    while len(escaped := markdown(text)) > most:
        text = shorten(text, len(text) * most // len(escaped))
    return escaped


def decision_note(decision: Decision) -> str:
    stance = "as recommended"
    if decision.against_recommendation:
        stance = f"**against the recommendation** ({_text(decision.recommended or 'none')})"
    reason = f": {_text(decision.reason, _LONGEST_REASON)}" if decision.reason else "."
    earlier = f" (After {counted(len(decision.earlier), 'earlier decision')}.)" if decision.earlier else ""
    choice = f"{_text(decision.user)} chose {_text(decision.chosen)} on {decision.time[:10]}"
    return f"**Decision:** {choice}, {stance}{reason}{earlier}"


def model_note(model: ModelRecord) -> str:
    where = "not registered"
    if model.registered:
        name, _, version = model.registered.removeprefix("models:/").rpartition("/")
        where = f"registered as [{_text(model.registered)}]({links.model_version(name, version)})"
    return f"**Model:** {_text(model.algorithm)}, {where}, saved by {_text(model.user)} on {model.time[:10]}."
