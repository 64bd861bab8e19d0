"""Shows a long study's progress in a notebook."""

import html
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tracked_harness.record.plan import Plan
from tracked_harness.study.running.observer import Observer, listening

_QUIET_SECONDS, _REDRAW_SECONDS = 1.0, 0.5


class _NotebookProgress(Observer):
    """A study that ends within a second shows nothing."""

    def __init__(self) -> None:
        self._shown: Any = None
        self._total = self._done = self._done_before = 0
        self._began = time.monotonic()
        self._next_draw = self._began + _QUIET_SECONDS

    def started(self, plan: Plan, run_id: str | None, total: int, done: int) -> None:
        self._total, self._done, self._done_before, self._began = total, done, done, time.monotonic()
        self._draw()

    def fitted(self) -> None:
        self._done += 1
        self._draw()

    def notice(self, text: str) -> None:
        sys.modules["IPython"].display.display({"text/plain": text, "text/html": html.escape(text)}, raw=True)

    def _draw(self) -> None:
        if (now := time.monotonic()) < self._next_draw:
            return
        self._next_draw, text = now + _REDRAW_SECONDS, f"{self._done:,} of {self._total:,} fits"
        if made := self._done - self._done_before:
            text += f", about {(now - self._began) / made * (self._total - self._done):,.0f} s left"
        bar = f'<progress value="{self._done}" max="{self._total}"></progress>'
        self._show({"text/plain": text, "text/html": f"{bar} {text}"})

    def _show(self, content: dict[str, str]) -> None:
        if self._shown:
            self._shown.update(content, raw=True)
        else:
            self._shown = sys.modules["IPython"].display.display(content, raw=True, display_id=True)

    def clear(self) -> None:
        if self._shown:
            self._show({"text/plain": "", "text/html": ""})


@contextmanager
def progress() -> Iterator[Observer]:
    """Silent outside a notebook and the command line, as a library should be."""
    if listening.get() or not ("IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")):
        yield listening.get() or Observer()
        return
    observer = _NotebookProgress()
    try:
        yield observer
    finally:
        observer.clear()
