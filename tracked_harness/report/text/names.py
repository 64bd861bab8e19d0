"""Algorithms as a sentence names them."""

from collections.abc import Sequence

from tracked_harness.algorithms.catalogue.named import BASELINE
from tracked_harness.algorithms.champion import CHAMPION
from tracked_harness.text import printable, shorten


def shown_name(name: str) -> str:
    return f"the {name}" if name in (BASELINE, CHAMPION) else shorten(printable(name), 60)


def shown_names(names: Sequence[str], joint: str = "and") -> str:
    shown = [shown_name(name) for name in names[:3]]
    *first, last = shown if len(names) <= 3 else [*shown[:2], f"{len(names) - 2} others"]
    return f"{', '.join(first)} {joint} {last}" if first else last
