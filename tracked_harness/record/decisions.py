"""Who chose what, when and why. Decisions stand beside the sealed record, each naming those before it."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from tracked_harness.record.files import as_plain, from_plain, to_json
from tracked_harness.record.record import file_hash, reading
from tracked_harness.text import printable

DECISIONS = "decisions"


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

    @property
    def content(self) -> bytes:
        return to_json(as_plain(self))

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    def __str__(self) -> str:
        mark = f", AGAINST the recommendation ({self.recommended or 'none'})" if self.against_recommendation else ""
        reason = f": {self.reason}" if self.reason else "."
        return printable(f"{self.user} chose {self.chosen} on {self.time}{mark}{reason}")


def write_decision(decision: Decision, folder: Path) -> Path:
    """Named by its hash, so that two people deciding at once cannot overwrite each other."""
    path = folder / DECISIONS / f"{decision.sha256}.json"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(decision.content)
    return path


def read_decisions(folder: Path) -> tuple[list[Decision], list[str]]:
    """The intact decisions, oldest first, and what is wrong with the rest."""
    decisions, problems = [], []
    for path in sorted((folder / DECISIONS).glob("*.json")):
        if file_hash(path) != path.stem:
            problems.append(f"The decision file {DECISIONS}/{path.name} was changed.")
            continue
        with reading(f"The decision {path.name}"):
            decisions.append(from_plain(Decision, json.loads(path.read_bytes())))
    present = {path.stem for path in (folder / DECISIONS).glob("*.json")}
    for absent in sorted({name for decision in decisions for name in decision.earlier} - present):
        problems.append(f"The decision {absent[:12]}, which a later one follows, is missing.")
    return sorted(decisions, key=lambda decision: (len(decision.earlier), decision.time)), problems
