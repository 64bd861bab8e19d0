"""Finds the champion that a study names: a column, a model in the registry, or one of its own algorithms."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from scipy import stats

from tracked_harness.algorithms.algorithm import Algorithm
from tracked_harness.algorithms.champion import (
    CHAMPION,
    FixedPredictions,
    champion_algorithm,
    class_place,
    is_model,
    known_from,
)
from tracked_harness.data.dataset import Dataset
from tracked_harness.data.hashing import column_hashes
from tracked_harness.data.reading.names import matching
from tracked_harness.errors import HarnessError, InputError, suggestion
from tracked_harness.models.loaded import LoadedModel
from tracked_harness.record.plan import Plan
from tracked_harness.resampling.splits import Split
from tracked_harness.scoring.prediction import Prediction
from tracked_harness.scoring.thresholds import positive_scores
from tracked_harness.shared_state import caught_warnings
from tracked_harness.study.reopening.stored import open_study
from tracked_harness.text import counted, listing, quoted, shorten
from tracked_harness.tracking import open_tracker

_BACKWARDS = 0.001  # the p-value below which a score is taken to run the wrong way


def find_champion(
    wanted: str | None, dataset: Dataset, names: Collection[str], splits: Sequence[Split], tracking_uri: str | None
) -> tuple[str | None, Algorithm | None]:
    """Its name on the leaderboard and, unless it is among `names`, its algorithm."""
    if wanted is None:
        return None, None
    roles = {column.name: column.role for column in dataset.summary.columns}
    column, tested = next(iter(matching(wanted, roles)), None), _tested_marks(dataset, splits)
    if wanted in names:
        if column:
            raise InputError(f"The champion {quoted(wanted)} is both a column and an algorithm. Rename the algorithm.")
        return wanted, None
    if CHAMPION in names:
        raise InputError(f"The name {quoted(CHAMPION)} is taken by --champion. Rename that algorithm.")
    if is_model(wanted):
        algorithm = from_model(wanted, dataset, tracking_uri, tested)
    elif column and roles[column] in ("feature", "target"):
        raise InputError(
            f"The study has already used {quoted(column)} as {roles[column]}. Run a new one with this champion."
        )
    elif column:
        algorithm = from_column(column, dataset)
    else:
        raise InputError(
            f"The champion {quoted(wanted)} is no column, no algorithm here, and no model such as models:/NAME/3. "
            f"{suggestion(wanted, [*dataset.frame.columns, *names])}"
        )
    _require_usable(algorithm.model, dataset, tested)
    return CHAMPION, algorithm


def from_column(name: str, dataset: Dataset) -> Algorithm:
    return champion_algorithm(name, known_from(dataset.frame[name], dataset.rows, f"The champion {quoted(name)}"))


def from_model(uri: str, dataset: Dataset, tracking_uri: str | None, tested: np.ndarray | None = None) -> Algorithm:
    """Runs the model's code. With `tested`, one that is known to have learnt from those rows is refused."""
    with open_tracker(tracking_uri) as tracker:
        model = tracker.load_model(uri)
    if tested is not None:
        _refuse_unfair_edge(model, dataset, tested, tracking_uri)
    return champion_algorithm(model.uri, _predictions_of(model, dataset))


def _refuse_unfair_edge(model: LoadedModel, dataset: Dataset, tested: np.ndarray, tracking_uri: str | None) -> None:
    trained = _rows_trained_on(model, dataset, tracking_uri)
    if trained is not None and (seen := int((trained & tested).sum())):
        raise InputError(
            f"The champion {model.uri} was trained on {counted(seen, 'row')} that would test it here, as the seal of "
            f"study {model.metadata['study']} shows, so it would have an unfair edge. Use rows that came after it was "
            f"trained, or make its algorithm, {quoted(model.metadata['algorithm'])}, one of this study's and name that "
            "as the --champion."
        )


def _rows_trained_on(model: LoadedModel, dataset: Dataset, tracking_uri: str | None) -> np.ndarray | None:
    """A record has hashes of whole columns, so its table is recognised if this one is it, or begins or ends with it."""
    if not (plan := _plan_behind(model, tracking_uri)):
        return None
    theirs, size = plan.info.data, dataset.summary.n_rows
    used = {column.name: column.sha256 for column in theirs.columns if column.role in ("feature", "target")}
    names = [name for name in used if name in dataset.frame]
    if theirs.n_rows > size or len(names) < 2:
        return None
    for start in {0, size - theirs.n_rows}:
        found = column_hashes(dataset.frame[names].iloc[start : start + theirs.n_rows])
        if sum(found[name] == used[name] for name in names) >= max(2, len(names) / 2):
            trained = np.zeros(len(dataset.frame), dtype=bool)
            trained[start + plan.rows.order] = True
            return trained
    return None


def _plan_behind(model: LoadedModel, tracking_uri: str | None) -> Plan | None:
    if not {"study", "seal", "algorithm"} <= model.metadata.keys():
        return None
    try:
        with open_study(str(model.metadata["study"]), tracking_uri) as stored:
            return stored.record.plan if stored.record.seal == model.metadata["seal"] else None
    except HarnessError:  # its study is in another store, or was purged
        return None


def _predictions_of(model: LoadedModel, dataset: Dataset) -> FixedPredictions:
    rows, owner = dataset.rows, f"The champion {model.uri}"
    inputs = _inputs_for(model.input_names or list(dataset.summary.feature_kinds), dataset, owner)
    try:
        with caught_warnings():
            made = np.asarray(model.predict(inputs)).reshape(len(inputs), -1)
            chances = model.probabilities(inputs) if rows.classes else None
    except Exception as error:
        raise InputError(f"{owner} cannot predict these rows ({shorten(str(error), 400)}).{model.remedy}") from error
    if made.shape[1] != 1:
        raise InputError(
            f"{owner} gives {made.shape[1]} values a row. Put the one to judge in a column, and name that."
        )
    known = known_from(pd.Series(made[:, 0]), rows, owner)
    places = [] if chances is None else [class_place(label, rows) for label in chances.columns]
    if chances is None or None in places or not known.has_labels:
        return known
    probabilities = np.zeros((len(inputs), len(rows.classes)))
    probabilities[:, np.array(places)] = chances.to_numpy()
    return FixedPredictions(Prediction(known.prediction.values, probabilities), known.is_given, has_labels=True)


def _inputs_for(names: Sequence[str], dataset: Dataset, owner: str) -> pd.DataFrame:
    if absent := [name for name in names if name not in dataset.frame or name == dataset.summary.target]:
        raise InputError(f"{owner} needs {listing(absent)}, which this table cannot give it. Add the columns.")
    return pd.DataFrame({name: dataset.given.columns.get(name, dataset.frame[name]) for name in names})


def _require_usable(known: FixedPredictions, dataset: Dataset, tested: np.ndarray) -> None:
    rows = dataset.rows
    if len(lacking := np.flatnonzero(tested & ~known.is_given)):
        raise InputError(
            f"The champion has no prediction for {counted(len(lacking), 'tested row')}, first at row position "
            f"{lacking[0]}. Fill them in or remove them, so that all are judged on the same rows."
        )
    if known.has_labels or rows.positive is None:
        return
    scores, is_positive = positive_scores(known.prediction, rows.positive), rows.actual == rows.positive
    assert scores is not None
    sides = scores[tested & is_positive], scores[tested & ~is_positive]
    if all(map(len, sides)) and stats.mannwhitneyu(*sides, alternative="less").pvalue < _BACKWARDS:
        raise InputError(
            f"The champion's scores are lower for {quoted(rows.classes[rows.positive])}, the positive class, so any "
            "challenger would win. Reverse the scores, or name the other class with --positive."
        )


def _tested_marks(dataset: Dataset, splits: Sequence[Split]) -> np.ndarray:
    marks = np.zeros(len(dataset.frame), dtype=bool)
    marks[dataset.rows.final_test] = True
    for split in splits:
        marks[split.test] = True
    return marks
