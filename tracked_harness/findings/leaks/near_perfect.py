"""A score too good to be true, and the columns behind it."""

import numpy as np
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tracked_harness.algorithms.adapting.preparing import Preparation
from tracked_harness.data.dataset import Dataset
from tracked_harness.findings.check import Check, Evidence
from tracked_harness.inference.variance.measure import predictions_of
from tracked_harness.inference.variance.out_of_fold import OutOfFoldRows
from tracked_harness.inference.verdict.infer import complete_fits
from tracked_harness.record.finding import Finding
from tracked_harness.scoring.built_in.errors import R2
from tracked_harness.scoring.built_in.labels import BALANCED_ACCURACY
from tracked_harness.scoring.metric import Metric
from tracked_harness.scoring.prediction import Prediction
from tracked_harness.shared_state import caught_warnings
from tracked_harness.text import listing, number, quoted

CODE = "near-perfect"
NEAR_PERFECT, SUSPICIOUS = 0.999, 0.97
_SAMPLE_ROWS, _MOST_CANDIDATES, _MOST_NAMED = 2_000, 200, 3
_MANY_ROWS, _EASY = 1_000, 0.8


def _test(evidence: Evidence) -> list[Finding]:
    plan = evidence.plan
    metric, tested = BALANCED_ACCURACY if plan.rows.classes else R2, OutOfFoldRows.of(plan)
    every = {
        name: metric.score(tested.answers, Prediction(np.concatenate([part.values for part in predictions_of(own)])))
        for name, own in complete_fits(plan, evidence.fits).items()
    }
    # No column is behind a fixed champion's score, and it flatters no challenger.
    scores = {name: score for name, score in every.items() if not plan.algorithms[name].source.is_fixed}
    best = max(scores, key=lambda name: np.nan_to_num(scores[name], nan=-np.inf), default=None)
    if best is None or not scores[best] >= SUSPICIOUS:
        message = "{} was fitted elsewhere and is near perfect, as nothing that was fitted here is."
        remedy = "Make sure that each split's model saw only that split's training rows, and never the target."
        perfect = [name for name in plan.challengers if every.get(name, 0) >= NEAR_PERFECT]
        return [Finding(CODE, message.format(quoted(name)), remedy) for name in perfect[:1]]
    # The thresholds suppose a baseline at the level of chance. Only what it leaves unexplained is there to be won.
    chance = 1 / len(plan.rows.classes) if plan.rows.classes else 0
    known = [score for name, score in scores.items() if plan.algorithms[name].is_baseline]
    left = (1 - np.nanmax([chance, *known, _score_of_the_row_before(tested, metric)])) / (1 - chance)
    if not left or 1 - scores[best] > left * (1 - SUSPICIOUS):
        return []
    probe, is_perfect = _Probe(evidence.dataset, metric), 1 - scores[best] <= left * (1 - NEAR_PERFECT)
    # Classes can all be got right honestly. An exact number cannot.
    is_certain = (is_perfect and not plan.rows.classes) or probe.hangs_on_one_column(is_perfect, left)
    if not (is_certain or (is_perfect and len(tested.distinct) >= _MANY_ROWS)):
        return []
    columns, reached = probe.columns_behind(_MOST_NAMED if is_perfect else 1)
    if not is_certain and (reached < SUSPICIOUS or probe.score_without(columns) >= SUSPICIOUS):
        return []
    message = (
        f"{quoted(best)} is near perfect ({metric.name} {number(scores[best])}), and {listing(columns)} alone "
        f"{'reaches' if len(columns) == 1 else 'reach'} {number(reached)}."
    )
    remedy = "If they are known only after the target is, leave them out with --drop."
    return [Finding(CODE, message, remedy, tuple(columns) if reached >= SUSPICIOUS else ())]


def _score_of_the_row_before(tested: OutOfFoldRows, metric: Metric) -> float:
    """Under forward splits, a feature may honestly hold the last period's target, which the baseline does not know."""
    rows = tested.rows
    if rows.time is None:
        return 0
    order = rows.order if rows.unit is None else rows.order[np.argsort(rows.unit[rows.order], kind="stable")]
    follows = (np.diff(rows.time[order]) > 0) & np.isin(order[1:], tested.distinct)
    if follows.sum() < len(tested.distinct) / 2:
        return 0
    return metric.score(rows.answers(order[1:][follows]), Prediction(rows.actual[order[:-1][follows]]))


class _Probe:
    """Small models on a few columns. Each half of a sample is predicted from the other."""

    def __init__(self, dataset: Dataset, metric: Metric) -> None:
        self._rows, self._metric = dataset.rows, metric
        self._sample = np.random.RandomState(0).permutation(self._rows.order)[:_SAMPLE_ROWS]
        frame, kinds = dataset.frame.take(self._sample), dataset.summary.feature_kinds
        self._encoded = {name: Preparation({name: kind}).fit_transform(frame) for name, kind in kinds.items()}
        self._alone = {name: self._score([name]) for name in kinds}
        self._ranked = sorted(kinds, key=lambda name: -self._alone[name])[:_MOST_CANDIDATES]

    def _score(self, names: list[str]) -> float:
        inputs, actual = np.hstack([self._encoded[name] for name in names]), self._rows.actual[self._sample]
        models = [DecisionTreeRegressor(max_depth=8, random_state=0), LinearRegression()]
        if self._rows.classes:
            models = [DecisionTreeClassifier(max_depth=8, random_state=0)]
            models += [RidgeClassifier(class_weight="balanced")] if len(names) > 1 else []
        first, second = np.array_split(np.arange(len(actual)), 2)
        halves, answers = ((second, first), (first, second)), self._rows.answers(self._sample)
        scores = []
        for model in models:
            with caught_warnings():
                made = [model.fit(inputs[train], actual[train]).predict(inputs[test]) for train, test in halves]
            scores.append(float(np.nan_to_num(self._metric.score(answers, Prediction(np.concatenate(made))))))
        return max(scores)

    def score_without(self, names: list[str]) -> float:
        others = [name for name in self._ranked if name not in names]
        return self._score(others) if others else 0

    def hangs_on_one_column(self, is_perfect: bool, left: float) -> bool:
        """An easy problem shows in many columns, and stays easy without its best. A leak does not."""
        best, suspicious = self._alone[self._ranked[0]], 1 - left * (1 - SUSPICIOUS)
        if best < suspicious and not is_perfect:
            return False
        strong = [name for name in self._ranked if self._alone[name] >= suspicious] or self._ranked[:1]
        if len(strong) > max(_MOST_NAMED, len(self._ranked) / 2):
            return False
        rest = self.score_without(strong)
        return rest < (min(suspicious, 1 - 3 * (1 - best)) if best >= suspicious else _EASY)

    def columns_behind(self, most: int) -> tuple[list[str], float]:
        """Adds the column that helps most, until the small model is near perfect too."""
        first, *candidates = self._ranked
        chosen, reached = [first], self._alone[first]
        while len(chosen) < most and reached < NEAR_PERFECT and candidates:
            gain, name = max((self._score([*chosen, name]), name) for name in candidates)
            if gain <= reached:
                break
            chosen, reached = [*chosen, name], gain
            candidates.remove(name)
        return chosen, reached


CHECK = Check(CODE, "scores", _test)
