"""The verdict and the final test in sentences."""

from collections.abc import Sequence

from tracked_harness.algorithms.catalogue import BASELINE
from tracked_harness.record.plan import FINAL, Fits, Plan
from tracked_harness.record.result import Entry, Estimate, FinalTest, Gap, Result
from tracked_harness.text import counted, number, printable, shorten, span

_UNTESTED = {
    "metric-undefined": "no single split has a value for {metric}, and pooling the splits biases it",
    "too-few-splits": "there are too few usable splits or test rows to test any difference",
    "no-baseline-score": "the baseline has no {metric}, so nothing can be tested against it",
}
_GROUNDS = {
    "best": "which has the best score",
    "best-proven": "the best of the algorithms that are shown to beat the baseline",
    "one-se": "the simplest algorithm within one standard error of the best score",
    "simplest": "the simplest algorithm that no other is shown to beat",
}


def verdict_text(plan: Plan, result: Result) -> str:
    verdict, metric = result.verdict, plan.metric.name
    unranked = [entry.algorithm for entry in result.leaderboard if not entry.rank]
    aside = f" ({_names(unranked)} could not be ranked)" if unranked else ""
    if verdict.reason == "no-scores":
        return f"No verdict: no algorithm has a full set of {metric} scores{aside}."
    if verdict.reason in _UNTESTED:
        cause = _UNTESTED[verdict.reason].format(metric=metric)
        return f"No verdict: {cause}{aside}. Repeated k-fold, or another metric, can give one."
    if verdict.recommended is None:
        return " ".join(_nothing_wins(plan, result, aside))
    chosen = result.entry(verdict.recommended)
    standing = _as_leader(plan, result) if verdict.recommended == verdict.leader else _behind(plan, result, chosen)
    choice = f"Choose {_name(chosen.algorithm)}, {_GROUNDS[verdict.reason or '']}{aside}."
    return f"{choice} {_against_baseline(plan, chosen)} {standing}"


def _estimate(plan: Plan, entry: Entry) -> Estimate:
    return entry.estimates[plan.metric.name]


def _name(name: str) -> str:
    return "the baseline" if name == BASELINE else _names([name])


def _names(names: Sequence[str]) -> str:
    shown = [shorten(printable(name), 60) for name in names[:3]]
    *first, last = shown if len(names) <= 3 else [*shown[:2], f"{len(names) - 2} others"]
    return f"{', '.join(first)} and {last}" if first else last


def _baseline_score(plan: Plan, entry: Entry) -> str:
    mean = _estimate(plan, entry).mean
    assert entry.vs_baseline and mean is not None
    return number(round(mean - entry.vs_baseline.gap, 12))


def _against_baseline(plan: Plan, chosen: Entry) -> str:
    assert chosen.vs_baseline
    estimate = _estimate(plan, chosen)
    gain, low, high = chosen.vs_baseline.advantage(plan.metric.sign)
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
    phrases = {"worse": "shown to be worse than", "not tested": "not testable against"}
    return phrases.get(gap.relation, "not shown to differ from")


def _cost(most: float | None) -> str:
    if most is None:
        return "the cost of this choice cannot be estimated"
    return f"this choice may cost up to {number(most)}" if most > 0 else "this choice is unlikely to cost anything"


def _behind(plan: Plan, result: Result, chosen: Entry) -> str:
    assert chosen.vs_leader
    verdict, leader = result.verdict, result.leaderboard[0]
    score = ", or ".join(filter(None, [number(_estimate(plan, leader).mean), _picked(verdict.leader_corrected)]))
    standing = _standing(chosen.vs_leader, plan)
    return f"It is {standing} the leader, {_name(leader.algorithm)} ({score}), and {_cost(verdict.may_cost)}."


def _as_leader(plan: Plan, result: Result) -> str:
    verdict = result.verdict
    rivals = [
        gap for gap in result.gaps if gap.first == verdict.leader and not plan.algorithms[gap.second].is_reference
    ]
    close = [gap for gap in rivals if gap.relation != "better"]
    ending = "." if verdict.leader_corrected is None else f"; its score is {_picked(verdict.leader_corrected)}."
    if not rivals:
        return "No other algorithm was ranked, so a better one may exist."
    if not close:
        return f"It is shown to beat every other algorithm{ending}"
    least_certain = next((gap for gap in close if gap.relation != "equivalent"), close[0])
    alike = [gap.second for gap in close if gap.relation == least_certain.relation]
    return f"It is {_standing(least_certain, plan)} {_names(alike)}, and {_cost(verdict.may_cost)}{ending}"


def _nothing_wins(plan: Plan, result: Result, aside: str) -> list[str]:
    verdict = result.verdict
    best = next(entry for entry in result.leaderboard if not plan.algorithms[entry.algorithm].is_reference)
    assert best.vs_baseline
    gain, low, high = best.vs_baseline.advantage(plan.metric.sign)
    was_picked = best.algorithm == verdict.leader and verdict.leader_corrected is not None
    picked = f" ({_picked(verdict.leader_corrected)})" if was_picked else ""
    sentences = [
        f"No algorithm is shown to beat the baseline, so none is recommended{aside}.",
        f"The best, {_name(best.algorithm)}, has an expected {plan.metric.name} of "
        f"{number(_estimate(plan, best).mean)}{picked} against the baseline's {_baseline_score(plan, best)}.",
    ]
    if low is None:
        return [*sentences, "The gap is the same on every split, so its uncertainty cannot be estimated."]
    caveat = ", which is not enough once the number of comparisons is allowed for" if low > 0 else ""
    if best.vs_baseline.relation == "equivalent":
        caveat = f", which is within your margin of {plan.info.margin:g}"
    return [*sentences, f"Its advantage is {number(gain, signed=True)} (95% interval {span(low, high)}){caveat}."]


def final_test_text(plan: Plan, fits: Fits, final: FinalTest) -> str:
    rows = counted(final.n_rows, "final test row")
    if final.algorithm is None:
        return f"Nothing was recommended, so the {rows} were not used."
    name = _name(final.algorithm)
    for finalist in plan.finalists(final.algorithm):
        if error := fits[finalist, FINAL].error:
            return f"{_name(finalist)} could not be scored on the {rows}: {error}"
    if final.vs_baseline is None:
        return f"{plan.metric.name} has no value on the {rows}."
    score = final.estimates[final.algorithm][plan.metric.name]
    gain, low, high = final.vs_baseline.advantage(plan.metric.sign)
    outcome = "confirms" if final.vs_baseline.relation == "better" else "does not confirm"
    return (
        f"On the {rows}, {name} has {plan.metric.name} {number(score.mean)} (95% interval "
        f"{span(score.ci_low, score.ci_high)}); its advantage of {number(gain, signed=True)} ({span(low, high)}) "
        f"{outcome} that it beats the baseline.{_earlier_use(plan)}"
    )


def _earlier_use(plan: Plan) -> str:
    same = sum(study.final_rows == plan.info.final_rows for study in plan.info.earlier)
    others = 0 if plan.info.data.final_source else len(plan.info.earlier) - same
    uses = [f"{counted(same, 'earlier study', 'earlier studies')} set the same rows aside"] if same else []
    if others:
        uses.append(f"{counted(others, 'earlier study', 'earlier studies')} of this table compared algorithms on them")
    return f" These rows are not fresh: {', and '.join(uses)}." if uses else ""
