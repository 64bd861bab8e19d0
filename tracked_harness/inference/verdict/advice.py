"""What to do where the data cannot tell: more of what, another metric, or a look at a few rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tracked_harness.algorithms.catalogue.named import BASELINE
from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.inference.comparing.families import Pairs, as_family
from tracked_harness.inference.comparing.gaps import PairedTest
from tracked_harness.inference.variance import formulas
from tracked_harness.inference.variance.measure import Measurement, measure, perfect_loss
from tracked_harness.record.plan import Plan
from tracked_harness.record.result import Gap, HeavyRows, NextStep, Verdict
from tracked_harness.scoring.built_in.errors import MSE
from tracked_harness.scoring.built_in.ranking import ROC_AUC
from tracked_harness.scoring.prediction import Prediction

_POWER = 0.8
_OUT_OF_REACH = 100  # times the data that there is
_MOST_HEAVY, _ROWS_PER_HEAVY = 5, 40
_CLEARLY = 0.01


def advised(
    plan: Plan, verdict: Verdict, paired: PairedTest, pairs: Pairs, complete: Mapping[str, Sequence[Fit]]
) -> Verdict:
    if verdict.leader is None:
        return verdict
    found = paired.found
    contenders = [name for name in complete if name in found.names and not plan.algorithms[name].is_reference]
    contenders.sort(key=lambda name: -plan.metric.sign * found.means[found.names.index(name)])
    open_gap = (
        _open_challenge(plan, verdict, pairs) if verdict.keeps_champion else _open_gap(verdict, contenders, pairs)
    )
    # Against the baseline or the champion the test is two-sided, and among rivals one-sided.
    is_among_rivals = verdict.beats_baseline and not verdict.keeps_champion
    tail = formulas.ALPHA / (max(len(contenders), 2) if is_among_rivals else 2 * len(contenders))
    examined = dict.fromkeys([verdict.recommended or contenders[0], *contenders])
    return replace(
        verdict,
        next_step=_next_step(plan, open_gap, paired, tail) if open_gap else None,
        heavy_rows=next(filter(None, (_heavy_rows(found, name) for name in examined)), None),
        better_ranking=None if verdict.recommended else _better_ranking(found, contenders, complete),
    )


def _open_challenge(plan: Plan, verdict: Verdict, pairs: Pairs) -> Gap | None:
    """Only a challenger that is ahead is worth more data."""
    gap = pairs.get((verdict.challenger or "", plan.reference))
    return gap if gap and gap.se and gap.relation == "not shown to differ" and plan.metric.sign * gap.gap > 0 else None


def _open_gap(verdict: Verdict, contenders: Sequence[str], pairs: Pairs) -> Gap | None:
    """The one that matters most of those that are not settled."""
    best = contenders[0]
    if verdict.recommended is None or not verdict.beats_baseline:
        others = [BASELINE]
    else:
        others = [name for name in (verdict.recommended, *contenders) if name in verdict.could_be_best and name != best]
    unsettled = (pairs[best, name] for name in others if pairs[best, name].relation == "not shown to differ")
    return next((gap for gap in unsettled if gap.se), None)


def _next_step(plan: Plan, gap: Gap, paired: PairedTest, tail: float) -> NextStep:
    assert gap.se and gap.degrees
    tested, ahead = paired.found.tested, plan.metric.sign * gap.gap
    needed = (formulas.t_quantile(np.inf, tail) + formulas.t_quantile(np.inf, 1 - _POWER)) * gap.se
    if ahead * _OUT_OF_REACH**0.5 <= needed:
        return NextStep("features" if gap.second == BASELINE else "out-of-reach", gap.first, gap.second)
    growth, n_rows = max((needed / ahead) ** 2, 1.5), len(plan.rows.order)
    n_groups = n_rows if plan.rows.group is None else len(np.unique(plan.rows.group[plan.rows.order]))
    may_repeat = plan.info.scheme.kind.tests_each_row_once and not (tested.has_repeats or tested.each_split_is_a_unit)
    if tested.windows:
        if len(plan.splits) < 10 and len(tested.distinct) >= 200:
            return NextStep("windows", gap.first, gap.second)
        # Where the user has fixed the windows, a longer history would only add rows that nothing tests.
        are_fixed = plan.info.spec.folds and plan.info.spec.horizon
        remedy, count = ("more-windows", len(plan.splits)) if are_fixed else ("history", n_rows)
    elif 2 * len(tested.distinct) < n_rows and growth < 4:
        return NextStep("test-every-row", gap.first, gap.second)
    elif may_repeat and growth < 3:
        return NextStep("repeats", gap.first, gap.second)
    else:
        remedy, count = ("groups", n_groups) if 2 * n_groups <= n_rows else ("rows", n_rows)
    return NextStep(remedy, gap.first, gap.second, int(float(f"{growth * count:.2g}")))


def _heavy_rows(found: Measurement, name: str) -> HeavyRows | None:
    metric, tested = found.metric, found.tested
    row_losses = (metric.root_of or metric).per_row or (None if tested.rows.classes else MSE.per_row)
    most = min(_MOST_HEAVY, len(tested.distinct) // _ROWS_PER_HEAVY)
    if perfect_loss(metric) is None or row_losses is None or not most:
        return None
    losses = row_losses(tested.answers, Prediction.join(found.made[found.names.index(name)]))
    losses = np.nan_to_num(losses)  # a scaled error has none after a constant past
    by_row = np.bincount(tested.positions, losses * tested.answers.weight_or_ones)
    total = by_row.sum()
    # A perfect model's losses are rounding errors, and one of those may well be the largest.
    baseline = found.means[found.names.index(BASELINE)] - (perfect_loss(metric) or 0)
    if by_row.max() * most <= total / 2 or total <= 1e-9 * abs(baseline):
        return None
    heaviest = np.argsort(-by_row, kind="stable")[:most]
    shares = by_row[heaviest].cumsum() / total
    count = int(np.searchsorted(shares, 0.5, side="right")) + 1
    return HeavyRows(name, tuple(heaviest[:count].tolist()), float(shares[count - 1])) if count <= most else None


def _better_ranking(found: Measurement, contenders: Sequence[str], complete: Mapping[str, Sequence[Fit]]) -> Gap | None:
    tested = found.tested
    if not tested.rows.classes or found.metric.needs != "values":
        return None

    def with_auc(fit: Fit) -> Fit:
        if ROC_AUC.name in fit.scores or fit.prediction is None:
            return fit
        return replace(fit, scores={ROC_AUC.name: ROC_AUC.score(tested.answers_by_split[fit.split], fit.prediction)})

    if not any(map(ROC_AUC.is_defined, tested.answers_by_split)):
        return None
    fits = {name: list(map(with_auc, complete[name])) for name in (*contenders, BASELINE)}
    paired = PairedTest(measure(ROC_AUC, fits, tested, found.scheme))
    if BASELINE not in paired.found.names:
        return None
    gaps = as_family([paired.gap(name, BASELINE) for name in contenders if name in paired.found.names], sign=1)
    clear = [gap for gap in gaps if gap.gap > 0 and gap.p_adjusted is not None and gap.p_adjusted < _CLEARLY]
    return max(clear, key=lambda gap: gap.gap, default=None)
