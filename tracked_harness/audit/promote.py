"""Gates a study, saves and registers its model, and moves an alias to it."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from tracked_harness.algorithms.candidate import Candidate
from tracked_harness.audit.checks.approval import check_approval
from tracked_harness.audit.gate import Gate, gate_stored
from tracked_harness.audit.history import describe_history
from tracked_harness.errors import HarnessError, InputError
from tracked_harness.outcome.outcome import Claim
from tracked_harness.record import index
from tracked_harness.record.additions.model_records import ModelRecord, name_and_version
from tracked_harness.record.additions.signatures import Signers
from tracked_harness.record.plan import Plan
from tracked_harness.study.design import tuning_metric
from tracked_harness.study.environment import current_user, now
from tracked_harness.study.refit import SaveOptions, refit_stored
from tracked_harness.study.reopening.added_columns import have_same_rows
from tracked_harness.study.reopening.recorded_code import Supplied
from tracked_harness.study.reopening.stored import StoredStudy, StudyId, open_study
from tracked_harness.text import printable, quoted
from tracked_harness.tracking import Tracker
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
            line += (
                f" This study did not challenge that version. Run one on new rows with --champion {self.alias}, or "
                "one on the same table, costs and threshold with that version's algorithm as the --champion."
            )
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
        gate = gate_stored(stored, claim, None, signers, tracking_uri)
        refusal = Promotion(gate, address, previous, previous)
        if not gate.passed:
            return refusal
        own = _registered(stored, name, gate.algorithm)
        if previous and previous not in own and not _was_challenged(previous, stored.record.plan, tracker):
            return refusal
        alike = [uri for uri, model in own.items() if (index.ALL_ROWS in model.run.tags) == saving.all_rows]
        version = previous if previous in alike else next(reversed(alike), None)
        if signers:
            _require_signed(stored, own.get(version), signers, name)
        version = version or refit_stored(stored, gate.outcome, supplied, replace(saving, register=name)).registered
        named = tracker.move_alias(name, alias, previous, version or "", f"{now()} by {current_user()}")
        if named == version:
            describe_history(tracker, name)
        return Promotion(gate, address, previous, named, named == version)


def _require_signed(stored: StoredStudy, model: ModelRecord | None, signers: Signers, name: str) -> None:
    """A model that is saved now would come after every signature."""
    if model is None:
        raise InputError(
            f"--signers demands a signed model, and this one is not saved yet. First run 'refit' with --register "
            f"{quoted(name)} and any --all-rows, and then 'decide' with --sign."
        )
    for problem in check_approval(stored.decisions(), stored.models(), stored.folder, signers, model).problems:
        raise InputError(problem)


def _was_challenged(version: str, plan: Plan, tracker: Tracker) -> bool:
    """As the champion. A model cannot be tested on the table that it learnt from, so there its algorithm stands in."""
    champion = plan.algorithms[plan.reference]
    if champion.source.is_fixed or not plan.champion:
        return champion.source.address == version
    is_unproven = champion.reached is None or champion.reached.unproven  # as is code that reads a file
    study = next(one.study for one in tracker.versions(name_and_version(version)[0]) if one.uri == version)
    with suppress(HarnessError), open_study(study or "", tracker.uri) as stored:
        theirs, models = stored.record.plan, stored.models()
        is_alike = theirs.info.data.target == plan.info.data.target and have_same_rows(theirs.info.data, plan.info.data)
        # A tuned threshold can only help the stand-in of a model that has none.
        is_alike &= theirs.labelling.summary in (plan.labelling.summary, "none" if plan.labelling.tunes else None)
        live = [theirs.algorithms[one.algorithm] for one in models if one.registered == version and is_alike]
        return any(_as_fitted(one, theirs) == _as_fitted(champion, plan) for one in live) and not is_unproven
    return False


def _as_fitted(algorithm: Candidate, plan: Plan) -> tuple[Any, ...]:
    features = algorithm.variant.features or tuple(plan.info.data.feature_kinds)
    code, spec = (algorithm.code, algorithm.reached and algorithm.reached.hashes), plan.info.spec
    tuned_on = tuning_metric(plan, algorithm).info if algorithm.inner_fits else None
    return algorithm.recipe, code, features, tuned_on, spec.weight, spec.window


def _registered(stored: StoredStudy, name: str, algorithm: str | None) -> dict[str | None, ModelRecord]:
    """The versions of that name that hold the study's models of this algorithm, oldest first."""
    tracker, run = stored.in_store("promote its model")
    with suppress(NoSuchModel):
        held = {version.uri for version in tracker.versions(name) if version.study == run.run_id}
        return {one.registered: one for one in stored.models() if one.registered in held and one.algorithm == algorithm}
    return {}
