"""The tests over tables, against published figures and in simulation."""

import numpy as np
import pytest

from benchmarks.many_tables import simulated
from tracked_harness.suite.statistics import gap_over_tables, mean_ranks

# Benavoli, Corani, Demšar and Zaffalon (2017): naive Bayes less AODE, in percent correct, on 54 tables.
GAPS = np.array([
    -1.93882, -0.26089, 0.46671, -0.71924, 2.00001, -0.46375, -1.01448, -0.15063, -7.26876, -0.79, -2.59956, 4.36249,
    -0.61403, 0.0, -0.625, -0.06897, -0.21209, -1.68343, 0.26666, -3.24166, -0.83333, 0.0, -1.76191, -1.86253,
    -10.00162, -0.34286, -4.19008, -2.43365, -4.74732, -3.54823, 0.58334, -10.04269, -0.44345, 1.33333, -0.67381,
    -3.92206, -2.7756, -0.6884, -3.99634, -0.33811, -1.11233, -3.28409, -1.68373, -0.69913, -0.36666, -5.6, -0.4,
    -16.9091, -5.04, -1.80949, 0.50002, 0.14262, -0.2023, -0.68182,
])  # fmt: skip


def test_benavolis_gaps_give_the_known_tests():
    gap = gap_over_tables("nbc", "aode", GAPS, np.zeros(54))
    assert (gap.wins, gap.ties, gap.losses) == (8, 2, 44)
    assert [gap.p, gap.ci_low, gap.ci_high] == pytest.approx([9.96952e-05, -2.799638, -0.992464], rel=1e-5)
    assert gap.wilcoxon_p == pytest.approx(1.62844e-06, rel=1e-5)


def test_the_tables_own_errors_are_a_floor():
    gap = gap_over_tables("nbc", "aode", GAPS[1:6], np.array([0.52703, 0.88235, 0.74777, 4.30587, 0.65265]))
    assert [gap.se, gap.p, gap.ci_high] == pytest.approx([0.907346, 0.832674, 2.723764], rel=1e-5)


def test_equal_algorithms_tie_and_few_tables_get_wilcoxons_exact_test():
    same = gap_over_tables("a", "b", np.full(3, 1e-15), np.zeros(3))
    assert (same.ties, same.p, same.wilcoxon_p) == (3, 1, 1)
    assert gap_over_tables("a", "b", np.arange(1.0, 6), np.zeros(5)).wilcoxon_p == pytest.approx(2 / 2**5)


def test_garcia_and_herreras_mean_ranks_give_their_friedman_test():
    """These 30 rankings are made up to have the mean ranks of their table (2008)."""
    counts = {
        (1, 2, 4, 5, 3): 3, (1, 4, 2, 5, 3): 16, (3, 1, 2, 4, 5): 2, (3, 1, 5, 4, 2): 1, (4, 5, 2, 1, 3): 1,
        (5, 1, 2, 3, 4): 1, (5, 3, 1, 2, 4): 3, (5, 3, 2, 4, 1): 2, (1, 3, 2, 5, 3): 1,
    }  # fmt: skip
    ranks = mean_ranks(["C4.5", "1-NN", "Bayes", "Kernel", "CN2"], np.repeat(list(counts), list(counts.values()), 0))
    published = {"C4.5": 2.1, "Bayes": 2.2, "CN2": 3.117, "1-NN": 3.25, "Kernel": 4.333}
    assert ranks.means == pytest.approx(published, abs=5e-4) and list(ranks.means) == list(published)
    assert [ranks.friedman, ranks.friedman_p] == pytest.approx([39.647, 5.121e-08], rel=1e-4)


def test_the_critical_difference_is_demsars():
    """For his four classifiers on 14 tables (2006, section 3.2.2)."""
    assert mean_ranks(list("abcd"), np.zeros((14, 4))).critical_difference == pytest.approx(1.25, abs=5e-3)


@pytest.mark.parametrize("count", [3, 10, 30])
def test_false_wins_are_rare_and_a_real_gap_is_found(count):
    assert max(simulated(shape, 0.3, count, 2_000) for shape in ("none", "normal", "heavy tails")) <= 0.06
    assert simulated("normal", 0.1, count, 200, shift=6) > 0.9
