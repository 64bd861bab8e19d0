"""Holds what MLflow shows against what the record says it should."""

import math
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from mlflow.entities import Metric, Run

from tracked_harness.record import index
from tracked_harness.record.index import Index, RunEntry
from tracked_harness.record.record import file_hash
from tracked_harness.record.storage.fold_files import FOLD_FILES
from tracked_harness.text import counted, listing, quoted
from tracked_harness.tracking.layout.runs import as_study_run, children_of, cut_short, is_abandoned
from tracked_harness.tracking.models import held_models
from tracked_harness.tracking.records import Differences, Expected, StudyRun
from tracked_harness.tracking.store.connection import Store

_MOST_HISTORIES = 2_000  # of folds' metrics, which MLflow gives one at a time
# Tags that change as a study runs, or that MLflow sets for itself.
_BOOKKEEPING = (index.ID, index.OWNER, index.HEARTBEAT, index.SEAL, index.KEY, index.STUDY, index.PARENT)
_PROVENANCE = (index.AUTHOR, index.GIT_COMMIT, index.GIT_REMOTE)
_FREE = (index.NOTE, index.COLOUR, index.NAME)  # people may change the first two, and the name has its own check
_OWN_PREFIXES = ("mlflow.", f"{index.DECISION}.", index.CHANGING)


def _is_close(found: float, expected: float) -> bool:
    """Sums differ in their last digits between machines."""
    return math.isclose(found, expected, rel_tol=1e-9, abs_tol=1e-12)


def study_differences(store: Store, study: StudyRun, expected: Expected) -> Differences:
    audit = _Audit(store, store.get_run(study.run_id), expected)
    problems = [*audit.of_study(), *audit.of_children()]
    return Differences(problems, [f"{what} {_on(runs)}" for what, runs in audit.unsealed.items()])


def suite_differences(store: Store, suite: StudyRun, sealed: Index) -> list[str]:
    """Of its own run. The params there are those of `mlflow run`, which also marks it FAILED if a table failed."""
    run = store.get_run(suite.run_id)
    entry = replace(sealed.study, params=run.data.params, status=suite.status)
    return list(_Audit(store, run, Expected(replace(sealed, study=entry), (), None, {}, ())).of_study())


def _on(runs: list[str]) -> str:
    return f"of {runs[0]}" + (f" and {counted(len(runs) - 1, 'other run')}" if runs[1:] else "")


class _Audit:
    def __init__(self, store: Store, study: Run, expected: Expected) -> None:
        self.store, self.study, self.expected = store, study, expected
        self.unsealed: defaultdict[str, list[str]] = defaultdict(list)  # each thing, with the runs that have it
        self.histories_left = _MOST_HISTORIES

    def of_study(self) -> Iterator[str]:
        study, expected = self.study, self.expected
        yield from _Comparison(self, study, expected.index.study, expected.required_keys).differences()
        datasets = [
            (used.dataset.name, used.dataset.digest, *(tag.value for tag in used.tags))
            for used in (study.inputs.dataset_inputs if study.inputs else ())
        ]
        for name, *_ in (one for one in datasets if expected.dataset not in (one, None)):
            self.unsealed[f"the dataset {quoted(name)}"].append("the study")
        if expected.dataset and expected.dataset not in datasets:
            shown = "; ".join(map(listing, datasets)) or "absent"
            yield f"The study's dataset is {shown}; in the record it is {listing(expected.dataset)}."
        note = study.data.tags.get(index.NOTE, "").replace("\r\n", "\n")
        openings = (expected.index.description, *expected.earlier_openings)
        shown = next((text for one in openings for text in (one, cut_short(one)) if note.startswith(text)), "")
        if expected.earlier_openings:
            self.unsealed["what an unfinished 'decide' or 'refit' has yet to show on the page"] = ["the study"]
        if not shown:
            yield "The study's description no longer opens with the recorded verdict and leaderboard."
        elif note.removeprefix(shown).strip():
            self.unsealed["the text added to the description"].append("the study")

    def of_children(self) -> Iterator[str]:
        expected, others = self.expected, _children(self.store, self.study)
        by_key = {run.data.tags.get(index.KEY): run_id for run_id, run in reversed(others.items())}
        wanted = [(by_key.get(entry.key), entry, expected.required_keys) for entry in expected.index.children]
        wanted += [(run_id, entry, None) for run_id, entry in expected.models.items()]
        links = {index.PARENT: self.study.info.run_id, index.STUDY: self.study.info.run_id}
        for run_id, entry, required_keys in wanted:
            if (run := others.pop(run_id or "", None)) is None:
                yield f"The run {quoted(entry.name)} is missing."
                continue
            if expected.earlier_openings and run_id in expected.models:  # its status is set after its record is stored
                entry = replace(entry, status=run.info.status)
            if run.info.lifecycle_stage != self.study.info.lifecycle_stage:
                fate = "restored alone" if run.info.lifecycle_stage == "active" else "deleted"
                yield f"The run {quoted(entry.name)} was {fate}."
            yield from _Comparison(self, run, replace(entry, tags=entry.tags | links), required_keys).differences()
        for run in others.values():
            if run.info.lifecycle_stage == "active":
                yield from self._of_unlisted(run)

    def _of_unlisted(self, run: Run) -> Iterator[str]:
        entry = next((one for one in self.expected.optional if one.key == run.data.tags.get(index.KEY)), None)
        if is_abandoned(run) or (entry and run.info.status != "FINISHED"):
            self.unsealed["all that an interruption left"].append(f"run {quoted(run.info.run_name)}")
        elif entry:
            yield from _Comparison(self, run, entry, self.expected.required_keys or ()).differences()
        elif any(name.startswith("harness.") for name in run.data.tags):
            yield f"The run {quoted(run.info.run_name)} ({run.info.run_id}) was added to the study, as one of its own."
        else:
            self.unsealed[f"the added run {quoted(run.info.run_name)}"].append("the study")


def _children(store: Store, study: Run) -> dict[str, Run]:
    """By id. Of runs with one key, the one that stands for it comes first, and any that were cleared away last."""
    query = f"tags.`{index.STUDY}` = '{study.info.run_id}'"
    found = [*children_of(store, as_study_run(study), True), *store.search([study.info.experiment_id], query, True)]

    def standing(run: Run) -> tuple[bool, bool, bool, int]:
        return is_abandoned(run), run.info.lifecycle_stage != "active", run.info.status == "KILLED", run.info.start_time

    return {run.info.run_id: run for run in sorted(found, key=standing)}


@dataclass(frozen=True)
class _Comparison:
    audit: _Audit
    run: Run
    entry: RunEntry
    required_keys: Collection[str] | None  # None if the entry was sealed

    @property
    def _role(self) -> str | None:
        return self.entry.tags.get(index.ROLE)

    @property
    def _where(self) -> str:
        return "the study" if self._role == "study" else f"run {quoted(self.entry.name)}"

    def differences(self) -> Iterator[str]:
        info, data, entry, where = self.run.info, self.run.data, self.entry, self._where
        for what, found, wanted in (("name", info.run_name, entry.name), ("status", info.status, entry.status)):
            if found != wanted:
                yield f"The {what} of {where} is {quoted(found)}; the record says {quoted(wanted)}."
        texts = [("Tag", name, data.tags.get(name), value) for name, value in entry.tags.items() if name not in _FREE]
        texts += [("Param", name, data.params.get(name), value) for name, value in sorted(entry.params.items())]
        for name in sorted(data.params.keys() - entry.params.keys()):
            self.audit.unsealed[f"the param {quoted(name)}"].append(where)
        for what, name, held, recorded in texts:
            if held != recorded and (held is not None or self._requires(name)):
                shown, wanted = ("absent" if value is None else quoted(value) for value in (held, recorded))
                yield f"{what} {quoted(name)} of {where} is {shown}; in the record it is {wanted}."
        for name in sorted((data.metrics.keys() | entry.metrics.keys()) - set(self.audit.expected.unknown_keys)):
            if problem := self._metric_problem(name):
                yield f"Metric {quoted(name)} of {where} {problem}."
        inputs = self.run.inputs.dataset_inputs if self.run.inputs else ()
        if entry.dataset and [(one.dataset.name, one.dataset.digest) for one in inputs] != [entry.dataset]:
            yield f"The score in the dataset column of {where} is not the record's {quoted(entry.dataset[0])}."
        yield from self._file_differences()
        if self._role == "model":
            yield from self._logged_model_differences()
        self._note_unsealed_tags()

    def _note_unsealed_tags(self) -> None:
        note = self.run.data.tags.get(index.NOTE)
        if note and note != self.entry.tags.get(index.NOTE) and self._role != "study":
            self.audit.unsealed["the description"].append(self._where)
        for name in sorted(self.run.data.tags.keys() - self.entry.tags.keys()):
            if name in _PROVENANCE or not (name in _BOOKKEEPING or name.startswith(_OWN_PREFIXES)):
                self.audit.unsealed[f"the tag {quoted(name)}"].append(self._where)

    def _logged_model_differences(self) -> Iterator[str]:
        """Any run can put a metric on a logged model, as `mlflow.models.evaluate` does."""
        for model in held_models.logged_models(self.audit.store, self.run):
            where = f"the model {model.model_uri}"
            points = model.metrics or ()
            for name in sorted({point.key for point in points} - self.entry.metrics.keys()):
                self.audit.unsealed[f"the metric {quoted(name)}"].append(where)
            for point in (point for point in points if point.key in self.entry.metrics):
                right = self.entry.metrics[point.key].get(point.step)
                if right is None or not _is_close(point.value, right):
                    recorded = "has no such step" if right is None else f"says {right!r}"
                    yield f"Metric {quoted(point.key)} of {where} is {point.value!r}; the record {recorded}."
            for name in (index.STUDY, index.SEAL):
                if (held := model.tags.get(name)) != self.run.data.tags.get(name):
                    yield f"Tag {quoted(name)} of {where} is {quoted(held) if held else 'absent'}."

    def _requires(self, key: str) -> bool:
        return self.required_keys is None or key in self.required_keys

    def _is_renamed(self, name: str) -> bool:
        """Without a sealed index, an unknown key may be an earlier name. Ours bear the time at which the run began."""
        history = self._history(name) if self.required_keys is not None else None
        return any(point.timestamp == self.run.info.start_time for point in history or ())

    def _metric_problem(self, name: str) -> str | None:
        shown = self.run.data.metrics.get(name)
        if shown is None:
            return "is missing" if self._requires(name) else None
        if name not in self.entry.metrics:
            if self._is_renamed(name):
                recorded = (steps[max(steps)] for steps in self.entry.metrics.values())
                return None if any(_is_close(shown, value) for value in recorded) else "is none of the record's values"
            self.audit.unsealed[f"the metric {quoted(name)}"].append(self._where)
            return None
        steps = self.entry.metrics[name]
        points = {(max(steps), shown)}
        if (history := self._history(name)) is not None:
            if absent := steps.keys() - {point.step for point in history}:
                return f"lacks step {min(absent)}"
            points |= {(point.step, point.value) for point in history}
        for step, value in sorted(points):
            if step not in steps:
                return f"has an added step {step}"
            if not _is_close(value, steps[step]):
                return f"is {value!r}{f' at step {step}' if step else ''}; the record says {steps[step]!r}"
        return None

    def _history(self, name: str) -> list[Metric] | None:
        audit = self.audit
        if self._role == "fold":
            if not audit.histories_left:
                if self._where not in (runs := audit.unsealed["the earlier values of the metrics"])[-1:]:
                    runs.append(self._where)
                return None
            audit.histories_left -= 1
        return audit.store.ask(audit.store.client.get_metric_history, self.run.info.run_id, name)

    def _file_differences(self) -> Iterator[str]:
        check = self.audit.expected.file_checks.get(self.entry.key)
        names = FOLD_FILES if check else tuple(self.entry.files)
        checked_elsewhere = {"study": self.audit.expected.files, "model": [held_models.IN_RUN]}
        with tempfile.TemporaryDirectory() as folder:
            held = self.audit.store.download(self.run, names, Path(folder))
            for name in sorted(held.difference(names, checked_elsewhere.get(self._role or "", ()))):
                self.audit.unsealed[f"the file {quoted(name)}"].append(self._where)
            present = {path.name: path for path in Path(folder).iterdir() if path.is_file()}
            for name in names:
                if name not in present:
                    yield f"The file {name} of run {quoted(self.run.info.run_name)} is missing."
                elif not (check(present[name]) if check else file_hash(present[name]) == self.entry.files[name]):
                    yield f"The file {name} of run {quoted(self.run.info.run_name)} was changed."
