"""What a study of format 1 did not keep, and what stands in for it."""

import re
from collections.abc import Iterable, Mapping

from tracked_harness.record.index import DECISION
from tracked_harness.text import printable

_KEPT_OF_A_REASON = 1_000  # a tag cuts a long one short


def is_format_1(number: int) -> bool:
    """It sealed no index, kept no record of a saved model's files, and its exports have no list of contents."""
    return number == 1


def may_be_exported(name: str) -> bool:
    """Beside the files that the seal covers."""
    return name in ("manifest.json", "other_studies.json") or name.startswith("decisions/")


def has_in_order(tag: str, facts: Iterable[str | None], reason: str) -> bool:
    """A decision did not keep its tag's words, so it is enough that the tag has the facts."""
    for fact in filter(None, (*facts, reason[:_KEPT_OF_A_REASON])):
        _, found, tag = tag.partition(printable(fact))
        if not found:
            return False
    return True


def decided_in(tags: Mapping[str, str]) -> str | None:
    """A study's run named the latest choice only in the words of each decision's tag."""
    numbered = {int(found[1]): tags[tag] for tag in tags if (found := re.match(rf"{DECISION}\.(\d+)\.", tag))}
    choice = re.search(r" chose (.*?) on \d{4}-\d\d-\d\dT", numbered[max(numbered)]) if numbered else None
    return choice[1] if choice else None
