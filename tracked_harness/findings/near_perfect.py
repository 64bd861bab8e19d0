"""A score too good to be true, and the columns behind it."""

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tracked_harness.algorithms.preparation import Preparation
from tracked_harness.data.dataset import Dataset
from tracked_harness.findings.check import Check, Evidence
from tracked_harness.inference.infer import complete_fits, tested_rows
from tracked_harness.inference.measure import predictions_of
from tracked_harness.scoring.built_in.errors import R2
from tracked_harness.scoring.built_in.labels import BALANCED_ACCURACY
from tracked_harness.scoring.metric import Metric
from tracked_harness.scoring.prediction import Prediction
from tracked_harness.text import listing, number, quoted

# Easy problems reach the lower mark honestly, so there it takes one column that does nearly as well alone.
NEAR_PERFECT, SUSPICIOUS = 0.999, 0.97
_SAMPLE_ROWS, _MOST_CANDIDATES, _MOST_NAMED = 2_000, 200, 3


def _test(evidence: Evidence) -> str | None:
    plan = evidence.plan
    metric, tested = BALANCED_ACCURACY if plan.rows.classes else R2, tested_rows(plan)
    scores = {
        name: metric.score(tested.answers, Prediction(np.concatenate([part.values for part in predictions_of(own)])))
        for name, own in complete_fits(plan, evidence.fits).items()
    }
    best = max(scores, key=lambda name: np.nan_to_num(scores[name], nan=-np.inf), default=None)
    if best is None or not scores[best] >= SUSPICIOUS:
        return None
    columns, alone = _columns_behind(evidence.dataset, metric, _MOST_NAMED if scores[best] >= NEAR_PERFECT else 1)
    if scores[best] < NEAR_PERFECT and alone < SUSPICIOUS:
        return None
    return (
        f"{quoted(best)} is near perfect ({metric.name} {number(scores[best])}), and {listing(columns)} alone "
        f"{'reaches' if len(columns) == 1 else 'reach'} {number(alone)}."
    )


def _columns_behind(dataset: Dataset, metric: Metric, most: int) -> tuple[list[str], float]:
    """Adds the column that helps a small model most, until that model is near perfect too."""
    rows = dataset.rows
    sample = np.random.RandomState(0).permutation(rows.order)[:_SAMPLE_ROWS]
    frame, actual, half = dataset.frame.take(sample), rows.actual[sample], len(sample) // 2
    held_out = rows.answers(sample[half:])
    encoded = {
        name: Preparation({name: kind}).fit_transform(frame) for name, kind in dataset.summary.feature_kinds.items()
    }
    tree = (DecisionTreeClassifier if rows.classes else DecisionTreeRegressor)(max_depth=8, random_state=0)

    def score(names: list[str]) -> float:
        inputs = np.hstack([encoded[name] for name in names])
        models = [tree] if rows.classes else [tree, LinearRegression()]
        made = (model.fit(inputs[:half], actual[:half]).predict(inputs[half:]) for model in models)
        return max(float(np.nan_to_num(metric.score(held_out, Prediction(values)))) for values in made)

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


CHECK = Check(
    "near-perfect", "scores", _test, "If they are known only after the target is, leave them out with --drop."
)
