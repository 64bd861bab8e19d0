"""How a study's description in MLflow must open: the latest decision and model, then what was sealed.

All its words come from the record. The way they are joined is part of the format.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tracked_harness.record.decisions import Decision
from tracked_harness.record.model_records import ModelRecord
from tracked_harness.record.record import DESCRIPTION, MANIFEST, file_hash, read_index
from tracked_harness.text import printable

LONGEST_DESCRIPTION = 8_000  # in MLflow


@dataclass(frozen=True)
class Opening:
    sealed: str
    headline: str  # the verdict in a line, which keeps it in sight above the notes
    seal: str
    decisions: Sequence[Decision]  # those with a note, oldest first
    models: Sequence[ModelRecord]

    @classmethod
    def read(cls, folder: Path, decisions: Sequence[Decision], models: Sequence[ModelRecord]) -> "Opening":
        if index := read_index(folder):
            sealed, headline = index.description, index.headline
        else:
            path = folder / DESCRIPTION
            sealed, headline = path.read_bytes().decode(errors="replace") if path.exists() else "", ""
        noted = [one for one in decisions if one.note], [one for one in models if one.note]
        return cls(sealed, headline, file_hash(folder / MANIFEST), *noted)

    @property
    def decided(self) -> str | None:
        return printable(self.decisions[-1].chosen) if self.decisions else None

    @property
    def now(self) -> str:
        registered = [model for model in self.models if model.registered]
        return self._with([*self.decisions[-1:], *(registered or self.models)[-1:]])

    @property
    def ever(self) -> list[str]:
        """Each way in which it may have opened so far."""
        decisions: list[list[Decision]] = [[], *([one] for one in self.decisions)]
        models: list[list[ModelRecord]] = [[], *([one] for one in self.models)]
        return [self._with([*decision, *model]) for decision in decisions for model in models]

    def _with(self, additions: Sequence[Decision | ModelRecord]) -> str:
        head = "\n".join(filter(None, [self.headline, *(one.note for one in additions)])) + "\n\n" if additions else ""
        whole = f"{head}{self.sealed}\n\nSeal: {self.seal}"
        if len(whole) <= LONGEST_DESCRIPTION:
            return whole
        verdict = self.sealed.partition("\n\n")[0]
        return f"{head}{verdict}\n\nSeal: {self.seal}"
