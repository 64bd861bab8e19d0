"""Scores the algorithms that could ship, and those that they must beat, on the rows that were set aside."""

from tracked_harness.algorithms.catalogue.named import BASELINE
from tracked_harness.inference.comparing.families import as_family
from tracked_harness.inference.comparing.gaps import PairedTest
from tracked_harness.inference.variance.measure import measure
from tracked_harness.inference.variance.out_of_fold import OutOfFoldRows
from tracked_harness.inference.verdict.infer import estimate_or_lack
from tracked_harness.inference.verdict.rules import beats_baseline
from tracked_harness.record.plan import FINAL, Fits, Plan
from tracked_harness.record.result import FinalTest, Gap, Result


def finalists(plan: Plan, result: Result) -> tuple[str, ...]:
    """The only ones that see the final test rows. A margin may let the nearest challenger in, so it is among them."""
    chosen, nearest = result.verdict.recommended, result.verdict.challenger
    names = [chosen, nearest if nearest and beats_baseline(result.entry(nearest)) else None]
    if not any(names) or not len(plan.rows.final_test):
        return ()
    return tuple(dict.fromkeys(filter(None, [*names, plan.reference, BASELINE])))


def score_final_test(plan: Plan, fits: Fits, result: Result) -> FinalTest | None:
    count, names = len(plan.rows.final_test), finalists(plan, result)
    if not names:
        return FinalTest(count, None, {}, None) if count else None
    chosen = names[0]
    made = {name: [fit] for name in names if (fit := fits.get((name, FINAL))) and not fit.error}
    if not made.keys() >= {chosen, plan.reference, BASELINE}:
        return FinalTest(count, chosen, {}, None)
    tested = OutOfFoldRows(plan.rows, [plan.split(FINAL)], windows=plan.rows.time is not None)
    measured = {metric.name: measure(metric, made, tested, None) for metric in plan.computable_metrics}
    estimates = {
        name: {metric: estimate_or_lack(found, name, own) for metric, found in measured.items()}
        for name, own in made.items()
    }
    main = measured[plan.metric.name]
    if not {chosen, BASELINE} <= set(main.names):
        return FinalTest(count, chosen, estimates, None)
    paired = PairedTest(main)

    def gap(name: str, reference: str | None) -> Gap | None:
        if reference in (None, name) or not {name, reference} <= set(main.names):
            return None
        return as_family([paired.gap(name, reference or "")], plan.metric.sign, plan.info.margin)[0]

    others = [name for name in names[1:] if name in plan.challengers]
    gaps = tuple(filter(None, (gap(name, reference) for name in others for reference in (plan.champion, BASELINE))))
    return FinalTest(count, chosen, estimates, gap(chosen, BASELINE), gap(chosen, plan.champion), gaps)
