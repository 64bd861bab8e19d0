"""The built-in metrics. They equal scikit-learn's, without its input checks on every call."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tracked_harness.data.rows import Rows
from tracked_harness.metrics.base import Metric, Prediction

_EPSILON = np.finfo(float).eps
_RANK_BINS = 128
RowScores = Callable[[np.ndarray, Prediction, Rows], np.ndarray]


def _sums(unit: np.ndarray, count: int, *columns: np.ndarray | None) -> np.ndarray:
    return np.column_stack([np.bincount(unit, column, count) for column in columns]).astype(float)


def _mean_of(name: str, per_row: RowScores, **traits: Any) -> Metric:
    return Metric(
        name=name,
        per_row=per_row,
        tally=lambda actual, prediction, rows, unit, count: _sums(unit, count, per_row(actual, prediction, rows), None),
        finish=lambda sums, rows: sums[:, 0] / sums[:, 1],
        **traits,
    )


def _squared_error(actual: np.ndarray, prediction: Prediction, rows: Rows) -> np.ndarray:
    return (actual - prediction.values) ** 2


def _chance_of_actual(actual: np.ndarray, prediction: Prediction) -> np.ndarray:
    assert prediction.probabilities is not None
    return prediction.probabilities[np.arange(len(actual)), actual]


def _log_loss(actual: np.ndarray, prediction: Prediction, rows: Rows) -> np.ndarray:
    return -np.log(np.clip(_chance_of_actual(actual, prediction), _EPSILON, 1 - _EPSILON))


def _brier(actual: np.ndarray, prediction: Prediction, rows: Rows) -> np.ndarray:
    total = np.square(np.asarray(prediction.probabilities)).sum(axis=1) - 2 * _chance_of_actual(actual, prediction) + 1
    return total / 2 if len(rows.classes) == 2 else total


def _tally_r2(actual: np.ndarray, prediction: Prediction, rows: Rows, unit: np.ndarray, count: int) -> np.ndarray:
    centred = actual - actual.mean()  # keeps the digits of a target with a large offset
    return _sums(unit, count, _squared_error(actual, prediction, rows), centred, centred**2, None)


def _tally_classes(actual: np.ndarray, prediction: Prediction, rows: Rows, unit: np.ndarray, count: int) -> np.ndarray:
    """For each class: rows that are right, rows that have it, rows that are given it."""
    size = len(rows.classes)
    having, given = unit * size + actual, unit * size + prediction.values
    cells = (having[actual == prediction.values], having, given)
    return np.hstack([np.bincount(cell, minlength=count * size).reshape(count, size) for cell in cells]).astype(float)


def _from_counts(name: str, finish: Callable[..., np.ndarray], **traits: Any) -> Metric:
    return Metric(
        name=name,
        greater_is_better=True,
        task="classification",
        tally=_tally_classes,
        finish=lambda sums, rows: finish(*np.split(sums, 3, axis=1), rows),
        **{"bounds": (0, 1), **traits},
    )


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)


def _per_class(name: str, formula: Callable[..., np.ndarray], macro: bool) -> Metric:
    def finish(right: np.ndarray, having: np.ndarray, given: np.ndarray, rows: Rows) -> np.ndarray:
        values = formula(right, having, given)
        if rows.positive is None or macro:
            return values.sum(axis=1) / (having + given > 0).sum(axis=1)
        return np.where(having[:, rows.positive] > 0, values[:, rows.positive], np.nan)

    def is_defined(actual: np.ndarray, rows: Rows) -> bool:
        if rows.positive is None or macro:
            return _varies(actual, rows)
        return len(actual) > 1 and rows.positive in actual

    def trials(actual: np.ndarray, rows: Rows) -> float:
        return (
            _balanced_size(actual, rows) if rows.positive is None or macro else float(np.sum(actual == rows.positive))
        )

    return _from_counts(name, finish, is_defined=is_defined, trials=trials)


def _balanced_accuracy(right: np.ndarray, having: np.ndarray, given: np.ndarray, rows: Rows) -> np.ndarray:
    present = (having > 0).sum(axis=1)
    return np.where(present > 1, _ratio(right, having).sum(axis=1) / present, np.nan)


def _matthews(right: np.ndarray, having: np.ndarray, given: np.ndarray, rows: Rows) -> np.ndarray:
    total = having.sum(axis=1)
    spread = (total**2 - (having**2).sum(axis=1)) * (total**2 - (given**2).sum(axis=1))
    return _ratio(right.sum(axis=1) * total - (having * given).sum(axis=1), np.sqrt(np.maximum(spread, 0)))


def _varies(actual: np.ndarray, rows: Rows) -> bool:
    return bool(actual.min() < actual.max())


def _has_every_class(actual: np.ndarray, rows: Rows) -> bool:
    return bool(np.bincount(actual, minlength=len(rows.classes)).all())


def _balanced_size(actual: np.ndarray, rows: Rows) -> float:
    counts = np.unique(actual, return_counts=True)[1]
    return float(len(counts) ** 2 / (1 / counts).sum())


def rankings(actual: np.ndarray, prediction: Prediction, rows: Rows) -> list[tuple[np.ndarray, np.ndarray]]:
    """(has the class, score for it) for the positive class, or for each class against the rest."""
    if rows.positive is not None and prediction.decision is not None:
        return [(actual == rows.positive, prediction.decision if rows.positive else -prediction.decision)]
    assert prediction.probabilities is not None
    classes = range(len(rows.classes)) if rows.positive is None else [rows.positive]
    return [(actual == label, prediction.probabilities[:, label]) for label in classes]


def _from_ranking(name: str, area: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Metric:
    """`area` takes the counts of positive and negative rows at each score, lowest first."""

    def counts(hit: np.ndarray, level: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
        return np.bincount(level[hit], minlength=size), np.bincount(level[~hit], minlength=size)

    def exact(actual: np.ndarray, prediction: Prediction, rows: Rows) -> float:
        areas = []
        for hit, score in rankings(actual, prediction, rows):
            levels, level = np.unique(score, return_inverse=True)
            areas.append(area(*counts(hit, level, len(levels))))
        return float(np.mean(areas))

    def bins(rows: Rows) -> int:
        return _RANK_BINS if len(rows.classes) <= 10 else _RANK_BINS // 4

    def tally(actual: np.ndarray, prediction: Prediction, rows: Rows, unit: np.ndarray, count: int) -> np.ndarray:
        parts, size = [], bins(rows)
        for hit, score in rankings(actual, prediction, rows):
            # Half the edges follow each side, so that a rare class is not lumped into one bin.
            sides = [np.sort(side) for side in (score[hit], score[~hit]) if len(side)]
            edges = np.unique([side[np.arange(1, size // 2) * len(side) // (size // 2)] for side in sides])
            level = unit * size + np.searchsorted(edges, score, side="right")
            parts += [side.reshape(count, size) for side in counts(hit, level, count * size)]
        return np.hstack(parts).astype(float)

    def finish(sums: np.ndarray, rows: Rows) -> np.ndarray:
        sides = sums.reshape(len(sums), -1, 2, bins(rows))
        return area(sides[:, :, 0], sides[:, :, 1]).mean(axis=1)

    return Metric(
        name=name,
        greater_is_better=True,
        task="classification",
        needs="ranking",
        bounds=(0, 1),
        tally=tally,
        finish=finish,
        exact=exact,
        is_defined=_has_every_class,
        trials=lambda actual, rows: 2.0 * np.unique(actual, return_counts=True)[1].min(),
    )


def _roc_area(positive: np.ndarray, negative: np.ndarray) -> np.ndarray:
    beaten = negative.cumsum(axis=-1) - negative / 2
    return (positive * beaten).sum(axis=-1) / (positive.sum(axis=-1) * negative.sum(axis=-1))


def _precision_area(positive: np.ndarray, negative: np.ndarray) -> np.ndarray:
    positive, negative = positive[..., ::-1].astype(float), negative[..., ::-1]
    precision = _ratio(positive.cumsum(axis=-1), (positive + negative).cumsum(axis=-1))
    return (positive * precision).sum(axis=-1) / positive.sum(axis=-1)


_LOSS: dict[str, Any] = {"greater_is_better": False, "bounds": (0, np.inf)}
_MSE = _mean_of("mse", _squared_error, task="regression", **_LOSS)
_PER_CLASS = {
    "f1": lambda right, having, given: _ratio(2 * right, having + given),
    "precision": lambda right, having, given: _ratio(right, given),
    "recall": lambda right, having, given: _ratio(right, having),
}
_ALL = [
    _mean_of(
        "accuracy",
        lambda actual, prediction, rows: (actual == prediction.values).astype(float),
        greater_is_better=True,
        task="classification",
        bounds=(0, 1),
        trials=lambda actual, rows: len(actual),
    ),
    _from_counts("balanced_accuracy", _balanced_accuracy, is_defined=_varies, trials=_balanced_size),
    *(_per_class(name, formula, macro=False) for name, formula in _PER_CLASS.items()),
    *(_per_class(f"{name}_macro", formula, macro=True) for name, formula in _PER_CLASS.items()),
    _from_counts("mcc", _matthews, is_defined=_varies, bounds=(-1, 1)),
    _from_ranking("roc_auc", _roc_area),
    _from_ranking("average_precision", _precision_area),
    _mean_of("log_loss", _log_loss, task="classification", needs="probabilities", **_LOSS),
    _mean_of("brier", _brier, task="classification", needs="probabilities", **_LOSS),
    _MSE,
    _mean_of("mae", lambda actual, prediction, rows: np.abs(actual - prediction.values), task="regression", **_LOSS),
    Metric(
        name="rmse",
        task="regression",
        tally=_MSE.tally,
        finish=lambda sums, rows: np.sqrt(sums[:, 0] / sums[:, 1]),
        is_defined=lambda actual, rows: len(actual) > 1,  # the mean of one-row RMSEs would be the MAE
        **_LOSS,
    ),
    Metric(
        name="r2",
        greater_is_better=True,
        task="regression",
        bounds=(-np.inf, 1),
        tally=_tally_r2,
        finish=lambda sums, rows: 1 - sums[:, 0] / (sums[:, 2] - sums[:, 1] ** 2 / sums[:, 3]),
        is_defined=_varies,
    ),
]
BUILT_IN = {metric.name: metric for metric in _ALL}
