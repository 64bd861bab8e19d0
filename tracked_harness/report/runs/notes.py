"""The answer as Markdown, for descriptions in MLflow. A decision or a model keeps its own words in its record."""

from tracked_harness.outcome.outcome import Outcome
from tracked_harness.record import index
from tracked_harness.record.additions.model_records import ModelRecord, name_and_version
from tracked_harness.record.record import Record
from tracked_harness.report.runs import links
from tracked_harness.report.text.answer import answer, saved
from tracked_harness.text import markdown, shorten

_LONGEST_LINE = 900


def escaped(text: str) -> str:
    while len(shown := markdown(text)) > _LONGEST_LINE:
        text = shorten(text, len(text) * _LONGEST_LINE // len(shown))
    return shown


def opening_lines(record: Record, outcome: Outcome) -> tuple[str, ...]:
    """All but what was done."""
    action, evidence, against = map(escaped, answer(record, outcome).lines[:3])
    return f"**{action}**", evidence, against


def outcome_tags(record: Record, outcome: Outcome) -> dict[str, str]:
    return {index.OUTCOME: outcome.status, index.HEADLINE: shorten(" ".join(answer(record, outcome).lines[:2]), 500)}


def model_note(model: ModelRecord) -> str:
    note = escaped(saved(model))
    if not model.registered:
        return note
    name, version = name_and_version(model.registered)
    return note.replace(uri := markdown(model.registered), f"[{uri}]({links.model_version(name, version)})")
