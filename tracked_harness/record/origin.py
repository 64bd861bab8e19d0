"""Where a study comes from, and what it inherits from there."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Objection:
    """What an earlier study knew against an algorithm."""

    algorithm: str
    code: str  # one of the outcome's reasons
    study: str
    # Of a final test: the most that the algorithm can gain there, and on which metric.
    most_gain: float | None = None
    metric: str | None = None


@dataclass(frozen=True)
class Acceptance:
    """Someone's word that a finding is wrong here."""

    code: str
    reason: str
    user: str


@dataclass(frozen=True)
class Origin:
    kind: Literal["new", "extends", "joins"] = "new"
    seals: tuple[str, ...] = ()  # of the studies that it extends or joins
    objections: tuple[Objection, ...] = ()
