"""How a study turns scores into labels, where that is not left to each algorithm."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tracked_harness.algorithms.nested.decision_rule import DecisionRule
from tracked_harness.data.rows import Rows
from tracked_harness.errors import InputError
from tracked_harness.scoring.costs import with_cheapest_labels
from tracked_harness.scoring.metric import CostMatrix, Metric
from tracked_harness.scoring.prediction import Prediction
from tracked_harness.scoring.thresholds import cut_at
from tracked_harness.spec import Spec

TUNING_FOLDS = 3


@dataclass(frozen=True, eq=False)
class Labelling:
    metric: Metric | None = None  # the first metric of labels, on which a threshold is tuned
    fixed: float | None = None
    tunes: bool = False
    costs: CostMatrix | None = None

    @classmethod
    def of(cls, spec: Spec, metrics: Sequence[Metric], rows: Rows) -> "Labelling":
        of_labels = (metric for metric in metrics if metric.needs == "values" and not metric.scorer_code)
        metric, costs = next(of_labels, None), metrics[0].costs
        fixed = spec.threshold if isinstance(spec.threshold, float) else None
        is_wanted = spec.threshold is not None or costs is not None
        return cls(metric, fixed, is_wanted and fixed is None and rows.positive is not None, costs)

    @property
    def is_set(self) -> bool:
        return self.tunes or self.fixed is not None or self.costs is not None

    @property
    def summary(self) -> str:
        """Equal for studies whose labels were set alike."""
        parts = [f"costs {self.costs}"] if self.costs else []
        if self.tunes and self.metric:
            parts.append(f"tuned on {self.metric.name}")
        if self.fixed is not None:
            parts.append(f"at {self.fixed!r}")
        return ", ".join(parts) or "none"

    def applied(self, prediction: Prediction, threshold: float | None, rows: Rows) -> Prediction:
        if threshold is not None and rows.positive is not None:
            return cut_at(prediction, threshold, rows.positive)
        return with_cheapest_labels(prediction, self.costs) if self.costs and rows.positive is None else prediction

    def around(self, model: Any, threshold: float | None, rows: Rows) -> Any:
        """The fitted model, made to give the labels that `applied` does."""
        by_cost = self.costs and rows.positive is None and hasattr(model, "predict_proba")
        if threshold is None and not by_cost:
            return model
        return DecisionRule(model, list(rows.classes), rows.positive, threshold, self.costs)

    def require_possible(self, spec: Spec, rows: Rows) -> None:
        if spec.threshold is not None and rows.positive is None:
            remedy = "With more classes, --cost decides by the least expected cost." if rows.classes else ""
            raise InputError(f"--threshold is for a target with two classes. Leave it out. {remedy}".strip())
        if spec.threshold is not None and self.metric is None:
            raise InputError("--threshold changes labels, and no metric here uses them. Add one, as in -m f1.")
