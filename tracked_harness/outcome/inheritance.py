"""What an extension or a joint ranking takes over from the studies that it builds on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from tracked_harness.algorithms.candidate import Candidate
from tracked_harness.algorithms.catalogue.named import BASELINE
from tracked_harness.findings.inflation import inflating
from tracked_harness.outcome.judging import (
    acceptable,
    acceptances,
    by_todays_method,
    inherited_objections,
    most_final_gain,
)
from tracked_harness.outcome.outcome import WEAK_CHAMPION, Surroundings
from tracked_harness.record.additions.decisions import Decision
from tracked_harness.record.origin import Acceptance, Objection, Origin
from tracked_harness.record.plan import FINAL, Plan
from tracked_harness.record.record import Record


@dataclass(frozen=True, eq=False)
class Parent:
    record: Record
    decisions: Sequence[Decision]
    now: Surroundings


def with_inheritance(plan: Plan, kind: Literal["extends", "joins"], parents: Sequence[Parent]) -> Plan:
    """All that they knew against an algorithm, and only those acceptances that still mean what they meant."""
    parents = [replace(parent, record=by_todays_method(parent.record)) for parent in parents]
    origin = Origin(kind, tuple(parent.record.seal or "" for parent in parents), handed_down(plan, parents))
    leaks = [finding for parent in parents for finding in inflating(parent.record.result.findings)]
    accepted = {one.code: one for one in (*_accepted_by_all(plan, parents), *plan.info.accepted)}
    findings = tuple(dict.fromkeys([*leaks, *plan.info.findings]))
    return plan.with_info(origin=origin, findings=findings, accepted=tuple(accepted.values()))


def handed_down(plan: Plan, parents: Sequence[Parent]) -> tuple[Objection, ...]:
    objections = (
        replace(objection, algorithm=heir.name)
        for parent in parents
        for objection in _objections(parent)
        for heir in plan.info.algorithms
        if _is_heir(heir, parent.record.plan.algorithms[objection.algorithm])
    )
    return tuple(dict.fromkeys(objections))


def _is_heir(candidate: Candidate, earlier: Candidate) -> bool:
    """The same model under a new name is no fresh start."""
    if candidate.reused_from and not candidate.reused_from.name and candidate.name == earlier.name:
        return True
    if earlier.source.is_fixed:  # it has no recipe, but the hash of its predictions
        return candidate.source.settings == earlier.source.settings
    if (candidate.recipe, candidate.code) != (earlier.recipe, earlier.code):
        return False
    features = candidate.variant.features, earlier.variant.features
    return features[0] == features[1] or (None in features and candidate.fitted_as(0)[1] == earlier.fitted_as(0)[1])


def _objections(parent: Parent) -> Iterator[Objection]:
    record, standing = parent.record, parent.decisions[-1] if parent.decisions else None
    plan, study = record.plan, record.run_id or ""
    yield from inherited_objections(plan, standing, parent.now)
    for name in plan.challengers:
        is_passed_over = standing and (standing.against_recommendation or standing.chosen not in plan.challengers)
        if standing and is_passed_over and standing.chosen != name:
            yield Objection(name, "rejected", study)
        if getattr(record.fits.get((name, FINAL)), "error", None):
            yield Objection(name, "final-test-failed", study)
        for reference in {plan.reference, BASELINE} if len(plan.rows.final_test) else ():
            if (most := most_final_gain(record, name, reference)) is None:
                yield Objection(name, "not-final-tested", study)
            elif most < 0:
                # A margin can excuse falling behind the champion, but never behind the baseline.
                excusable = (most, plan.metric.name) if reference != BASELINE else ()
                yield Objection(name, "final-test-refutes", study, *excusable)


def _accepted_by_all(plan: Plan, parents: Sequence[Parent]) -> Iterator[Acceptance]:
    """With other columns a finding may be about another leak, and with another champion about another misreading."""
    accepted = [{one.code: one for one in acceptances(each.record.plan, each.decisions)} for each in parents]
    for code, acceptance in {code: one for own in accepted for code, one in own.items()}.items():
        concerned = [(each.record, own) for each, own in zip(parents, accepted, strict=True)]
        concerned = [(record, own) for record, own in concerned if code in acceptable(record)]
        if concerned and all(code in own and _means_the_same(code, plan, one.plan) for one, own in concerned):
            yield acceptance


def _means_the_same(code: str, plan: Plan, earlier: Plan) -> bool:
    if code == WEAK_CHAMPION:
        return plan.algorithms[plan.reference].source == earlier.algorithms[earlier.reference].source
    return plan.info.data.feature_kinds.keys() <= earlier.info.data.feature_kinds.keys()
