"""A SQLite store whose folder was moved or copied. MLflow keeps absolute paths, which still name the old folder."""

import re
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from tracked_harness.system import system

OUR_ROOT = "mlartifacts"
# MLflow's own experiments have a folder each. Those that we make share the root.
_LOCATION = re.compile(r"(?P<home>(file:|/|[A-Za-z]:).*)[/\\](?P<root>mlartifacts|mlruns)(?P<own_folder>[/\\]\d+)?")
_PATH_COLUMNS = {
    "experiments": ("artifact_location",),
    "runs": ("artifact_uri",),
    "logged_models": ("artifact_location",),
    "model_versions": ("source", "storage_location"),
}
Moves = dict[str, str]  # from a root as the database names it, to that root beside the database


def local_path(uri: str) -> Path:
    return system.path_of_file_uri(uri) if uri.startswith("file:") else Path(uri)


def find_moves(database: Path) -> Moves:
    """Reads the database, and changes nothing."""
    moves = Moves()
    with closing(sqlite3.connect(database, timeout=30)) as connection:
        query = "SELECT experiment_id, artifact_location FROM experiments WHERE artifact_location IS NOT NULL"
        located = [(number, _LOCATION.fullmatch(location)) for number, location in connection.execute(query)]
        elsewhere = [(number, found) for number, found in located if found and not _is_here(found, database)]
        former_homes = set()
        for number, found in elsewhere:
            run_ids = connection.execute("SELECT run_uuid FROM runs WHERE experiment_id = ?", [number]).fetchall()
            if _was_home(found, database, (run_id for (run_id,) in run_ids)):
                former_homes.add(local_path(found["home"]))
    for _, found in elsewhere:
        if local_path(found["home"]) in former_homes:
            root = database.parent / found["root"]
            moves[found.string[: found.end("root")]] = root.as_uri() if found["home"].startswith("file:") else str(root)
    return moves


def _is_here(location: re.Match[str], database: Path) -> bool:
    return local_path(location["home"]).resolve() == database.parent


def _was_home(location: re.Match[str], database: Path, run_ids: Iterable[str]) -> bool:
    """An experiment may also keep its files far from the database on purpose, and is then left alone."""
    here = database.parent / location["root"] / (location["own_folder"] or "").strip("/\\")
    if any((here / run_id).is_dir() for run_id in run_ids):
        return True
    if location["root"] != OUR_ROOT or location["own_folder"]:
        return False
    home = local_path(location["home"])
    belongs_to_the_original = (home / database.name).exists()
    return belongs_to_the_original or not (home / OUR_ROOT).exists()


def relocated(uri: str, moves: Moves) -> str:
    for old, new in moves.items():
        if uri == old or uri.startswith((f"{old}/", f"{old}\\")):
            return new + uri.removeprefix(old).replace("\\", "/")
    return uri


def apply_moves(database: Path, moves: Moves) -> None:
    """MLflow has no call that changes a path. This changes no table's layout, and is all or nothing."""
    with closing(sqlite3.connect(database, timeout=30)) as connection, connection:
        connection.create_function("relocated", 1, lambda uri: relocated(uri, moves))
        for table, columns in _PATH_COLUMNS.items():
            for column in columns:
                connection.execute(f"UPDATE {table} SET {column} = relocated({column}) WHERE {column} IS NOT NULL")
