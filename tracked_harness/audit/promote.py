"""Gates a study, saves and registers its model, and moves an alias to it."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from tracked_harness.audit.gate import Gate, gate_stored
from tracked_harness.audit.history import describe_history
from tracked_harness.errors import InputError
from tracked_harness.outcome.outcome import Claim
from tracked_harness.record import index
from tracked_harness.record.additions.signatures import Signers
from tracked_harness.study.environment import current_user, now
from tracked_harness.study.refit import SaveOptions, refit_stored
from tracked_harness.study.reopening.recorded_code import Supplied
from tracked_harness.study.reopening.stored import StoredStudy, StudyId, open_study
from tracked_harness.text import printable, quoted
from tracked_harness.tracking.records import NoSuchModel

# MLflow keeps "latest" and "v3" for itself.
_TARGET = re.compile(r"(?:models:/)?([^/:@]+)@(?!(?:latest|v\d+)$)([\w-]{1,200})", re.ASCII | re.IGNORECASE)


@dataclass(frozen=True)
class Promotion:
    """True if the alias now names the study's model. `moved` says whether this call moved it."""

    gate: Gate
    alias: str
    previous: str | None  # the version that the alias named before
    version: str | None  # and the one that it names now
    ok: bool = False  # that is this study's model

    @property
    def moved(self) -> bool:
        return self.ok and self.version != self.previous

    def to_dict(self) -> dict[str, Any]:
        return self.gate.to_dict() | {name: getattr(self, name) for name in ("alias", "previous", "version", "moved")}

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        line = f"Nothing was moved: {self.alias} names {self.version or 'no version'}."
        if self.moved:
            replaced = f", in place of {self.previous}" if self.previous else ""
            line = f"Promoted: {self.alias} now names {self.version}{replaced}."
        elif self.ok:
            line = f"Already promoted: {self.alias} names {self.version}."
        elif self.gate.passed:
            line += f" The study did not meet that version. Run one with --champion {self.alias}"
        return f"{self.gate}\n{printable(line)}"


def promote_study(
    wanted: StudyId,
    supplied: Supplied,
    saving: SaveOptions,
    claim: Claim,
    signers: Signers | None,
    tracking_uri: str | None,
) -> Promotion:
    """`saving.register` is NAME@ALIAS. Each step finds what an earlier attempt left, so it can be run again."""
    if not (target := _TARGET.fullmatch(saving.register or "")):
        raise InputError(
            f"--to takes a model's name and an alias, as in churn@prod, and not {quoted(saving.register)}."
        )
    name, alias = target.groups()
    with open_study(wanted, tracking_uri) as stored:
        (tracker, _), address, previous = stored.in_store("promote its model"), f"models:/{name}@{alias}", None
        with suppress(NoSuchModel):
            previous = tracker.locate_model(address)[1]
        is_done = previous is not None and any(model.registered == previous for model in stored.models())
        # A model that the first run saved came after the signatures, which that run checked.
        gate = gate_stored(stored, claim, None, None if is_done else signers, tracking_uri)
        refusal = Promotion(gate, address, previous, previous)
        if not gate.passed:
            return refusal
        own, plan = _registered(stored, name, gate.algorithm, saving.all_rows), stored.record.plan
        if previous not in (None, plan.algorithms[plan.reference].source.address, *own):
            return refusal
        version = previous if previous in own else next(reversed(own), None)
        version = version or refit_stored(stored, gate.outcome, supplied, replace(saving, register=name)).registered
        named = tracker.move_alias(name, alias, previous, version or "", f"{now()} by {current_user()}")
        if named == version:
            describe_history(tracker, name)
        return Promotion(gate, address, previous, named, named == version)


def _registered(stored: StoredStudy, name: str, algorithm: str | None, all_rows: bool) -> list[str]:
    """The versions of that name that hold this very model already."""
    tracker, run = stored.in_store("promote its model")
    alike = [one for one in stored.models() if (one.algorithm, index.ALL_ROWS in one.run.tags) == (algorithm, all_rows)]
    with suppress(NoSuchModel):
        held = [version.uri for version in tracker.versions(name) if version.study == run.run_id]
        return [uri for uri in held if any(model.registered == uri for model in alike)]
    return []
