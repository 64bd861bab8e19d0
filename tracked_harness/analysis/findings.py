"""Findings about the scores."""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tracked_harness.algorithms.preparation import Preparation
from tracked_harness.analysis.analyse import complete_predictions, tested_rows
from tracked_harness.analysis.measure import FEWEST_SPLITS
from tracked_harness.data.dataset import Dataset
from tracked_harness.data.rows import Rows
from tracked_harness.findings import Finding
from tracked_harness.metrics.base import Metric, Prediction
from tracked_harness.metrics.builtin import BUILT_IN
from tracked_harness.plan import Fits, Plan
from tracked_harness.resampling.splits import Split
from tracked_harness.text import listing, number, quoted

# Easy problems reach the lower mark honestly, so there it takes one column that does nearly as well alone.
NEAR_PERFECT, SUSPICIOUS = 0.999, 0.97
_SAMPLE_ROWS, _MOST_CANDIDATES, _MOST_NAMED = 2_000, 200, 3


def metric_findings(metric: Metric, rows: Rows, splits: Sequence[Split]) -> list[Finding]:
    """Known before any fit."""
    judged = BUILT_IN["mse"] if metric is BUILT_IN["rmse"] else metric
    usable = sum(judged.is_defined(rows.actual[split.test], rows) for split in splits)
    remedy = "Use repeated k-fold with fewer folds, or a metric such as accuracy or mae."
    if usable == 0:
        return [Finding("undefined-metric", f"No split has a value for {metric.name}, so there is no verdict.", remedy)]
    if 0 < usable < len(splits):
        message = f"{metric.name} has no value on {len(splits) - usable} of {len(splits)} splits; they are left out."
        return [Finding("undefined-metric", message, remedy)]
    if 1 < len(splits) < FEWEST_SPLITS:
        return [Finding("few-splits", "Two splits give no interval and no verdict.", "Use more folds or repeats.")]
    return []


def score_findings(plan: Plan, fits: Fits, dataset: Dataset) -> list[Finding]:
    metric, tested = BUILT_IN["balanced_accuracy" if plan.rows.classes else "r2"], tested_rows(plan)
    scores = {
        name: metric.score(tested.actual, Prediction.join([Prediction(part.values) for part in parts]), plan.rows)
        for name, parts in complete_predictions(plan, fits).items()
    }
    best = max(scores, key=lambda name: np.nan_to_num(scores[name], nan=-np.inf), default=None)
    if best is None or not scores[best] >= SUSPICIOUS:
        return []
    columns, alone = _columns_behind(dataset, metric, _MOST_NAMED if scores[best] >= NEAR_PERFECT else 1)
    if scores[best] < NEAR_PERFECT and alone < SUSPICIOUS:
        return []
    message = (
        f"{quoted(best)} is near perfect ({metric.name} {number(scores[best])}), and {listing(columns)} alone "
        f"{'reaches' if len(columns) == 1 else 'reach'} {number(alone)}."
    )
    return [Finding("near-perfect", message, "If they are known only after the target is, leave them out with --drop.")]


def _columns_behind(dataset: Dataset, metric: Metric, most: int) -> tuple[list[str], float]:
    """Adds the column that helps a small model most, until that model is near perfect too."""
    rows = dataset.rows
    sample = np.random.RandomState(0).permutation(rows.order)[:_SAMPLE_ROWS]
    frame, actual, half = dataset.frame.take(sample), rows.actual[sample], len(sample) // 2
    encoded = {
        name: Preparation({name: kind}).fit_transform(frame) for name, kind in dataset.summary.feature_kinds.items()
    }
    tree = (DecisionTreeClassifier if rows.classes else DecisionTreeRegressor)(max_depth=8, random_state=0)

    def score(names: list[str]) -> float:
        inputs = np.hstack([encoded[name] for name in names])
        models = [tree] if rows.classes else [tree, LinearRegression()]
        made = (model.fit(inputs[:half], actual[:half]).predict(inputs[half:]) for model in models)
        return max(float(np.nan_to_num(metric.score(actual[half:], Prediction(values), rows))) for values in made)

    alone = {name: score([name]) for name in encoded}
    first, *candidates = sorted(alone, key=lambda name: -alone[name])[:_MOST_CANDIDATES]
    chosen, reached = [first], alone[first]
    while len(chosen) < most and reached < NEAR_PERFECT and candidates:
        gain, name = max((score([*chosen, name]), name) for name in candidates)
        if gain <= reached:
            break
        chosen, reached = [*chosen, name], gain
        candidates.remove(name)
    return chosen, reached
