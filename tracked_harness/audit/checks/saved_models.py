"""Holds saved models against their records, and finds the study of a deployed one."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from tracked_harness.errors import InputError, RecordError
from tracked_harness.record.additions.decisions import Decision
from tracked_harness.record.additions.model_records import Hashes, ModelRecord, folder_hashes
from tracked_harness.record.formats import format_1
from tracked_harness.record.record import Record, read_manifest, reading
from tracked_harness.study.environment import current_user
from tracked_harness.study.reopening.stored import StoredStudy
from tracked_harness.text import quoted
from tracked_harness.tracking import Tracker, open_tracker
from tracked_harness.tracking.records import ModelRun, NoSuchModel

_MLMODEL = "MLmodel"
_LEFT_BY_MLFLOW = "registered_model_meta"  # some versions write it into a model's folder as they load it


@dataclass(frozen=True)
class Deployed:
    """A model as it would be loaded."""

    name: str
    files: Hashes
    study: str  # as it claims itself


@dataclass
class ModelCheck:
    problems: list[str] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)
    unsealed: list[str] = field(default_factory=list)
    sentences: tuple[str, ...] = ()
    deployed: ModelRecord | None = None  # the record of the model that was asked about

    def compare(self, name: str, found: Hashes, recorded: Hashes) -> None:
        self.problems += [problem for problem in _differences(name, found, recorded) if problem not in self.problems]
        caches = f"the compiled Python files that loading has left in {name}"
        if any(_is_cache(path) for path in found.keys() - recorded.keys()) and caches not in self.unsealed:
            self.unsealed.append(caches)


def _is_cache(path: str) -> bool:
    return path.endswith(".pyc") and Path(path).parent.name == "__pycache__"


def _differences(name: str, found: Hashes, recorded: Hashes) -> Iterator[str]:
    if not found:
        yield f"The files of the model {name} are gone."
        return
    for path in sorted(found.keys() | recorded.keys()):
        if path not in recorded:
            if not _is_cache(path) and path != _LEFT_BY_MLFLOW:
                yield f"The file {quoted(path)} was added to the model {name}."
        elif found.get(path) != recorded[path]:
            yield f"The file {quoted(path)} of the model {name} {'was changed' if path in found else 'is missing'}."


def _read(name: str, folder: Path) -> Deployed:
    """Nothing is loaded, so none of the model's code runs."""
    study = ""
    if (folder / _MLMODEL).is_file():
        with reading(f"The file {_MLMODEL} of {name}"):
            study = (yaml.safe_load((folder / _MLMODEL).read_bytes()).get("metadata") or {}).get("study") or ""
    return Deployed(name, folder_hashes(folder), str(study))


def _fetched(tracker: Tracker, uri: str) -> Deployed:
    with tempfile.TemporaryDirectory() as scratch:
        folder, name = tracker.fetch_model(uri, Path(scratch))
        return _read(name, folder)


def find_deployed(wanted: str | Path, tracking_uri: str | None) -> Deployed | None:
    """None if `wanted` is not a model's URI or folder."""
    is_uri = str(wanted).startswith(("models:/", "runs:/"))
    if not (is_uri or Path(wanted, _MLMODEL).is_file()):
        return None
    with open_tracker(tracking_uri) as tracker:
        model = _fetched(tracker, str(wanted)) if is_uri else _read(str(wanted), Path(wanted))
        if not model.files:
            raise RecordError(f"The files of the model {model.name} are gone.")
        if not model.study:
            raise RecordError(f"The model {model.name} names no study, so tracked-harness did not save it as it is.")
        try:
            return Deployed(model.name, model.files, tracker.find(model.study, current_user()).run_id)
        except InputError:
            raise RecordError(
                f"The model {model.name} names the study {quoted(model.study)}, which is not in {tracker.name}."
            ) from None


def check_models(
    record: Record,
    models: Sequence[ModelRecord],
    decisions: Sequence[Decision],
    stored: StoredStudy,
    deployed: Deployed | None,
) -> ModelCheck:
    check = ModelCheck(sentences=tuple(map(str, models)))
    check.problems += _record_problems(record, models, decisions)
    if stored.tracker is None or stored.run is None:
        if models:
            check.checked.append(f"the models' records ({len(models)})")
            check.not_checked.append("the models' files, which an export does not hold.")
        return check
    runs = {run.run_id: run for run in stored.tracker.models(stored.run)}
    for model in models:
        _check_recorded(check, stored.tracker, model, runs.pop(model.run_id, None), stored.run.run_id)
    if models:
        check.checked.append(f"the files of the saved models ({len(models)})")
    finished = [run for run in runs.values() if run.is_finished]
    unrecorded = [uri for run in finished for uri in run.uris]
    if format_1.is_format_1(read_manifest(stored.folder).format):
        check.unsealed += [f"the files of the model {uri}, which has no record of them" for uri in unrecorded]
        check.problems += [f"The model of run {quoted(run.name)} was deleted." for run in finished if not run.uris]
    else:
        check.problems += [f"The run {quoted(run.name)} has no model record." for run in finished]
    if deployed:
        _check_deployed(check, stored.tracker, deployed, models, unrecorded, decisions)
    return check


def _record_problems(record: Record, models: Sequence[ModelRecord], decisions: Sequence[Decision]) -> Iterator[str]:
    for model in models:
        if model.seal != record.seal:
            yield f"The model {model.uri} was saved from another seal, {model.seal}."
    named = {sha256 for decision in decisions for sha256 in decision.models}
    for sha256 in sorted(named - {model.sha256 for model in models}):
        yield f"The model record {sha256[:12]}, which a decision names, is missing."


def _check_recorded(check: ModelCheck, tracker: Tracker, model: ModelRecord, run: ModelRun | None, study: str) -> None:
    if run is None or not run.uris:
        check.problems.append(f"The model {model.uri} was deleted.")
    for uri in run.uris if run else ():
        check.compare(uri, _fetched(tracker, uri).files, model.files)
    if not model.registered:
        return
    try:
        registered = _fetched(tracker, model.registered)
    except NoSuchModel:
        check.not_checked.append(f"{model.registered}, which is no longer in the registry.")
        return
    if registered.study in ("", study):
        check.compare(registered.name, registered.files, model.files)
    else:  # a name that is deleted and registered again counts its versions from 1
        check.not_checked.append(f"{model.registered}, which is now a model of study {quoted(registered.study)}.")


def _check_deployed(
    check: ModelCheck,
    tracker: Tracker,
    deployed: Deployed,
    models: Sequence[ModelRecord],
    unrecorded: Sequence[str],
    decisions: Sequence[Decision],
) -> None:
    def distance(files: Hashes) -> int:
        return sum(1 for _ in _differences("", deployed.files, files))

    nearest = min(models, key=lambda model: distance(model.files), default=None)
    if nearest is None or distance(nearest.files):
        for uri in unrecorded:
            if not distance(_fetched(tracker, uri).files):
                check.sentences = (f"{deployed.name} has the files that {uri} has now.",)
                return
    if nearest is None:
        check.problems.append(f"The model {deployed.name} is none of those that its study saved.")
        return
    check.deployed = nearest
    check.compare(deployed.name, deployed.files, nearest.files)
    check.checked.append(f"that {deployed.name} is one of them")
    sentence = f"{deployed.name} is {quoted(nearest.algorithm)}, saved by {nearest.user} on {nearest.time}."
    if not decisions:
        sentence += " No decision has been recorded."
    elif decisions[-1].chosen != nearest.algorithm:
        sentence += f" It is NOT the latest decision's choice, {quoted(decisions[-1].chosen)}."
    check.sentences = (sentence,)
