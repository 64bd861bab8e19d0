"""What one algorithm made of one split."""

from dataclasses import dataclass, field

import numpy as np

from tracked_harness.scoring.prediction import Prediction


@dataclass(frozen=True, eq=False)
class Fit:
    algorithm: str
    split: int
    seed: int
    seconds: float = 0.0
    prediction: Prediction | None = None
    error: str | None = None
    warnings: tuple[str, ...] = ()
    chosen: dict[str, str] = field(default_factory=dict)
    estimator_scores: dict[str, float] = field(default_factory=dict)  # by metric, of those that need the estimator
    threshold: float | None = None  # on the positive class's score, if the study set its labels
    weights: dict[str, float] = field(default_factory=dict)  # of an ensemble's members, but for those that failed
    held_out: np.ndarray | None = None  # what it predicted on inner splits as it tuned itself, for an ensemble
    diagnostics: dict[str, float] = field(default_factory=dict)  # the numbers that the user's `on_fit` returned
    files: dict[str, bytes] = field(default_factory=dict)  # the rest of what it returned
    fingerprint: str | None = None  # equal for fits that are proved to be the same
    reused_from: str | None = None  # the study that had made this very fit, if it was not made again
    scores: dict[str, float] = field(default_factory=dict)  # by metric; `Plan.scored` adds them, and no file keeps them
