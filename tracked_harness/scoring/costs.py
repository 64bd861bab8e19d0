"""What each mistake costs, as a matrix and as the metric `cost`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tracked_harness.data.rows import Answers, Rows
from tracked_harness.errors import InputError, suggestion
from tracked_harness.scoring.built_in.sums import mean_of
from tracked_harness.scoring.metric import CostMatrix, Metric
from tracked_harness.scoring.prediction import Prediction
from tracked_harness.text import listing, quoted

COST = "cost"
_OTHER = "other"


def cost_matrix(costs: Mapping[str, float] | Sequence[Sequence[float]], rows: Rows) -> CostMatrix:
    """A row for each actual class, and a column for each predicted one."""
    size = len(rows.classes)
    if not size:
        raise InputError("--cost prices wrong classes, and this is regression. Leave it out, or set --task.")
    if isinstance(costs, Mapping):
        matrix = _from_names(costs, rows)
    elif len(costs) == size and all(len(row) == size for row in costs):
        matrix = np.array(costs, dtype=float)
    else:
        raise InputError(
            f"A cost matrix needs a row and a column for each class, in the order {listing(rows.classes)}."
        )
    if (matrix == matrix[:, :1]).all():
        raise InputError("With these costs, no prediction is dearer than another. Give the mistakes a cost.")
    return tuple(map(tuple, matrix.tolist()))


def _from_names(costs: Mapping[str, float], rows: Rows) -> np.ndarray:
    places = list(enumerate(rows.classes))
    cells = {f"{actual}:{made}": (row, column) for row, actual in places for column, made in places}
    if (yes := rows.positive) is not None:
        cells = {"fn": (yes, 1 - yes), "fp": (1 - yes, yes), "tp": (yes, yes), "tn": (1 - yes, 1 - yes)} | cells
    by_folded = {name.casefold(): cell for name, cell in cells.items()}
    matrix = np.full((len(places), len(places)), np.nan)
    for name, cost in costs.items():
        if name == _OTHER:
            continue
        if (cell := cells.get(name) or by_folded.get(name.strip().casefold())) is None:
            raise InputError(f"Unknown cost {quoted(name)}. {suggestion(name, [*cells, _OTHER])}")
        if not np.isnan(matrix[cell]):
            raise InputError(f"The cost {quoted(name)} is given twice, under two names. Remove one.")
        matrix[cell] = cost
    np.fill_diagonal(matrix, np.nan_to_num(matrix.diagonal()))
    first_names = {cell: name for name, cell in reversed(cells.items())}
    if _OTHER not in costs and (
        lacking := sorted(name for cell, name in first_names.items() if np.isnan(matrix[cell]))
    ):
        raise InputError(
            f"No cost is given for {listing(lacking)}. Give each, as in --cost {lacking[0]}=1, or give all the "
            f"remaining mistakes one with --cost {_OTHER}=1."
        )
    return np.nan_to_num(matrix, nan=costs.get(_OTHER, 0))


def cost_metric(costs: CostMatrix) -> Metric:
    matrix = np.array(costs)

    def cost_of_each_row(answers: Answers, prediction: Prediction) -> np.ndarray:
        return matrix[answers.actual, prediction.values]

    bounds = (float(matrix.min()), float(matrix.max()))
    return mean_of(COST, cost_of_each_row, greater_is_better=False, task="classification", bounds=bounds, costs=costs)


def with_cheapest_labels(prediction: Prediction, costs: CostMatrix) -> Prediction:
    """Each row gets the class with the least expected cost, if there are probabilities to expect it from."""
    if prediction.probabilities is None:
        return prediction
    return replace(prediction, values=(prediction.probabilities @ np.array(costs)).argmin(axis=1).astype(np.int32))
