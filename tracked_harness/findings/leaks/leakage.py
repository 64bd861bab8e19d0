"""How far a study's splits let a leak through."""

import numpy as np

from tracked_harness.data.layout import DRIFT, Leak, TableLayout
from tracked_harness.record.plan import Plan

NOTABLE_SHARE = 0.02
_CUT_AT_THE_EDGES = 0.05  # folds that are not shuffled cut a few units
_MOST_SPLITS = 200


def _leaked(leak: Leak, train: np.ndarray, test: np.ndarray) -> int:
    tested, trained = leak.levels[test], leak.levels[train]
    if leak.code == DRIFT:
        return int(((tested >= 0) & (tested < trained.max())).sum())
    return int(np.isin(tested, trained, kind="table").sum())


def share_in_splits(leak: Leak, plan: Plan) -> float:
    """The share of tested rows that have a copy, a row of their entity or a later row in training."""
    splits = plan.splits[:: -(-len(plan.splits) // _MOST_SPLITS)]
    return sum(_leaked(leak, *split) for split in splits) / sum(split.n_test for split in splits)


def keeps_apart(unit: Leak, plan: Plan) -> bool:
    return share_in_splits(unit, plan) <= _CUT_AT_THE_EDGES


def runs_forward(layout: TableLayout, plan: Plan) -> bool:
    if plan.rows.time is not None or plan.info.scheme.kind.runs_forward:
        return True
    return bool(layout.period and share_in_splits(layout.period, plan) < NOTABLE_SHARE)


def share_in_final_test(leak: Leak, plan: Plan) -> float:
    final = plan.rows.final_test
    return _leaked(leak, plan.rows.order, final) / len(final) if len(final) else 0
