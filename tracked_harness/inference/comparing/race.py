"""Drops an algorithm once it is shown not to be the best. That depends on the predictions alone."""

import math
from dataclasses import replace

from tracked_harness.algorithms.catalogue.named import BASELINE
from tracked_harness.inference.comparing.families import least_gain
from tracked_harness.inference.comparing.gaps import PairedTest
from tracked_harness.inference.variance.subsets import on_first_splits
from tracked_harness.inference.verdict.rules import complexity, price_of_simplicity
from tracked_harness.record.plan import Fits, Plan
from tracked_harness.record.result import Elimination, Gap


def after_look(plan: Plan, fits: Fits, count: int) -> Plan:
    """The plan without those that lose on the first `count` splits."""
    race, sign = plan.info.race, plan.metric.sign
    assert race
    behind, gain = _gaps_to_leader(plan, fits, count)
    # Each look gets an equal share of the risk, and within it each rival that the true best has.
    tests = len(race.looks) * max(len(plan.challengers) - 1, 1)
    heaviest = max((complexity(plan, name) for name in plan.challengers if plan.calls_for(name, count)), default=None)
    losers = []
    for name, gap in behind.items():
        could_win_as_simpler = plan.info.rule == "one-se" and complexity(plan, name) != heaviest
        tolerated = price_of_simplicity(gap.se or 0, gain) if could_win_as_simpler else 0
        lead = least_gain(gap.reversed(), sign, tests, race.risk)
        if lead is not None and lead > tolerated and not plan.algorithms[name].reused_from:
            losers.append(name)
    return replace(plan, dropped={**plan.dropped, **dict.fromkeys(losers, count)})


def _gaps_to_leader(plan: Plan, fits: Fits, count: int) -> tuple[dict[str, Gap], float]:
    """Of the challengers that have all of those splits; and the leader's distance from the baseline."""

    def is_whole(name: str) -> bool:
        return plan.calls_for(name, count - 1) and all(fits[name, index].prediction for index in range(count))

    found = on_first_splits(plan, fits, list(filter(is_whole, (*plan.challengers, BASELINE))), count)
    means = dict(zip(found.names, found.means.tolist(), strict=True))
    baseline = means.pop(BASELINE, None)
    if not means:
        return {}, 0.0
    leader, paired = max(sorted(means), key=lambda name: plan.metric.sign * means[name]), PairedTest(found)
    gaps = {name: paired.gap(name, leader) for name in means if name != leader}
    return gaps, 0.0 if baseline is None else abs(means[leader] - baseline)


def eliminations(plan: Plan, fits: Fits) -> dict[str, Elimination]:
    """Where each dropped algorithm left, and by what gap."""
    by_look = {count: _gaps_to_leader(plan, fits, count)[0] for count in set(plan.dropped.values())}
    return {
        name: Elimination(
            count, by_look[count].get(name), tuple(_score(plan, fits, name, index) for index in range(count))
        )
        for name, count in plan.dropped.items()
    }


def _score(plan: Plan, fits: Fits, name: str, index: int) -> float | None:
    score = fits[name, index].scores[plan.metric.name]
    return None if math.isnan(score) else score


def rightful_drops(plan: Plan, fits: Fits) -> dict[str, int]:
    """What the rule drops, as far as the first look at which that differs from the plan."""
    inherited = {name: count for name, count in plan.dropped.items() if plan.algorithms[name].reused_from}
    raced = replace(plan, dropped=inherited)
    for count in plan.info.race.looks if plan.info.race else ():
        raced = after_look(raced, fits, count)
        if raced.algorithms_on(count) != plan.algorithms_on(count):
            break
    return dict(raced.dropped)
