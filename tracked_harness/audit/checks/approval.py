"""Who has signed for what. A decision names the seal, the models and the decisions before it, so it signs them all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from tracked_harness.record.additions.decisions import Decision
from tracked_harness.record.additions.model_records import ModelRecord
from tracked_harness.record.additions.signatures import NotAccepted, Signer, Signers, signature_of
from tracked_harness.text import counted, listing, quoted

_TO_SIGN = "To sign: tracked-harness decide ID --choose NAME --sign KEY"


@dataclass(frozen=True)
class Approval:
    sentences: tuple[str, ...]  # one for each decision
    signers: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()
    checked: tuple[str, ...] = ()
    not_checked: tuple[str, ...] = ()
    signatures: dict[str, str] = field(default_factory=dict)  # what was found of each, by its decision's hash


def check_approval(
    decisions: Sequence[Decision],
    models: Sequence[ModelRecord],
    folder: Path,
    signers: Signers | None,
    deployed: ModelRecord | None = None,
) -> Approval:
    """`deployed` is a model that the signers must have chosen."""
    signed = [one for one in decisions if signature_of(one.path_in(folder)).is_file()]
    problems = [f"The signature on {_named(one)} is missing." for one in decisions if one.signed and one not in signed]
    checked: tuple[str, ...] = (f"the decisions ({len(decisions)})",) if decisions else ()
    if signers is None:
        gaps = ("the signatures. Pass the keys that you trust with --signers.",) if signed else ()
        return Approval(tuple(map(str, decisions)), (), tuple(problems), checked, gaps)

    names: dict[Decision, Signer] = {}
    flaws = dict.fromkeys(decisions, "it is not signed")
    for decision in signed:
        try:
            names[decision] = signers.signer_of(decision.path_in(folder), datetime.fromisoformat(decision.time))
        except NotAccepted as refusal:
            flaws[decision] = f"its signature {refusal}"
            if refusal.is_forged:
                problems.append(f"The signature on {_named(decision)} {refusal}.")
    problems += _unsigned(decisions, models, names, flaws)
    agreeing = _agreeing(decisions, names, signers, deployed)
    if not problems:
        problems += _too_few(decisions[-1], agreeing, signers.at_least, deployed)
    found = {one.sha256: f"signed by {names[one].name}" if one in names else flaws[one] for one in decisions}
    sentences = (f"{one} [{found[one.sha256]}]" for one in decisions)
    checked += (f"the {'signatures' if agreeing[1:] else 'signature'} of {listing(agreeing, 20)}",)
    return Approval(tuple(sentences), agreeing, tuple(problems), checked, (), found)


def _named(decision: Decision) -> str:
    return f"the decision of {decision.time} for {quoted(decision.chosen)}"


def _unsigned(
    decisions: Sequence[Decision],
    models: Sequence[ModelRecord],
    names: dict[Decision, Signer],
    flaws: dict[Decision, str],
) -> Iterator[str]:
    if not decisions:
        yield f"The study has no decision, so nobody has signed it. {_TO_SIGN}"
    covered = {sha256 for one in names for sha256 in (one.sha256, *one.earlier, *one.models)}
    for decision in decisions:
        if decision.sha256 not in covered:
            yield f"No allowed signer vouches for {_named(decision)}: {flaws[decision]}. {_TO_SIGN}"
    for model in models if names else ():
        if model.sha256 not in covered:
            yield f"No signature covers the model {model.registered or model.uri}, saved on {model.time}. {_TO_SIGN}"


def _agreeing(
    decisions: Sequence[Decision], names: dict[Decision, Signer], signers: Signers, deployed: ModelRecord | None
) -> tuple[str, ...]:
    """Only each person's latest word counts."""
    people = signers.people(names.values())
    latest = {people[signer]: decision for decision, signer in names.items()}
    return tuple(
        names[decision].name
        for decision in latest.values()
        if decision.chosen == decisions[-1].chosen and (deployed is None or deployed.sha256 in decision.models)
    )


def _too_few(latest: Decision, agreeing: Sequence[str], at_least: int, deployed: ModelRecord | None) -> Iterator[str]:
    if deployed and deployed.algorithm != latest.chosen:
        yield f"The signed choice is {quoted(latest.chosen)}, and this model is {quoted(deployed.algorithm)}."
    elif len(agreeing) < at_least:
        what, who = "this model" if deployed else quoted(latest.chosen), listing(agreeing, 20) or "nobody"
        yield f"{counted(at_least, 'signer')} must sign for {what}, and so far it has {who}. {_TO_SIGN}"
