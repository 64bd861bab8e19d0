"""Changes to the whole process that several studies may need at once, each in a thread of its own."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ContextDecorator, ExitStack, contextmanager
from typing import Any


class SharedContext(ContextDecorator):
    """The first to enter makes the change, and the last to leave undoes it, in whatever order they finish."""

    def __init__(self, change: Callable[[], AbstractContextManager[Any]]) -> None:
        self._change, self._lock, self._users, self._undo = change, threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._undo.enter_context(self._change())
            self._users += 1

    def __exit__(self, *raised: Any) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()


class _Catching(threading.local):
    caught: list[tuple[type[Warning], str]] | None = None


_this_thread = _Catching()


class _MatchesWhileCatching(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _this_thread.caught is not None


class _CaughtWarning(Warning, metaclass=_MatchesWhileCatching):
    """As a filter's category, it matches every warning of a thread that is catching them, and none of the others."""


@contextmanager
def _routed_by_thread() -> Iterator[None]:
    show = warnings.showwarning

    def route(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
        if _this_thread.caught is None:
            show(message, category, *where, **more)
        else:
            _this_thread.caught.append((category, str(message)))

    with warnings.catch_warnings():
        warnings.showwarning = route
        yield


# Held for all of a study: libraries call catch_warnings, and two threads doing so can leave each other's filters on.
warnings_restored = SharedContext(_routed_by_thread)


@contextmanager
def caught_warnings() -> Iterator[list[tuple[type[Warning], str]]]:
    """Collects this thread's warnings in place of showing them. `catch_warnings` would take every thread's."""
    outer = _this_thread.caught
    with warnings_restored:
        warnings.simplefilter("always", _CaughtWarning)
        _this_thread.caught = []
        try:
            yield _this_thread.caught
        finally:
            _this_thread.caught = outer
