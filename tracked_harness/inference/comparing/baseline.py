"""The baseline that a plan deserves, and what stands in for a weaker one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tracked_harness.algorithms.algorithm import Algorithm
from tracked_harness.algorithms.catalogue.baselines import BestConstant, LastValue, follows_the_metric
from tracked_harness.algorithms.catalogue.named import BASELINE
from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.algorithms.fitting.task import LearningTask
from tracked_harness.data.rows import Answers
from tracked_harness.execution.trainer import Trainer
from tracked_harness.inference.variance.measure import measure
from tracked_harness.inference.variance.out_of_fold import OutOfFoldRows
from tracked_harness.record.plan import Fits, Plan
from tracked_harness.scoring.constants import best_constant
from tracked_harness.scoring.metric import Metric
from tracked_harness.scoring.prediction import distance

_MOST_SHUFFLED = 50_000  # rows in all


def strongest_baseline(plan: Plan, task: LearningTask) -> tuple[BestConstant, list[Fit]]:
    """With its fits. Under forward splits, it is whichever scores better over all the windows."""
    models = {"constant": BestConstant(), **({"last": LastValue()} if plan.runs_forward else {})}
    made = {}
    for name, model in models.items():
        trainer = Trainer(task, {BASELINE: Algorithm(plan.algorithms[BASELINE], model)})
        made[name] = [plan.scored(trainer.fit(trainer.fold(split), BASELINE)) for split in plan.splits]
    whole = {name: own for name, own in made.items() if all(fit.prediction for fit in own)}
    found = measure(plan.metric, whole, OutOfFoldRows.of(plan), plan.info.scheme)
    best = found.names[(plan.metric.sign * found.means).argmax()] if found.names else "constant"
    return models[best], made[best]


def has_fits(fits: Fits, wanted: Sequence[Fit]) -> bool:
    keys = [(fit.algorithm, fit.split) for fit in wanted]
    pairs = zip(keys, wanted, strict=True)
    return all(key in fits and distance(fits[key].prediction, fit.prediction) < 1e-9 for key, fit in pairs)


def is_left_out_singly(plan: Plan, tested: OutOfFoldRows) -> bool:
    one_row_each = len(plan.splits) > 1 and len(tested.answers) == len(plan.splits)
    return not plan.runs_forward and (plan.info.scheme.kind.leaves_one_out or one_row_each)


def stand_in(plan: Plan, fits: Fits, metric: Metric, tested: OutOfFoldRows) -> list[Fit] | None:
    """Fits for the gaps to be taken to, where the baseline's own are too easy to beat."""
    if metric.of_estimator:
        return None
    if is_left_out_singly(plan, tested):  # leaving a row out pushes the constant away from that row
        constant = best_constant(metric, plan.rows.answers(plan.rows.order), metric.score, len(tested.answers), seed=0)
        ends = np.cumsum([split.n_test for split in plan.splits])
        parts = map(constant.take, np.split(np.arange(ends[-1]), ends[:-1]))
        return [
            Fit(BASELINE, split.index, seed=0, prediction=part, scores={metric.name: metric.score(answers, part)})
            for split, answers, part in zip(plan.splits, tested.answers_by_split, parts, strict=True)
        ]
    if metric is not plan.metric:
        return None
    info, strongest = plan.algorithms[BASELINE], plan.fits_of(BASELINE, fits)
    if info.reused_from or not follows_the_metric(info):  # it was chosen for another study's metric, or for none
        task = LearningTask(pd.DataFrame(), "frame", plan.rows, metric, plan.info.seed, labelling=plan.labelling)
        _, strongest = strongest_baseline(replace(plan, metrics=(metric,)), task)
    if not all(fit.prediction for fit in strongest):
        return None
    return _in_random_order(strongest, metric, tested) or (None if has_fits(fits, strongest) else strongest)


def _in_random_order(fits: Sequence[Fit], metric: Metric, tested: OutOfFoldRows) -> list[Fit] | None:
    """With the mean score of random orders, where that is clearly better than ties are, as in average precision."""
    if not (metric.rewards_any_order or (metric.origin != "built-in" and metric.needs != "values")):
        return None
    random, count = np.random.RandomState(0), int(np.clip(_MOST_SHUFFLED // len(tested.answers), 3, 200))
    count = count if metric.tally else min(count, 3 + 100 // len(fits))

    def gain(fit: Fit, answers: Answers) -> float:
        assert fit.prediction and fit.prediction.probabilities is not None
        chances = fit.prediction.probabilities * random.uniform(1, 1 + 1e-9, fit.prediction.probabilities.shape)
        return metric.score(answers, replace(fit.prediction, probabilities=chances)) - fit.scores[metric.name]

    pairs = list(zip(fits, tested.answers_by_split, strict=True))
    gains = np.nan_to_num([[gain(*pair) for _ in range(count)] for pair in pairs])
    if not metric.rewards_any_order and metric.sign * gains.mean() <= 3 * gains.std() / gains.size**0.5 + 1e-6:
        return None
    means = gains.mean(axis=1).tolist()
    return [
        replace(fit, scores={metric.name: fit.scores[metric.name] + more})
        for fit, more in zip(fits, means, strict=True)
    ]
