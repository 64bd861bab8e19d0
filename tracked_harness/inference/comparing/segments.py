"""The deciding metric within each level of each segment."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.inference.comparing.families import as_family
from tracked_harness.inference.comparing.gaps import PairedTest
from tracked_harness.inference.variance.subsets import on_rows
from tracked_harness.record.plan import Plan
from tracked_harness.record.result import SegmentScore


def segment_scores(plan: Plan, complete: Mapping[str, Sequence[Fit]]) -> tuple[SegmentScore, ...]:
    """For each algorithm, its gaps to the reference in all the levels are one family."""
    by_algorithm: dict[str, list[SegmentScore]] = {name: [] for name in complete}
    for segment in plan.rows.segments:
        for code, level in enumerate(segment.levels):
            for score in _level_scores(plan, complete, segment.name, level, segment.codes == code):
                by_algorithm[score.algorithm].append(score)
    return tuple(score for own in by_algorithm.values() for score in _corrected(plan, own))


def _level_scores(
    plan: Plan, complete: Mapping[str, Sequence[Fit]], segment: str, level: str, marks: np.ndarray
) -> list[SegmentScore]:
    found = on_rows(plan, complete, marks)
    n_rows = len(found.tested.distinct) if found else 0
    scores = {name: SegmentScore(name, segment, level, n_rows) for name in complete}
    if found:
        paired, has_reference = PairedTest(found), plan.reference in found.names
        for name in found.names:
            estimate = found.estimate(name)
            gap = paired.gap(name, plan.reference) if has_reference and name != plan.reference else None
            scores[name] = SegmentScore(
                name, segment, level, n_rows, estimate.mean, estimate.ci_low, estimate.ci_high, gap
            )
    return list(scores.values())


def _corrected(plan: Plan, own: Sequence[SegmentScore]) -> list[SegmentScore]:
    gaps = [score.gap for score in own if score.gap]
    family = iter(as_family(gaps, plan.metric.sign, plan.info.margin) if gaps else ())
    return [replace(score, gap=next(family)) if score.gap else score for score in own]


def shown_worse(scores: Sequence[SegmentScore], algorithm: str | None) -> tuple[SegmentScore, ...]:
    """The widest gap first."""
    worse = [score for score in scores if score.algorithm == algorithm and score.gap and score.gap.relation == "worse"]
    return tuple(sorted(worse, key=lambda score: -abs(score.gap.gap) if score.gap else 0))
