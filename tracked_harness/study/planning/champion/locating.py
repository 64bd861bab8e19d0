"""Finds the champion that a study names: a column, a model in the registry, or one of its own algorithms."""

from collections.abc import Collection, Sequence
from itertools import combinations, islice

import numpy as np
import pandas as pd

from tracked_harness.algorithms.algorithm import Algorithm
from tracked_harness.algorithms.champion import (
    CHAMPION,
    ChampionOutput,
    ChampionReading,
    champion_algorithm,
    fixed_predictions,
    is_model,
)
from tracked_harness.data.dataset import Dataset
from tracked_harness.data.reading.names import find_column, matching
from tracked_harness.errors import HarnessError, InputError, suggestion
from tracked_harness.models.column_profiles import changed_columns
from tracked_harness.models.loaded import LoadedModel
from tracked_harness.models.training_rows import rows_trained_on
from tracked_harness.record.plan import Plan
from tracked_harness.resampling.splits import Split
from tracked_harness.spec import Spec
from tracked_harness.study.planning.champion.reading import is_clear_gain, settled_reading
from tracked_harness.study.reopening.stored import open_study
from tracked_harness.text import counted, listing, quoted, shorten
from tracked_harness.tracking import open_tracker

_MOST_SWAPS, _ROWS_FOR_SWAPS = 300, 500


StoredChampion = tuple[LoadedModel | None, Plan | None]


def load_champion(wanted: str | None, tracking_uri: str | None) -> StoredChampion:
    """The model, if the champion is one, and the plan of its study, if it is ours."""
    model = _loaded(wanted, tracking_uri) if wanted and is_model(wanted) else None
    return model, plan_behind(model, tracking_uri) if model else None


def find_champion(
    wanted: str | None,
    spec: Spec,
    dataset: Dataset,
    names: Collection[str],
    splits: Sequence[Split],
    stored: StoredChampion,
) -> tuple[str | None, Algorithm | None]:
    """Its name on the leaderboard and, unless it is among `names`, its algorithm."""
    if spec.champion_codes and (wanted is None or wanted in names):
        raise InputError("--champion-code is for a --champion that is a column or a stored model. Leave it out.")
    if spec.champion_columns and not is_model(wanted or ""):
        raise InputError("--champion-column is for a --champion that is a stored model. Leave it out.")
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
    columns = tuple(find_column(name, list(roles), dataset.summary.source) for name in spec.champion_columns)
    model, its_plan = stored
    if model:
        _refuse_unfair_edge(model, its_plan, dataset, tested)
        _refuse_recoding(model, its_plan, dataset, spec.keep)
        source, output = model.uri, _output_of(model, _inputs_for(model, dataset, columns), dataset)
    elif column and roles[column] in ("feature", "target"):
        raise InputError(
            f"The study has already used {quoted(column)} as {roles[column]}. Run a new one with this champion."
        )
    elif column:
        source, output = column, _output_in(column, dataset)
    else:
        raise InputError(
            f"The champion {quoted(wanted)} is no column, no algorithm here, and no model such as models:/NAME/3. "
            f"{suggestion(wanted, [*dataset.frame.columns, *names])}"
        )
    if len(lacking := np.flatnonzero(tested & output.values.isna().to_numpy())):
        raise InputError(
            f"The champion has no prediction for {counted(len(lacking), 'tested row')}, first at row position "
            f"{lacking[0]}. Fill them in or remove them, so that all are judged on the same rows."
        )
    reading = settled_reading(output, dataset.rows, ChampionReading(spec.champion_codes, columns), is_model(wanted))
    if model and not (columns or model.input_names or dataset.summary.feature_places):
        _refuse_other_order(model, dataset, reading)
    return CHAMPION, champion_algorithm(source, output, dataset.rows, reading)


def as_recorded(source: str, reading: ChampionReading, dataset: Dataset, tracking_uri: str | None) -> Algorithm:
    """Runs the code of a stored model."""
    if not is_model(source):
        return champion_algorithm(source, _output_in(source, dataset), dataset.rows, reading)
    model = _loaded(source, tracking_uri)
    output = _output_of(model, _inputs_for(model, dataset, reading.columns), dataset)
    return champion_algorithm(source, output, dataset.rows, reading)


def _loaded(uri: str, tracking_uri: str | None) -> LoadedModel:
    with open_tracker(tracking_uri) as tracker:
        return tracker.load_model(uri)


def _refuse_unfair_edge(model: LoadedModel, plan: Plan | None, dataset: Dataset, tested: np.ndarray) -> None:
    if plan and (seen := int(rows_trained_on(model.training_rows, plan, dataset, tested).sum())):
        later = "later rows, or name the column of dates with --time, so that only those are tested"
        later = later if dataset.rows.time is None else "only rows that it has not seen, with a later --test-from"
        raise InputError(
            f"The champion {model.uri} was trained on {counted(seen, 'row')} that would test it here, as the seal of "
            f"study {model.metadata['study']} shows, so it would have an unfair edge. Use {later}. Or make "
            "its algorithm, "
            f"{quoted(model.metadata['algorithm'])}, one of this study's, and name that as the --champion."
        )


def _refuse_recoding(model: LoadedModel, plan: Plan | None, dataset: Dataset, kept: Sequence[str]) -> None:
    for name, change in changed_columns(model.training_rows, dataset, plan.info.token) if plan else ():
        if name not in dataset.named(kept):
            raise InputError(
                f"{quoted(name)} has {change} than the champion {model.uri} learnt, so it could lose for that alone. "
                f"Give the column as it was. If production gets it this way too, pass --keep {quoted(name)}."
            )


def plan_behind(model: LoadedModel, tracking_uri: str | None) -> Plan | None:
    if not {"study", "seal", "algorithm"} <= model.metadata.keys():
        return None
    try:
        with open_study(str(model.metadata["study"]), tracking_uri) as stored:
            return stored.record.plan if stored.record.seal == model.metadata["seal"] else None
    except HarnessError:  # its study is in another store, or was purged
        return None


def _output_in(column: str, dataset: Dataset) -> ChampionOutput:
    return ChampionOutput(f"The champion {quoted(column)}", dataset.frame[column])


def _inputs_for(model: LoadedModel, dataset: Dataset, columns: Sequence[str]) -> pd.DataFrame:
    """Under the model's own names for them, and in its order."""
    offered = [name for name in dataset.frame if name != dataset.summary.target]
    columns = columns or model.columns_among(offered) or list(dataset.summary.feature_kinds)
    names = model.input_names or columns
    if (absent := [name for name in columns if name not in offered]) or len(names) != len(columns):
        raise InputError(
            f"The champion {model.uri} needs {listing(absent or names)}, which this table cannot give it. Add the "
            "columns, or name the one for each of its inputs, in its order, with --champion-column."
        )
    values = (dataset.given.columns.get(column, dataset.frame[column]) for column in columns)
    return pd.DataFrame(dict(zip(names, values, strict=True)))


def _output_of(model: LoadedModel, inputs: pd.DataFrame, dataset: Dataset) -> ChampionOutput:
    rows, owner = dataset.rows, f"The champion {model.uri}"
    try:
        with model.running():
            inputs = model.in_own_types(inputs)
            answer = model.predict(inputs)
            made = np.asarray(answer).reshape(len(inputs), -1)
            probabilities = model.probabilities(inputs) if rows.classes else None
    except Exception as error:
        raise InputError(f"{owner} cannot predict these rows ({shorten(str(error), 400)}).{model.remedy}") from error
    if made.shape[1] == 1:
        is_a_label = probabilities is None or np.isin(made[:, 0], probabilities.columns).all()
        return ChampionOutput(owner, pd.Series(made[:, 0]), probabilities if is_a_label else None)
    if not (rows.classes and made.dtype.kind == "f" and made.min() >= 0 and np.allclose(made.sum(axis=1), 1, 1e-3)):
        raise InputError(
            f"{owner} gives {made.shape[1]} values a row. Put the one to judge in a column, and name that."
        )
    served = pd.DataFrame(made, columns=getattr(answer if probabilities is None else probabilities, "columns", None))
    return ChampionOutput(owner, served.idxmax(axis=1), served, has_labels=False)


def _refuse_other_order(model: LoadedModel, dataset: Dataset, reading: ChampionReading) -> None:
    """A model that names no inputs gets the table's order. That is wrong if it does better with two of them swapped."""
    rows = dataset.rows
    sample = rows.order[:: 1 + len(rows.order) // _ROWS_FOR_SWAPS]
    inputs, actual = _inputs_for(model, dataset, ()).take(sample), rows.actual[sample]

    def losses(table: pd.DataFrame) -> np.ndarray:
        made = fixed_predictions(_output_of(model, table, dataset), rows, reading).prediction
        if made.probabilities is not None:
            return 1 - made.probabilities[np.arange(len(actual)), actual]
        return (made.values != actual).astype(float) if rows.classes else np.abs(made.values - actual)

    as_given = losses(inputs)
    for first, second in islice(combinations(inputs.select_dtypes("number"), 2), _MOST_SWAPS):
        if is_clear_gain(as_given - losses(inputs.assign(**{first: inputs[second], second: inputs[first]})), 1e-4):
            raise InputError(
                f"The champion {model.uri} does not name its inputs, and does better with {quoted(first)} and "
                f"{quoted(second)} swapped. Name each column that it takes, in its order, with --champion-column."
            )


def _tested_marks(dataset: Dataset, splits: Sequence[Split]) -> np.ndarray:
    marks = np.zeros(len(dataset.frame), dtype=bool)
    marks[dataset.rows.final_test] = True
    for split in splits:
        marks[split.test] = True
    return marks
