"""What a store should show for a study: its runs, and the decisions that were added to it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from tracked_harness.record import index
from tracked_harness.record.additions.decisions import DECISIONS, Decision
from tracked_harness.record.additions.model_records import MODELS, ModelRecord
from tracked_harness.record.additions.opening import Opening
from tracked_harness.record.index import Index, RunEntry
from tracked_harness.record.plan import Fits
from tracked_harness.record.record import INDEX, MANIFEST, RESULT, Record, read_manifest
from tracked_harness.record.storage import fold_files
from tracked_harness.report.runs import entries as runs
from tracked_harness.text import quoted
from tracked_harness.tracking.records import Expected, StudyRun


def expected_runs(
    record: Record,
    sealed: Index | None,
    decisions: Sequence[Decision],
    models: Sequence[ModelRecord],
    folder: Path,
    run: StudyRun,
) -> Expected:
    plan, manifest = record.plan, read_manifest(folder)
    opening = Opening.read(folder, decisions, models)
    expected = partial(
        Expected,
        files={*manifest.files, MANIFEST, DECISIONS, MODELS},
        dataset=index.dataset_of(plan.info.data),
        models={model.run_id: model.run for model in models},
        optional=[runs.model_run(record, name) for name in plan.algorithms],
        earlier_openings=opening.ever if run.is_changing else (),
    )
    if sealed:
        return expected(Index(_as_it_is_now(sealed.study, record, run, opening), sealed.children, opening.now))
    # Format 1 sealed no index. Its runs are held against those that its stored result would be given today.
    study, environment = runs.finished_study(record), plan.info.environment
    study = replace(study, params=manifest.project_params | study.params)
    if "mlflow.project.entryPoint" not in run.tags:  # or `mlflow run` chose these
        origin = {index.GIT_COMMIT: environment.git_commit, index.GIT_REMOTE: environment.git_remote}
        study = replace(study, tags=study.tags | origin | {index.AUTHOR: environment.user})
    children = tuple(replace(one, tags=one.tags | {index.AUTHOR: environment.user}) for one in _children(record))
    own_metrics = [metric.name for metric in plan.metrics if not metric.is_computable]
    return expected(
        Index(_as_it_is_now(study, record, run, opening), children, opening.now),
        required_keys={*runs.lasting_keys(plan), index.AUTHOR, index.GIT_COMMIT, index.GIT_REMOTE},
        unknown_keys={
            runs.fold_score_key(metric, entry.algorithm)
            for entry in record.result.leaderboard
            for metric in own_metrics
            if not entry.estimates[metric].scores
        },
        file_checks={
            runs.fold_key(split): partial(fold_files.holds, split=split, fits=plan.fits_on(split.index, record.fits))
            for split in plan.splits
        },
    )


def _as_it_is_now(study: RunEntry, record: Record, run: StudyRun, opening: Opening) -> RunEntry:
    """Under `mlflow run`, a study with a failed algorithm ends as FAILED."""
    tags = study.tags | opening.tags
    if run.is_changing:  # each may still be as it was
        for earlier in (study.tags | replace(opening, decisions=one).tags for one in [[], *zip(opening.decisions)]):
            tags |= {name: earlier.get(name) for name in opening.tags if earlier.get(name) == run.tags.get(name)}
    study = replace(study, tags=tags)
    return replace(study, status=run.status) if run.is_finished and record.result.has_failures else study


def _children(record: Record) -> tuple[RunEntry, ...]:
    plan, fits = record.plan, _with_stored_scores(record)
    algorithms = [runs.algorithm_run(record, entry) for entry in record.result.leaderboard]
    return (*algorithms, *(runs.fold_run(plan, split, plan.fits_on(split.index, fits)) for split in plan.splits))


def _with_stored_scores(record: Record) -> Fits:
    """An author's own metric cannot be recomputed, so its scores come from the result."""
    fits = dict(record.fits)
    own_metrics = [metric.name for metric in record.plan.metrics if not metric.is_computable]
    for entry in record.result.leaderboard:
        for metric in own_metrics:
            for step, score in enumerate(entry.estimates[metric].scores):
                if score is not None:
                    fit = fits[entry.algorithm, step]
                    fits[entry.algorithm, step] = replace(fit, scores=fit.scores | {metric: score})
    return fits


def index_problems(record: Record, sealed: Index) -> Iterator[str]:
    """A key keeps its meaning, so where today's runs would have one of the index's metrics, the values must agree."""
    today = {entry.key: entry.metrics for entry in (runs.finished_study(record), *_children(record))}
    for entry in (sealed.study, *sealed.children):
        for name, steps in entry.metrics.items():
            right = today.get(entry.key, {}).get(name, steps)
            if steps.keys() != right.keys() or any(
                abs(steps[at] - right[at]) > 1e-9 * abs(right[at]) + 1e-12 for at in right
            ):
                yield f"In {INDEX}, {quoted(name)} of run {quoted(entry.name)} does not agree with {RESULT}."


def decision_problems(record: Record, decisions: Sequence[Decision], run: StudyRun | None) -> Iterator[str]:
    recommended = record.result.verdict.recommended
    for decision in decisions:
        if decision.seal != record.seal:
            yield f"The decision of {decision.time} was made on another seal, {decision.seal}."
        if (decision.recommended, decision.against_recommendation) != (recommended, decision.chosen != recommended):
            yield f"The decision of {decision.time} misstates the recommendation."
    if run is None:
        return
    by_tag = {decision.tag_name: decision for decision in decisions}
    shown = {name: value for name, value in run.tags.items() if name.startswith(f"{index.DECISION}.")}
    for name in sorted(by_tag.keys() | shown.keys()):
        if name not in by_tag:
            yield f"The decision tag {quoted(name)} has no intact file."
        elif name not in shown:
            if not run.is_changing:
                yield f"The decision tag {quoted(name)} is missing."
        elif not by_tag[name].is_stated_by(shown[name]):
            yield f"The decision tag {quoted(name)} was changed."
