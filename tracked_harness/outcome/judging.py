"""The one place that decides what may ship. It fails closed: a pass needs all the evidence that the plan promised."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

from tracked_harness.algorithms.catalogue.named import BASELINE
from tracked_harness.findings.inflation import inflated_by
from tracked_harness.inference import METHOD
from tracked_harness.inference.comparing.families import least_gain
from tracked_harness.inference.verdict.rules import beats_baseline
from tracked_harness.inference.verdict.today import todays_result
from tracked_harness.outcome.outcome import (
    REASONS,
    REFUTING,
    UNSOUND,
    WEAK_CHAMPION,
    Claim,
    Outcome,
    Status,
    Surroundings,
)
from tracked_harness.record.additions.decisions import Decision
from tracked_harness.record.additions.model_records import ModelRecord
from tracked_harness.record.origin import Acceptance, Objection
from tracked_harness.record.plan import FINAL, Plan
from tracked_harness.record.record import Record
from tracked_harness.record.result import Gap, Result

# Few rows cannot show that a sound champion beats the baseline. A misread one has next to none of the leader's gain.
_SHARE_OF_THE_GAIN = 1 / 3
_todays = WeakKeyDictionary[Record, Record]()  # one command may judge a record several times


def judge(
    record: Record,
    decisions: Sequence[Decision] = (),
    claim: Claim | None = None,
    now: Surroundings | None = None,
    models: Sequence[ModelRecord] = (),
    problem: str | None = None,
) -> Outcome:
    """`problem` is why the study does not verify."""
    record, claim, now = by_todays_method(record), claim or Claim(), now or Surroundings()
    plan, result, standing = record.plan, record.result, decisions[-1] if decisions else None
    is_decided = standing is not None and standing.chosen in plan.challengers
    name = standing.chosen if standing and is_decided else _candidate(plan, result)
    accepted = acceptances(plan, decisions)
    gap = (result.entry(name).vs_champion if plan.champion else result.entry(name).vs_baseline) if name else None
    bound = least_gain(gap, plan.metric.sign, len(plan.challengers)) if gap else None
    unproven = _unproven(result, name, gap, bound, claim)
    found = {*unproven, *_unsound(record, accepted)}
    inherited: list[Objection] = []
    if name and (is_decided or not unproven):
        inherited = [one for one in inherited_objections(plan, standing, now) if _applies(one, name, plan, claim)]
        found |= {*_final_test(record, name, claim), *(one.code for one in inherited)}
        found |= {"rejected"} if standing and not is_decided else set()
    own_versions = {model.registered for model in models if model.algorithm == name}
    if now.champion not in (None, plan.algorithms[plan.reference].source.address, *own_versions):
        found.add("champion-replaced")
    found |= {"not-verified"} if problem else set()
    status = _status(plan, found)
    if not found:
        is_better = gap and gap.relation == "better"
        found.add("beats-baseline" if not plan.champion else "beats-champion" if is_better else "within-margin")
    found |= {"weak-segment"} if weak_segments(result, name) else set()
    found |= {"finding-accepted"} if (accepted := _in_use(record, accepted)) else set()
    reasons = tuple(code for code in REASONS if code in found)
    outcome = Outcome(status, name, reasons, None, claim, gap, bound, accepted, tuple(inherited), now.champion, problem)
    return _with_what_ships(record, outcome, standing)


def by_todays_method(record: Record) -> Record:
    """The stored choice, held to today's tests."""
    stored = record.result
    if stored.method == METHOD or not record.plan.metric.is_computable:
        return record
    if record not in _todays:
        today = todays_result(replace(record, fits=record.plan.all_scored(record.fits)))
        assert today
        _todays[record] = replace(record, result=replace(today, verdict=stored.verdict, findings=stored.findings))
    return _todays[record]


def _candidate(plan: Plan, result: Result) -> str | None:
    name = result.verdict.candidate
    return name if name in plan.challengers else None


def acceptances(plan: Plan, decisions: Sequence[Decision]) -> tuple[Acceptance, ...]:
    later = [Acceptance(code, reason, one.user) for one in decisions for code, reason in one.accepted.items()]
    return tuple({one.code: one for one in (*plan.info.accepted, *later)}.values())


def acceptable(record: Record) -> list[str]:
    """The codes of all that this study has, and that someone may call wrong."""
    codes = [finding.code for finding in record.result.findings] + [WEAK_CHAMPION] * _has_weak_champion(record)
    return list(dict.fromkeys(codes))


def _in_use(record: Record, accepted: Sequence[Acceptance]) -> tuple[Acceptance, ...]:
    return tuple(one for one in accepted if one.code in acceptable(record))


def weak_segments(result: Result, name: str | None) -> list[str]:
    worse = [one for one in result.segments if one.algorithm == name and one.gap and one.gap.relation == "worse"]
    return [f"{one.segment}: {one.level}" for one in worse]


def _unproven(result: Result, name: str | None, gap: Gap | None, bound: float | None, claim: Claim) -> list[str]:
    if name is None or not beats_baseline(result.entry(name)):
        return ["baseline-not-beaten"]
    is_better, has_margin = gap and gap.relation == "better", bound is not None and bound > claim.least_gain
    if claim.within is not None:
        return [] if is_better or has_margin else ["margin-not-met"]
    if not is_better:
        return ["champion-not-beaten"]
    return [] if has_margin or not claim.by else ["margin-not-met"]


def _unsound(record: Record, accepted: Sequence[Acceptance]) -> Iterator[str]:
    plan, excused = record.plan, {one.code for one in accepted}
    if set(inflated_by(record.result.findings)) - excused:
        yield "inflated"
    if plan.champion and not record.result.entry(plan.champion).rank:
        yield "champion-unscored"
    if _has_weak_champion(record) and WEAK_CHAMPION not in excused:
        yield WEAK_CHAMPION


def _has_weak_champion(record: Record) -> bool:
    plan, board = record.plan, record.result.leaderboard
    gains = {one.algorithm: plan.metric.sign * one.vs_baseline.gap for one in board if one.vs_baseline}
    if plan.champion not in gains or beats_baseline(record.result.entry(plan.reference)):
        return False
    return gains[plan.reference] <= max(0, _SHARE_OF_THE_GAIN * max(gains.values()))


def most_final_gain(record: Record, name: str, reference: str) -> float | None:
    """The upper end of its advantage on the final rows. Where they give no interval, the advantage itself."""
    gap = final.gap(name, reference) if (final := record.result.final_test) else None
    if gap is None:
        return None
    gain, _, most = gap.advantage(record.plan.metric.sign)
    return gain if most is None else most


def _final_test(record: Record, name: str, claim: Claim) -> Iterator[str]:
    """The final rows are too few to show the claim anew, but they can rule it out."""
    plan = record.plan
    if not len(plan.rows.final_test):
        return
    needed = {plan.reference: claim.least_gain, BASELINE: 0.0 if plan.champion else max(claim.least_gain, 0.0)}
    for reference, least in needed.items():
        if (most := most_final_gain(record, name, reference)) is None:
            yield "final-test-failed" if getattr(record.fits.get((name, FINAL)), "error", None) else "not-final-tested"
        elif most < least:
            yield "final-test-refutes"


def inherited_objections(plan: Plan, standing: Decision | None, now: Surroundings) -> list[Objection]:
    """A later decision replaces an earlier one, here as within one study."""
    lifted = standing.chosen if standing and "rejected" in (standing.overrules or ()) else None
    objections = dict.fromkeys((*plan.info.origin.objections, *now.rejections))
    return [one for one in objections if (one.algorithm, one.code) != (lifted, "rejected")]


def _applies(objection: Objection, name: str, plan: Plan, claim: Claim) -> bool:
    if objection.algorithm != name:
        return False
    if objection.code == "not-final-tested":  # a final test of this study's own speaks for itself
        return not len(plan.rows.final_test)
    if objection.most_gain is not None and objection.metric == plan.metric.name:
        return objection.most_gain < claim.least_gain
    return True


def _status(plan: Plan, found: set[str]) -> Status:
    if found & REFUTING.keys() and "not-verified" not in found:
        return "refuted"
    if found & UNSOUND.keys():
        return "unsound"
    if found:
        return "keep" if plan.champion else "undecided"
    return "replace" if plan.champion else "choose"


def _with_what_ships(record: Record, outcome: Outcome, standing: Decision | None) -> Outcome:
    plan, final = record.plan, record.result.final_test
    ships, remarks = None, []
    if outcome.passed:
        ships = outcome.algorithm
        if final and (again := final.gap(ships or "", plan.reference)):
            least = again.advantage(plan.metric.sign)[1]
            remarks += ["final-test-inconclusive"] * (least is None or least <= outcome.claim.least_gain)
    elif outcome.status == "keep" and (standing is None or standing.chosen == plan.champion):
        ships = plan.champion
    elif standing and _overrules(standing, outcome.objections):
        ships = standing.chosen
        remarks += ["overruled"] * (ships == outcome.algorithm)
    if ships and plan.algorithms[ships].source.is_fixed:
        ships = None
    return replace(outcome, ships=ships, reasons=(*outcome.reasons, *remarks))


def _overrules(decision: Decision, objections: Sequence[str]) -> bool:
    """Only what its author was shown. One that does not say so had to give a reason to go against the verdict."""
    if decision.overrules is None:
        return decision.against_recommendation and not {"not-verified", "champion-replaced"} & set(objections)
    return set(objections) <= set(decision.overrules)
