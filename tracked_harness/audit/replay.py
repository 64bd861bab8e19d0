"""Fits a study again on its stored splits and seeds, and says what came out the same."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from tracked_harness.algorithms.candidate import Candidate
from tracked_harness.algorithms.catalogue.named import BASELINE
from tracked_harness.errors import HarnessError, with_flags_and_keywords
from tracked_harness.inference import METHOD
from tracked_harness.inference.verdict.infer import infer
from tracked_harness.record.plan import FINAL, Environment, Fits, Plan
from tracked_harness.record.record import Record
from tracked_harness.record.result import Verdict
from tracked_harness.report.text.wording import worded
from tracked_harness.scoring.prediction import distance
from tracked_harness.spec import parse_spec
from tracked_harness.study.design import Design
from tracked_harness.study.environment import describe_environment
from tracked_harness.study.reopening.recorded_code import Supplied, with_own_metrics
from tracked_harness.study.reopening.reopen import reopen
from tracked_harness.study.reopening.stored import StoredStudy, is_export, open_study
from tracked_harness.study.running.fit import fit_all, fit_final
from tracked_harness.study.running.observer import Observer
from tracked_harness.text import printable
from tracked_harness.tracking import without_autologging

TOLERANCE = 1e-6
Agreement = Literal["identical", "within tolerance", "different", "not replayed"]


@dataclass(frozen=True)
class Replayed:
    outcome: Agreement
    detail: str = ""


@dataclass(frozen=True)
class Replay:
    """True if the predictions came out the same. `algorithms` has an `outcome` and a `detail` for each."""

    run_id: str | None
    algorithms: dict[str, Replayed]
    verdict_stands: bool | None  # None if that cannot be told
    verdict: Verdict | None
    changes: tuple[str, ...]

    @property
    def ok(self) -> bool:
        # The baseline is chosen for the deciding metric, so without that there is neither it nor a verdict.
        excused = (BASELINE, "not replayed") if self.verdict is None else None
        outcomes = {one.outcome for name, one in self.algorithms.items() if (name, one.outcome) != excused}
        return outcomes <= {"identical", "within tolerance"} and self.verdict_stands is not False

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        lines = [
            f"{name}: {one.outcome}" + (f" ({one.detail})" if one.detail else "")
            for name, one in self.algorithms.items()
        ]
        standing = {True: "The verdict stands.", None: "Whether the verdict stands cannot be told from this replay."}
        lines.append(standing.get(self.verdict_stands, f"The verdict does not stand. It would now be: {self.verdict}"))
        return "\n".join(map(printable, [*lines, *(self.changes or ["Versions and code are as they were."])]))


def replay_study(
    wanted: str | Path, supplied: Supplied, settings: dict[str, Any], tracking_uri: str | None, observer: Observer
) -> Replay:
    with open_study(wanted, tracking_uri) as stored:
        record = stored.record
        supplied = replace(supplied, tracking_uri=tracking_uri)
        plan = with_own_metrics(record.plan, supplied)
        as_tuned = _with_tuning_metrics(plan, stored, tracking_uri)
    found = reopen(as_tuned, supplied, list(plan.algorithms))
    dataset, algorithms, reasons = found.design.dataset, found.design.algorithms, found.lacking
    design = found.design.with_info(race=None)  # it makes the fits that the study made
    fits = {key: plan.scored(fit) for key, fit in record.fits.items() if fit.algorithm in reasons}
    observer.started(plan, None, len(plan.steps) * len(design.algorithms), 0)
    spec = parse_spec({"timeout": plan.info.spec.timeout} | settings)
    with design.executor(spec) as executor, without_autologging():
        fit_all(design, executor, fits, lambda fit: observer.fitted())
    if finalists := [name for name in algorithms if (name, FINAL) in record.fits]:
        # The final test's fit is this study's own, so it goes by what this study's record says.
        own = {name: replace(algorithms[name], info=plan.algorithms[name]) for name in finalists}
        with (design := Design(plan, dataset, own)).executor(spec) as executor, without_autologging():
            fit_final(design, executor, fits, lambda fit: None, finalists)
    outcomes = {
        name: Replayed("not replayed", with_flags_and_keywords(reasons[name]))
        if name in reasons
        else _outcome(name, record, fits)
        for name in plan.algorithms
    }
    verdict = None
    if plan.metric.is_computable:
        verdict = worded(plan, fits, replace(infer(plan, fits), findings=record.result.findings)).verdict
    stands = True if all(one.outcome == "identical" for one in outcomes.values()) else None
    if verdict:
        # A replay asks whether the fits have changed, so both sides are judged by one method.
        was = (record.result if record.result.method == METHOD else infer(plan, plan.all_scored(record.fits))).verdict
        same = (verdict.leader, verdict.recommended) == (was.leader, was.recommended)
        stands = None if same and reasons else same
    changes = _environment_changes(plan.info.environment, describe_environment(one.info for one in algorithms.values()))
    changes += [f"{name}: {change}." for name, own in found.changes.items() for change in own]
    return Replay(record.run_id, outcomes, stands, verdict, tuple(changes))


def _with_tuning_metrics(plan: Plan, stored: StoredStudy, tracking_uri: str | None) -> Plan:
    """Format 1 did not say what a reused search was tuned on, but the study that it came from does."""

    def as_tuned(info: Candidate) -> Candidate:
        origin = info.reused_from
        if not (origin and info.inner_fits and origin.tuned_on is None and stored.tracker) or is_export(origin.run_id):
            return info
        with suppress(HarnessError), open_study(origin.run_id, tracking_uri) as source:
            if source.record.seal == origin.seal:
                return replace(info, reused_from=replace(origin, tuned_on=source.record.plan.metric.info))
        return info

    return plan.with_info(algorithms=tuple(map(as_tuned, plan.info.algorithms)))


def _outcome(name: str, record: Record, fits: Fits) -> Replayed:
    distances = {
        key: distance(fit.prediction, fits[key].prediction) for key, fit in record.fits.items() if key[0] == name
    }
    if not any(distances.values()):
        return Replayed("identical", "it failed then too" if record.result.entry(name).error else "")
    if not (differing := [key for key, apart in distances.items() if not apart <= TOLERANCE]):
        return Replayed("within tolerance", f"largest relative difference {max(distances.values()):.1e}")
    error = next(filter(None, (fits[key].error for key in differing)), None)
    return Replayed(
        "different", f"in {len(differing)} of {len(distances)} fits" + (f"; it now fails: {error}" if error else "")
    )


def _environment_changes(then: Environment, now: Environment) -> list[str]:
    before, after = ({"platform": one.platform, "git commit": one.git_commit, **one.versions} for one in (then, now))
    return [
        f"{name} was {value}, and is {after[name] or 'unknown'}."
        for name, value in before.items()
        if value and after.get(name, value) != value
    ]
