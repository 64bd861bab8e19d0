"""Fits the contenders on growing parts of each training set, and scores them on the same test rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.algorithms.fitting.fold import Fold
from tracked_harness.inference.comparing.gaps import PairedTest
from tracked_harness.inference.variance.measure import measure
from tracked_harness.inference.variance.out_of_fold import OutOfFoldRows
from tracked_harness.record.plan import Plan
from tracked_harness.report.tables.refitted import Refitted
from tracked_harness.resampling.splits import Split
from tracked_harness.study.design import Design
from tracked_harness.study.running.observer import Observer

SHARES = _, _, _HALF, _ALL = (0.125, 0.25, 0.5, 1.0)


def training_rows(plan: Plan, split: Split, share: float) -> np.ndarray:
    """The latest timestamps, or whole groups, or that share of each class. A smaller share is part of a larger."""
    rows, train = plan.rows, split.train
    if plan.runs_forward:
        turns = -(np.arange(len(train)) if rows.time is None else rows.time[train])
    else:
        shuffled = np.random.default_rng([plan.info.seed, split.index]).permutation(len(rows.role))
        turns = shuffled[train if rows.group is None else rows.group[train]]
    is_stratified = rows.classes and rows.group is None and not plan.runs_forward
    strata = pd.Series(turns).groupby(rows.actual[train] if is_stratified else np.zeros(len(train)))
    return train[(strata.rank(method="min") - 1 < share * strata.transform("size")).to_numpy()]


def add_curves(design: Design, splits: Sequence[Split], found: Refitted, observer: Observer) -> None:
    plan, trainer = design.plan, design.trainer
    tested = OutOfFoldRows.of(plan, splits)
    fits: dict[str, dict[float, list[Fit]]] = {name: {share: [] for share in SHARES} for name in design.algorithms}
    sizes = dict.fromkeys(SHARES, 0.0)
    for split in splits:
        for share in SHARES:
            fold = Fold(trainer.task, split.index, training_rows(plan, split, share), split.test)
            sizes[share] += len(fold.train) / len(splits)
            for name in design.algorithms:
                fits[name][share].append(plan.scored(trainer.fit(fold, name)))
                observer.fitted()
    for name, own in fits.items():
        whole = {str(share): made for share, made in own.items() if all(fit.prediction for fit in made)}
        scores = measure(plan.metric, whole, tested, plan.info.scheme)
        found.curves[name] = {sizes[float(one)]: mean for one, mean in zip(scores.names, scores.means, strict=True)}
        if {str(_HALF), str(_ALL)} <= set(scores.names) and sizes[_HALF] < sizes[_ALL]:
            found.last_steps[name] = PairedTest(scores).gap(str(_ALL), str(_HALF))
