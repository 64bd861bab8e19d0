"""The one line in which a gate says why."""

from tracked_harness.inference.comparing.margins import Clearance
from tracked_harness.record.plan import Plan
from tracked_harness.record.result import Result
from tracked_harness.report.text.names import shown_name
from tracked_harness.text import listing, number, span


def gate_reason(plan: Plan, result: Result, outcome: Clearance, by: float | None, within: float | None) -> str:
    reference, metric = shown_name(plan.reference), plan.metric.name
    if outcome.algorithm is None or outcome.gap is None:
        return f"no algorithm is shown to beat {'both the baseline and ' if plan.champion else ''}{reference}."
    name = shown_name(outcome.algorithm)
    claim = f"beat {reference}" + (f" by more than {by:g}" if by else "")
    if within is not None:
        claim = f"be within {within:g} of {reference}, or better,"
    gain, low, high = outcome.gap.advantage(plan.metric.sign)
    advantage = f"advantage {number(gain, signed=True)}, 95% interval {span(low, high)}"
    if outcome.code == "refuted":
        return f"the final test shows that {name} does not {claim} on {metric} ({advantage})."
    if outcome.bound is not None and len(plan.challengers) > 1:
        advantage += f"; at least {number(outcome.bound, signed=True)} with {len(plan.challengers)} algorithms tried"
    reason = f"{name} is {'' if outcome.code == 'clears' else 'not '}shown to {claim} on {metric} ({advantage})"
    worse = [f"{score.segment}: {score.level}" for score in result.verdict.worse_in]
    return f"{reason}, but is worse in {listing(worse, 3)}." if worse and outcome.code == "clears" else f"{reason}."
