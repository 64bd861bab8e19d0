"""Whether a challenger should replace the champion."""

from collections.abc import Sequence
from dataclasses import replace

from tracked_harness.inference.comparing.families import Pairs
from tracked_harness.inference.verdict.rules import beats_baseline, field_size, not_far_behind, pick, worst_case
from tracked_harness.record.plan import Plan
from tracked_harness.record.result import Entry, Verdict


def challenged(plan: Plan, verdict: Verdict, board: Sequence[Entry], pairs: Pairs) -> Verdict:
    """`verdict` is the one against the baseline. The champion stays unless a challenger is shown to beat both."""
    if plan.champion is None:
        return verdict
    if verdict.leader is None:
        return replace(verdict, beats_champion=False)
    ranked = [entry for entry in board if entry.rank]
    champion = next((entry for entry in ranked if entry.algorithm == plan.champion), None)
    if champion is None:
        return Verdict(None, None, False, "no-champion-score", beats_champion=False)
    challengers = [entry for entry in ranked if entry.algorithm in plan.challengers]
    proven = [entry for entry in challengers if beats_baseline(entry)]
    winners = [entry for entry in proven if entry.vs_champion and entry.vs_champion.relation == "better"]
    near = not_far_behind(plan, challengers, challengers[0]) if challengers else []
    if not (eligible := [entry for entry in winners if entry in near]):
        nearest = next((entry.algorithm for entry in [one for one in near if one in proven] or near), None)
        stays = beats_baseline(champion)
        return replace(
            verdict,
            recommended=champion.algorithm if stays else None,
            beats_baseline=stays,
            reason="leader-in-doubt" if winners else "keep",
            may_cost=None,
            beats_champion=False,
            challenger=nearest,
        )
    chosen, reason = pick(plan, eligible, ranked[0], verdict.could_be_best)
    n_started = field_size(plan, len(ranked))
    return replace(
        verdict,
        recommended=chosen.algorithm,
        beats_baseline=True,
        reason=reason,
        may_cost=worst_case(plan, chosen, verdict.could_be_best, pairs, n_started),
        beats_champion=True,
        challenger=chosen.algorithm,
    )
