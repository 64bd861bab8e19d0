"""Scores the chosen algorithm and the baseline on the rows that were set aside."""

from tracked_harness.algorithms.catalogue.named import BASELINE
from tracked_harness.inference.comparing.families import as_family
from tracked_harness.inference.comparing.gaps import Pairing
from tracked_harness.inference.variance.measure import measure
from tracked_harness.inference.variance.out_of_fold import OutOfFoldRows
from tracked_harness.inference.verdict.infer import estimate_or_lack
from tracked_harness.record.plan import FINAL, Fits, Plan
from tracked_harness.record.result import FinalTest, Gap


def score_final_test(plan: Plan, fits: Fits, chosen: str | None) -> FinalTest | None:
    count = len(plan.rows.final_test)
    if not count or plan.is_joint:
        return None
    made = {name: [fits[name, FINAL]] for name in plan.finalists(chosen)}
    if chosen is None or any(fit.error for (fit,) in made.values()):
        return FinalTest(count, chosen, {}, None)
    tested = OutOfFoldRows(plan.rows, [plan.split(FINAL)], windows=plan.rows.time is not None)
    measured = {metric.name: measure(metric, made, tested, None) for metric in plan.computable_metrics}
    estimates = {
        name: {metric: estimate_or_lack(found, name, own) for metric, found in measured.items()}
        for name, own in made.items()
    }
    main = measured[plan.metric.name]
    if len(main.names) < len(made):
        return FinalTest(count, chosen, estimates, None)
    pairing = Pairing(main)

    def against(reference: str | None) -> Gap | None:
        if reference is None or reference == chosen:
            return None
        return as_family([pairing.gap(chosen, reference)], plan.metric.sign, plan.info.margin)[0]

    return FinalTest(count, chosen, estimates, against(BASELINE), against(plan.champion))
