"""Gets predictions out of a fitted model, checks them, and lines them up with the study's classes."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.pipeline import Pipeline

from tracked_harness.data.rows import Rows
from tracked_harness.scoring.prediction import Prediction
from tracked_harness.text import counted

# Slow to ask twice, and their label is by definition the likeliest class.
_PREDICTS_LIKELIEST = (RandomForestClassifier, ExtraTreesClassifier, HistGradientBoostingClassifier)


class BadPredictions(ValueError):
    pass


def predict(model: Any, inputs: Any, count: int, rows: Rows) -> Prediction:
    while type(model) is Pipeline:
        for _, step in model.steps[:-1]:  # a slice would take a last step that learns nothing for an unfitted one
            inputs = inputs if step in (None, "passthrough") else step.transform(inputs)
        model = model[-1]
    if not rows.classes or not hasattr(model, "classes_"):
        return Prediction(checked_values(model.predict(inputs), count, rows))
    seen = checked_values(model.classes_, len(model.classes_), rows)
    probabilities = decision = given = None
    if hasattr(model, "predict_proba"):
        scores = _finite(given := np.asarray(model.predict_proba(inputs)), (count, len(seen)), "probabilities")
        if (shares := _as_shares(scores)) is not None:
            probabilities = np.zeros((count, len(rows.classes)))
            probabilities[:, seen] = shares
        elif len(rows.classes) == len(seen) == 2:
            decision = scores[:, 1] if seen[1] else -scores[:, 1]
    if probabilities is not None and type(model) in _PREDICTS_LIKELIEST:
        return Prediction(probabilities.argmax(axis=1).astype(np.int32), probabilities)
    # Probabilities round to 0 and 1 at the ends, where the decision function still ranks.
    if hasattr(model, "decision_function") and len(rows.classes) == len(seen) == 2:
        decision = _finite(np.ravel(model.decision_function(inputs)), (count,), "decision values")
        decision = decision if seen[1] else -decision
    is_float32 = given is not None and given.dtype == np.float32
    return Prediction(checked_values(model.predict(inputs), count, rows), probabilities, decision, is_float32)


def gives_probabilities(model: Any) -> bool:
    """By its own account."""
    return hasattr(model, "predict_proba") and hasattr(model, "classes_")


def _as_shares(given: np.ndarray) -> np.ndarray | None:
    """One-against-all models give each class a probability of its own. Unscaled, high ones would flatter log loss."""
    totals = given.sum(axis=1, keepdims=True)
    if given.min() >= -1e-6 and np.abs(totals - 1).max() <= 1e-3:
        return given
    if given.shape[1] > 2 and given.min() >= 0 and given.max() <= 1 and totals.min() > 0:
        warnings.warn("Its probabilities do not add up to 1, so they were scaled to do so.", stacklevel=1)
        return given / totals
    warnings.warn("What its predict_proba gives is negative or does not add up to 1: no probabilities.", stacklevel=1)
    return None


def _finite(given: Any, shape: tuple[int, ...], what: str) -> np.ndarray:
    values = np.array(given, dtype=float)
    if values.shape != shape:
        raise BadPredictions(f"it returned {what} of shape {values.shape}, not {shape}")
    if not np.isfinite(values).all():
        raise BadPredictions(f"it returned NaN or infinite {what}")
    return values


def checked_values(given: Any, count: int, rows: Rows) -> np.ndarray:
    if given is None or np.isscalar(given):
        raise BadPredictions(f"it returned {type(given).__name__}, not one prediction for each test row")
    values = np.asarray(given) if hasattr(given, "__array__") else np.array(list(given), dtype=object)
    values = values[:, 0] if values.ndim == 2 and values.shape[1] == 1 else values
    if values.shape != (count,):
        raise BadPredictions(f"it returned {counted(values.size, 'prediction')} for {counted(count, 'test row')}")
    if pd.isna(values).any():
        raise BadPredictions("it returned NaN or None as a prediction")
    if not rows.classes:
        return _finite(values, (count,), "predictions")
    codes, labels = pd.factorize(values)
    place = {label: position for position, label in enumerate(rows.classes)}
    if any(label not in place for label in labels):
        raise BadPredictions("it returned a prediction that is not one of the target's classes")
    return np.array([place[label] for label in labels], dtype=np.int32)[codes]
