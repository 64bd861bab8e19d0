"""Which of the user's own files a saved model needs. The rest of a package, such as its data and .env, stays behind."""

import ast
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from tracked_harness.algorithms.candidate import Candidate
from tracked_harness.algorithms.recipes.modules import own_file, own_path
from tracked_harness.algorithms.recipes.packages import modules_needed

_BUILD_A_PATH = ("Path", "join", "joinpath", "dirname", "abspath", "resolve", "with_name", "files", "str")


def local_files(algorithm: Candidate, table: str) -> dict[Path, Path]:
    """The modules that it imports, and the files of their packages that its code names, by place in the model."""
    modules = modules_needed(algorithm)
    sources = {file for module in modules if (file := own_file(module))}
    reached = [*algorithm.reached.hashes, *algorithm.reached.unproven] if algorithm.reached else []
    wanted = {path.rpartition(":")[2].partition(".")[0] for path in (*algorithm.code, *reached)}
    nodes = list(_code_in_use(sources, wanted))
    texts = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    # ".txt" is what f"{language}.txt" shows of itself.
    patterns = {"*" * name.startswith(".") + name for text in texts if "." in (name := Path(text).name)[:-1]}
    patterns |= {module.rpartition(".")[2] + suffix for module in modules for suffix in EXTENSION_SUFFIXES}
    if not {"import_module", "__import__"}.isdisjoint(map(_name_used, nodes)):
        patterns.add("*.py")

    def is_named(file: Path, place: Path) -> bool:
        is_private = any(part.startswith(".") for part in place.parts) or file.suffix == ".env" or file == Path(table)
        return not is_private and any(fnmatchcase(file.name, pattern) for pattern in patterns) and file.is_file()

    tops = sorted({top for module in modules if (top := own_path(module))})
    files = {file.relative_to(top.parent): file for top in tops for file in (top, *top.rglob("*"))}
    return {place: file for place, file in files.items() if file in sources or is_named(file, place)}


def _code_in_use(sources: Collection[Path], wanted: set[str]) -> Iterator[ast.AST]:
    """What runs on import, the definitions in `wanted`, and those that any of this refers to."""
    waiting = [statement for file in sources for statement in _statements(file)]
    while used := [one for one in waiting if (name := _name_defined(one)) is None or name in wanted]:
        waiting = [one for one in waiting if one not in used]
        nodes = [node for statement in used for node in ast.walk(statement)]
        wanted = wanted | set(map(_name_used, nodes))
        yield from nodes


def _statements(file: Path) -> list[ast.stmt]:
    try:
        body = ast.parse(file.read_bytes()).body
    except SyntaxError:  # then it is never imported
        return []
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
