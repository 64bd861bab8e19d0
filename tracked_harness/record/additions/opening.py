"""How a study's description in MLflow must open: the latest decision and model, then what was sealed.

All its words come from the record. The way they are joined is part of the format.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tracked_harness.record.additions.decisions import Decision
from tracked_harness.record.additions.model_records import ModelRecord
from tracked_harness.record.index import DECIDED
from tracked_harness.record.record import DESCRIPTION, MANIFEST, file_hash, read_index
from tracked_harness.text import printable

LONGEST_DESCRIPTION = 8_000  # in MLflow


@dataclass(frozen=True)
class Opening:
    sealed: str
    headline: str  # the answer as it was sealed, less what was done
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
    def tags(self) -> dict[str, str | None]:
        """Those of the study's run that follow the latest decision."""
        latest = self.decisions[-1] if self.decisions else None
        return {DECIDED: printable(latest.chosen), **latest.shown} if latest else {DECIDED: None}

    @property
    def now(self) -> str:
        registered = [model for model in self.models if model.registered]
        return self._with(self.decisions[-1:], (registered or self.models)[-1:])

    @property
    def ever(self) -> list[str]:
        """Each way in which it may have opened so far."""
        decisions: list[list[Decision]] = [[], *([one] for one in self.decisions)]
        models: list[list[ModelRecord]] = [[], *([one] for one in self.models)]
        return [self._with(decision, model) for decision in decisions for model in models]

    def head(self, decision: Sequence[Decision], model: Sequence[ModelRecord]) -> str:
        """The answer, given one decision or none and one model or none."""
        notes = [one.note or "" for one in decision] + [one.note or "" for one in model]
        if decision and decision[0].answer:
            return "\n".join([*decision[0].answer, " ".join(notes)])
        return "\n".join(filter(None, [self.headline, (" " if self._opens_with_answer else "\n").join(notes)]))

    @property
    def _opens_with_answer(self) -> bool:
        return bool(self.headline) and self.sealed.startswith(f"{self.headline}\n")

    def _with(self, decision: Sequence[Decision], model: Sequence[ModelRecord]) -> str:
        head, body = "", self.sealed
        if decision or model:
            head = f"{self.head(decision, model)}\n\n"
            body = body.partition("\n\n")[2] if self._opens_with_answer else body
        whole = f"{head}{body}\n\nSeal: {self.seal}"
        if len(whole) <= LONGEST_DESCRIPTION:
            return whole
        verdict = body.partition("\n\n")[0]
        return f"{head}{verdict}\n\nSeal: {self.seal}"
