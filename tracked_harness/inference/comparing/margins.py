"""Whether a study's candidate clears the reference by a margin that was set afterwards."""

from dataclasses import dataclass

from tracked_harness.inference.comparing.families import least_gain
from tracked_harness.inference.verdict.rules import beats_baseline
from tracked_harness.record.plan import Plan
from tracked_harness.record.result import Gap, Result


@dataclass(frozen=True)
class Clearance:
    code: str
    algorithm: str | None = None
    gap: Gap | None = None
    bound: float | None = None  # the least that it gains, allowing for every challenger that was tried


def clears(plan: Plan, result: Result, by: float | None, within: float | None) -> Clearance:
    name = result.verdict.candidate
    if name is None or not beats_baseline(entry := result.entry(name)):
        return Clearance("no-candidate")
    gap = entry.vs_champion if plan.champion else entry.vs_baseline
    assert gap
    sign = plan.metric.sign
    bound = least_gain(gap, sign, len(plan.challengers))
    is_better = gap.relation == "better"
    if within is not None:
        is_enough = is_better or (bound is not None and bound > -within)
    else:
        is_enough = is_better and (not by or (bound is not None and bound > by))
    if not is_enough:
        return Clearance("not-shown", name, gap, bound)
    if (final := result.final_test) and final.algorithm == name:
        again = final.vs_champion if plan.champion else final.vs_baseline
        # The final rows are too few to show the margin anew, but they can refute it.
        if again and (most := again.advantage(sign)[2]) is not None and most < (by or -(within or 0)):
            return Clearance("refuted", name, again)
    return Clearance("clears", name, gap, bound)
