"""Which of the user's own files a saved model needs. The rest of a package, such as its data and .env, stays behind."""

import ast
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from tracked_harness.algorithms.candidate import Candidate
from tracked_harness.algorithms.recipes.modules import own_file, own_path
from tracked_harness.algorithms.recipes.packages import modules_needed
from tracked_harness.text import is_secret, secrets_in

_BUILD_A_PATH = ("Path", "join", "joinpath", "dirname", "abspath", "resolve", "with_name", "files", "str")
_LIST_A_FOLDER = {"iterdir", "listdir", "scandir"}


def local_files(algorithm: Candidate, table: str) -> dict[Path, Path]:
    """The modules that it imports, and the files of their packages that its code names, by place in the model."""
    homes = {module: top for module in modules_needed(algorithm) if (top := own_path(module))}
    sources = {file.relative_to(top.parent): file for module, top in homes.items() if (file := own_file(module))}
    reached = [*algorithm.reached.hashes, *algorithm.reached.unproven] if algorithm.reached else []
    wanted = {path.rpartition(":")[2].partition(".")[0] for path in (*algorithm.code, *reached)}
    nodes = list(_code_in_use(sources.values(), wanted))
    listings = [node for node in nodes if isinstance(node, ast.Call) and _name_used(node.func) in _LIST_A_FOLDER]
    names, folders = _file_names(nodes), _file_names(node for call in listings for node in ast.walk(call))
    # ".txt" is what f"{language}.txt" shows of itself.
    patterns = {"*" * name.startswith(".") + name for name in names if re.fullmatch(r".*\.\w+", name)}
    patterns |= {module.rpartition(".")[2] + suffix for module in homes for suffix in EXTENSION_SUFFIXES}
    patterns |= {"*.py"} if set(map(_name_used, nodes)) & {"import_module", "__import__"} else set()

    def is_named(place: Path) -> bool:
        if any(part.startswith((".", "__pycache__")) for part in place.parts) or place.suffix == ".env":
            return False
        if is_secret(place.stem, "its contents"):  # such as credentials.json
            return False
        is_listed = place.parent.name in folders
        return is_listed or place.name in names or any(fnmatchcase(place.name, pattern) for pattern in patterns)

    others = {file.relative_to(top.parent): file for top in set(homes.values()) for file in top.rglob("*")}
    # A lone module shares its folder with all else, so there only a file's whole name counts.
    lone = {top.parent for top in homes.values() if top.is_file() and "__file__" in map(_name_used, nodes)}
    others |= {Path(file.name): file for folder in lone for file in folder.iterdir() if file.name in names}
    named = {place: file for place, file in others.items() if is_named(place) and file.is_file()}
    return sources | {place: file for place, file in named.items() if file.resolve() != Path(table)}


def secrets_in_module(file: Path) -> set[str]:
    """In any of its literals, since the whole file is carried, whatever part of it the model uses."""
    found: set[str] = set()
    for node in ast.walk(_parsed(file)) if file.suffix == ".py" else ():
        match node:
            case ast.Assign([target, *_], value) | ast.AnnAssign(target, _, value):
                named = [(_name_used(target), value)]
            case ast.keyword(name, value):
                named = [(name or "", value)]
            case ast.Dict(keys, values):
                named = [(getattr(key, "value", ""), value) for key, value in zip(keys, values, strict=True)]
            case _:
                continue
        for name, value in named:
            with suppress(ValueError, TypeError):  # it is no literal
                found |= secrets_in(ast.literal_eval(value or ""), name)
    return found


def _file_names(nodes: Iterable[ast.AST]) -> set[str]:
    return {Path(node.value).name for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}


def _code_in_use(sources: Iterable[Path], wanted: set[str]) -> Iterator[ast.AST]:
    """What runs on import, the definitions in `wanted`, and those that any of this refers to."""
    waiting = [statement for file in sources for statement in _statements(file)]
    while used := [one for one in waiting if (name := _name_defined(one)) is None or name in wanted]:
        waiting = [one for one in waiting if one not in used]
        nodes = [node for statement in used for node in ast.walk(statement)]
        wanted = wanted | set(map(_name_used, nodes))
        yield from nodes


def _parsed(file: Path) -> ast.Module:
    try:
        return ast.parse(file.read_bytes())
    except SyntaxError:  # then it is never imported
        return ast.Module([], [])


def _statements(file: Path) -> list[ast.stmt]:
    body = _parsed(file).body
    return [one for one in body if not (isinstance(one, ast.If) and ast.unparse(one.test) == "__name__ == '__main__'")]


def _name_defined(statement: ast.stmt) -> str | None:
    """None if running the statement could itself read a file."""
    match statement:
        case ast.FunctionDef(name=name, args=value, decorator_list=[]) | ast.Assign([ast.Name(name)], value):
            calls = (node.func for node in ast.walk(value) if isinstance(node, ast.Call))
            return name if all(_name_used(call) in _BUILD_A_PATH for call in calls) else None
    return None


def _name_used(node: ast.AST) -> str:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name) | ast.alias(name=name, asname=str()):
            return name
    return ""
