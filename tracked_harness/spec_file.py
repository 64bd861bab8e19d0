"""Reads a YAML spec."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml
from bs4 import UnicodeDammit

from tracked_harness import limits
from tracked_harness.errors import InputError
from tracked_harness.spec import without_none
from tracked_harness.text import quoted

_SMALLER = "A spec holds settings; move anything bulky into Python."


class _Loader(yaml.SafeLoader):
    """YAML 1.2 scalars: `Yes` and `2024-01-01` stay text, as labels and names must, and 1e-3 is a number."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for name, _ in node.value:
            if str(name.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{quoted(name.value)} is set twice", problem_mark=name.start_mark)
            seen.add(str(name.value))
        return super().construct_mapping(node, deep)


_Loader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}
for _kind, _pattern in {
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "[-+]?(0|[1-9][0-9_]*)",
    "float": r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?",
}.items():
    _Loader.add_implicit_resolver(
        f"tag:yaml.org,2002:{_kind}", re.compile(f"^(?:{_pattern})$"), list("tTfF-+.0123456789")
    )


def read_spec_file(path: Path) -> dict[str, Any]:
    """The file's settings, with its relative paths taken from its own folder."""
    try:
        with path.open("rb") as file:
            raw = file.read(limits.SPEC_BYTES + 1)
        limits.enforce(len(raw), limits.SPEC_BYTES, "or more bytes of spec", _SMALLER)
        text = UnicodeDammit(raw, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
        _limit_size(text)
        values = yaml.load(text, _Loader)
    except OSError as error:
        raise InputError(f"Cannot read the spec {quoted(path)}: {error.strerror}. Check the path.") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        cause = getattr(error, "problem", None) or error
        raise InputError(f"{path.name}{where}: {cause}. Indent with spaces, and write 'key: value'.") from None
    if not isinstance(values, dict):
        raise InputError(f"{path.name} holds no settings. Write one 'key: value' a line, such as 'target: Churn'.")
    settings = _settings(values, path)
    if isinstance(tables := settings.get("tables"), dict):
        whole = {name: own if isinstance(own, dict) else {"data": own} for name, own in tables.items()}
        settings["tables"] = {name: _settings(own, path) for name, own in whole.items()}
    return settings


def _settings(values: dict[Any, Any], path: Path) -> dict[str, Any]:
    settings = {str(name).strip().casefold().replace("-", "_"): value for name, value in values.items()}
    if len(settings) < len(values):
        raise InputError(f"{path.name} has one setting in two spellings. Remove one.")
    for name in ("data", "splits", "final_test"):
        value = settings.get(name)
        if isinstance(value, str) and "://" not in value and (name == "data" or (path.parent / value).exists()):
            settings[name] = str(path.parent / Path(value).expanduser())
    if isinstance(files := settings.get("predictions"), dict):
        local = {name: file for name, file in files.items() if isinstance(file, str) and "://" not in file}
        files |= {name: str(path.parent / Path(file).expanduser()) for name, file in local.items()}
    if relative := re.fullmatch(r"(sqlite[+\w]*:///)(?!file:)(.+)", str(settings.get("data"))):
        settings["data"] = relative[1] + (path.parent / relative[2]).as_posix()
    settings["algorithms"] = _with_none(settings.get("algorithms"))
    return without_none(**settings)


def _with_none(value: Any) -> Any:
    """Python's None, as people write it among an estimator's parameters. Elsewhere the word may be a label."""
    if isinstance(value, dict):
        return {name: _with_none(item) for name, item in value.items()}
    return list(map(_with_none, value)) if isinstance(value, list) else None if value == "None" else value


def _limit_size(text: str) -> None:
    """Counts on the parser's events, before nesting can overflow the stack or aliases can multiply."""
    open_nodes: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    count = 0
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, count))
            sizes[event.anchor] = limits.SPEC_VALUES  # an alias inside its own anchor has no end
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_nodes.pop()
            sizes[anchor] = count - start
        count += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        limits.enforce(len(open_nodes), limits.SPEC_DEPTH, "levels of nesting in the spec", _SMALLER)
        limits.enforce(count, limits.SPEC_VALUES, "values in the spec", _SMALLER)
