"""Rows that are tested while a copy of them is trained on."""

import numpy as np
import pandas as pd

from tracked_harness.findings.check import Check, Evidence
from tracked_harness.text import counted

_NOTABLE_SHARE, _FEW_REPEATS = 0.02, 2


def _test(evidence: Evidence) -> str | None:
    """Tables with few distinct values repeat rows by nature, so only repeats well above chance count."""
    dataset, plan, rows = evidence.dataset, evidence.plan, evidence.plan.rows
    names = [*dataset.summary.feature_kinds, dataset.summary.target]
    identity = pd.factorize(pd.util.hash_pandas_object(dataset.frame[names], index=False))[0]
    used = np.r_[rows.order, rows.final_test]
    repeats = len(used) - len(pd.unique(identity[used]))
    if repeats <= _FEW_REPEATS or repeats <= 3 * _repeats_by_chance(dataset.frame[names].iloc[used]):
        return None
    leaked = np.zeros(len(identity), dtype=bool)
    for train, test in plan.splits:
        leaked[test] |= np.isin(identity[test], identity[train], kind="table")
    leaked[rows.final_test] = np.isin(identity[rows.final_test], identity[rows.order])
    if leaked.sum() < _NOTABLE_SHARE * (len(used) - plan.info.scheme.coverage.never_tested):
        return None
    return (
        f"The table has {counted(repeats, 'repeated row')}, and {counted(int(leaked.sum()), 'row')} were tested with "
        "an identical row in training, which rewards memorising."
    )


def _repeats_by_chance(frame: pd.DataFrame) -> int:
    random = np.random.RandomState(0)
    mixed = np.zeros(len(frame), dtype=np.uint64)
    for _, values in frame.items():
        hashes = pd.util.hash_pandas_object(values, index=False).to_numpy()
        mixed = mixed * np.uint64(1_000_003) + hashes[random.permutation(len(frame))]
    return len(frame) - len(pd.unique(mixed))


CHECK = Check("duplicate-rows", "data", _test, "Remove the repeats, or keep them together with --group.")
