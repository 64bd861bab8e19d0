"""The decision rules, and the sentences that say what they decided."""

from collections.abc import Sequence

from tracked_harness.algorithms.catalogue import BASELINE
from tracked_harness.analysis.result import Entry, Estimate, Gap, Verdict
from tracked_harness.plan import Plan
from tracked_harness.text import number, printable, shorten, span

Pairs = dict[tuple[str, str], Gap]


def decide(plan: Plan, board: Sequence[Entry], pairs: Pairs, optimism: float | None, untested: str | None) -> Verdict:
    """`board` is best first. `untested` says why no gap could be tested, if that is so."""
    metric = plan.metric
    ranked = [entry for entry in board if entry.rank]
    unranked = [entry.algorithm for entry in board if not entry.rank]
    aside = f" ({_names(unranked)} could not be ranked)" if unranked else ""
    if not any(not plan.algorithms[entry.algorithm].is_reference for entry in ranked):
        return Verdict(None, None, False, f"No verdict: no algorithm has a full set of {metric.name} scores{aside}.")
    leader = ranked[0]
    if untested or BASELINE in unranked:
        reason = untested or f"the baseline has no {metric.name}, so nothing can be tested against it"
        advice = "Repeated k-fold, or another metric, can give one."
        return Verdict(None, None, False, f"No verdict: {reason}{aside}. {advice}")
    mean = _estimate(plan, leader).mean
    corrected = None if optimism is None or mean is None else mean - metric.sign * optimism
    chosen = _recommend(plan, ranked)
    if chosen is None:
        sentences = _nothing_wins(plan, ranked, corrected, aside)
    else:
        sentences = [
            f"Choose {_name(chosen)}, {_grounds(plan, chosen, leader)}{aside}.",
            _against_baseline(plan, chosen),
            _as_leader(plan, ranked, pairs, corrected)
            if chosen is leader
            else _behind(plan, chosen, leader, corrected),
        ]
    recommended = chosen.algorithm if chosen else None
    return Verdict(leader.algorithm, recommended, chosen is not None, " ".join(sentences), corrected)


def _recommend(plan: Plan, ranked: Sequence[Entry]) -> Entry | None:
    """Only an algorithm that is itself shown to beat the baseline can be recommended."""
    contenders = [entry for entry in ranked if not plan.algorithms[entry.algorithm].is_reference]
    proven = [entry for entry in contenders if entry.vs_baseline and entry.vs_baseline.relation == "better"]
    close = [entry for entry in proven if _qualifies(plan, entry)]
    simplest = min(close, key=lambda entry: plan.algorithms[entry.algorithm].simplicity, default=None)
    return simplest or next(iter(proven), None)


def _qualifies(plan: Plan, entry: Entry) -> bool:
    gap = entry.vs_leader
    if gap is None:
        return True
    if plan.info.rule == "one-se":
        return gap.se is not None and abs(gap.gap) <= gap.se
    return plan.info.rule == "simplest" and not entry.beaten_by


def _estimate(plan: Plan, entry: Entry) -> Estimate:
    return entry.estimates[plan.metric.name]


def _name(entry: Entry) -> str:
    return "the baseline" if entry.algorithm == BASELINE else _names([entry.algorithm])


def _names(names: Sequence[str]) -> str:
    shown = [shorten(printable(name), 60) for name in names[:3]]
    *first, last = shown if len(names) <= 3 else [*shown[:2], f"{len(names) - 2} others"]
    return f"{', '.join(first)} and {last}" if first else last


def _grounds(plan: Plan, chosen: Entry, leader: Entry) -> str:
    if chosen is leader:
        return "which has the best score"
    if not _qualifies(plan, chosen):
        return "the best of the algorithms that are shown to beat the baseline"
    if plan.info.rule == "one-se":
        return "the simplest algorithm within one standard error of the best score"
    return "the simplest algorithm that no other is shown to beat"


def advantage(gap: Gap, sign: int) -> tuple[float, float | None, float | None]:
    """The gap and its interval, turned so that a positive number favours its first algorithm."""
    turned = gap if sign > 0 else gap.reversed()
    return turned.gap, turned.ci_low, turned.ci_high


def _baseline_score(plan: Plan, entry: Entry) -> str:
    mean = _estimate(plan, entry).mean
    assert entry.vs_baseline and mean is not None
    return number(round(mean - entry.vs_baseline.gap, 12))


def _against_baseline(plan: Plan, chosen: Entry) -> str:
    assert chosen.vs_baseline
    estimate, (gain, low, high) = _estimate(plan, chosen), advantage(chosen.vs_baseline, plan.metric.sign)
    return (
        f"Trained on this many rows, its expected {plan.metric.name} is {number(estimate.mean)} (95% interval "
        f"{span(estimate.ci_low, estimate.ci_high)}), which beats the baseline's {_baseline_score(plan, chosen)} "
        f"by {number(gain)} ({span(low, high)})."
    )


def _picked(corrected: float | None) -> str:
    return "" if corrected is None else f"{number(corrected)} after allowing for having been picked"


def _standing(gap: Gap, plan: Plan) -> str:
    if gap.relation == "equivalent":
        return f"equivalent, within your margin of {plan.info.margin:g}, to"
    return {"worse": "shown to be worse than", "not tested": "not testable against"}.get(
        gap.relation, "not shown to differ from"
    )


def _cost(gaps: Sequence[Gap], plan: Plan) -> str:
    lows = [advantage(gap, plan.metric.sign)[1] for gap in gaps]
    if None in lows:
        return "the cost of this choice cannot be estimated"
    worst = -min(low for low in lows if low is not None)
    return f"this choice may cost up to {number(worst)}" if worst > 0 else "this choice is unlikely to cost anything"


def _behind(plan: Plan, chosen: Entry, leader: Entry, corrected: float | None) -> str:
    assert chosen.vs_leader
    score = ", or ".join(filter(None, [number(_estimate(plan, leader).mean), _picked(corrected)]))
    standing, cost = _standing(chosen.vs_leader, plan), _cost([chosen.vs_leader], plan)
    return f"It is {standing} the leader, {_name(leader)} ({score}), and {cost}."


def _as_leader(plan: Plan, ranked: Sequence[Entry], pairs: Pairs, corrected: float | None) -> str:
    rivals = [
        pairs[ranked[0].algorithm, e.algorithm] for e in ranked[1:] if not plan.algorithms[e.algorithm].is_reference
    ]
    close = [gap for gap in rivals if gap.relation != "better"]
    ending = f"; its score is {_picked(corrected)}." if corrected is not None else "."
    if not rivals:
        return "No other algorithm was ranked, so a better one may exist."
    if not close:
        return f"It is shown to beat every other algorithm{ending}"
    least_certain = next((gap for gap in close if gap.relation != "equivalent"), close[0])
    alike = [gap.second for gap in close if gap.relation == least_certain.relation]
    return f"It is {_standing(least_certain, plan)} {_names(alike)}, and {_cost(close, plan)}{ending}"


def _nothing_wins(plan: Plan, ranked: Sequence[Entry], corrected: float | None, aside: str) -> list[str]:
    best = next(entry for entry in ranked if not plan.algorithms[entry.algorithm].is_reference)
    assert best.vs_baseline
    gain, low, high = advantage(best.vs_baseline, plan.metric.sign)
    picked = f" ({_picked(corrected)})" if best is ranked[0] and corrected is not None else ""
    sentences = [
        f"No algorithm is shown to beat the baseline, so none is recommended{aside}.",
        f"The best, {_name(best)}, has an expected {plan.metric.name} of {number(_estimate(plan, best).mean)}{picked} "
        f"against the baseline's {_baseline_score(plan, best)}.",
    ]
    if low is None:
        return [*sentences, "The gap is the same on every split, so its uncertainty cannot be estimated."]
    caveat = ", which is not enough once the number of comparisons is allowed for" if low > 0 else ""
    if best.vs_baseline.relation == "equivalent":
        caveat = f", which is within your margin of {plan.info.margin:g}"
    return [*sentences, f"Its advantage is {number(gain, signed=True)} (95% interval {span(low, high)}){caveat}."]
