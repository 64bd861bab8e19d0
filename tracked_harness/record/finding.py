"""Something about a study that its reader should know. docs/findings.md explains each code."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    code: str
    message: str
    remedy: str
    columns: tuple[str, ...] = ()  # those behind a leak
    guarded: bool = False  # it is a leak, and the splits were chosen to stop it
