"""Who chose what, when and why. Decisions stand beside the sealed record, each naming those before it."""

import hashlib
import json
from dataclasses import dataclass, replace
from pathlib import Path

from tracked_harness.record.files import as_plain, from_plain, to_json
from tracked_harness.record.index import DECISION
from tracked_harness.record.record import file_hash, reading
from tracked_harness.text import printable

DECISIONS = "decisions"
_KEPT_OF_A_REASON = 1_000  # a tag cuts a long one short


@dataclass(frozen=True)
class Decision:
    seal: str
    chosen: str
    recommended: str | None
    against_recommendation: bool
    reason: str
    user: str
    time: str
    earlier: tuple[str, ...]
    tag: str | None = None  # what the study's run says of it
    sha256: str = ""  # of its file, which therefore cannot hold it

    @property
    def tag_name(self) -> str:
        return f"{DECISION}.{len(self.earlier) + 1}.{self.sha256[:8]}"

    def is_stated_by(self, tag: str) -> bool:
        """Format 1 did not keep the tag's words, so there it is enough that the tag has the facts, in their order."""
        if self.tag is not None:
            return tag == self.tag
        overruled = self.recommended if self.against_recommendation else None
        rest = tag
        for fact in (self.user, self.chosen, self.time, overruled or "", self.reason[:_KEPT_OF_A_REASON]):
            if fact:
                _, found, rest = rest.partition(printable(fact))
                if not found:
                    return False
        return True

    def __str__(self) -> str:
        mark = f", AGAINST the recommendation ({self.recommended or 'none'})" if self.against_recommendation else ""
        reason = f": {self.reason}" if self.reason else "."
        return printable(f"{self.user} chose {self.chosen} on {self.time}{mark}{reason}")


def write_decision(decision: Decision, folder: Path) -> tuple[Decision, Path]:
    """Named by its hash, so that two people deciding at once cannot overwrite each other."""
    content = to_json({name: value for name, value in as_plain(decision).items() if name != "sha256"})
    decision = replace(decision, sha256=hashlib.sha256(content).hexdigest())
    path = folder / DECISIONS / f"{decision.sha256}.json"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return decision, path


def read_decisions(folder: Path) -> tuple[list[Decision], list[str]]:
    """The intact decisions, oldest first, and what is wrong with the rest."""
    decisions, problems = [], []
    for path in sorted((folder / DECISIONS).glob("*.json")):
        if file_hash(path) != path.stem:
            problems.append(f"The decision file {DECISIONS}/{path.name} was changed.")
            continue
        with reading(f"The decision {path.name}"):
            decisions.append(from_plain(Decision, json.loads(path.read_bytes()) | {"sha256": path.stem}))
    present = {path.stem for path in (folder / DECISIONS).glob("*.json")}
    for absent in sorted({name for decision in decisions for name in decision.earlier} - present):
        problems.append(f"The decision {absent[:12]}, which a later one follows, is missing.")
    return sorted(decisions, key=lambda decision: (len(decision.earlier), decision.time)), problems
