"""Finds the ways in which shuffled rows would give the answer away. docs/findings.md has the thresholds."""

from tracked_harness.data.dataset import Dataset
from tracked_harness.data.leaks.copies import find_copies
from tracked_harness.data.leaks.drift import find_drift
from tracked_harness.data.leaks.entities import find_entity
from tracked_harness.data.leaks.leak import COPIES, DRIFT, ENTITY, Leak, joined

__all__ = ["COPIES", "DRIFT", "ENTITY", "Leak", "find_leaks", "joined"]

_MOST_ENTITIES = 2  # such as visits, and the patients who made them


def find_leaks(dataset: Dataset) -> list[Leak]:
    """Each search looks past the rows that an earlier one tied together, or copies would pass for an entity."""
    if dataset.rows.time is not None:
        return []  # whatever recurs from the past will recur in use, too
    leaks = []
    tied = dataset.rows.group
    if copies := find_copies(dataset):
        leaks.append(copies)
        tied = joined(tied, copies.levels)
    for _ in range(_MOST_ENTITIES):
        if not (entity := find_entity(dataset, tied)):
            break
        leaks.append(entity)
        tied = joined(tied, entity.levels)
    if drift := find_drift(dataset, tied):
        return [*(leak for leak in leaks if leak.column != drift.column), drift]
    return leaks
