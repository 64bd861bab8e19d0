"""From a plan and its fits to the result."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tracked_harness.algorithms.catalogue import BASELINE
from tracked_harness.algorithms.fitting import Fit
from tracked_harness.analysis import formulas
from tracked_harness.analysis.corrections import bootstrap_632, selection_optimism
from tracked_harness.analysis.measure import Measurement, measure
from tracked_harness.analysis.result import Entry, Estimate, Gap, Relation, Result
from tracked_harness.analysis.tested import Tested
from tracked_harness.analysis.verdict import Pairs, decide
from tracked_harness.metrics.base import Metric, Prediction
from tracked_harness.plan import APPARENT, Fits, Plan

# Leaving a row out pushes the zero rule away from that row, so noise would seem to beat it. No name is empty.
_BEST_CONSTANT = ""


def tested_rows(plan: Plan) -> Tested:
    return Tested(plan.rows, plan.splits, windows=plan.rows.time is not None or plan.info.scheme.strategy == "forward")


def complete_predictions(plan: Plan, fits: Fits) -> dict[str, list[Prediction]]:
    """Those of the algorithms that finished every split."""
    made = {name: [fits[name, split.index].prediction for split in plan.splits] for name in plan.algorithms}
    return {name: list(filter(None, parts)) for name, parts in made.items() if all(parts)}


def analyse(plan: Plan, fits: Fits) -> Result:
    """Skips a user's own metric that is known only from a record. The first metric must not be one."""
    tested, predictions = tested_rows(plan), complete_predictions(plan, fits)
    left_out_singly = plan.info.scheme.strategy == "loo" or (
        len(plan.splits) > 1 and len(tested.actual) == len(plan.splits)
    )
    measured = {}
    for metric in plan.metrics:
        if metric.is_computable:
            yardstick = {_BEST_CONSTANT: _best_constant(plan, metric)} if left_out_singly else {}
            measured[metric.name] = measure(metric, predictions | yardstick, tested, plan.info.scheme)
    main = measured[plan.metric.name]
    means = dict(zip(main.names, plan.metric.sign * main.means, strict=True))
    means.pop(_BEST_CONSTANT, None)
    ranking = sorted(
        means, key=lambda name: (-_rounded(means[name]), name != BASELINE, plan.algorithms[name].simplicity, name)
    )
    gaps = compare_pairs(main, list(itertools.combinations(ranking, 2)), plan.info.margin)
    pairs = {(gap.first, gap.second): gap for one in gaps for gap in (one, one.reversed())}
    board = tuple(
        _entry(
            plan,
            fits,
            name,
            ranking,
            pairs,
            {key: _estimate(plan, fits, name, m, tested) for key, m in measured.items()},
        )
        for name in [*ranking, *(name for name in plan.algorithms if name not in ranking)]
    )
    untested = None
    if not main.testable:
        untested = f"no single split has a value for {plan.metric.name}, and pooling the splits biases it"
    elif main.spread is None:
        untested = "there are too few usable splits or test rows to test any difference"
    optimism = None
    if ranking and not untested:
        optimism = selection_optimism(plan.metric, [predictions[name] for name in ranking], tested)
    note = " The baseline is biased low here, so gaps are to the best constant on all rows." if left_out_singly else ""
    methods = {name: found.method + note for name, found in measured.items()}
    return Result(board, tuple(gaps), decide(plan, board, pairs, optimism, untested), methods, plan.info.findings)


def _rounded(value: float) -> float:
    """So that a tie is not broken by the order of a sum."""
    return float(f"{value:.12g}")


def _best_constant(plan: Plan, metric: Metric) -> list[Prediction]:
    rows = plan.rows
    if not rows.classes:
        value = (np.median if metric.name == "mae" else np.mean)(rows.actual[rows.order])
        return [Prediction(np.full(split.n_test, value)) for split in plan.splits]
    shares = rows.class_counts / len(rows.order)
    return [
        Prediction(np.full(split.n_test, shares.argmax()), np.tile(shares, (split.n_test, 1))) for split in plan.splits
    ]


def compare_pairs(found: Measurement, pairs: Sequence[tuple[str, str]], margin: float | None) -> list[Gap]:
    """Holm's correction runs over all pairs, because the leader was itself picked from the data."""
    stand_in = {BASELINE: _BEST_CONSTANT} if _BEST_CONSTANT in found.names else {}
    gaps = [replace(found.gap(stand_in.get(a, a), stand_in.get(b, b)), first=a, second=b) for a, b in pairs]
    adjusted = formulas.holm([1.0 if gap.p is None else gap.p for gap in gaps])
    return [
        gap if gap.p is None else replace(gap, p_adjusted=p, relation=_relation(gap, p, found.metric.sign, margin))
        for gap, p in zip(gaps, adjusted, strict=True)
    ]


def _relation(gap: Gap, p_adjusted: float, sign: int, margin: float | None) -> Relation:
    assert gap.ci_low is not None and gap.ci_high is not None
    if margin is not None and -margin <= gap.ci_low and gap.ci_high <= margin:
        return "equivalent"
    if p_adjusted < formulas.ALPHA:
        return "better" if sign * gap.gap > 0 else "worse"
    return "not shown to differ"


def estimate_or_reason(found: Measurement, name: str, fits: Sequence[Fit]) -> Estimate:
    if name in found.names:
        return found.estimate(name)
    reasons = ("a fit failed" if fit.prediction is None else found.metric.lacks(fit.prediction) for fit in fits)
    return Estimate(unavailable=next(filter(None, reasons), "the metric has no value on its predictions"))


def _estimate(plan: Plan, fits: Fits, name: str, found: Measurement, tested: Tested) -> Estimate:
    own = [fits[name, split.index] for split in plan.splits]
    estimate = estimate_or_reason(found, name, own)
    if estimate.unavailable:
        return estimate
    if name == BASELINE and _BEST_CONSTANT in found.names and estimate.ci_low is not None:
        ends = [end for one in (estimate, found.estimate(_BEST_CONSTANT)) for end in (one.ci_low, one.ci_high)]
        known = [end for end in ends if end is not None]
        estimate = replace(estimate, ci_low=min(known), ci_high=max(known))
    if plan.has_apparent_fit and (apparent := fits[name, APPARENT].prediction):
        plain, plus = bootstrap_632(found.metric, [fit.prediction for fit in own if fit.prediction], apparent, tested)
        estimate = replace(estimate, b632=plain, b632_plus=plus)
    return estimate


def _entry(
    plan: Plan, fits: Fits, name: str, ranking: list[str], pairs: Pairs, estimates: dict[str, Estimate]
) -> Entry:
    own = [fits[name, split.index] for split in plan.splits]
    errors = [fit.error for fit in own if fit.error]
    chosen: dict[str, Counter[str]] = {}
    for fit in own:
        for parameter, value in fit.chosen.items():
            chosen.setdefault(parameter, Counter())[value] += 1
    share = "" if len(errors) == len(own) else f"on {len(errors)} of {len(own)} splits, "
    return Entry(
        algorithm=name,
        status="finished" if not errors else "failed" if len(errors) == len(own) else "incomplete",
        rank=ranking.index(name) + 1 if name in ranking else None,
        estimates=estimates,
        fit_seconds=float(np.mean([fit.seconds for fit in own])),
        error=share + errors[0] if errors else None,
        warnings=dict(Counter(warning for fit in own for warning in fit.warnings)),
        chosen={parameter: dict(counts.most_common()) for parameter, counts in sorted(chosen.items())},
        vs_baseline=pairs.get((name, BASELINE)),
        vs_leader=pairs.get((name, ranking[0])) if ranking else None,
        beaten_by=sum(pairs[name, other].relation == "worse" for other in ranking if (name, other) in pairs),
    )
