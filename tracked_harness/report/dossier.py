"""A record with all that is known of it today."""

from collections.abc import Sequence
from dataclasses import dataclass

from tracked_harness.record.decisions import Decision
from tracked_harness.record.plan import Listing
from tracked_harness.record.record import Record
from tracked_harness.report.text.refitted import Refitted


@dataclass(frozen=True)
class Checked:
    """The outcome of verifying a study."""

    ok: bool
    lines: Sequence[str]
    time: str


@dataclass(frozen=True, eq=False)
class Dossier:
    record: Record
    decisions: Sequence[Decision] = ()
    models: Sequence[str] = ()  # a sentence for each
    others: Sequence[Listing] | None = None  # None at the time of the seal, when only the plan knows of any
    checked: Checked | None = None
    refitted: Refitted | None = None

    @property
    def decided(self) -> str | None:
        return self.decisions[-1].chosen if self.decisions else None
