"""Which files a saved model is. A model comes after the seal, so it has a record of its own that names the seal."""

from dataclasses import dataclass
from pathlib import Path

from tracked_harness.record.additions.hashed_files import read_additions
from tracked_harness.record.index import RunEntry
from tracked_harness.record.record import file_hash
from tracked_harness.text import printable

MODELS = "models"
Hashes = dict[str, str]  # the SHA-256 of each file, by its path within a folder


@dataclass(frozen=True)
class ModelRecord:
    seal: str
    algorithm: str
    user: str
    time: str
    uri: str
    registered: str | None
    run_id: str
    run: RunEntry  # what the model's run shows
    files: Hashes
    note: str | None = None  # what the study's description says of it, in Markdown
    sha256: str = ""

    def __str__(self) -> str:
        return printable(f"{self.user} saved {self.algorithm} as {self.registered or self.uri} on {self.time}.")


def name_and_version(registered: str) -> tuple[str, str]:
    """The two parts of `models:/<name>/<version>`."""
    name, _, version = registered.removeprefix("models:/").rpartition("/")
    return name, version


def folder_hashes(folder: Path) -> Hashes:
    return {
        path.relative_to(folder).as_posix(): file_hash(path) for path in sorted(folder.rglob("*")) if path.is_file()
    }


def read_model_records(folder: Path) -> tuple[list[ModelRecord], list[str]]:
    """The intact records, oldest first, and what is wrong with the rest."""
    models, problems = read_additions(ModelRecord, "model record", folder / MODELS)
    return sorted(models, key=lambda model: model.time), problems
