"""The verdict and the final test in sentences."""

from collections.abc import Sequence

from tracked_harness.algorithms.catalogue.baselines import LastValue
from tracked_harness.algorithms.catalogue.named import BASELINE
from tracked_harness.record.plan import FINAL, Fits, Plan
from tracked_harness.record.result import Entry, Estimate, FinalTest, HeavyRows, Result, Verdict
from tracked_harness.report.text.content import shown_name, shown_names
from tracked_harness.scoring.built_in import BUILT_IN
from tracked_harness.text import counted, number, quoted, span

_UNTESTED = {
    "metric-undefined": "no single split has a value for {metric}, and pooling the splits biases it",
    "too-few-splits": "there are too few usable splits or test rows to test any difference",
    "no-champion-score": "the champion has no {metric}, so nothing can be tested against it",
    "no-baseline-score": "the baseline has no {metric}, so nothing can be tested against it",
}
_GROUNDS = {
    "best-proven": "{leader} scored better ({score}), but is not shown to beat the baseline.",
    "one-se": "{leader} scored {score}, but that lead is small and within the noise, and {chosen} is simpler.",
    "simplest": "{leader} scored {score}, but {chosen} is the simplest that could be the best.",
}
_NEXT_STEPS = {
    "features": "More rows are unlikely to change that; better features might.",
    "out-of-reach": "The gap between {pair} is too small for any likely amount of data to settle.",
    "test-every-row": "Testing on every row, with --strategy repeated-kfold, may settle the gap between {pair}.",
    "repeats": "More repeats, such as --repeats 5, may settle the gap between {pair}.",
    "windows": "More test windows, such as --folds 20, may settle the gap between {pair}.",
    "more-windows": "Settling the gap between {pair} would take roughly {count:,} test windows, set by --folds.",
    "history": "Settling the gap between {pair} would take a longer history, of roughly {count:,} rows.",
    "groups": "Settling the gap between {pair} would take roughly {count:,} groups.",
    "rows": "Settling the gap between {pair} would take roughly {count:,} rows.",
}


def verdict_text(plan: Plan, result: Result) -> str:
    verdict, metric = result.verdict, plan.metric.name
    unranked = [entry.algorithm for entry in result.leaderboard if not entry.rank and entry.status != "dropped"]
    aside = f" ({shown_names(unranked)} could not be ranked)" if unranked else ""
    if verdict.reason == "no-scores":
        return f"No verdict: no algorithm has a full set of {metric} scores{aside}."
    if verdict.reason in _UNTESTED:
        cause = _UNTESTED[verdict.reason].format(metric=metric)
        return f"No verdict: {cause}{aside}. Repeated k-fold, or another metric, can give one."
    if verdict.keeps_champion:
        sentences = _keep(plan, result, aside)
    elif verdict.recommended is None:
        sentences = _nothing_wins(plan, result, aside)
    else:
        sentences = _choice(plan, result, result.entry(verdict.recommended), aside)
    sentences += [_last_value(plan), _weak_segments(plan, verdict), _heavy_rows(plan, verdict.heavy_rows)]
    return " ".join(filter(None, [*sentences, _what_next(verdict)]))


def _last_value(plan: Plan) -> str:
    whose = "the" if plan.rows.unit is None else "each unit's"
    is_last = plan.algorithms[BASELINE].summary == LastValue.__name__
    return f"The baseline repeats {whose} last known value." if is_last else ""


def _estimate(plan: Plan, entry: Entry) -> Estimate:
    return entry.estimates[plan.metric.name]


def _baseline_score(plan: Plan, entry: Entry) -> str:
    mean = _estimate(plan, entry).mean
    assert entry.vs_baseline and mean is not None
    return number(round(mean - entry.vs_baseline.gap, 12))


def _choice(plan: Plan, result: Result, chosen: Entry, aside: str) -> list[str]:
    assert chosen.vs_baseline
    verdict, metric, estimate = result.verdict, plan.metric.name, _estimate(plan, chosen)
    rivals = [name for name in verdict.could_be_best if name != chosen.algorithm]
    gain, low, high = chosen.vs_baseline.advantage(plan.metric.sign)
    verb = "Choose" if verdict.beats_baseline else "The best bet is"
    margin = f"the baseline's {_baseline_score(plan, chosen)} by {number(gain)} ({span(low, high)})"
    return [
        *(_replace(plan, chosen, aside) if plan.champion else [f"{verb} {shown_name(chosen.algorithm)}{aside}."]),
        _how_sure(plan, result, rivals) if verdict.beats_baseline else _in_doubt(plan, result, chosen),
        f"Its expected {metric} is {number(estimate.mean)} (95% interval {span(estimate.ci_low, estimate.ci_high)}).",
        f"That {'beats' if verdict.beats_baseline else 'is ahead of'} {margin}.",
        _grounds(plan, result, chosen),
        _at_worst(plan, verdict, chosen) if rivals else "",
        _equivalents(plan, result, rivals),
    ]


def _in_doubt(plan: Plan, result: Result, leader: Entry) -> str:
    """Where only algorithms that lie far behind are shown to beat the one to beat."""

    def unbeaten(entry: Entry) -> list[str]:
        return [gap.second for gap in (entry.vs_champion, entry.vs_baseline) if gap and gap.relation != "better"]

    steady = next(entry for entry in result.leaderboard if entry.algorithm in plan.challengers and not unbeaten(entry))
    return (
        f"The best, {shown_name(leader.algorithm)}, scores far better than {shown_name(steady.algorithm)} "
        f"({number(_estimate(plan, leader).mean)} against {number(_estimate(plan, steady).mean)}), which is shown to "
        f"beat {shown_name(plan.reference)}. But its own lead varies too much for it to be shown to beat "
        f"{shown_names(unbeaten(leader), 'or')} too."
    )


def _champion(plan: Plan) -> str:
    is_fixed = plan.algorithms[plan.reference].source.is_fixed
    return "the champion" if is_fixed else f"the champion, {shown_name(plan.reference)},"


def _replace(plan: Plan, chosen: Entry, aside: str) -> list[str]:
    assert chosen.vs_champion
    gain, low, high = chosen.vs_champion.advantage(plan.metric.sign)
    return [
        f"Replace {_champion(plan)} with {shown_name(chosen.algorithm)}{aside}.",
        f"It is shown to beat the champion's {plan.metric.name} by {number(gain)} (95% interval {span(low, high)}).",
    ]


def _keep(plan: Plan, result: Result, aside: str) -> list[str]:
    verdict, metric, champion = result.verdict, plan.metric.name, _estimate(plan, result.entry(plan.reference))
    score = f"Its {metric} is {number(champion.mean)} (95% interval {span(champion.ci_low, champion.ci_high)})"
    to_beat = "that" if verdict.beats_baseline else "both that and the baseline"
    sentences = [
        f"Keep {_champion(plan).removesuffix(',')}{aside}.",
        f"{score}. {_in_doubt(plan, result, result.entry(verdict.challenger))}"
        if verdict.challenger and verdict.reason == "leader-in-doubt"
        else f"{score}, and no challenger is shown to beat {to_beat}.",
    ]
    if verdict.challenger and (gap := result.entry(verdict.challenger).vs_champion):
        gain, low, high = gap.advantage(plan.metric.sign)
        standing = {"worse": ", so it is shown to be worse", "equivalent": ", which is within your margin"}
        sentences.append(
            f"The nearest, {shown_name(verdict.challenger)}, has an advantage of {number(gain, signed=True)} "
            f"({span(low, high)}){standing.get(gap.relation, '')}."
        )
    if not verdict.beats_baseline:
        sentences.append("The champion itself is not shown to beat the baseline.")
    return sentences


def _weak_segments(plan: Plan, verdict: Verdict) -> str:
    if not verdict.worse_in:
        return ""
    worst, others = verdict.worse_in[0], len(verdict.worse_in) - 1
    assert worst.gap
    more = f", and in {counted(others, 'other segment')}" if others else ""
    return (
        f"{'Also,' if verdict.keeps_champion else 'But'} {shown_name(worst.algorithm)} is shown to be worse than "
        f"{shown_name(plan.reference)} where {quoted(worst.segment)} is {quoted(worst.level)} "
        f"({counted(worst.n_rows, 'row')}), by {number(abs(worst.gap.gap))}{more}."
    )


def _how_sure(plan: Plan, result: Result, rivals: Sequence[str]) -> str:
    if rivals:
        return f"It is shown to beat the baseline, but {shown_names(rivals, 'or')} could be the best."
    compared = [entry.algorithm for entry in result.leaderboard if entry.rank or entry.status == "dropped"]
    if sum(not plan.algorithms[name].is_reference for name in compared) == 1:
        return "It is shown to beat the baseline. No other algorithm was ranked, so a better one may exist."
    return "It is shown to beat the baseline, and to be the best of these algorithms."


def _grounds(plan: Plan, result: Result, chosen: Entry) -> str:
    leader = result.leaderboard[0]
    if chosen is leader or not result.verdict.beats_baseline:
        return _luck(plan, result) if chosen is leader else ""
    score = number(_estimate(plan, leader).mean)
    names = {"leader": f"The leader, {shown_name(leader.algorithm)},", "chosen": shown_name(chosen.algorithm)}
    return _GROUNDS[result.verdict.reason or ""].format(score=score, **names)


def _luck(plan: Plan, result: Result) -> str:
    corrected, mean = result.verdict.leader_corrected, _estimate(plan, result.leaderboard[0]).mean
    if corrected is None or number(corrected) == number(mean):
        return ""
    return f"A top score is partly luck; without that, expect {number(corrected)}."


def _at_worst(plan: Plan, verdict: Verdict, chosen: Entry) -> str:
    if verdict.may_cost is None:
        return f"How far its {plan.metric.name} may lie from the best cannot be estimated."
    side = "below" if plan.metric.greater_is_better else "above"
    most = number(verdict.may_cost)
    return (
        f"We are 95% sure that {shown_name(chosen.algorithm)}'s {plan.metric.name} is at most {most} {side} the best."
    )


def _equivalents(plan: Plan, result: Result, rivals: Sequence[str]) -> str:
    alike = {frozenset((gap.first, gap.second)) for gap in result.gaps if gap.relation == "equivalent"}
    names = [name for name in rivals if frozenset((name, result.verdict.recommended)) in alike]
    return f"Within your margin of {plan.info.margin:g}, it is equivalent to {shown_names(names)}." if names else ""


def _nothing_wins(plan: Plan, result: Result, aside: str) -> list[str]:
    best = next(entry for entry in result.leaderboard if not plan.algorithms[entry.algorithm].is_reference)
    assert best.vs_baseline
    gain, low, high = best.vs_baseline.advantage(plan.metric.sign)
    sentences = [
        f"No algorithm is shown to beat the baseline, so none is recommended{aside}.",
        f"The best, {shown_name(best.algorithm)}, has an expected {plan.metric.name} of "
        f"{number(_estimate(plan, best).mean)} against the baseline's {_baseline_score(plan, best)}.",
        _luck(plan, result) if best.algorithm == result.verdict.leader else "",
    ]
    if low is None:
        return [*sentences, "The gap is the same everywhere, so its uncertainty cannot be estimated."]
    caveat = ", which is not enough with this many algorithms tried" if low > 0 else ""
    if best.vs_baseline.relation == "equivalent":
        caveat = f", which is within your margin of {plan.info.margin:g}"
    return [*sentences, f"Its advantage is {number(gain, signed=True)} (95% interval {span(low, high)}){caveat}."]


def _heavy_rows(plan: Plan, heavy: HeavyRows | None) -> str:
    if heavy is None:
        return ""
    positions, is_one = ", ".join(map(str, heavy.rows)), len(heavy.rows) == 1
    rows = f"One row, at position {positions}" if is_one else f"Just {len(heavy.rows)} rows, at positions {positions}"
    sturdier = BUILT_IN["brier" if plan.rows.classes else "mae"]
    other = "" if plan.metric is sturdier else f", or decide with --metric {sturdier.name}"
    return (
        f"{rows} (counting from 0), {'causes' if is_one else 'cause'} {heavy.share:.0%} of "
        f"{shown_name(heavy.algorithm)}'s loss. Check {'it' if is_one else 'them'} for mistakes{other}."
    )


def _what_next(verdict: Verdict) -> str:
    if gap := verdict.better_ranking:
        return (
            f"But {shown_name(gap.first)} clearly ranks the rows better than chance: its roc_auc is "
            f"{number(gap.gap)} above the baseline's ({span(gap.ci_low, gap.ci_high)}). If a ranking is what you "
            "need, run a new study with --metric roc_auc."
        )
    if step := verdict.next_step:
        return _NEXT_STEPS[step.remedy].format(pair=shown_names([step.first, step.second]), count=step.count)
    return ""


def final_test_text(plan: Plan, fits: Fits, final: FinalTest) -> str:
    rows = counted(final.n_rows, "final test row")
    if final.algorithm is None:
        return f"Nothing was recommended, so the {rows} were not used."
    name = shown_name(final.algorithm)
    for finalist in (final.algorithm, plan.reference, BASELINE):
        if (fit := fits.get((finalist, FINAL))) is None or fit.error:
            cause = fit.error if fit else "no fit of it was made for them, here or in the studies that this builds on"
            return f"{shown_name(finalist)} could not be scored on the {rows}: {cause}"
    if final.vs_baseline is None:
        return f"{plan.metric.name} has no value on the {rows}."
    score = final.estimates[final.algorithm][plan.metric.name]
    gain, low, high = final.vs_baseline.advantage(plan.metric.sign)
    outcome = "confirms" if final.vs_baseline.relation == "better" else "does not confirm"
    afterword = _against_champion(plan, final) + _earlier_use(plan)
    return (
        f"On the {rows}, {name} has {plan.metric.name} {number(score.mean)} (95% interval "
        f"{span(score.ci_low, score.ci_high)}); its advantage of {number(gain, signed=True)} ({span(low, high)}) "
        f"{outcome} that it beats the baseline.{afterword}"
    )


def _against_champion(plan: Plan, final: FinalTest) -> str:
    if final.challenger and (gap := final.gap(final.challenger[0].first, plan.reference)):
        gain, low, high = gap.advantage(plan.metric.sign)
        return f" There {shown_name(gap.first)}'s advantage over it is {number(gain, signed=True)} ({span(low, high)})."
    if final.vs_champion is None:
        return ""
    gain, low, high = final.vs_champion.advantage(plan.metric.sign)
    outcome = "confirms" if final.vs_champion.relation == "better" else "does not confirm"
    return (
        f" The champion has {number(final.estimates[plan.reference][plan.metric.name].mean)} there; the advantage of "
        f"{number(gain, signed=True)} over it ({span(low, high)}) {outcome} the replacement."
    )


def _earlier_use(plan: Plan) -> str:
    same = sum(study.final_rows == plan.info.final_rows for study in plan.info.earlier)
    others = 0 if plan.info.data.final_source else len(plan.info.earlier) - same
    uses = [f"{counted(same, 'earlier study', 'earlier studies')} set the same rows aside"] if same else []
    if others:
        uses.append(f"{counted(others, 'earlier study', 'earlier studies')} of this table compared algorithms on them")
    return f" These rows are not fresh: {', and '.join(uses)}." if uses else ""
