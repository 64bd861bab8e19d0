"""Finishes a study that was stopped."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from typing import Any

from tracked_harness.algorithms.recipes.packages import outside_modules, package_versions
from tracked_harness.algorithms.recipes.recipe import NotRebuildable, import_trusted, module_of
from tracked_harness.errors import InputError, RecordError
from tracked_harness.outcome.outcome import Claim
from tracked_harness.record import index
from tracked_harness.record.plan import Plan
from tracked_harness.record.record import reading
from tracked_harness.record.storage.journal import Destination, Journal
from tracked_harness.record.storage.plan_files import PLAN_FILES, read_plan
from tracked_harness.spec import parse_spec
from tracked_harness.study.design import Design
from tracked_harness.study.environment import current_user
from tracked_harness.study.load import load
from tracked_harness.study.planning.hook import with_hook
from tracked_harness.study.planning.outside import with_outside_fits
from tracked_harness.study.refit import SaveOptions, refit
from tracked_harness.study.reopening.extend import with_reused
from tracked_harness.study.reopening.recorded_code import Supplied
from tracked_harness.study.reopening.recorded_data import local_file
from tracked_harness.study.reopening.reopen import reopen
from tracked_harness.study.reopening.stored import open_study
from tracked_harness.study.running.observer import Observer
from tracked_harness.study.running.start import carry_out
from tracked_harness.study.study import Study
from tracked_harness.text import listing, quoted
from tracked_harness.tracking import Tracker, open_tracker
from tracked_harness.tracking.records import StudyFilter, StudyRun


def resume(
    wanted: str, supplied: Supplied, settings: dict[str, Any], tracking_uri: str | None, observer: Observer
) -> Study:
    """`settings` may replace the study's jobs, timeout and scheduler."""
    with open_tracker(tracking_uri) as tracker, ExitStack() as stack:
        run, token = _find_unfinished(tracker, wanted)
        journal = Journal(token)
        if run and run.is_finished:
            if journal.has_plan:
                journal.discard()
            observer.notice("This study had already finished.")
            return _with_planned_model(tracker, run, supplied)
        if run:
            run.require_active()
        journal.lock()
        stack.callback(journal.unlock)
        plan = _read_plan(tracker, run, journal)
        # This user began this study on this machine, naming this code, so it needs no second word of trust.
        if journal.destination and journal.destination.is_own:
            supplied = replace(supplied, trusted=[*supplied.trusted, *_modules_named(plan)])
            if supplied.inputs.data is None and "://" in plan.info.data.source:
                supplied = replace(supplied, inputs=replace(supplied.inputs, data=plan.info.data.source))
        design = _restore_design(plan, replace(supplied, tracking_uri=tracker.uri), tracker)
        jobs = None if "scheduler" in settings else plan.info.spec.jobs
        execution = parse_spec({"jobs": jobs, "timeout": plan.info.spec.timeout} | settings)
        with design.executor(execution) as executor:
            return carry_out(design, executor, tracker, journal, run, observer)


def _find_unfinished(tracker: Tracker, wanted: str) -> tuple[StudyRun | None, str]:
    """The study's run, which a study killed in its first moments does not have, and its token."""
    if wanted == "last":
        newest = next(tracker.studies(StudyFilter(user=current_user(), page_size=1)), None)
        newest_start = datetime.fromisoformat(newest.started).timestamp() if newest else 0
        for created, token in Journal.unfinished(tracker.name)[:1]:
            if created > newest_start and not any(tracker.studies(StudyFilter(token=token, deleted_too=True))):
                return None, token
        if newest is None and not any(tracker.studies(StudyFilter(page_size=1))):
            raise InputError(f"No study has begun in {tracker.name}, so there is nothing to resume. Run it again.")
    run = tracker.find(wanted, current_user())
    return run, run.tags.get(index.TOKEN, "")


def _with_planned_model(tracker: Tracker, run: StudyRun, supplied: Supplied) -> Study:
    study = load(run.run_id, tracker.uri)
    spec = study.record.plan.info.spec
    if (
        not spec.saves_model
        or not (study.outcome.passed and study.outcome.ships)
        or any(model.is_finished for model in tracker.models(run))
    ):
        return study
    model = refit(run.run_id, supplied, SaveOptions(spec.register_as, spec.allow_pickle), Claim(), tracker.uri)
    return replace(load(run.run_id, tracker.uri), model=model)


def _read_plan(tracker: Tracker, run: StudyRun | None, journal: Journal) -> Plan:
    """From this machine's journal, or else from the store."""
    if run and not journal.has_plan:
        journal.begin_with(Destination(tracker.name, is_own=False))
        for name in reversed(PLAN_FILES):  # a journal has a plan once it has the first of them
            tracker.fetch(run, [name], journal.record)
    try:
        with reading("The study's plan"):
            plan = read_plan(journal.record)
        info = plan.info
        planned = {index.TOKEN: info.token, index.DATA: info.data.sha256, index.SPLITS: info.scheme.sha256}
        if run and not planned.items() <= run.tags.items():
            raise RecordError("The study's plan does not match its run, so it cannot be resumed. Run a new study.")
    except RecordError:
        if journal.destination and not journal.destination.is_own:
            journal.discard()  # or a bad download would be read again next time
        raise
    return plan


def _modules_named(plan: Plan) -> Iterator[str]:
    own = [algorithm for algorithm in plan.info.algorithms if not algorithm.reused_from]
    yield from outside_modules(own)
    yield from (algorithm.source.module for algorithm in own if algorithm.source.module)
    yield from (one.source.address or "" for one in own if one.source.kind == "stored model")
    yield from (module_of(path) for path in (*plan.info.spec.metrics, plan.info.spec.on_fit or "") if ":" in path)


def _restore_design(plan: Plan, supplied: Supplied, tracker: Tracker) -> Design:
    if plan.info.origin.kind == "joins":
        raise InputError("This joint ranking has no fits to make. Delete it, and run 'compare --save' again.")
    own = [name for name, info in plan.algorithms.items() if not info.reused_from]
    outside = [name for name in own if plan.algorithms[name].source.is_fitted_elsewhere]
    found = reopen(plan, supplied, [name for name in own if name not in outside])
    if lacking := [metric.name for metric in found.design.plan.metrics if not metric.is_computable]:
        raise InputError(f"The study has its own metric {listing(lacking)}. Supply it with --metric module:name.")
    design = found.whole()
    for package, version in package_versions(plan.algorithms[name] for name in own).items():
        if (began := plan.info.environment.versions.get(package, version)) != version:
            raise InputError(
                f"The study began with {package} {began}, and this is {version}. Install that, or run a new study."
            )
    if source := plan.info.spec.extend:
        with open_study(source, tracker.uri) as stored:
            if stored.record.seal not in plan.info.origin.seals:
                raise RecordError(
                    f"The study {quoted(source)} that this one extends has another seal now. Run a new study."
                )
            design = with_reused(design, stored.record)
    files = {
        name: supplied.algorithms[name]
        if name in supplied.algorithms
        else local_file(plan.algorithms[name].source.address or "", f"-a {name}=FILE")
        for name in outside
    }
    return with_hook(with_outside_fits(design, files), plan.info.spec.on_fit and _hook(plan.info.spec.on_fit, supplied))


def _hook(path: str, supplied: Supplied) -> Any:
    try:
        return supplied.inputs.on_fit or import_trusted(path, supplied.trusted)
    except NotRebuildable as error:
        raise InputError(f"The study has an on_fit, and {error}. From Python, give it again as on_fit=.") from None
