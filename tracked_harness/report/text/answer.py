"""The outcome in words: the block that opens every view of a study, and the gate's line."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from tracked_harness.algorithms.catalogue.named import BASELINE
from tracked_harness.findings.inflation import inflating
from tracked_harness.outcome.judging import weak_segments
from tracked_harness.outcome.outcome import Outcome
from tracked_harness.record import index
from tracked_harness.record.additions.decisions import Decision
from tracked_harness.record.additions.model_records import ModelRecord
from tracked_harness.record.plan import FINAL, Plan
from tracked_harness.record.record import Record
from tracked_harness.report.text import content
from tracked_harness.report.text.content import shown_name, shown_names
from tracked_harness.report.text.inflation import with_warning
from tracked_harness.text import counted, listing, number, printable, shorten, span

NOTHING_DONE = "No decision is recorded, and no model is saved."
_LONGEST_REASON = 300  # the record has all of it


@dataclass(frozen=True)
class Answer:
    action: str
    evidence: str
    against: str
    done: str = NOTHING_DONE

    @property
    def lines(self) -> tuple[str, ...]:
        return tuple(map(printable, (self.action, self.evidence, self.against, self.done)))

    def __str__(self) -> str:
        return "\n".join(self.lines)


def answer(
    record: Record,
    outcome: Outcome,
    decisions: Sequence[Decision] = (),
    models: Sequence[ModelRecord] = (),
    signatures: Mapping[str, str] | None = None,
) -> Answer:
    """`signatures` says, by a decision's hash, what checking its signature found."""
    shipped = ([model for model in models if model.registered] or models)[-1:]
    done = [*(decided(one, (signatures or {}).get(one.sha256)) for one in decisions[-1:]), *map(saved, shipped)]
    against = "; ".join(dict.fromkeys([*_objections(record, outcome), *_doubts(record, outcome)]))
    return Answer(
        _action(record.plan, outcome),
        _evidence(record, outcome),
        f"Against it: {against.removesuffix('.')}." if against else "Nothing stands against it.",
        " ".join(done) or NOTHING_DONE,
    )


def _action(plan: Plan, outcome: Outcome) -> str:
    name = outcome.algorithm and shown_name(outcome.algorithm)
    champion, source = "the champion", plan.algorithms[plan.reference].source
    if source.kind == "stored model" or not source.is_fixed:
        champion += f" ({shorten(source.address or '', 60) if source.is_fixed else shown_name(plan.reference)})"
    return {
        "replace": f"Replace {champion} with {name}.",
        "choose": f"Choose {name}.",
        "keep": f"Keep {champion}.",
        "undecided": f"Undecided: {name} is not proven." if name else "Undecided: no algorithm is proven.",
        "refuted": f"Refuted: do not ship {name}.",
        "unsound": f"Unsound: this study cannot justify {f'shipping {name}' if name else 'a choice'}.",
    }[outcome.status]


def _evidence(record: Record, outcome: Outcome) -> str:
    plan, result, metric = record.plan, record.result, record.plan.metric.name
    name = outcome.algorithm or next(iter(content.contenders(record)), None)
    if name is None or (own := result.entry(name).estimates[metric].mean) is None:
        return f"{shown_name(name) if name else 'Every algorithm'} lacks a score on some of the splits."
    rival = "the champion" if plan.champion else "the baseline"
    theirs = number(result.entry(plan.reference).estimates[metric].mean)
    line = f"{shown_name(name)} has {content.metric_in_units(plan)} {number(own)}, and {rival} {theirs}."
    if (final := result.final_test) is None:
        return f"{line} There is no final test."
    if name not in final.estimates:
        lack = "has no score" if (name, FINAL) in record.fits else "was not tried"
        return f"{line} It {lack} on the {counted(final.n_rows, 'final test row')}."
    own_there, theirs_there = (number(final.estimates[one][metric].mean) for one in (name, plan.reference))
    return f"{line} On {counted(final.n_rows, 'final test row')}: {own_there} and {theirs_there}."


def _claim(plan: Plan, outcome: Outcome) -> str:
    rival, claim = "the champion" if plan.champion else "the baseline", outcome.claim
    if claim.within is not None and plan.champion:
        return f"be within {claim.within:g} of {rival}, or better"
    return f"beat {rival}" + (f" by more than {claim.by:g}" if claim.by else "")


def _objections(record: Record, outcome: Outcome) -> Iterator[str]:
    plan, name = record.plan, shown_name(outcome.algorithm or "")
    unshown = f"{name} is not shown to" if outcome.algorithm else "no algorithm is shown to"
    accepted = {one.code for one in outcome.accepted}
    leaks = [finding for finding in inflating(record.result.findings) if finding.code not in accepted]
    crash = getattr(record.fits.get((outcome.algorithm or "", FINAL)), "error", None)
    words = {
        "final-test-refutes": f"the final test shows that {name} fails to {_claim(plan, outcome)}",
        "rejected": f"a decision has rejected {name}",
        "not-verified": f"the study does not verify. {outcome.problem}",
        "inflated": with_warning("", leaks).replace("The", "the", 1).strip(". "),
        "weak-champion": "the champion is no better than the baseline, so it is misread or out of date "
        "(if it is really that weak, say so with --accept weak-champion=REASON)",
        "champion-unscored": "the champion has no score",
        "champion-replaced": f"{plan.info.spec.champion} is {outcome.champion_now or 'not to be found'} now, and the "
        f"study met {plan.algorithms[plan.reference].source.address}",
        "final-test-failed": f"{name} failed on the final test rows" + (f" ({shorten(crash, 150)})" if crash else ""),
        "not-final-tested": f"the final test did not score {name}",
        "baseline-not-beaten": f"{unshown} beat the baseline",
        "champion-not-beaten": f"{unshown} beat the champion",
        "margin-not-met": f"{unshown} {_claim(plan, outcome)}",
    }
    sources = {one.code: f" (in study {content.short_id(one.study)})" for one in outcome.inherited}
    return (words[code].removesuffix(".") + sources.get(code, "") for code in outcome.objections)


def _doubts(record: Record, outcome: Outcome) -> Iterator[str]:
    result, name = record.result, outcome.algorithm
    if "final-test-inconclusive" in outcome.reasons:
        yield "the final test does not confirm it"
    if name and record.plan.algorithms[name].source.is_fitted_elsewhere:
        yield f"{shown_name(name)} was fitted elsewhere, so its training is taken on trust"
    if weak := weak_segments(result, name):
        yield f"{shown_name(name or '')} is worse in {listing(weak, 3)}"
    for one in outcome.accepted:
        yield f"{one.user} accepted the finding {one.code}: {shorten(one.reason, _LONGEST_REASON).rstrip('.')}"
    if failed := [entry.algorithm for entry in result.leaderboard if entry.error]:
        yield f"{shown_names(failed)} failed"
    rivals = [one for one in result.verdict.could_be_best if one != name and one in record.plan.challengers]
    if outcome.passed and rivals:
        is_for_simplicity = name == result.verdict.recommended and result.verdict.reason in ("one-se", "simplest")
        yield f"{shown_names(rivals, 'or')} could be better" + ", but it is simpler" * is_for_simplicity


def decided(decision: Decision, signature: str | None = None) -> str:
    stance = "as recommended"
    if decision.against_recommendation:
        stance = f"overruling the recommendation ({shown_name(decision.recommended or 'none')})"
    elif decision.overrules:
        stance = "overruling this outcome"
    signed = signature or ("signed, not checked" if decision.signed else "not signed")
    reason = f": {shorten(decision.reason, _LONGEST_REASON).rstrip('.')}" if decision.reason else ""
    choice = f"{shorten(decision.user, 60)} chose {shown_name(decision.chosen)} on {decision.time[:10]}"
    return f"{choice} ({signed}), {stance}{reason}."


def saved(model: ModelRecord) -> str:
    threshold = model.run.metrics.get(index.THRESHOLD, {}).get(0)
    where = f"Registered {shown_name(model.algorithm)} as {model.registered}"
    if not model.registered:
        where = f"Saved {shown_name(model.algorithm)}, unregistered"
    where += " and trained on the final rows too" * (index.ALL_ROWS in model.run.tags)
    where += f", within a margin of {margin}" if (margin := model.run.tags.get(index.MARGIN)) else ""
    return where + ("." if threshold is None else f", with threshold {number(threshold)}.")


def gate_reason(record: Record, outcome: Outcome) -> str:
    """One line, with the interval that the block leaves out."""
    plan, sentences = record.plan, list(_objections(record, outcome))
    if outcome.passed:
        sentences.append(f"{shown_name(outcome.algorithm or '')} is shown to {_claim(plan, outcome)}")
    if outcome.gap and (outcome.passed or outcome.objections[-1].endswith(("-beaten", "-met"))):
        gain, low, high = outcome.gap.advantage(plan.metric.sign)
        advantage = f"advantage {number(gain, signed=True)}, 95% interval {span(low, high)}"
        if outcome.least_gain is not None and len(plan.challengers) > 1:
            least = number(outcome.least_gain, signed=True)
            advantage += f"; at least {least} after allowing for the {len(plan.challengers)} algorithms tried"
        if "baseline-not-beaten" not in outcome.reasons or plan.reference == BASELINE:
            sentences[-1] += f" on {plan.metric.name} ({advantage})"
    doubts = "; ".join(_doubts(record, outcome))
    return "; ".join(sentences) + (f". But {doubts}." if doubts and outcome.passed else ".")
