"""Holds what MLflow shows against what the record says it should."""

import math
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from mlflow.entities import Run

from tracked_harness.algorithms.fitting import Fit
from tracked_harness.errors import RecordError
from tracked_harness.record.decisions import Decision
from tracked_harness.record.fit_files import same_fits, unpack
from tracked_harness.record.record import Record, reading
from tracked_harness.resampling.splits import Split
from tracked_harness.text import key, quoted
from tracked_harness.tracking import index
from tracked_harness.tracking.index import RunEntry
from tracked_harness.tracking.runs import children_of
from tracked_harness.tracking.store import Store
from tracked_harness.tracking.studies import decision_tag, is_finished

_OWNED_TAGS = (index.RECOMMENDED, "harness.leader", "harness.verdict", "harness.error", "harness.findings")


def is_close(found: float, expected: float) -> bool:
    """Sums differ in their last digits between machines."""
    return math.isclose(found, expected, rel_tol=1e-9, abs_tol=1e-12)


def differences(
    store: Store,
    study: Run,
    record: Record,
    description: str,
    project_params: dict[str, str],
    decisions: Sequence[Decision],
) -> Iterator[str]:
    entry = index.finished_study(record)
    entry = replace(entry, params=project_params | entry.params)
    if is_finished(study) and record.result.has_failures:
        entry = replace(entry, status=study.info.status)
    yield from _run_differences(store, study, entry)
    query = f"tags.`{index.STUDY}` = '{study.info.run_id}'"
    children = {run.info.run_id: run for run in children_of(store, study, True)}
    children |= {run.info.run_id: run for run in store.search([study.info.experiment_id], query, True)}
    by_key: dict[str, list[Run]] = {}
    for run in sorted(children.values(), key=lambda run: (run.info.lifecycle_stage != "active", run.info.start_time)):
        by_key.setdefault(run.data.tags.get(index.KEY, ""), []).append(run)
    algorithm_ids = []
    for entry, split in _expected_children(record):
        if not by_key.get(entry.key):
            yield f"The run {quoted(entry.name)} is missing."
            continue
        run = by_key[entry.key].pop(0)
        if run.info.lifecycle_stage != study.info.lifecycle_stage:
            fate = "restored alone" if run.info.lifecycle_stage == "active" else "deleted"
            yield f"The run {quoted(entry.name)} was {fate}."
        links = {index.PARENT: study.info.run_id, index.STUDY: study.info.run_id}
        yield from _run_differences(
            store, run, _with_own_metrics(replace(entry, tags=entry.tags | links), run, record, split)
        )
        if split:
            yield from _file_differences(store, run, record, split)
        else:
            algorithm_ids.append(run.info.run_id)
    models = {entry.key: entry for entry in (index.model_run(record, name) for name in record.plan.algorithms)}
    for name, runs in by_key.items():
        for run in runs:
            if run.info.lifecycle_stage != "active":
                continue
            if name in models:
                yield from _run_differences(store, run, models[name])
            else:
                yield f"The run {quoted(run.info.run_name)} ({run.info.run_id}) was added to the study."
    if len(algorithm_ids) == len(record.result.leaderboard):
        description = index.linked_description(description, record, study.info.experiment_id, algorithm_ids)
    if not study.data.tags.get(index.NOTE, "").replace("\r\n", "\n").startswith(description):
        yield "The study's description no longer opens with the recorded verdict and leaderboard."
    yield from _decision_differences(study, decisions)


def _expected_children(record: Record) -> Iterator[tuple[RunEntry, Split | None]]:
    for entry in record.result.leaderboard:
        yield index.algorithm_run(record, entry), None
    for split in record.plan.splits:
        yield index.fold_run(record.plan, split, _fits_of(record, split)), split


def _fits_of(record: Record, split: Split) -> list[Fit]:
    return [record.fits[name, split.index] for name in record.plan.algorithms]


def _with_own_metrics(entry: RunEntry, run: Run, record: Record, split: Split | None) -> RunEntry:
    """A user's own metric cannot be recomputed, so a fold's value is held against the recorded score."""
    metrics = dict(entry.metrics)
    for metric in record.plan.metrics:
        if split and not metric.is_computable:
            for row in record.result.leaderboard:
                name, scores = f"{metric.name}/{key(row.algorithm)}", row.estimates[metric.name].scores
                if (value := scores[split.index] if scores else run.data.metrics.get(name)) is not None:
                    metrics[name] = {0: value}
    return replace(entry, metrics=metrics)


def _run_differences(store: Store, run: Run, entry: RunEntry) -> Iterator[str]:
    where = "the study" if entry.key == "study" else f"run {quoted(entry.name)}"
    for what, found, expected in (("name", run.info.run_name, entry.name), ("status", run.info.status, entry.status)):
        if found != expected:
            yield f"The {what} of {where} is {quoted(found)}; the record says {quoted(expected)}."
    tags = {name: value for name, value in run.data.tags.items() if name in entry.tags or name in _OWNED_TAGS}
    for what, held, wanted in (("Tag", tags, entry.tags), ("Param", run.data.params, entry.params)):
        for name in sorted(held.keys() | wanted.keys()):
            if held.get(name) != wanted.get(name):
                shown, recorded = (quoted(side[name]) if name in side else "absent" for side in (held, wanted))
                yield f"{what} {quoted(name)} of {where} is {shown}; in the record it is {recorded}."
    for name in sorted(run.data.metrics.keys() | entry.metrics.keys()):
        if problem := _metric_problem(store, run, name, entry):
            yield f"Metric {quoted(name)} of {where} {problem}."


def _metric_problem(store: Store, run: Run, name: str, entry: RunEntry) -> str | None:
    if name not in entry.metrics:
        return "was added"
    if name not in run.data.metrics:
        return "is missing"
    steps = entry.metrics[name]
    points = {(max(steps), run.data.metrics[name])}
    # A fold's page shows only the latest value, and asking for each history would take minutes.
    if entry.tags[index.ROLE] != "fold":
        with store.errors():
            history = {(point.step, point.value) for point in store.client.get_metric_history(run.info.run_id, name)}
        if absent := steps.keys() - {step for step, _ in history}:
            return f"lacks step {min(absent)}"
        points |= history
    for step, value in sorted(points):
        if step not in steps:
            return f"has an added step {step}"
        if not is_close(value, steps[step]):
            return f"is {value!r}{f' at step {step}' if step else ''}; the record says {steps[step]!r}"
    return None


def _file_differences(store: Store, run: Run, record: Record, split: Split) -> Iterator[str]:
    checks = {
        index.SPLIT_FILE: lambda content: content == index.split_file(split),
        index.FITS_FILE: lambda content: same_fits(unpack(content), _fits_of(record, split)),
    }
    with tempfile.TemporaryDirectory() as folder:
        store.download(run, list(checks), Path(folder))
        for name, check in checks.items():
            path = Path(folder, name)
            try:
                with reading(name):
                    intact = check(path.read_bytes())
            except RecordError:
                intact = False
            if not intact:
                fate = "was changed" if path.exists() else "is missing"
                yield f"The file {name} of run {quoted(run.info.run_name)} {fate}."


def _decision_differences(study: Run, decisions: Sequence[Decision]) -> Iterator[str]:
    expected = dict(map(decision_tag, decisions))
    shown = {name: value for name, value in study.data.tags.items() if name.startswith(f"{index.DECISION}.")}
    for name in sorted(expected.keys() | shown.keys()):
        if shown.get(name) != expected.get(name):
            fate = (
                "has no intact file" if name not in expected else "is missing" if name not in shown else "was changed"
            )
            yield f"The decision tag {quoted(name)} {fate}."
