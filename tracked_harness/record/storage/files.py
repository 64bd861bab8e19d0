"""Whole-file writes, and typed JSON."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from tracked_harness.errors import InputError
from tracked_harness.text import quoted

Value = TypeVar("Value")
_adapter: Any = cache(TypeAdapter)


def as_plain(value: Any) -> Any:
    return _adapter(type(value)).dump_python(value, mode="json", by_alias=True)


def to_json(plain: Any) -> bytes:
    return json.dumps(plain, indent=1, allow_nan=False).encode()


def from_plain(kind: type[Value], plain: Any) -> Value:
    value: Value = _adapter(kind).validate_python(plain)
    return value


def read_json(kind: type[Value], path: Path) -> Value:
    return from_plain(kind, json.loads(path.read_bytes()))


@contextmanager
def writing(output: Path) -> Iterator[None]:
    """Around the writing of a file that the user named."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {quoted(output)}: {error.strerror}. Name another file with --output.") from None


def write_whole(path: Path, content: bytes) -> None:
    """After a kill, the file is either complete or absent."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
