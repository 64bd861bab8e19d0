"""The outcome, what it is asked, and the codes in which it answers."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from tracked_harness.errors import InputError, suggestion
from tracked_harness.record.origin import Acceptance, Objection
from tracked_harness.record.result import Gap
from tracked_harness.text import quoted

Status = Literal["replace", "choose", "keep", "undecided", "refuted", "unsound"]

# Pipelines match on these codes, so none ever changes its meaning.
REFUTING = {
    "final-test-refutes": "The final test rules the claim out, here or in a study that this one builds on.",
    "rejected": "The standing decision chose something else, here or in a study that this one builds on.",
}
UNSOUND = {
    "not-verified": "The study is unfinished, deleted or edited, or lacks a signature that was demanded.",
    "inflated": "A finding says that the scores are too good, and nobody has accepted it.",
    "weak-champion": "The champion is no better than the baseline, so it may be misread. This can be accepted.",
    "champion-unscored": "The champion has no score.",
    "champion-replaced": "The champion's alias no longer names the version that the study met.",
    "final-test-failed": "The algorithm could not predict the final test rows.",
    "not-final-tested": "A final test was planned, and did not score this algorithm.",
}
UNPROVEN = {
    "baseline-not-beaten": "The algorithm is not shown to beat the baseline.",
    "champion-not-beaten": "The algorithm is not shown to beat the champion.",
    "margin-not-met": "The lead that `--by` demands, or the limit that `--within` sets, is not shown.",
}
REMARKS = {
    "beats-champion": "The algorithm is shown to beat the champion and the baseline.",
    "within-margin": "It is shown to beat the baseline, and to be no further behind the champion than `--within`.",
    "beats-baseline": "There is no champion, and the algorithm is shown to beat the baseline.",
    "final-test-inconclusive": "The final test neither confirms the claim nor rules it out.",
    "weak-segment": "The algorithm is shown to be worse in some segment.",
    "finding-accepted": "Someone has accepted a finding, with a reason.",
    "overruled": "A decision lets the algorithm be saved although the outcome does not pass.",
}
REASONS = REFUTING | UNSOUND | UNPROVEN | REMARKS
WEAK_CHAMPION = "weak-champion"


def require_acceptable(codes: Iterable[str], known: Collection[str]) -> None:
    for code in codes:
        if code not in known:
            hint = suggestion(code, known) if known else "This study has none."
            raise InputError(f"--accept takes a finding's code, and there is no finding {quoted(code)}. {hint}")


@dataclass(frozen=True)
class Claim:
    """What the algorithm must be shown to do. By default: be better."""

    by: float | None = None
    within: float | None = None

    def __post_init__(self) -> None:
        if self.by is not None and self.within is not None:
            raise InputError("--by demands a lead, and --within accepts a shortfall. Give one of them.")
        if not all(0 <= margin < float("inf") for margin in (self.by, self.within) if margin is not None):
            raise InputError("A margin is zero or more, in the units of the study's metric.")

    @property
    def least_gain(self) -> float:
        return self.by or -(self.within or 0.0)


@dataclass(frozen=True)
class Surroundings:
    """What the store says today that a study's record cannot know."""

    champion: str | None = None  # the version that the champion's alias names, "" if none; None if nobody has looked
    rejections: tuple[Objection, ...] = ()  # by the decisions on the studies that it builds on


@dataclass(frozen=True)
class Outcome:
    """What may ship. `passed` is true if `status` is "replace" or "choose"."""

    status: Status
    algorithm: str | None  # the one that was judged: the decided one, or else the recommended or nearest challenger
    reasons: tuple[str, ...]  # the weightiest first
    ships: str | None = None  # what `refit` would save
    claim: Claim = Claim()
    gap: Gap | None = None  # to the champion, or else the baseline, on the splits
    least_gain: float | None = None  # allowing for every challenger that was tried
    accepted: tuple[Acceptance, ...] = ()
    inherited: tuple[Objection, ...] = ()
    champion_now: str | None = None
    problem: str | None = None  # why it does not verify

    @property
    def passed(self) -> bool:
        return self.status in ("replace", "choose")

    @property
    def is_blocked(self) -> bool:
        """Something speaks against it, beyond a want of proof."""
        return self.status in ("refuted", "unsound")

    @property
    def objections(self) -> tuple[str, ...]:
        """The reasons that keep it from passing."""
        return tuple(code for code in self.reasons if code not in REMARKS)

    def to_dict(self) -> dict[str, Any]:
        facts = {name: getattr(self, name) for name in ("passed", "status", "algorithm", "ships")}
        return facts | {"reasons": list(self.reasons), "accepted": [vars(one) for one in self.accepted]}
