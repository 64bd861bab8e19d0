"""A model that was loaded from a store."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import sklearn


@dataclass(frozen=True)
class LoadedModel:
    predict: Callable[[pd.DataFrame], Any]  # as MLflow would serve it
    estimator: Any  # the library's own object, or None for a flavour that has none
    metadata: Mapping[str, Any]  # one of ours has its study, seal and algorithm here
    uri: str  # with any alias replaced by the version that it names now
    input_names: Sequence[str] = ()  # empty if it does not say
    sklearn_version: str | None = None  # that saved it

    @property
    def remedy(self) -> str:
        """For a failure to predict, if another version of scikit-learn may be the cause."""
        if self.sklearn_version in (None, sklearn.__version__):
            return ""
        return (
            f" It was saved with scikit-learn {self.sklearn_version}, and this is {sklearn.__version__}: "
            "install the packages in its requirements.txt."
        )

    def probabilities(self, rows: pd.DataFrame) -> pd.DataFrame | None:
        """A column for each class that it knows."""
        if not hasattr(self.estimator, "predict_proba"):
            return None
        return pd.DataFrame(self.estimator.predict_proba(rows), rows.index, self.estimator.classes_)
