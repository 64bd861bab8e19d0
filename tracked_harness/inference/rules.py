"""The rules that pick an algorithm."""

from collections.abc import Sequence

from tracked_harness.algorithms.catalogue import BASELINE
from tracked_harness.record.plan import Plan
from tracked_harness.record.result import Entry, Gap, Verdict

Pairs = dict[tuple[str, str], Gap]


def choose(plan: Plan, board: Sequence[Entry], pairs: Pairs, optimism: float | None, untested: str | None) -> Verdict:
    """`board` is best first. `untested` is the code for why no gap could be tested, if that is so."""
    ranked = [entry for entry in board if entry.rank]
    contenders = [entry for entry in ranked if not plan.algorithms[entry.algorithm].is_reference]
    if not contenders:
        return Verdict(None, None, False, "no-scores")
    if untested or all(entry.algorithm != BASELINE for entry in ranked):
        return Verdict(None, None, False, untested or "no-baseline-score")
    leader = ranked[0]
    mean = leader.estimates[plan.metric.name].mean
    corrected = None if optimism is None or mean is None else mean - plan.metric.sign * optimism
    # Only an algorithm that is itself shown to beat the baseline can be recommended.
    proven = [entry for entry in contenders if entry.vs_baseline and entry.vs_baseline.relation == "better"]
    if not proven:
        return Verdict(leader.algorithm, None, False, "none-beats-baseline", corrected)
    close = [entry for entry in proven if _qualifies(plan, entry)]
    chosen = min(close, key=lambda entry: plan.algorithms[entry.algorithm].simplicity, default=proven[0])
    if chosen is leader:
        rivals = [pairs[leader.algorithm, entry.algorithm] for entry in contenders[1:]]
        reason, doubts = "best", [gap for gap in rivals if gap.relation != "better"]
    else:
        reason, doubts = plan.info.rule if close else "best-proven", [pairs[chosen.algorithm, leader.algorithm]]
    return Verdict(leader.algorithm, chosen.algorithm, True, reason, corrected, _may_cost(doubts, plan.metric.sign))


def _qualifies(plan: Plan, entry: Entry) -> bool:
    gap = entry.vs_leader
    if gap is None:
        return True
    if plan.info.rule == "one-se":
        return gap.se is not None and abs(gap.gap) <= gap.se
    return plan.info.rule == "simplest" and not entry.beaten_by


def _may_cost(gaps: Sequence[Gap], sign: int) -> float | None:
    """The unfavourable end of the worst of these gaps; None if one has no interval."""
    lows = [gap.advantage(sign)[1] for gap in gaps]
    return None if None in lows else max([0.0, *(-low for low in lows if low is not None)])
