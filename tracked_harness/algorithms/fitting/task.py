"""The table, the target and the rules that all of a study's fits share."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tracked_harness.algorithms.adapting.view import View
from tracked_harness.algorithms.candidate import Candidate
from tracked_harness.algorithms.nested.labelling import Labelling
from tracked_harness.data.given import Given
from tracked_harness.data.rows import Rows
from tracked_harness.scoring.metric import Metric
from tracked_harness.text import shorten, without_secrets


@dataclass(frozen=True, eq=False)
class LearningTask:
    """All that a worker needs to fit anything, sent to it once."""

    features: pd.DataFrame
    layout: str
    rows: Rows
    metric: Metric
    seed: int
    gap: int = 0
    scorers: tuple[Metric, ...] = ()  # the metrics that need the fitted estimator
    given: Given = field(default_factory=Given)
    columns: tuple[str, ...] = ()  # all of the table's, in order
    tuning: dict[str, Metric] = field(default_factory=dict)  # by algorithm, what its search optimises
    labelling: Labelling = field(default_factory=Labelling)
    _views: dict[Any, View] = field(default_factory=dict, init=False)

    def view(self, info: Candidate) -> View:
        if (key := (info.handling.as_given, info.handling.blanked, info.variant.features)) not in self._views:
            self._views[key] = View.of(info, self.features, self.layout, self.given, self.columns)
        return self._views[key]

    @cached_property
    def for_inner_fits(self) -> "LearningTask":
        return replace(self, scorers=(), labelling=Labelling())

    def labels(self, positions: np.ndarray) -> np.ndarray:
        return self.rows.labels(self.rows.actual[positions])

    @cached_property
    def _text_cells(self) -> set[str]:
        columns = self.features.select_dtypes(exclude=["number", "bool", "datetime"])
        own = [values for values in self.given.columns.values() if values.dtype.kind == "O"]
        every = [*own, *(values for _, values in columns.items())]
        return {str(cell) for values in every for cell in values.dropna().unique()}

    def for_the_record(self, kind: type, message: object, secrets: frozenset[str]) -> str:
        """One line, without the secrets and the feature values that libraries quote in their messages."""
        text = re.sub(r"array=\[.*", "…", " ".join(without_secrets(str(message), secrets).split()))
        text = re.sub(r"(['\"])(.*?)\1", lambda quote: "'…'" if quote[2] in self._text_cells else quote[0], text)
        return shorten(f"{kind.__name__}: {text}", 400)
