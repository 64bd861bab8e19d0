"""What MLflow calls to load a saved model as a Python function. The model carries this file."""

from typing import Any

import mlflow.sklearn
import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

from tracked_harness.models.columns import BadRows

OUTPUT, LABELS, PROBABILITIES = "output", "labels", "probabilities"


class BadRequest(MlflowException, ValueError):
    """A model server shows the message only of MLflow's own exceptions."""


def _load_pyfunc(path: str) -> "Predictor":
    return Predictor(mlflow.sklearn.load_model(path))


class Predictor:
    def __init__(self, model: Any) -> None:
        self._model = model

    def get_raw_model(self) -> Any:
        return self._model

    def predict(self, data: Any, params: dict[str, Any] | None = None) -> np.ndarray | pd.DataFrame:
        output = (params or {}).get(OUTPUT, LABELS)
        if output not in (LABELS, PROBABILITIES):
            raise BadRequest.invalid_parameter_value(f"{OUTPUT} is {LABELS!r} or {PROBABILITIES!r}, not {output!r}.")
        if output == PROBABILITIES and not hasattr(self._model, "predict_proba"):
            raise BadRequest.invalid_parameter_value(f"This model gives no probabilities. Leave out {OUTPUT}.")
        try:
            if output == LABELS:
                return np.ravel(self._model.predict(data))
            chances = self._model.predict_proba(data)
        except BadRows as error:
            raise BadRequest.invalid_parameter_value(str(error)) from None
        index = data.index if isinstance(data, pd.DataFrame) else None
        return pd.DataFrame(chances, index, [str(label) for label in self._model.classes_])
