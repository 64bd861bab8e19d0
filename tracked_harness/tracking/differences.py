"""Holds what MLflow shows against what the record says it should."""

import math
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from mlflow.entities import Run

from tracked_harness.record import index
from tracked_harness.record.fold_files import FOLD_FILES
from tracked_harness.record.index import RunEntry
from tracked_harness.record.record import file_hash
from tracked_harness.text import quoted
from tracked_harness.tracking.protocol import Expected
from tracked_harness.tracking.runs import as_study_run, children_of
from tracked_harness.tracking.store import Store


def _is_close(found: float, expected: float) -> bool:
    """Sums differ in their last digits between machines."""
    return math.isclose(found, expected, rel_tol=1e-9, abs_tol=1e-12)


def study_differences(store: Store, study: Run, expected: Expected) -> Iterator[str]:
    yield from _Comparison(store, study, expected.index.study, expected).differences()
    by_key = _children_by_key(store, study)
    links = {index.PARENT: study.info.run_id, index.STUDY: study.info.run_id}
    for entry in expected.index.children:
        if not by_key.get(entry.key):
            yield f"The run {quoted(entry.name)} is missing."
            continue
        run = by_key[entry.key].pop(0)
        if run.info.lifecycle_stage != study.info.lifecycle_stage:
            fate = "restored alone" if run.info.lifecycle_stage == "active" else "deleted"
            yield f"The run {quoted(entry.name)} was {fate}."
        yield from _Comparison(store, run, replace(entry, tags=entry.tags | links), expected).differences()
    optional = {entry.key: entry for entry in expected.optional}
    unsealed = replace(expected, required_keys=expected.required_keys or ())
    for key, runs in by_key.items():
        for run in (run for run in runs if run.info.lifecycle_stage == "active"):
            if key in optional:
                yield from _Comparison(store, run, optional[key], unsealed).differences()
            else:
                yield f"The run {quoted(run.info.run_name)} ({run.info.run_id}) was added to the study."
    if not study.data.tags.get(index.NOTE, "").replace("\r\n", "\n").startswith(expected.index.description):
        yield "The study's description no longer opens with the recorded verdict and leaderboard."


def _children_by_key(store: Store, study: Run) -> dict[str, list[Run]]:
    """Of runs with one key, the one that stands for it comes first, and any that were cleared away last."""
    query = f"tags.`{index.STUDY}` = '{study.info.run_id}'"
    found = [*children_of(store, as_study_run(study), True), *store.search([study.info.experiment_id], query, True)]

    def standing(run: Run) -> tuple[bool, bool, int]:
        return run.info.lifecycle_stage != "active", run.info.status == "KILLED", run.info.start_time

    by_key: dict[str, list[Run]] = {}
    for run in sorted({run.info.run_id: run for run in found}.values(), key=standing):
        by_key.setdefault(run.data.tags.get(index.KEY, ""), []).append(run)
    return by_key


@dataclass(frozen=True)
class _Comparison:
    store: Store
    run: Run
    entry: RunEntry
    expected: Expected

    def differences(self) -> Iterator[str]:
        info, data, entry = self.run.info, self.run.data, self.entry
        where = "the study" if entry is self.expected.index.study else f"run {quoted(entry.name)}"
        for what, found, wanted in (("name", info.run_name, entry.name), ("status", info.status, entry.status)):
            if found != wanted:
                yield f"The {what} of {where} is {quoted(found)}; the record says {quoted(wanted)}."
        texts = [("Tag", name, data.tags.get(name), value) for name, value in entry.tags.items()]
        for name in sorted(data.params.keys() | entry.params.keys()):
            if name in entry.params or not self._is_renamed(data.params[name] in entry.params.values()):
                texts.append(("Param", name, data.params.get(name), entry.params.get(name)))
        for what, name, held, recorded in texts:
            if held != recorded and (held is not None or self._requires(name)):
                shown, wanted = ("absent" if value is None else quoted(value) for value in (held, recorded))
                yield f"{what} {quoted(name)} of {where} is {shown}; in the record it is {wanted}."
        for name in sorted((data.metrics.keys() | entry.metrics.keys()) - set(self.expected.unknown_keys)):
            if problem := self._metric_problem(name):
                yield f"Metric {quoted(name)} of {where} {problem}."
        yield from self._file_differences()

    def _requires(self, key: str) -> bool:
        return self.expected.required_keys is None or key in self.expected.required_keys

    def _is_renamed(self, holds_a_recorded_value: bool) -> bool:
        """Without a sealed index, a key that is unknown today may be an earlier name for one of the run's values."""
        return self.expected.required_keys is not None and holds_a_recorded_value

    def _metric_problem(self, name: str) -> str | None:
        shown = self.run.data.metrics.get(name)
        if shown is None:
            return "is missing" if self._requires(name) else None
        if name not in self.entry.metrics:
            recorded = (steps[max(steps)] for steps in self.entry.metrics.values())
            return None if self._is_renamed(any(_is_close(shown, value) for value in recorded)) else "was added"
        steps = self.entry.metrics[name]
        points = {(max(steps), shown)}
        # A fold's page shows only the latest value, and asking for each history would take minutes.
        if self.entry.tags.get(index.ROLE) != "fold":
            with self.store.errors():
                history = self.store.client.get_metric_history(self.run.info.run_id, name)
            if absent := steps.keys() - {point.step for point in history}:
                return f"lacks step {min(absent)}"
            points |= {(point.step, point.value) for point in history}
        for step, value in sorted(points):
            if step not in steps:
                return f"has an added step {step}"
            if not _is_close(value, steps[step]):
                return f"is {value!r}{f' at step {step}' if step else ''}; the record says {steps[step]!r}"
        return None

    def _file_differences(self) -> Iterator[str]:
        check = self.expected.file_checks.get(self.entry.key)
        if not (names := FOLD_FILES if check else tuple(self.entry.files)):
            return
        with tempfile.TemporaryDirectory() as folder:
            self.store.download(self.run, names, Path(folder))
            present = {path.name: path for path in Path(folder).iterdir() if path.is_file()}
            for name in names:
                if name not in present:
                    yield f"The file {name} of run {quoted(self.run.info.run_name)} is missing."
                elif not (check(present[name]) if check else file_hash(present[name]) == self.entry.files[name]):
                    yield f"The file {name} of run {quoted(self.run.info.run_name)} was changed."
