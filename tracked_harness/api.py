"""The Python interface."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from tracked_harness.audit.promote import Promotion, promote_study
from tracked_harness.audit.replay import Replay, replay_study
from tracked_harness.audit.verify import Verification
from tracked_harness.errors import InputError
from tracked_harness.keywords import Columns, Settings
from tracked_harness.models.bundle import SavedModel
from tracked_harness.outcome.outcome import Claim
from tracked_harness.record.additions.signatures import Signers
from tracked_harness.shared_state import warnings_restored
from tracked_harness.spec import parse_spec, without_none
from tracked_harness.study.planning.arguments import as_request, by_spec_keys, metric_entries
from tracked_harness.study.planning.idle_options import refuse_idle_untracked
from tracked_harness.study.refit import SaveOptions
from tracked_harness.study.refit import refit as refit_study
from tracked_harness.study.reopening.joint import joint_record
from tracked_harness.study.reopening.probe import Questions
from tracked_harness.study.reopening.recorded_code import as_supplied
from tracked_harness.study.reopening.save_joint import save_joint
from tracked_harness.study.reopening.stored import StudyId, address_of, open_study
from tracked_harness.study.running.notebook import progress
from tracked_harness.study.running.start import make_plans, start, start_untracked
from tracked_harness.study.split_table import split_tables
from tracked_harness.study.study import Study
from tracked_harness.suite.planning import own_settings
from tracked_harness.suite.running import start_suite
from tracked_harness.suite.stored import resume as resume_study
from tracked_harness.suite.stored import verify as verify_study
from tracked_harness.suite.stored import write_validation
from tracked_harness.suite.suite import Suite
from tracked_harness.text import listing


@warnings_restored
def compare(
    algorithms: Any = None,
    data: Any = None,
    y: Any = None,
    *,
    target: str | int | None = None,
    cv: Any = None,
    scoring: Any = None,
    groups: Any = None,
    time: Any = None,
    drop: Columns = None,
    champion: Any = None,
    final_test: Any = None,
    register: str | None = None,
    random_state: int | None = None,
    n_jobs: int | None = None,
    experiment: str | None = None,
    track: bool = True,
    tracking_uri: str | None = None,
    **settings: Unpack[Settings],
) -> Study:
    """Run the algorithms and a baseline over the same splits, and say which to choose.

    A setting that is left None has its default, or is worked out from the data.

    Args:
        algorithms: Maps names to catalogue names, estimators or functions. A list names them itself.
        data: A path, a URL, a DataFrame or an MLflow dataset with `target`, X with `y`, or rows with the label last.
        y: The target's values, if `data` holds only the features.
        target: The column to predict: a name, a position from 0, or "last".
        cv: A strategy's name, a number of folds, a splitter, or (train, test) pairs.
        scoring: Metrics, as names, scorers or functions. The first decides. Also called `metrics`.
        groups: A column or an array. Rows with the same value stay on one side. Also called `group`.
        time: A column or an array. Training uses only the past.
        drop: Columns to leave out.
        champion: What is in production: a column or an array of its predictions, "models:/NAME/3", or an algorithm.
        final_test: A share, a date, a file, a DataFrame or (X, y): rows that confirm the choice, once.
        register: Save the chosen algorithm, and put it in the Model Registry under this name.
        random_state: The study's seed, by default 0. Also called `seed`.
        n_jobs: Worker processes. By default every core, where that pays. Also called `jobs`.
        experiment: The MLflow experiment.
        track: False keeps the study out of MLflow.
        tracking_uri: The MLflow store. By default MLflow's own setting, else ./mlflow.db.
        **settings: Any other option of `tracked-harness run`, by its key in a spec.
    """
    values = dict(settings, target=target, drop=drop, register=register, experiment=experiment)
    values |= {"data": data, "time": time, "champion": champion, "final_test": final_test}
    values |= {"y": y, "cv": cv, "random_state": random_state, "n_jobs": n_jobs, "scoring": scoring, "groups": groups}
    values["extend"], tracking_uri = address_of(values.get("extend"), tracking_uri)
    spec, inputs = as_request(algorithms, by_spec_keys(values))
    if len(spec.strategy) > 1:
        raise InputError("th.compare makes one study. Call it once for each strategy.")
    if not track:
        refuse_idle_untracked(spec, tracking_uri)
    (design,) = make_plans(spec, inputs, tracking_uri)
    with progress() as observer:
        return start(design, spec, tracking_uri, observer) if track else start_untracked(design, spec, observer)


@warnings_restored
def benchmark(algorithms: Any, tables: Mapping[str, Any], *, tracking_uri: str | None = None, **settings: Any) -> Suite:
    """Make a study of each table, and say which algorithm should be the default over them all.

    `tables` maps each name to that table's keywords of `compare`, such as `data` and `target`. `settings` are for all.
    """
    shared, each = by_spec_keys(settings), own_settings(tables)
    requests = {name: as_request(algorithms, shared | by_spec_keys(own)) for name, own in each.items()}
    with progress() as observer:
        return start_suite(requests, tracking_uri, observer)


@warnings_restored
def verify(
    run_id: StudyId,
    data: Any = None,
    y: Any = None,
    *,
    seal: str | None = None,
    signers: str | Path | None = None,
    min_signers: int | None = None,
    revoked: str | Path | None = None,
    tracking_uri: str | None = None,
    **arrays: Any,
) -> Verification:
    """Check a study, an export or a model such as "models:/churn@prod". True if all holds.

    With `data`, the table is checked too. `seal` is the hash as you kept it elsewhere. `signers` is an allowed-signers
    file, of whom `min_signers` must have signed; the keys in the file `revoked` do not count.
    """
    if idle := sorted(arrays.keys() & {"algorithms", "scoring", "trust"}):
        raise InputError(f"th.verify fits nothing, so {listing(idle)} has no effect. Leave it out, or use th.replay.")
    allowed = Signers.read(signers, min_signers, revoked)
    run_id, tracking_uri = address_of(run_id, tracking_uri)
    return verify_study(run_id, as_supplied(data, y, **arrays).inputs, seal, tracking_uri, allowed)


@warnings_restored
def replay(
    run_id: StudyId,
    data: Any = None,
    y: Any = None,
    *,
    n_jobs: int | None = None,
    timeout: float | None = None,
    scheduler: str | None = None,
    tracking_uri: str | None = None,
    **supplied: Any,
) -> Replay:
    """Fit a study again on its stored splits, and compare the predictions. Nothing is written.

    `supplied` is for what the record cannot hold: `algorithms` (your objects, by name), `scoring`, `trust` (modules
    that may be imported), `query`, and the `groups`, `time`, `weight`, `champion` or `final_test` given as objects.
    """
    run_id, tracking_uri = address_of(run_id, tracking_uri)
    execution = without_none(jobs=n_jobs, timeout=timeout, scheduler=scheduler)
    with progress() as observer:
        return replay_study(run_id, as_supplied(data, y, **supplied), execution, tracking_uri, observer)


@warnings_restored
def resume(
    run_id: StudyId,
    data: Any = None,
    y: Any = None,
    *,
    n_jobs: int | None = None,
    timeout: float | None = None,
    scheduler: str | None = None,
    tracking_uri: str | None = None,
    **supplied: Any,
) -> Study:
    """Finish a study or a suite that was stopped. `supplied` is as for `replay`; a suite's `data` is its `tables`."""
    run_id, tracking_uri = address_of(run_id, tracking_uri)
    execution = without_none(jobs=n_jobs, timeout=timeout, scheduler=scheduler)
    with progress() as observer:
        return resume_study(run_id, as_supplied(data, y, **supplied), execution, tracking_uri, observer)


@warnings_restored
def refit(
    run_id: StudyId,
    data: Any = None,
    y: Any = None,
    *,
    register: str | None = None,
    allow_pickle: bool = False,
    all_rows: bool = False,
    by: float | None = None,
    within: float | None = None,
    tracking_uri: str | None = None,
    **supplied: Any,
) -> SavedModel:
    """Fit the algorithm that the gate would pass, or that a decision chose, and save it as an MLflow model.

    `register` also puts it in the registry under that name, and `all_rows` trains on the final test's rows too.
    `by` and `within` are as for `gate`, and `supplied` as for `replay`.
    """
    saving = SaveOptions(register, allow_pickle, all_rows)
    return refit_study(run_id, as_supplied(data, y, **supplied), saving, Claim(by, within), tracking_uri)


@warnings_restored
def promote(
    run_id: StudyId,
    to: str,
    data: Any = None,
    y: Any = None,
    *,
    allow_pickle: bool = False,
    all_rows: bool = False,
    by: float | None = None,
    within: float | None = None,
    signers: str | Path | None = None,
    min_signers: int | None = None,
    revoked: str | Path | None = None,
    tracking_uri: str | None = None,
    **supplied: Any,
) -> Promotion:
    """Gate, refit, register, and move the alias in `to`, such as "churn@prod". True if the alias names the model.

    The other arguments are those of `gate` and `refit`.
    """
    saving, allowed = SaveOptions(to, allow_pickle, all_rows), Signers.read(signers, min_signers, revoked)
    return promote_study(run_id, as_supplied(data, y, **supplied), saving, Claim(by, within), allowed, tracking_uri)


def splits(
    run_id: StudyId, data: Any = None, y: Any = None, *, tracking_uri: str | None = None, **arrays: Any
) -> pd.DataFrame:
    """A study's splits as split, row and part. With its data, each line has the features and the target too."""
    return pd.concat(split_tables(run_id, as_supplied(data, y, **arrays).inputs, tracking_uri), ignore_index=True)


@warnings_restored
def compare_studies(
    run_ids: Sequence[StudyId],
    *,
    scoring: Any = None,
    save: bool = False,
    name: str | None = None,
    experiment: str | None = None,
    tracking_uri: str | None = None,
) -> Study:
    """One paired leaderboard over studies with the same data, target and splits. It fits nothing.

    With `save` it becomes a study of its own, by default in the first one's experiment.
    """
    parse_spec({"name": name, "experiment": experiment})
    if (name or experiment) and not save:
        raise InputError("A name and an experiment are for a ranking that is saved. Add --save, or save=True.")
    if len(run_ids) < 2:
        raise InputError("Name two or more studies to compare.")
    tracking_uri = address_of(run_ids[0], tracking_uri)[1]
    parents, homes = [], []
    for run_id in run_ids:
        with open_study(run_id, tracking_uri) as stored:
            parents.append(stored.as_parent())
            homes.append(stored.run.experiment if stored.run else None)
    joint = joint_record(parents, metric_entries(scoring))
    return save_joint(joint, name, experiment, homes[0], tracking_uri) if save else Study(joint)


@warnings_restored
def write_report(
    run_id: StudyId,
    path: str | Path | None = None,
    *,
    data: Any = None,
    y: Any = None,
    importance: bool = False,
    train_gap: bool = False,
    learning_curve: bool = False,
    signers: str | Path | None = None,
    revoked: str | Path | None = None,
    seal: str | None = None,
    tracking_uri: str | None = None,
    **supplied: Any,
) -> Path:
    """Verify a study or an export, and write today's report of it.

    `importance`, `train_gap` and `learning_curve` fit the contenders again. For that, `supplied` is as for `replay`.
    """
    questions = Questions(importance, train_gap, as_supplied(data, y, **supplied), learning_curve)
    with progress() as observer:
        return write_validation(
            run_id, path, questions, seal, Signers.read(signers, None, revoked), tracking_uri, observer
        )[0]
