"""Holds what each method says of a case's data sets against the truth. All figures are percentages."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from scipy import special, stats

from benchmarks.calibration.problems import Real
from tracked_harness.inference.variance.formulas import holm
from tracked_harness.inference.verdict.infer import infer

ALPHA = 0.05
METHODS = ("ours", "corrected", "usual")
_SCORED = ("linear", "tree", "linear 0")


@dataclass(frozen=True)
class Figures:
    """The first four have a figure for each of METHODS."""

    scores_covered: np.ndarray  # the least of any metric, for a stable and an unstable learner
    gaps_covered: np.ndarray  # the least of any pair
    false_wins: np.ndarray  # the most of any pair of twins; among 20 equals, of any pair at all after correction
    found: np.ndarray  # of as many gaps as the exact test finds
    shares_found: np.ndarray  # of all the real gaps, by each of METHODS and last by the exact test
    best_kept: float  # the true best is in `could_be_best`
    cost_bounded: float  # the recommended algorithm is truly within `may_cost` of the best


def _t_tests(values, trial):
    """Half-widths and p-values, by Nadeau and Bengio's correction and by the usual t-test, from split scores."""
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return np.full((2, 2), np.nan)
    share = trial.scheme.coverage.test_share
    errors = np.sqrt(values.var(ddof=1) * np.array([1 / len(values) + share / (1 - share), 1 / len(values)]))
    statistics = abs(values.mean()) / np.maximum(errors, 1e-300)
    return np.array([_quantile(len(values) - 1) * errors, 2 * special.stdtr(len(values) - 1, -statistics)])


def _quantile(degrees):
    return special.stdtrit(degrees, 1 - ALPHA / 2)


def _covers(truth, mean, low, high, halves):
    ours = np.nan if low is None else low <= truth <= high
    return [ours, *np.where(np.isnan(halves), np.nan, abs(mean - truth) <= halves)]


def _percent(flags):
    """Over the data sets on which there was an answer."""
    return 100 * np.ma.masked_invalid(np.array(flags, dtype=float)).mean(axis=0).filled(np.nan)


def _truths(trials):
    return {key: np.mean([trial.truths[key] for trial in trials]) for key in trials[0].truths}


def _split_scores(result, name, metric):
    return np.array(result.entry(name).estimates[metric].scores, dtype=float)


def score_coverage(case, trials, results):
    truths, coverage = _truths(trials), {}
    for name, metric in itertools.product(case.learners.keys() & _SCORED, case.metrics):
        flags = []
        for trial, result in zip(trials, results, strict=True):
            score, halves = (
                result.entry(name).estimates[metric],
                _t_tests(_split_scores(result, name, metric), trial)[0],
            )
            flags.append(_covers(truths[name, metric], score.mean or 0, score.ci_low, score.ci_high, halves))
        coverage[name, metric] = _percent(flags)
    return coverage


def _true_scores(case, trials):
    """Twins are equal by design, so their measured scores are averaged."""
    truths, metric = _truths(trials), case.metrics[0]
    kinds = {name: (learner.function, len(learner.blocks)) for name, learner in case.learners.items()}
    return {
        name: np.mean([truths[other, metric] for other in kinds if kinds[other] == kind])
        for name, kind in kinds.items()
    } | {"baseline": truths["baseline", metric]}


def judge(case, template, trials):
    results = [infer(trial.plan(template), trial.fits) for trial in trials]
    truth, metric, sign = _true_scores(case, trials), case.metrics[0], template.metric.sign
    pairs = list(itertools.combinations(case.learners, 2))
    are_equal = np.array([truth[first] == truth[second] for first, second in pairs])
    gaps, covered, p_values = [], [], []
    for trial, result in zip(trials, results, strict=True):
        stated = {(gap.first, gap.second): gap for one in result.gaps for gap in (one, one.reversed())}
        scores = {name: _split_scores(result, name, metric) for name in case.learners}
        for first, second in pairs:
            gap, (halves, others) = stated[first, second], _t_tests(scores[first] - scores[second], trial)
            gaps.append(gap.gap)
            covered.append(_covers(truth[first] - truth[second], gap.gap, gap.ci_low, gap.ci_high, halves))
            p_values.append([1 if gap.p is None else gap.p, *others])
    gaps = np.reshape(gaps, (len(trials), len(pairs)))
    covered, p_values = (np.reshape(values, (*gaps.shape, len(METHODS))) for values in (covered, p_values))
    exact = 2 * stats.norm.sf(abs(gaps) / gaps.std(axis=0))
    shown = np.apply_along_axis(holm, 1, np.nan_to_num(np.dstack([p_values, exact]), nan=1)) < ALPHA
    if are_equal.all():
        gaps_covered = _percent(covered.reshape(-1, len(METHODS)))
        false_wins, found = _percent(shown.any(axis=1))[:-1], np.full(len(METHODS), np.nan)
    else:
        gaps_covered = _percent(covered).min(axis=0)
        false_wins = _percent(p_values[:, are_equal] < ALPHA).max(axis=0)
        counts = shown[:, ~are_equal].sum(axis=(0, 1))
        found = 100 * counts[:-1] / max(counts[-1], 1)
    lacks_method = np.where(np.isnan(p_values).all(axis=(0, 1)), np.nan, 1)
    best = [name for name in truth if sign * truth[name] == max(sign * score for score in truth.values())]
    verdicts = [result.verdict for result in results if result.verdict.leader]
    bounded = [
        abs(truth[best[0]] - truth[one.recommended]) <= one.may_cost if one.may_cost is not None else True
        for one in verdicts
    ]
    return Figures(
        np.min(list(score_coverage(case, trials, results).values()), axis=0),
        gaps_covered,
        false_wins * lacks_method,
        found * lacks_method,
        100 * shown[:, ~are_equal].mean(axis=(0, 1)) if not are_equal.all() else np.zeros(len(METHODS) + 1),
        100 * np.mean([[name in verdict.could_be_best for name in best] for verdict in verdicts]),
        100 * np.mean(bounded),
    )


def _choices(template, trials, names, rule):
    algorithms = tuple(one for one in template.info.algorithms if one.name in (*names, "baseline"))
    template = replace(template, info=replace(template.info, algorithms=algorithms, rule=rule))
    return list(filter(None, (infer(trial.plan(template), trial.fits).verdict.recommended for trial in trials)))


def judge_rules(case, template, trials):
    """The accuracy points that `one-se` and `best` give away, and how often `one-se` takes the simpler twin."""
    if not isinstance(case.problem, Real) or case.metrics[0] != "accuracy":
        return None
    truth = _true_scores(case, trials)
    distinct = [name for name in case.learners if "twin" not in name]
    given_away = [
        100 * np.mean([max(truth.values()) - truth[name] for name in _choices(template, trials, distinct, rule)])
        for rule in ("one-se", "best")
    ]
    twins = _choices(template, trials, ["linear", "linear twin"], "one-se")
    return *given_away, 100 * twins.count("linear") / len(twins)
