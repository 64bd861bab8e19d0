"""A record with all that is known of it today."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tracked_harness.outcome.outcome import Outcome
from tracked_harness.record.additions.decisions import Decision
from tracked_harness.record.additions.model_records import ModelRecord
from tracked_harness.record.plan import Listing
from tracked_harness.record.record import Record
from tracked_harness.report.tables.refitted import Refitted
from tracked_harness.report.text.answer import Answer, answer


@dataclass(frozen=True)
class Checked:
    """The outcome of verifying a study."""

    ok: bool
    lines: Sequence[str]
    time: str
    signatures: Mapping[str, str]  # by a decision's hash, what was found of its signature


@dataclass(frozen=True, eq=False)
class Dossier:
    record: Record
    outcome: Outcome
    decisions: Sequence[Decision] = ()
    models: Sequence[ModelRecord] = ()
    others: Sequence[Listing] | None = None  # None at the time of the seal, when only the plan knows of any
    checked: Checked | None = None
    refitted: Refitted | None = None

    @property
    def answer(self) -> Answer:
        signatures = self.checked.signatures if self.checked else None
        return answer(self.record, self.outcome, self.decisions, self.models, signatures)

    @property
    def decided(self) -> str | None:
        return self.decisions[-1].chosen if self.decisions else None
