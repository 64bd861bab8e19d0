"""The checks that hold for a study of any age: its splits, its seeds, and the score on each split."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from tracked_harness.algorithms.algorithm import fit_seed
from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.audit.checks.conclusions import mismatches
from tracked_harness.inference.verdict.final_test import finalists
from tracked_harness.inference.verdict.infer import status_of
from tracked_harness.record.plan import FINAL
from tracked_harness.record.record import RESULT, SCORES, Record, scores_csv
from tracked_harness.record.result import Estimate
from tracked_harness.resampling.splits import broken_promises, coverage, fingerprint
from tracked_harness.text import quoted


def plan_problems(record: Record) -> Iterator[str]:
    plan, scheme = record.plan, record.plan.info.scheme
    yield from (f"{problem}." for problem in broken_promises(plan.splits, plan.rows, scheme.kind))
    if (fingerprint(plan.splits), coverage(plan.splits)) != (scheme.sha256, scheme.coverage):
        yield "The splits are not those that the plan describes."
    allowed = finalists(plan, record.result)
    for (name, index), fit in record.fits.items():
        # A final fit is made in this study, unless a joint ranking took that too from another.
        seeds = {fit_seed(*plan.algorithms[name].fitted_as(plan.info.seed), index)}
        if fit.seed not in seeds | ({fit_seed(plan.info.seed, name, index)} if index == FINAL else set()):
            yield f"The seed of {quoted(name)} on split {index + 1} does not follow from the study's seed."
        if index == FINAL and name not in allowed:
            yield f"{quoted(name)} was scored on the final test rows, though it was not recommended."
    for name in plan.dropped:
        if name not in plan.challengers or not (plan.info.race or plan.algorithms[name].reused_from):
            yield f"{quoted(name)} skipped some splits, though the plan has no rule for that."
    if not set(plan.info.findings).issubset(record.result.findings):
        yield f"{RESULT} lacks a finding that the plan has."


def score_problems(record: Record, folder: Path) -> Iterator[str]:
    """The record's fits have been scored anew."""
    plan, result = record.plan, record.result
    yield from mismatches(
        sorted(entry.algorithm for entry in result.leaderboard), sorted(plan.algorithms), "algorithms"
    )
    for entry in result.leaderboard:
        own, path = plan.fits_of(entry.algorithm, record.fits), f"leaderboard › {entry.algorithm}"
        yield from mismatches(entry.status, status_of(plan, own), f"{path} › status")
        yield from _estimate_problems(entry.estimates, own if entry.status == "finished" else [], path)
    for name, estimates in result.final_test.estimates.items() if result.final_test else ():
        yield from _estimate_problems(estimates, [record.fits[name, FINAL]], f"final_test › {name}")
    if (folder / SCORES).exists() and (folder / SCORES).read_bytes() != scores_csv(plan, result):
        yield f"The file {SCORES} does not agree with {RESULT}."


def _estimate_problems(estimates: dict[str, Estimate], fits: Sequence[Fit], owner: str) -> Iterator[str]:
    for metric, estimate in estimates.items():
        if fits and metric not in fits[0].scores:  # its author's own
            continue
        scores = np.array([fit.scores[metric] for fit in fits])
        path = f"{owner} › estimates › {metric}"
        if estimate.scores:
            listed = tuple(None if np.isnan(score) else score for score in scores.tolist())
            yield from mismatches(estimate.scores, listed, f"{path} › scores")
        # Where a split has no score, what the mean is depends on the method.
        if not np.isnan(scores).any():
            yield from mismatches(estimate.mean, float(scores.mean()) if fits else None, f"{path} › mean")
