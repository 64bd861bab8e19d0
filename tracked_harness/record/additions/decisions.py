"""Who chose what, when and why. Decisions stand beside the sealed record, each naming those before it."""

from dataclasses import dataclass, field
from pathlib import Path

from tracked_harness.record.additions.hashed_files import read_additions
from tracked_harness.record.formats import format_1
from tracked_harness.record.index import DECISION
from tracked_harness.record.plan import Listing
from tracked_harness.text import printable

DECISIONS = "decisions"


@dataclass(frozen=True)
class Decision:
    """Who chose what, when and why."""

    seal: str
    chosen: str
    recommended: str | None
    against_recommendation: bool
    reason: str
    user: str
    time: str
    earlier: tuple[str, ...]
    tag: str | None = None  # what the study's run says of it
    note: str | None = None  # what the study's description says of it, in Markdown
    models: tuple[str, ...] = ()  # the hashes of the records of the models that had been saved by then
    other_studies: tuple[Listing, ...] = ()  # what else had been tried by then
    accepted: dict[str, str] = field(default_factory=dict, hash=False)  # the reason for each finding's code
    overrules: tuple[str, ...] | None = None  # the outcome's reasons against its choice; formats 1 and 2 did not say
    answer: tuple[str, ...] = ()  # how the study's description opens from then on, a line of Markdown each
    shown: dict[str, str] = field(default_factory=dict, hash=False)  # the tags that the study's run has from then on
    signed: bool = False  # its file has a signature beside it, which only `verify --signers` checks
    sha256: str = ""

    def path_in(self, folder: Path) -> Path:
        return folder / DECISIONS / f"{self.sha256}.json"

    @property
    def tag_name(self) -> str:
        return f"{DECISION}.{len(self.earlier) + 1}.{self.sha256[:8]}"

    def is_stated_by(self, tag: str) -> bool:
        if self.tag is not None:
            return tag == self.tag
        overruled = self.recommended if self.against_recommendation else None
        return format_1.has_in_order(tag, (self.user, self.chosen, self.time, overruled), self.reason)

    def __str__(self) -> str:
        mark = f", AGAINST the recommendation ({self.recommended or 'none'})" if self.against_recommendation else ""
        if self.overrules and not mark:
            mark = f", OVERRULING the outcome ({', '.join(self.overrules)})"
        reason = f": {self.reason}" if self.reason else "."
        accepted = "".join(f" (Accepted {code}: {why})" for code, why in self.accepted.items())
        return printable(f"{self.user} chose {self.chosen} on {self.time}{mark}{reason}{accepted}")


def read_decisions(folder: Path) -> tuple[list[Decision], list[str]]:
    """The intact decisions, oldest first, and what is wrong with the rest."""
    decisions, problems = read_additions(Decision, "decision", folder / DECISIONS)
    present = {path.stem for path in (folder / DECISIONS).glob("*.json")}
    for absent in sorted({name for decision in decisions for name in decision.earlier} - present):
        problems.append(f"The decision {absent[:12]}, which a later one follows, is missing.")
    return sorted(decisions, key=lambda decision: (len(decision.earlier), decision.time)), problems
