"""From a plan and its fits to the result."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tracked_harness.algorithms.catalogue import BASELINE
from tracked_harness.algorithms.fitting import Fit
from tracked_harness.inference import METHOD, formulas
from tracked_harness.inference.corrections import bootstrap_632, selection_optimism
from tracked_harness.inference.measure import Measurement, measure, predictions_of
from tracked_harness.inference.rules import Pairs, choose
from tracked_harness.inference.tested import Tested
from tracked_harness.record.plan import APPARENT, Fits, Plan
from tracked_harness.record.result import Entry, Estimate, Gap, Relation, Result, Status
from tracked_harness.scoring.metric import Metric
from tracked_harness.scoring.prediction import Prediction

# Leaving a row out pushes the zero rule away from that row, so noise would seem to beat it. No name is empty.
_BEST_CONSTANT = ""


def tested_rows(plan: Plan) -> Tested:
    return Tested(plan.rows, plan.splits, windows=plan.rows.time is not None or plan.info.scheme.kind.runs_forward)


def complete_fits(plan: Plan, fits: Fits) -> dict[str, list[Fit]]:
    """Those of the algorithms that have a prediction for every split."""
    made = {name: [fit for fit in plan.fits_of(name, fits) if fit.prediction] for name in plan.algorithms}
    return {name: own for name, own in made.items() if len(own) == len(plan.splits)}


def infer(plan: Plan, fits: Fits) -> Result:
    """`fits` are scored. A user's own metric that is known only from a record is skipped, and must not be the first."""
    tested, complete = tested_rows(plan), complete_fits(plan, fits)
    one_row_each = len(plan.splits) > 1 and len(tested.answers) == len(plan.splits)
    left_out_singly = plan.info.scheme.kind.leaves_one_out or one_row_each
    measured = {}
    for metric in plan.computable_metrics:
        yardstick = {_BEST_CONSTANT: _best_constant(plan, metric, tested)} if left_out_singly else {}
        measured[metric.name] = measure(metric, complete | yardstick, tested, plan.info.scheme)
    main = measured[plan.metric.name]
    ranking = _ranking(plan, main)
    gaps = compare_pairs(main, list(itertools.combinations(ranking, 2)), plan.info.margin)
    pairs = {(gap.first, gap.second): gap for one in gaps for gap in (one, one.reversed())}
    board = []
    for name in [*ranking, *(name for name in plan.algorithms if name not in ranking)]:
        estimates = {metric: _estimate(plan, fits, name, found, tested) for metric, found in measured.items()}
        board.append(_entry(plan, plan.fits_of(name, fits), ranking, pairs, estimates))
    untested = "metric-undefined" if not main.testable else "too-few-splits" if main.spread is None else None
    optimism = None
    if ranking and not untested:
        optimism = selection_optimism(plan.metric, [predictions_of(complete[name]) for name in ranking], tested)
    bases = {name: replace(found.basis, against_best_constant=left_out_singly) for name, found in measured.items()}
    verdict = choose(plan, board, pairs, optimism, untested)
    return Result(tuple(board), tuple(gaps), verdict, method=METHOD, bases=bases)


def _ranking(plan: Plan, found: Measurement) -> list[str]:
    """Best first. Of equals, the baseline comes first, and then the simpler."""

    def place(name: str) -> tuple[float, bool, int, str]:
        mean = plan.metric.sign * found.means[found.names.index(name)]
        rounded = float(f"{mean:.12g}")  # so that a tie is not broken by the order of a sum
        return -rounded, name != BASELINE, plan.algorithms[name].simplicity, name

    return sorted((name for name in found.names if name != _BEST_CONSTANT), key=place)


def _best_constant(plan: Plan, metric: Metric, tested: Tested) -> list[Fit]:
    everything = plan.rows.answers(plan.rows.order)
    if everything.classes:
        shares = np.bincount(everything.actual, everything.weight, len(everything.classes))
        constant = Prediction(np.array([shares.argmax()]), np.array([shares / shares.sum()]))
    else:
        constant = Prediction(np.array([metric.best_constant(everything)]))
    fits = []
    for split, answers in zip(plan.splits, tested.answers_by_split, strict=True):
        prediction = constant.take(np.zeros(split.n_test, dtype=int))
        scores = {metric.name: metric.score(answers, prediction)}
        fits.append(Fit(_BEST_CONSTANT, split.index, seed=0, prediction=prediction, scores=scores))
    return fits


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


def estimate_or_lack(found: Measurement, name: str, fits: Sequence[Fit]) -> Estimate:
    if name in found.names:
        return found.estimate(name)
    if any(fit.prediction is None for fit in fits):
        return Estimate(lack="fit-failed")
    return Estimate(lack=next(filter(None, map(found.metric.lack_in, predictions_of(fits))), "no-value"))


def _estimate(plan: Plan, fits: Fits, name: str, found: Measurement, tested: Tested) -> Estimate:
    if name in plan.dropped:
        return Estimate(lack="dropped")
    own = plan.fits_of(name, fits)
    estimate = estimate_or_lack(found, name, own)
    if estimate.lack:
        return estimate
    if name == BASELINE and _BEST_CONSTANT in found.names and estimate.ci_low is not None:
        ends = [end for one in (estimate, found.estimate(_BEST_CONSTANT)) for end in (one.ci_low, one.ci_high)]
        known = [end for end in ends if end is not None]
        estimate = replace(estimate, ci_low=min(known), ci_high=max(known))
    if plan.has_apparent_fit and (apparent := fits[name, APPARENT].prediction):
        plain, plus = bootstrap_632(found.metric, predictions_of(own), apparent, tested)
        estimate = replace(estimate, b632=plain, b632_plus=plus)
    return estimate


def status_of(plan: Plan, own: Sequence[Fit]) -> Status:
    """`own` are one algorithm's fits."""
    n_failed = sum(fit.prediction is None for fit in own)
    if n_failed:
        return "failed" if n_failed == len(own) else "incomplete"
    return "finished" if len(own) == len(plan.splits) else "dropped"


def _entry(plan: Plan, own: Sequence[Fit], ranking: list[str], pairs: Pairs, estimates: dict[str, Estimate]) -> Entry:
    name = own[0].algorithm
    chosen: dict[str, Counter[str]] = {}
    for fit in own:
        for parameter, value in fit.chosen.items():
            chosen.setdefault(parameter, Counter())[value] += 1
    return Entry(
        algorithm=name,
        status=status_of(plan, own),
        rank=ranking.index(name) + 1 if name in ranking else None,
        estimates=estimates,
        fit_seconds=float(np.mean([fit.seconds for fit in own])),
        warnings=dict(Counter(warning for fit in own for warning in fit.warnings)),
        chosen={parameter: dict(counts.most_common()) for parameter, counts in sorted(chosen.items())},
        vs_baseline=pairs.get((name, BASELINE)),
        vs_leader=pairs.get((name, ranking[0])) if ranking else None,
        beaten_by=sum(pairs[name, other].relation == "worse" for other in ranking if (name, other) in pairs),
    )
