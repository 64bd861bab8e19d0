"""Finds out whether an estimator from an unknown library takes the table as it is. Only a fit can tell."""

from contextlib import closing
from dataclasses import replace

import numpy as np

from tracked_harness.execution.trainer import Assignment
from tracked_harness.resampling.splits import Split, from_ranges, to_ranges
from tracked_harness.spec import Spec
from tracked_harness.study.design import Design
from tracked_harness.study.planning.ensembles import with_members

_TRIAL_ROWS = 1_000


def after_trial(design: Design, spec: Spec) -> Design:
    """Takes the preparation away from each such estimator that runs without it on a part of the first split."""
    bare = {name: algorithm.unprepared for name, algorithm in design.algorithms.items() if algorithm.unprepared}
    if not bare:
        return design
    trial = Assignment(_thinned(design.plan.splits[0], design), tuple(bare))
    with replace(design, algorithms=bare).executor(spec) as executor, closing(executor.run([trial])) as fits:
        passed = {fit.algorithm: bare[fit.algorithm] for fit in fits if fit.error is None}
    infos = tuple(
        replace(passed[info.name].info, simplicity=info.simplicity, role=info.role) if info.name in passed else info
        for info in design.plan.info.algorithms
    )
    algorithms = {name: replace(algorithm, unprepared=None) for name, algorithm in design.algorithms.items()}
    return with_members(replace(design, algorithms=algorithms | passed).with_info(algorithms=infos))


def _thinned(split: Split, design: Design) -> Split:
    """It keeps a row of every class, and one for each column that has a gap."""

    def thinned(ranges: np.ndarray) -> np.ndarray:
        places = from_ranges(ranges)
        positions = split.order[places]
        kept = [np.arange(0, len(places), -(-len(places) // _TRIAL_ROWS))]
        kept += [np.flatnonzero(values.isna().to_numpy()[positions])[:1] for _, values in features.items()]
        if rows.classes:
            kept.append(np.unique(rows.actual[positions], return_index=True)[1])
        return to_ranges(places[np.unique(np.concatenate(kept))])

    features, rows = design.dataset.features, design.plan.rows
    return replace(split, train_ranges=thinned(split.train_ranges), test_ranges=thinned(split.test_ranges))
