"""Findings about how the splits meet the data."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tracked_harness.data.dataset import Dataset
from tracked_harness.findings import Finding
from tracked_harness.resampling.splits import Scheme, Split
from tracked_harness.text import counted, listing

ENOUGH_GROUPS = 20
_NOTABLE_SHARE, _FEW_REPEATS = 0.02, 2


def split_findings(dataset: Dataset, scheme: Scheme, splits: Sequence[Split]) -> list[Finding]:
    rows, findings = dataset.rows, []
    if rows.classes:
        folds = 2 if scheme.strategy == "loo" else max(2, 1 + max(split.fold for split in splits))
        if rare := [label for label, count in zip(rows.classes, rows.class_counts, strict=True) if count < folds]:
            message = f"Classes with fewer than {folds} rows are missing from some test sets: {listing(rare)}."
            findings.append(Finding("rare-class", message, "Merge them into other classes, or use fewer folds."))
    if rows.group is not None and (groups := len(np.unique(rows.group[rows.order]))) < ENOUGH_GROUPS:
        message = f"There are only {counted(groups, 'group')}, so the intervals may be too narrow."
        findings.append(
            Finding("few-groups", message, f"Collect {ENOUGH_GROUPS} or more before relying on a close call.")
        )
    dates = [column.name for column in dataset.summary.columns if column.kind == "date" and column.role == "feature"]
    if dates and rows.time is None and scheme.strategy != "forward":
        message = f"The splits ignore the dates in {listing(dates)}, so models train on the future."
        findings.append(Finding("shuffled-dates", message, "If you will predict later rows, name it with --time."))
    return findings + _duplicate_findings(dataset, scheme, splits)


def _duplicate_findings(dataset: Dataset, scheme: Scheme, splits: Sequence[Split]) -> list[Finding]:
    """Tables with few distinct values repeat rows by nature, so only repeats well above chance count."""
    rows = dataset.rows
    names = [*dataset.summary.feature_kinds, dataset.summary.target]
    identity = pd.factorize(pd.util.hash_pandas_object(dataset.frame[names], index=False))[0]
    used = np.r_[rows.order, rows.final_test]
    repeats = len(used) - len(pd.unique(identity[used]))
    if repeats <= _FEW_REPEATS or repeats <= 3 * _repeats_by_chance(dataset.frame[names].iloc[used]):
        return []
    leaked = np.zeros(len(identity), dtype=bool)
    for train, test in splits:
        leaked[test] |= np.isin(identity[test], identity[train], kind="table")
    leaked[rows.final_test] = np.isin(identity[rows.final_test], identity[rows.order])
    if leaked.sum() < _NOTABLE_SHARE * (len(used) - scheme.coverage.never_tested):
        return []
    message = (
        f"The table has {counted(repeats, 'repeated row')}, and {counted(int(leaked.sum()), 'row')} were tested with "
        "an identical row in training, which rewards memorising."
    )
    return [Finding("duplicate-rows", message, "Remove the repeats, or keep them together with --group.")]


def _repeats_by_chance(frame: pd.DataFrame) -> int:
    random = np.random.RandomState(0)
    mixed = np.zeros(len(frame), dtype=np.uint64)
    for _, values in frame.items():
        hashes = pd.util.hash_pandas_object(values, index=False).to_numpy()
        mixed = mixed * np.uint64(1_000_003) + hashes[random.permutation(len(frame))]
    return len(frame) - len(pd.unique(mixed))
