"""Who hears how a study is going."""

from contextvars import ContextVar

from tracked_harness.record.plan import Plan


class Observer:
    """This one stays silent, as a library should. The command line's shows a progress bar."""

    def started(self, plan: Plan, run_id: str | None, total: int, done: int) -> None: ...

    def fitted(self) -> None: ...

    def notice(self, text: str) -> None: ...


listening = ContextVar[Observer | None]("listening", default=None)  # the command line's, while it calls the API
