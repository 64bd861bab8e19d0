"""Works a study's intervals, gaps and verdict out again, and holds the stored ones against them."""

import math
from collections.abc import Iterator
from dataclasses import fields, is_dataclass, replace
from typing import Any

from tracked_harness.inference.comparing.race import rightful_drops
from tracked_harness.record.record import RESULT, Record
from tracked_harness.record.result import Result
from tracked_harness.text import quoted, shorten


def conclusion_problems(record: Record, today: Result) -> Iterator[str]:
    stored = record.result
    if record.plan.metric.is_computable:
        yield from _race_problems(record)
        order = [[entry.algorithm for entry in result.leaderboard] for result in (stored, today)]
        yield from mismatches(order[0], order[1], "order")
        yield from mismatches(replace(stored, leaderboard=()), replace(today, leaderboard=()), "")
    elif stored.final_test and today.final_test:
        yield from mismatches(stored.final_test.estimates, today.final_test.estimates, "final_test › estimates")
    for entry in today.leaderboard:
        found, path = stored.entry(entry.algorithm), f"leaderboard › {entry.algorithm}"
        if record.plan.metric.is_computable:
            yield from mismatches(found, entry, path)
        else:
            yield from mismatches(found.estimates, entry.estimates, f"{path} › estimates")


def _race_problems(record: Record) -> Iterator[str]:
    stored, right = record.plan.dropped, rightful_drops(record.plan, record.fits)
    for name in sorted(stored.keys() | right.keys()):
        if stored.get(name) != right.get(name):
            yield f"Where {quoted(name)} left the race, if it did, does not follow from the predictions."


def mismatches(found: Any, expected: Any, path: str) -> Iterator[str]:
    """Passes over words, and over keys that `expected` lacks because they cannot be recomputed."""
    parts: list[tuple[object, Any, Any]]
    if is_dataclass(found) and is_dataclass(expected):
        names = [field.name for field in fields(expected) if field.compare]
        parts = [(name, getattr(found, name), getattr(expected, name)) for name in names]
    elif isinstance(found, dict) and isinstance(expected, dict):
        parts = [(name, found.get(name), part) for name, part in expected.items()]
    elif isinstance(found, tuple | list) and isinstance(expected, tuple | list) and len(found) == len(expected):
        parts = list(zip(range(len(found)), found, expected, strict=True))
    else:
        are_numbers = isinstance(found, float) and isinstance(expected, float)
        if not (math.isclose(found, expected, rel_tol=1e-7, abs_tol=1e-10) if are_numbers else found == expected):
            shown, right = (shorten(_plain(value), 160) for value in (found, expected))
            yield f"In {RESULT}, {path} is {shown}; the predictions give {right}."
        return
    for name, part, expected_part in parts:
        yield from mismatches(part, expected_part, f"{path} › {name}" if path else str(name))


def _plain(value: Any) -> str:
    return repr(float(value) if isinstance(value, float) else value)
