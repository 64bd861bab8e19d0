"""Something about a study that its reader should know. docs/findings.md explains each code."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    code: str
    message: str
    remedy: str
