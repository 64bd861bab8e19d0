"""The rows that came after a champion's, which alone can test it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tracked_harness.data.dataset import Dataset
from tracked_harness.data.rows import Rows
from tracked_harness.errors import InputError
from tracked_harness.models.loaded import LoadedModel
from tracked_harness.models.training_rows import rows_trained_on
from tracked_harness.record.index import ALL_ROWS
from tracked_harness.record.plan import Plan
from tracked_harness.spec import Spec
from tracked_harness.text import counted, quoted

_FEWEST_ROWS, _FEWEST_OF_A_CLASS = 30, 5


@dataclass(frozen=True, eq=False)
class NewRows:
    marks: np.ndarray  # for each row of the table
    since: str  # in words

    def among(self, rows: Rows) -> np.ndarray:
        return rows.order[self.marks[rows.order]]

    def require_enough(self, rows: Rows) -> None:
        new = self.among(rows)
        if len(new) < _FEWEST_ROWS:
            lack = f"{counted(len(new), 'row')} came {self.since}, and a test needs {_FEWEST_ROWS}"
        elif rows.classes and (second := np.sort(np.bincount(rows.actual[new], minlength=2))[-2]) < _FEWEST_OF_A_CLASS:
            lack = f"the rarer class has {counted(second, 'row')} {self.since}, and a test needs {_FEWEST_OF_A_CLASS}"
        else:
            return
        raise InputError(f"Not yet: {lack}. Run it again when more have arrived.")


def find_new_rows(
    spec: Spec, dataset: Dataset, column: str | None, champion: LoadedModel | None, its_plan: Plan | None
) -> NewRows | None:
    """None where every row may be tested. `column` is the time's."""
    rows = dataset.rows
    if rows.time is None or column is None:
        if spec.test_from:
            raise InputError("--test-from needs to know the order of the rows. Name the column with --time.")
        return None
    times = dataset.frame[column]
    if spec.test_from:
        if (opening := _as_time(spec.test_from, times)) is None:
            raise InputError(f"--test-from takes a value like {quoted(times.max())}, as {quoted(column)} has them.")
        new = NewRows((times >= opening).to_numpy(bool), f"from {spec.test_from} on")
        if new.marks[rows.order].all():
            raise InputError(f"No row comes before --test-from {spec.test_from}, so there is nothing to train on.")
        return new
    if champion is None or its_plan is None:
        return None
    seen = rows_trained_on(champion.training_rows, its_plan, dataset, np.ones(len(times), dtype=bool))
    old = rows.time <= rows.time[seen].max(initial=-1)
    # Its own dates are exact, where a row may match by chance or have been corrected since.
    if its_plan.info.times and its_plan.info.data.columns_with("time") == [column]:
        used = np.r_[its_plan.rows.order, its_plan.rows.final_test if champion.metadata.get(ALL_ROWS) else []]
        if (end := _as_time(its_plan.period(used.astype(int))[1], times)) is not None:
            old = ((times.dt.floor("s") if times.dtype.kind == "M" else times) <= end).to_numpy(bool)
    if not old[rows.order].any():
        return None
    return NewRows(~old, f"after {str(times[old].max()).removesuffix(' 00:00:00')}, where the champion's training ends")


def _as_time(text: str, times: pd.Series) -> pd.Timestamp | float | None:
    """Times with a zone have been read as UTC."""
    try:
        if times.dtype.kind != "M":
            return float(text) if times.dtype.kind in "iuf" else None
        moment = pd.to_datetime(text, format="ISO8601")
    except ValueError:
        return None
    return moment.tz_convert(None) if moment.tz else moment
