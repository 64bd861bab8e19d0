"""Errors that carry their remedy. The command line prints them without a traceback."""

import difflib
import errno
import re
from collections.abc import Callable, Iterable
from functools import cache, wraps
from typing import Any

from tracked_harness.text import listing, quoted, without_secrets

# Advice is written once, with flags. A flag's keyword is its own name, but for these.
_KEYWORDS = {"a": "algorithms", "algorithm": "algorithms", "m": "scoring", "metric": "scoring", "output": "path"}
_KEYWORDS |= {name: f"{name}s" for name in ("cost", "group", "segment", "feature_set", "tag", "param")}
_KEYWORDS |= {name: f"{name}s" for name in ("champion_code", "champion_column")}
_SWITCHES = ("header", "tune", "race", "refit", "allow_pickle", "save", "importance", "train_gap", "all_rows")
_VALUE = (
    r"'[^']*'|[.,](?= )|[A-Z]{2,}\b(?!=)|(?:auto|holdout|kfold|loo|bootstrap|forward|regression|classification)\b"
    r"|(?:dmy|mdy)\b|repeated-\w+|(?!--)[^\s,;()]*[\d_:/=][^\s,;()]*(?<![.:])"
)
_LEFT_ALONE = r"(?<!\w)'[^']*'|\b(?:tracked-harness|mlflow|pip|git|ssh-keygen) [-a-z].*?(?:\. |$)"
_FLAG = re.compile(rf"{_LEFT_ALONE}|(?<![^\s(])(--[a-z][a-z-]*|-[am](?= ))((?: (?:{_VALUE}))?(?: \1 (?:{_VALUE}))*)")


class HarnessError(Exception):
    """The base of the other three. Its message gives the remedy."""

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


def _keyword(flag: str, given: str = "") -> str:
    name = flag.lstrip("-").replace("-", "_")
    if name.startswith("no_") or name in _SWITCHES:
        return f"{name.removeprefix('no_')}={name in _SWITCHES}{given}"

    def literal(text: str) -> str:
        return text if re.fullmatch(r"-?\d[\d.]*|'.*'|[A-Z]+", text) else repr(text)

    values = given[1:].split(f" {flag} ") if given else []
    if values and all(re.match(r"[^'=]+=", value) for value in values):
        pairs = (value.split("=", 1) for value in values)
        shown = "{" + ", ".join(f"{key!r}: {literal(value)}" for key, value in pairs) + "}"
    else:
        shown = ("[{}]" if len(values) > 1 else "{}").format(", ".join(map(literal, values)))
    return f"{_KEYWORDS.get(name, name)}={shown}"


def with_keywords(advice: str) -> str:
    """`--drop` becomes `drop=`. Quoted text and whole commands stay as they are."""
    return _FLAG.sub(lambda found: _keyword(found[1], found[2]) if found[1] else found[0], advice)


def with_flags_and_keywords(advice: str) -> str:
    """For advice that is stored, and so read by users of both kinds."""
    keywords = dict.fromkeys(_keyword(*found.groups()) for found in _FLAG.finditer(advice) if found[1])
    sentence = advice.removesuffix(".")
    return f"{sentence} (in Python: {', '.join(keywords)}){advice[len(sentence) :]}" if keywords else advice


@cache
def for_python(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, with errors that name keywords."""

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except HarnessError as error:
            error.args = (with_keywords(str(error)),)
            raise

    call.__module__ = "tracked_harness"  # where pickle finds it
    return call


def is_disk_full(error: Exception) -> bool:
    says_so = re.search("disk is full|No space left", str(error))
    return bool(says_so) or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
