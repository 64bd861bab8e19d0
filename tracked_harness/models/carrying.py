"""The code of ours that a saved model carries.

It goes under a package name made from its hash. So an installed copy of this package cannot stand in for it, and
models of different releases load side by side.
"""

import ast
import hashlib
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

_ROOT = Path(__file__).parent.parent
_PACKAGE = _ROOT.name
# A module's name as a pickle holds it: the opcode of a short string, its length, and the name.
_PICKLED_MODULE = re.compile(rb"\x8c(.)(" + _PACKAGE.encode() + rb"(?:\.\w+)+)", re.S)
_SKOPS_MODULE = re.compile(rf'("(?:__module__|module_path)": "){_PACKAGE}\.')


def _file_of(module: str) -> Path | None:
    package, *parts = module.split(".")
    path = _ROOT.joinpath(*parts)
    candidates = (path.with_suffix(".py"), path / "__init__.py") if package == _PACKAGE and parts else ()
    return next((file for file in candidates if file.is_file()), None)


def _imports_of(source: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if _file_of(inner) else node.module or ""


def _is_module(found: re.Match[bytes]) -> bool:
    return found[1][0] == len(found[2]) and _file_of(found[2].decode()) is not None


def modules_in_pickle(content: bytes) -> set[str]:
    return {found[2].decode() for found in _PICKLED_MODULE.finditer(content) if _is_module(found)}


@dataclass(frozen=True)
class Carried:
    sources: dict[Path, str]  # by place in the package

    @classmethod
    def of(cls, modules: Iterable[str]) -> "Carried":
        """Those of the modules that are ours, with all that they import."""
        sources, waiting = dict[Path, str](), list(modules)
        while waiting:
            if (file := _file_of(waiting.pop())) and (place := file.relative_to(_ROOT)) not in sources:
                sources[place] = file.read_text(encoding="utf-8")
                waiting += _imports_of(sources[place])
        folders = {folder / "__init__.py": "" for place in sources for folder in place.parents}
        return cls(dict(sorted((folders | sources).items())))

    @cached_property
    def package(self) -> str:
        """As long as our own name, since a pickle holds the lengths of its strings."""
        content = repr([(place.as_posix(), source) for place, source in self.sources.items()])
        return f"th_{hashlib.sha256(content.encode()).hexdigest()}"[: len(_PACKAGE)]

    def renamed(self, text: str) -> str:
        return re.sub(rf"\b{_PACKAGE}\b", self.package, text)

    def write(self, folder: Path) -> Path:
        for place, source in self.sources.items():
            file = folder / self.package / place
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(self.renamed(source), encoding="utf-8", newline="\n")
        return folder / self.package

    def in_pickle(self, content: bytes) -> bytes:
        ours, carried = _PACKAGE.encode(), self.package.encode()
        return _PICKLED_MODULE.sub(
            lambda found: found[0].replace(ours, carried, 1) if _is_module(found) else found[0], content
        )

    def in_skops(self, content: bytes) -> bytes:
        changed = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(changed, "w") as target:
            for member in source.infolist():
                part = source.read(member)
                if member.filename == "schema.json":
                    part = _SKOPS_MODULE.sub(rf"\1{self.package}.", part.decode()).encode()
                target.writestr(member, part)
        return changed.getvalue()
