"""The Python interface."""

from collections.abc import Mapping, Sequence
from datetime import date
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from tracked_harness.audit.replay import Replay, replay_study
from tracked_harness.audit.verify import Verification, verify_study
from tracked_harness.errors import InputError
from tracked_harness.models.shipment import SavedModel
from tracked_harness.scoring.own import named
from tracked_harness.shared_state import warnings_restored
from tracked_harness.spec import as_list, parse_spec
from tracked_harness.study.inputs import Inputs
from tracked_harness.study.joint import joint_record
from tracked_harness.study.observer import Observer
from tracked_harness.study.recorded_code import Supplied
from tracked_harness.study.refit import refit as refit_study
from tracked_harness.study.resume import resume as resume_study
from tracked_harness.study.start import make_plans, start, start_untracked
from tracked_harness.study.stored import open_study
from tracked_harness.study.study import Study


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
    random_state: int | None = None,
    n_jobs: int | None = None,
    track: bool = True,
    tracking_uri: str | None = None,
    **settings: Any,
) -> Study:
    """Run the algorithms and a baseline over the same splits, and say which to choose.

    `algorithms` maps names to catalogue names, estimators or functions; a list names them itself. `data` is a path
    or a DataFrame with `target`, X with `y`, or rows with the label last. `cv` is a strategy's name, a number of
    folds, a splitter or (train, test) pairs. `settings` are the other keys of the spec, such as `time`,
    `final_test` and `experiment`.
    """
    given = {"target": target, "seed": random_state, "jobs": n_jobs, "metrics": _metric_entries(scoring) or None}
    values = settings | {name: value for name, value in given.items() if value is not None}
    values = {
        name: str(value) if isinstance(value, Path) else value for name, value in values.items() if value is not None
    }
    if isinstance(cv, str | Integral):
        values |= {"strategy": cv} if isinstance(cv, str) else {"strategy": "kfold", "folds": int(cv)}
        cv = None
    objects = {"data": data, "group": values.pop("group", None) if groups is None else groups}
    objects |= {name: values.pop(name, None) for name in ("time", "final_test")}
    for name, value in objects.items():
        if isinstance(value, str | Path | int | float | date | np.datetime64):
            values[name], objects[name] = str(value), None
    spec = parse_spec(values | {"algorithms": _algorithm_entries(algorithms)})
    if len(spec.strategy) > 1:
        raise InputError("th.compare makes one study. Call it once for each strategy.")
    inputs = Inputs(objects["data"], y, objects["group"], objects["time"], objects["final_test"], cv)
    (work,) = make_plans(spec, inputs, tracking_uri)
    return start(work, spec, tracking_uri, Observer()) if track else start_untracked(work, spec, Observer())


def _algorithm_entries(algorithms: Any) -> list[dict[str, Any]]:
    def entry(use: Any) -> dict[str, Any]:
        return dict(use) if isinstance(use, dict) else {"use": use}

    if isinstance(algorithms, Mapping):
        return [entry(use) | {"name": name} for name, use in algorithms.items()]
    if hasattr(algorithms, "shape"):
        raise InputError(
            "The algorithms come first, then the data: th.compare(['linear', 'forest'], table, target=...)."
        )
    return [entry(use) for use in as_list(algorithms)]


def _metric_entries(scoring: Any) -> list[Any]:
    if isinstance(scoring, Mapping):
        return [named(use, name) for name, use in scoring.items()]
    return as_list(scoring)


def _supplied(
    data: Any,
    y: Any,
    *,
    groups: Any = None,
    time: Any = None,
    final_test: Any = None,
    algorithms: Mapping[str, Any] | None = None,
    scoring: Any = None,
    trust: str | Sequence[str] | None = None,
) -> Supplied:
    return Supplied(
        Inputs(data, y, groups, time, final_test), algorithms or {}, _metric_entries(scoring), as_list(trust)
    )


def _execution(n_jobs: int | None, scheduler: str | None) -> dict[str, Any]:
    return {name: value for name, value in {"jobs": n_jobs, "scheduler": scheduler}.items() if value is not None}


@warnings_restored
def verify(
    run_id: str | Path,
    data: Any = None,
    y: Any = None,
    *,
    seal: str | None = None,
    tracking_uri: str | None = None,
    **arrays: Any,
) -> Verification:
    """Check a study or an export. The result is true if all holds, and its `problems` name each thing that differs."""
    return verify_study(run_id, _supplied(data, y, **arrays).inputs, seal, tracking_uri)


@warnings_restored
def replay(
    run_id: str | Path,
    data: Any = None,
    y: Any = None,
    *,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    tracking_uri: str | None = None,
    **supplied: Any,
) -> Replay:
    """Fit a study again. `supplied` may hold `algorithms`, `scoring`, `trust`, `groups`, `time` and `final_test`."""
    return replay_study(run_id, _supplied(data, y, **supplied), _execution(n_jobs, scheduler), tracking_uri, Observer())


@warnings_restored
def resume(
    run_id: str,
    data: Any = None,
    y: Any = None,
    *,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    tracking_uri: str | None = None,
    **supplied: Any,
) -> Study:
    """Finish a study that was stopped. `supplied` is as for `replay`."""
    return resume_study(run_id, _supplied(data, y, **supplied), _execution(n_jobs, scheduler), tracking_uri, Observer())


@warnings_restored
def refit(
    run_id: str,
    data: Any = None,
    y: Any = None,
    *,
    register: str | None = None,
    allow_pickle: bool = False,
    tracking_uri: str | None = None,
    **supplied: Any,
) -> SavedModel:
    """Save the decided, or else the recommended, algorithm as an MLflow model. `supplied` is as for `replay`."""
    return refit_study(run_id, _supplied(data, y, **supplied), register, allow_pickle, tracking_uri)


@warnings_restored
def compare_studies(run_ids: Sequence[str | Path], *, scoring: Any = None, tracking_uri: str | None = None) -> Study:
    """One paired leaderboard over studies with the same data, target and splits. It fits and writes nothing."""
    if len(run_ids) < 2:
        raise InputError("Name two or more studies to compare.")
    records = []
    for run_id in run_ids:
        with open_study(run_id, tracking_uri) as stored:
            records.append(stored.record)
    return Study(joint_record(records, _metric_entries(scoring)))
