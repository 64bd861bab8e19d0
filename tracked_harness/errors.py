"""Errors that carry their remedy. The command line prints them without a traceback."""

import difflib
from collections.abc import Iterable

from tracked_harness.text import listing, quoted, without_secrets


class HarnessError(Exception):
    exit_status = 1

    def __init__(self, message: str) -> None:
        super().__init__(without_secrets(message))


class InputError(HarnessError, ValueError):
    """The request cannot be carried out as given. Nothing was written."""

    exit_status = 2


class StoreError(HarnessError):
    """The MLflow store or the local disk did not take or give what was asked."""


class RecordError(HarnessError):
    """A stored study is unfinished or does not match its seal."""


def suggestion(given: object, choices: Iterable[str]) -> str:
    """The sentence that follows "X is unknown": the nearest choice, or else all of them."""
    by_folded = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(str(given).strip().casefold(), by_folded, n=1)
    return (
        f"Did you mean {quoted(by_folded[close[0]])}?" if close else f"Choose from {listing(by_folded.values(), 20)}."
    )
