"""What happens, and what the user is told, when a tracked study stops early."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tracked_harness.errors import HarnessError, InputError, StoreError, is_disk_full
from tracked_harness.system import system
from tracked_harness.tracking import Tracker
from tracked_harness.tracking.records import StudyLost

if TYPE_CHECKING:
    from tracked_harness.tracking.writing.writer import StudyWriter


class Interrupted(KeyboardInterrupt):
    def __init__(self, message: str = "", signal_number: int = signal.SIGINT) -> None:
        super().__init__(message)
        self.signal_number = signal_number


@contextmanager
def explained_stop(tracker: Tracker, writer: "StudyWriter") -> Iterator[None]:
    """Marks the study's run, and says how to go on."""
    try:
        with _terminate_as_interrupt():
            yield
    except BaseException as error:
        writer.abandon("KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED")
        resume = tracker.command("resume", writer.run.run_id if writer.run else "last")
        if isinstance(error, KeyboardInterrupt):
            number = getattr(error, "signal_number", signal.SIGINT)
            raise Interrupted(f"Stopped. Finished fits are kept. To go on: {resume}", number) from None
        if isinstance(error, OSError | HarnessError) and not isinstance(error, InputError | StudyLost):
            message = f"{explain_disk(error)} The study is unfinished, and its fits are kept. To go on: {resume}"
            raise StoreError(message) from error
        raise


def explain_disk(error: Exception) -> str:
    if isinstance(error, OSError) and is_disk_full(error):
        return "The disk is full. Free some space, or set TRACKED_HARNESS_JOURNAL to a folder on another disk."
    if isinstance(error, OSError):
        return f"A file cannot be written ({error}). TRACKED_HARNESS_JOURNAL sets where unfinished studies are kept."
    return str(error)


@contextmanager
def _terminate_as_interrupt() -> Iterator[None]:
    def interrupt(number: int, frame: object) -> None:
        raise Interrupted(signal_number=number)

    is_main_thread = threading.current_thread() is threading.main_thread()
    ours = is_main_thread and signal.getsignal(system.TERMINATE) == signal.SIG_DFL
    if ours:
        signal.signal(system.TERMINATE, interrupt)
    try:
        yield
    finally:
        if ours:
            signal.signal(system.TERMINATE, signal.SIG_DFL)
