"""The spec's settings as options of the command line."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click

from tracked_harness.errors import InputError
from tracked_harness.spec import Pairs, Spec

PAIRS = [name for name, field in Spec.model_fields.items() if field.annotation == Pairs]


def option_for(name: str) -> Callable[[Any], Any]:
    field = Spec.model_fields[name]
    shown: Any = field.json_schema_extra
    key = field.alias or name
    flags = shown["flags"].split() or [f"--{key.replace('_', '-')}"]
    if shown["metavar"] is None:
        flag = flags[0] if field.default is False else f"{flags[0]}/--no-{flags[0][2:]}"
        return click.option(flag, key, is_flag=True, default=None, help=field.description)
    if not (read := _pairs if name in PAIRS else _READERS.get(name)) and field.default != ():
        return click.option(*flags, key, metavar=shown["metavar"], help=field.description)
    return click.option(
        *flags,
        key,
        metavar=shown["metavar"],
        multiple=True,
        callback=read and (lambda context, option, texts: read(option, texts)),
        help=f"{field.description} Repeatable.",
    )


def split_name(text: str) -> tuple[str | None, str]:
    """`NAME=what` gives both; `what` alone has no name."""
    name, _, use = text.rpartition("=")
    return name or None, use


def _listed(option: click.Parameter, texts: Sequence[str]) -> tuple[str, ...]:
    """An MLproject parameter can be given only once, so it lists. A name before `=` may hold commas of its own."""
    parts = (part for text in texts for part in ([text] if "=" in text else map(str.strip, text.split(","))))
    return tuple(filter(None, parts))


def _algorithms(option: click.Parameter, texts: Sequence[str]) -> tuple[dict[str, Any], ...]:
    return tuple({"name": name, "use": use} for name, use in map(split_name, _listed(option, texts)))


def _named(option: click.Parameter, pairs: Iterable[Sequence[str]]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, sign, value in pairs:
        if not (name and sign) or name in found:
            flag = option.opts[0]
            raise InputError(f"Give each {flag} once, and with its name, as in: {flag} {option.metavar}")
        found[name] = value
    return found


def _pairs(option: click.Parameter, texts: Sequence[str]) -> dict[str, str]:
    return _named(option, (text.partition("=") for text in texts if text))


def _costs(option: click.Parameter, texts: Sequence[str]) -> dict[str, str]:
    """One may list, as in fn=500,fp=100."""
    parts = (part for text in texts for part in re.findall(r"(.+?=[-+.\deE]+(?=,)|.+),?\s*", text))
    return _named(option, (part.rpartition("=") for part in parts))


def _column_sets(option: click.Parameter, texts: Sequence[str]) -> dict[str, list[str]]:
    return {name: [one.strip() for one in columns.split(",")] for name, columns in _pairs(option, texts).items()}


_READERS: dict[str, Callable[[click.Parameter, Sequence[str]], Any]] = {
    "strategy": _listed,
    "metrics": _listed,
    "algorithms": _algorithms,
    "costs": _costs,
    "feature_sets": _column_sets,
}
