"""What is added to a study after its seal. Each is a JSON file named by its own hash, so none overwrites another."""

import hashlib
import json
from pathlib import Path
from typing import Any, TypeVar

from tracked_harness.record.record import file_hash, reading
from tracked_harness.record.storage.files import as_plain, from_plain, to_json

Addition = TypeVar("Addition")


def write_addition(addition: Any, folder: Path) -> Path:
    """The file's stem is the addition's `sha256`, which the file therefore cannot hold."""
    content = to_json({name: value for name, value in as_plain(addition).items() if name != "sha256"})
    path = folder / f"{hashlib.sha256(content).hexdigest()}.json"
    folder.mkdir(exist_ok=True)
    path.write_bytes(content)
    return path


def read_additions(kind: type[Addition], noun: str, folder: Path) -> tuple[list[Addition], list[str]]:
    """The intact ones, and what is wrong with the rest."""
    intact, problems = [], []
    for path in sorted(folder.glob(f"{'[0-9a-f]' * 64}.json")):
        if file_hash(path) != path.stem:
            problems.append(f"The {noun} file {folder.name}/{path.name} was changed.")
            continue
        with reading(f"The {noun} {path.name}"):
            intact.append(from_plain(kind, json.loads(path.read_bytes()) | {"sha256": path.stem}))
    return intact, problems
