"""Finishes a study that was stopped."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tracked_harness.algorithms.recipe import module_of
from tracked_harness.errors import InputError, RecordError
from tracked_harness.plan import Plan
from tracked_harness.record.journal import Destination, Journal
from tracked_harness.record.plan_files import PLAN_FILES, read_plan
from tracked_harness.record.record import reading
from tracked_harness.spec import parse_spec
from tracked_harness.study.environment import current_user, outside_modules, package_versions
from tracked_harness.study.extending import with_reused
from tracked_harness.study.launching import carry_out, executor_for
from tracked_harness.study.loading import load
from tracked_harness.study.planning import Work
from tracked_harness.study.refitting import refit
from tracked_harness.study.restoring import Supplied, require_unchanged, restore_dataset, with_own_metrics
from tracked_harness.study.running import Observer
from tracked_harness.study.stored import open_study, require_active
from tracked_harness.study.view import Study
from tracked_harness.text import listing, quoted

if TYPE_CHECKING:
    from tracked_harness.tracking.store import Store


def resume(
    wanted: str, supplied: Supplied, settings: dict[str, Any], tracking_uri: str | None, observer: Observer
) -> Study:
    """`settings` may replace the study's jobs, timeout and scheduler."""
    from tracked_harness.tracking import index, models, studies
    from tracked_harness.tracking.store import Store

    with Store(tracking_uri) as store, ExitStack() as stack:
        run, token = _find_unfinished(store, wanted)
        journal = Journal(token)
        if run and studies.is_finished(run):
            if journal.has_plan:
                journal.discard()
            observer.notice("This study had already finished.")
            study = load(run.info.run_id, store.uri)
            spec = study.record.plan.info.spec
            if study.record.plan.saves_model and study.verdict.recommended and not models.has_model(store, run):
                return replace(
                    study, model=refit(run.info.run_id, supplied, spec["register"], spec["allow_pickle"], store.uri)
                )
            return study
        if run:
            require_active(run)
        journal.lock()
        stack.callback(journal.unlock)
        if not journal.has_plan:
            journal.begin(_stored_plan(store, run), Destination(store.name, is_own=False))
        with reading("The study's plan"):
            plan = read_plan(journal.record)
        if run and index.planned_study(plan).tags.items() - run.data.tags.items():
            raise RecordError("The study's plan does not match its run, so it cannot be resumed. Run a new study.")
        # This user began this study on this machine, naming this code, so it needs no second word of trust.
        if journal.destination and journal.destination.is_own:
            supplied = replace(supplied, trusted=[*supplied.trusted, *_modules_named(plan)])
        work = _restore_work(plan, supplied, store)
        execution = parse_spec({name: plan.info.spec[name] for name in ("jobs", "timeout")} | settings)
        with executor_for(work, execution) as executor:
            return carry_out(work, executor, store, journal, run, observer)


def _find_unfinished(store: "Store", wanted: str) -> tuple[Any, str]:
    """The study's run, which a study killed in its first moments does not have, and its token."""
    from tracked_harness.tracking import index, studies

    if wanted == "last":
        newest = studies.last_study(store, current_user()) if store.exists else None
        for created, token in Journal.unfinished(store.name)[:1]:
            if (newest is None or created > newest.info.start_time / 1000) and not studies.study_with_token(
                store, token
            ):
                return None, token
        if newest is None:
            raise InputError(f"No study has begun in {store.name}, so there is nothing to resume. Run it again.")
    run = studies.find_study(store, wanted, current_user())
    return run, run.data.tags.get(index.TOKEN, "")


def _stored_plan(store: "Store", run: Any) -> Plan:
    with tempfile.TemporaryDirectory() as folder, reading("The study's plan"):
        store.download(run, list(PLAN_FILES), Path(folder))
        return read_plan(Path(folder))


def _modules_named(plan: Plan) -> Iterator[str]:
    own = [algorithm for algorithm in plan.info.algorithms if not algorithm.reused_from]
    yield from outside_modules(own)
    yield from (algorithm.module for algorithm in own if algorithm.module)
    yield from (module_of(path) for path in plan.info.spec["metrics"] if ":" in path)


def _restore_work(plan: Plan, supplied: Supplied, store: "Store") -> Work:
    plan = with_own_metrics(plan, supplied)
    if lacking := [metric.name for metric in plan.metrics if not metric.is_computable]:
        raise InputError(f"The study has its own metric {listing(lacking)}. Supply it with --metric module:name.")
    dataset = restore_dataset(plan, supplied.inputs)
    own = [name for name, info in plan.algorithms.items() if not info.reused_from]
    work = Work(plan, dataset, require_unchanged(plan, dataset, supplied, own))
    for package, version in package_versions(plan.algorithms[name] for name in own).items():
        if (began := plan.info.environment.versions.get(package, version)) != version:
            raise InputError(
                f"The study began with {package} {began}, and this is {version}. Install that, or run a new study."
            )
    if source := plan.info.spec["extend"]:
        with open_study(source, store.uri) as stored:
            origins = {info.reused_from.seal for info in plan.info.algorithms if info.reused_from}
            if stored.record.seal not in origins:
                raise RecordError(
                    f"The study {quoted(source)} that this one extends has another seal now. Run a new study."
                )
            return with_reused(work, stored.record)
    return work
