"""The rules that pick an algorithm."""

from collections.abc import Sequence

from tracked_harness.algorithms.catalogue.named import BASELINE
from tracked_harness.inference.comparing.families import Pairs, could_be_best, most_behind
from tracked_harness.inference.variance.measure import perfect_loss
from tracked_harness.record.plan import Plan
from tracked_harness.record.result import Entry, Verdict

# An erratic algorithm has a large standard error, and must not qualify by that alone.
_MOST_OF_THE_GAIN = 0.02
_FAR_BEHIND = 0.25  # of the leader's gain on the baseline, or of its loss


def choose(plan: Plan, board: Sequence[Entry], pairs: Pairs, optimism: float | None, untested: str | None) -> Verdict:
    """`board` is best first. `untested` is the code for why no gap could be tested, if that is so."""
    ranked = [entry for entry in board if entry.rank]
    contenders = [entry for entry in ranked if not plan.algorithms[entry.algorithm].is_reference]
    if not contenders:
        return Verdict(None, None, False, "no-scores")
    if untested or all(entry.algorithm != BASELINE for entry in ranked):
        return Verdict(None, None, False, untested or "no-baseline-score")
    leader, sign, n_started = ranked[0], plan.metric.sign, field_size(plan, len(ranked))
    # Resamples overdo the luck where units are few: whichever is picked, it is no worse than the weakest.
    best, weakest = _goodness(plan, leader), _goodness(plan, contenders[-1])
    corrected = None if optimism is None else sign * max(best - optimism, weakest)
    candidates = could_be_best([entry.algorithm for entry in ranked], pairs, sign, n_started, BASELINE)
    proven = [entry for entry in contenders if beats_baseline(entry)]
    if not proven:
        return Verdict(leader.algorithm, None, False, "none-beats-baseline", corrected, could_be_best=candidates)
    near = not_far_behind(plan, proven, contenders[0])
    # Some algorithm does beat the baseline. If only weak ones are steady enough to show it, the leader is the best bet.
    chosen, reason = pick(plan, near, leader, candidates) if near else (contenders[0], "leader-in-doubt")
    may_cost = worst_case(plan, chosen, candidates, pairs, n_started)
    return Verdict(leader.algorithm, chosen.algorithm, bool(near), reason, corrected, may_cost, candidates)


def beats_baseline(entry: Entry) -> bool:
    return entry.vs_baseline is not None and entry.vs_baseline.relation == "better"


def _goodness(plan: Plan, entry: Entry) -> float:
    return plan.metric.sign * (entry.estimates[plan.metric.name].mean or 0)


def not_far_behind(plan: Plan, entries: Sequence[Entry], leader: Entry) -> list[Entry]:
    """Those that keep most of the leader's gain on the baseline, and whose loss is not much above the leader's."""
    gain = abs(leader.vs_baseline.gap) if leader.vs_baseline else 0
    most = max(_FAR_BEHIND * _at_stake(plan, leader), 1e-9 * gain)
    return [entry for entry in entries if _goodness(plan, leader) - _goodness(plan, entry) <= most]


def _at_stake(plan: Plan, leader: Entry) -> float:
    """Its gain on the baseline, or its loss if that is less, as it is where there is little noise."""
    best, perfect = _goodness(plan, leader), perfect_loss(plan.metric)
    gain = abs(leader.vs_baseline.gap) if leader.vs_baseline else 0
    if perfect is not None:
        return min(gain, plan.metric.sign * perfect - best)
    return min(gain, -best) if not plan.metric.greater_is_better and best <= 0 else gain


def complexity(plan: Plan, name: str) -> tuple[int, int]:
    info = plan.algorithms[name]
    return info.simplicity, len(info.variant.features or plan.info.data.feature_kinds)


def field_size(plan: Plan, n_ranked: int) -> int:
    """How many algorithms the choice is corrected for: all who started.

    A race has spent half of the risk of losing the best, which is the same as having twice the rivals.
    """
    n_started = n_ranked + len(plan.dropped)
    return 2 * n_started - 1 if plan.info.race or plan.dropped else n_started


def pick(plan: Plan, proven: Sequence[Entry], leader: Entry, candidates: Sequence[str]) -> tuple[Entry, str]:
    """The rule's choice among those that may be recommended, and the code for why."""
    close = [entry for entry in proven if _qualifies(plan, entry, leader, candidates)]
    chosen = min(close, key=lambda entry: complexity(plan, entry.algorithm), default=proven[0])
    return chosen, "best" if chosen is leader else plan.info.rule if close else "best-proven"


def worst_case(plan: Plan, chosen: Entry, candidates: Sequence[str], pairs: Pairs, n_started: int) -> float | None:
    """How far behind the true best it may lie. However erratic a rival is, that cannot be better than perfect."""
    behind = most_behind(chosen.algorithm, candidates, pairs, plan.metric.sign, n_started)
    score, (least, most) = chosen.estimates[plan.metric.name], plan.metric.bounds
    if behind is None or score.ci_low is None or score.ci_high is None:
        return behind
    return min(behind, most - score.ci_low if plan.metric.greater_is_better else score.ci_high - least)


def price_of_simplicity(se: float, gain: float) -> float:
    """The most that `one-se` gives up, where the leader is `gain` ahead of the baseline."""
    return min(se, _MOST_OF_THE_GAIN * gain)


def _qualifies(plan: Plan, entry: Entry, leader: Entry, candidates: Sequence[str]) -> bool:
    gap = entry.vs_leader
    if gap is None:
        return True
    if plan.info.rule == "one-se":
        return gap.se is not None and abs(gap.gap) <= price_of_simplicity(gap.se, _at_stake(plan, leader))
    return plan.info.rule == "simplest" and entry.algorithm in candidates
