"""Tests whose unit is the table."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from tracked_harness.inference.variance.formulas import ALPHA, t_quantile, two_sided_p
from tracked_harness.record.result import Gap

_MOST_EXACT = 25  # tables, for Wilcoxon's test


@dataclass(frozen=True, kw_only=True)
class GapOverTables(Gap):
    wins: int
    ties: int
    losses: int
    wilcoxon_p: float


def t_test(first: str, second: str, gaps: np.ndarray, errors: np.ndarray) -> Gap:
    """Of two or more tables' gaps. Their own errors are a floor, or a few tables could agree by luck."""
    mean, se = float(gaps.mean()), float(np.sqrt(max(gaps.var(ddof=1), np.mean(errors**2)) / len(gaps)))
    half, p = t_quantile(len(gaps) - 1) * se, two_sided_p(mean, se or 1e-12, len(gaps) - 1)
    return Gap(first, second, mean, se, mean - half, mean + half, p, degrees=len(gaps) - 1)


def gap_over_tables(first: str, second: str, gaps: np.ndarray, errors: np.ndarray) -> GapOverTables:
    gaps = gaps.round(9)  # so that a tie is not broken by the order of a sum
    wins, ties, losses = (int(np.sum(np.sign(gaps) == sign)) for sign in (1, 0, -1))
    method = "exact" if wins + losses <= _MOST_EXACT else "approx"
    p = float(stats.wilcoxon(gaps[gaps != 0], correction=True, method=method).pvalue) if wins + losses else 1.0
    return GapOverTables(**vars(t_test(first, second, gaps, errors)), wins=wins, ties=ties, losses=losses, wilcoxon_p=p)


@dataclass(frozen=True)
class Ranks:
    means: dict[str, float]  # best first
    critical_difference: float  # Nemenyi's
    friedman: float  # as Demšar (2006) gives it, without a correction for ties
    friedman_p: float


def mean_ranks(names: list[str], losses: np.ndarray) -> Ranks:
    """`losses` has a row for each table, and a column for each of two or more names."""
    (tables, count), means = losses.shape, stats.rankdata(losses, axis=1).mean(axis=0)
    variance = count * (count + 1) / (12 * tables)
    friedman = float(np.sum((means - means.mean()) ** 2) / variance)
    critical = float(stats.studentized_range.ppf(1 - ALPHA, count, np.inf) * variance**0.5)
    ordered = {names[place]: float(means[place]) for place in np.argsort(means, kind="stable")}
    return Ranks(ordered, critical, friedman, float(stats.chi2.sf(friedman, count - 1)))
