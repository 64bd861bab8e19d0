"""Scores the chosen algorithm and the baseline on the rows that were set aside."""

from tracked_harness.algorithms.catalogue import BASELINE
from tracked_harness.analysis.analyse import compare_pairs, estimate_or_reason
from tracked_harness.analysis.measure import measure
from tracked_harness.analysis.result import FinalTest
from tracked_harness.analysis.tested import Tested
from tracked_harness.analysis.verdict import advantage
from tracked_harness.plan import FINAL, Fits, Plan
from tracked_harness.text import counted, number, printable, shorten, span


def score_final_test(plan: Plan, fits: Fits, chosen: str | None) -> FinalTest | None:
    count = len(plan.rows.final_test)
    if not count:
        return None
    rows = counted(count, "final test row")
    if chosen is None:
        return FinalTest(count, None, {}, None, f"Nothing was recommended, so the {rows} were not used.")
    name, made = shorten(printable(chosen), 60), {name: fits[name, FINAL] for name in (chosen, BASELINE)}
    if error := made[chosen].error or made[BASELINE].error:
        return FinalTest(count, chosen, {}, None, f"{name} could not be scored on the {rows}: {error}")
    tested = Tested(plan.rows, [plan.split(FINAL)], windows=plan.rows.time is not None)
    predictions = {name: [fit.prediction] for name, fit in made.items() if fit.prediction}
    measured = {
        metric.name: measure(metric, predictions, tested, None) for metric in plan.metrics if metric.is_computable
    }
    estimates = {
        name: {metric: estimate_or_reason(found, name, [fit]) for metric, found in measured.items()}
        for name, fit in made.items()
    }
    main, score = measured[plan.metric.name], estimates[chosen][plan.metric.name]
    if len(main.names) < 2:
        return FinalTest(count, chosen, estimates, None, f"{plan.metric.name} has no value on the {rows}.")
    (gap,) = compare_pairs(main, [(chosen, BASELINE)], plan.info.margin)
    gain, low, high = advantage(gap, plan.metric.sign)
    outcome = "confirms" if gap.relation == "better" else "does not confirm"
    text = (
        f"On the {rows}, {name} has {plan.metric.name} {number(score.mean)} (95% interval "
        f"{span(score.ci_low, score.ci_high)}); its advantage of {number(gain, signed=True)} ({span(low, high)}) "
        f"{outcome} that it beats the baseline."
    )
    return FinalTest(count, chosen, estimates, gap, text + _earlier_use(plan))


def _earlier_use(plan: Plan) -> str:
    same = sum(study.final_rows == plan.info.final_rows for study in plan.info.earlier)
    others = 0 if plan.info.data.final_source else len(plan.info.earlier) - same
    uses = [f"{counted(same, 'earlier study', 'earlier studies')} set the same rows aside"] if same else []
    if others:
        uses.append(f"{counted(others, 'earlier study', 'earlier studies')} of this table compared algorithms on them")
    return f" These rows are not fresh: {', and '.join(uses)}." if uses else ""
