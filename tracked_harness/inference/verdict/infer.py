"""From a plan and its fits to the result."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tracked_harness.algorithms.catalogue.named import BASELINE
from tracked_harness.algorithms.ensemble.blend import mean_weights
from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.inference import METHOD
from tracked_harness.inference.comparing.baseline import is_left_out_singly, stand_in
from tracked_harness.inference.comparing.corrections import bootstrap_632, selection_optimism
from tracked_harness.inference.comparing.families import Pairs, as_family
from tracked_harness.inference.comparing.gaps import PairedTest
from tracked_harness.inference.comparing.race import eliminations
from tracked_harness.inference.comparing.segments import segment_scores, shown_worse
from tracked_harness.inference.variance.measure import Measurement, measure, predictions_of
from tracked_harness.inference.variance.out_of_fold import OutOfFoldRows
from tracked_harness.inference.verdict.advice import advised
from tracked_harness.inference.verdict.challenge import challenged
from tracked_harness.inference.verdict.rules import choose
from tracked_harness.record.plan import APPARENT, Fits, Plan
from tracked_harness.record.result import Entry, Estimate, Gap, Result, Status, both_ways

# Takes the baseline's place in the gaps, where noise would beat the baseline itself. No name is empty.
_STAND_IN = ""


def complete_fits(plan: Plan, fits: Fits) -> dict[str, list[Fit]]:
    """Those of the algorithms that have a prediction for every split."""
    made = {name: [fit for fit in plan.fits_of(name, fits) if fit.prediction] for name in plan.algorithms}
    return {name: own for name, own in made.items() if len(own) == len(plan.splits)}


def infer(plan: Plan, fits: Fits) -> Result:
    """`fits` are scored. A user's own metric that is known only from a record is skipped, and must not be the first."""
    tested, complete = OutOfFoldRows.of(plan), complete_fits(plan, fits)
    measured = {}
    for metric in plan.computable_metrics:
        yardstick = {_STAND_IN: own} if (own := stand_in(plan, fits, metric, tested)) else {}
        measured[metric.name] = measure(metric, complete | yardstick, tested, plan.info.scheme)
    main = measured[plan.metric.name]
    untested = "metric-undefined" if main.basis.source == "pooled" else None if main.variance else "too-few-splits"
    ranks, paired = _ranks(plan, main), PairedTest(main, is_tested=not untested)
    pairs = _all_pairs(plan, paired, list(ranks))
    board, left = [], eliminations(plan, fits)
    unranked = [name for name in plan.algorithms if name not in ranks]
    for name in [*ranks, *sorted(unranked, key=lambda name: -plan.dropped.get(name, 0))]:
        estimates = {metric: _estimate(plan, fits, name, found, tested) for metric, found in measured.items()}
        entry = _entry(plan, plan.fits_of(name, fits), ranks, pairs, estimates)
        board.append(replace(entry, dropped=left.get(name)))
    optimism = selection_optimism(main, list(ranks)) if ranks and not untested else None
    bases = {name: replace(one.basis, against_best_constant=_STAND_IN in one.names) for name, one in measured.items()}
    bases[plan.metric.name] = replace(bases[plan.metric.name], gaps_from=paired.source)
    verdict = challenged(plan, choose(plan, board, pairs, optimism, untested), board, pairs)
    segments = segment_scores(plan, {name: complete[name] for name in ranks})
    verdict = replace(verdict, worse_in=shown_worse(segments, verdict.candidate))
    verdict = advised(plan, verdict, paired, pairs, complete)
    gaps = tuple(pairs[pair] for pair in itertools.combinations(ranks, 2))
    return Result(tuple(board), gaps, verdict, method=METHOD, bases=bases, segments=segments)


def _ranks(plan: Plan, found: Measurement) -> dict[str, int]:
    """Best first. Equals share a rank, and of them the baseline comes first, and then the simpler."""
    # Rounded, so that a tie is not broken by the order of a sum.
    losses = {
        name: float(f"{-plan.metric.sign * mean:.12g}") for name, mean in zip(found.names, found.means, strict=True)
    }
    losses.pop(_STAND_IN, None)
    order = sorted(losses, key=lambda name: (losses[name], name != BASELINE, plan.algorithms[name].simplicity, name))
    return {name: 1 + sum(loss < losses[name] for loss in losses.values()) for name in order}


def against(plan: Plan, paired: PairedTest, names: Sequence[str], reference: str) -> list[Gap]:
    """Each of `names` against one reference: a family of one test for each, and for each that was dropped."""
    gaps = [_gap(paired, name, reference) for name in names]
    return as_family(gaps, plan.metric.sign, plan.info.margin, len(names) + len(plan.dropped))


def _all_pairs(plan: Plan, paired: PairedTest, ranking: Sequence[str]) -> dict[tuple[str, str], Gap]:
    """Both ways round. Among the algorithms the family is all their pairs, since the data picked the leader."""
    names = [name for name in ranking if name != BASELINE]
    rivals = [name for name in names if name != plan.champion]
    among = [paired.gap(*pair) for pair in itertools.combinations(rivals, 2)]
    gaps = as_family(among, plan.metric.sign, plan.info.margin, math.comb(len(rivals) + len(plan.dropped), 2))
    gaps += against(plan, paired, names, BASELINE) if BASELINE in ranking else []
    gaps += against(plan, paired, rivals, plan.reference) if plan.champion in names else []
    return both_ways(gaps)


def _gap(paired: PairedTest, first: str, second: str) -> Gap:
    instead = {BASELINE: _STAND_IN} if _STAND_IN in paired.found.names else {}
    return replace(paired.gap(instead.get(first, first), instead.get(second, second)), first=first, second=second)


def estimate_or_lack(found: Measurement, name: str, fits: Sequence[Fit]) -> Estimate:
    if name in found.names:
        return found.estimate(name)
    if any(fit.prediction is None for fit in fits):
        return Estimate(lack="fit-failed")
    return Estimate(lack=next(filter(None, map(found.metric.lack_in, predictions_of(fits))), "no-value"))


def _estimate(plan: Plan, fits: Fits, name: str, found: Measurement, tested: OutOfFoldRows) -> Estimate:
    if name in plan.dropped:
        return Estimate(lack="dropped")
    own = plan.fits_of(name, fits)
    estimate = estimate_or_lack(found, name, own)
    if estimate.lack:
        return estimate
    is_biased = name == BASELINE and _STAND_IN in found.names and is_left_out_singly(plan, tested)
    if is_biased and estimate.ci_low is not None and found.basis.source != "pooled":
        ends = [end for one in (estimate, found.estimate(_STAND_IN)) for end in (one.ci_low, one.ci_high)]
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


def _entry(
    plan: Plan, own: Sequence[Fit], ranks: dict[str, int], pairs: Pairs, estimates: dict[str, Estimate]
) -> Entry:
    name = own[0].algorithm
    chosen: dict[str, Counter[str]] = {}
    for fit in own:
        for parameter, value in fit.chosen.items():
            chosen.setdefault(parameter, Counter())[value] += 1
    return Entry(
        algorithm=name,
        status=status_of(plan, own),
        rank=ranks.get(name),
        estimates=estimates,
        fit_seconds=float(np.mean([fit.seconds for fit in own])),
        warnings=dict(Counter(warning for fit in own for warning in fit.warnings)),
        chosen={parameter: dict(counts.most_common()) for parameter, counts in sorted(chosen.items())},
        weights=mean_weights([fit.weights for fit in own]),
        vs_baseline=pairs.get((name, BASELINE)),
        vs_leader=pairs.get((name, next(iter(ranks)))) if ranks else None,
        vs_champion=pairs.get((name, plan.reference)) if plan.champion and name in plan.challengers else None,
        beaten_by=sum(pairs[name, other].relation == "worse" for other in ranks if (name, other) in pairs),
    )
