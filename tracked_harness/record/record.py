"""The whole record: written, sealed, and read back."""

import csv
import hashlib
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from tracked_harness.errors import HarnessError, RecordError
from tracked_harness.record.formats import format_1
from tracked_harness.record.index import Index
from tracked_harness.record.plan import Fits, Plan
from tracked_harness.record.result import Result
from tracked_harness.record.storage.files import as_plain, from_plain, read_json, to_json
from tracked_harness.record.storage.fit_files import read_fits
from tracked_harness.record.storage.plan_files import FORMAT, read_plan, require_known_format
from tracked_harness.text import quoted, spreadsheet

MANIFEST, RESULT, SCORES = "manifest.json", "result.json", "scores.csv"
INDEX, DROPPED, SUITE = "index.json", "dropped.json", "suite.json"
REPORT, DESCRIPTION, MAIN_PLOT = "report.html", "description.md", "leaderboard.svg"
PLAIN_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,99}")


@dataclass(frozen=True)
class Manifest:
    format: int
    run_id: str
    files: dict[str, str]
    # Format 1 only: what `mlflow run` had logged on the study's run. Since then the index has it.
    project_params: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Record:
    plan: Plan
    fits: Fits
    result: Result
    run_id: str | None = None
    seal: str | None = None

    @cached_property
    def reused(self) -> dict[str, Counter[str]]:
        """By algorithm, how many of its fits were taken from each study. An extension's given fits do not count."""
        counts: dict[str, Counter[str]] = {}
        for _, fit in sorted(self.fits.items()):
            if fit.reused_from and not self.plan.algorithms[fit.algorithm].reused_from:
                counts.setdefault(fit.algorithm, Counter())[fit.reused_from] += 1
        return counts


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def score_rows(plan: Plan, result: Result) -> Iterator[list[object]]:
    """A header, then a row for each algorithm and split."""
    yield ["algorithm", "split", "repeat", "fold", *result.methods]
    for entry in result.leaderboard:
        columns = [entry.estimates[name].scores or [None] * len(plan.splits) for name in result.methods]
        for split, *scores in zip(plan.splits, *columns, strict=True):
            yield [entry.algorithm, split.index, split.repeat, split.fold, *scores]


def scores_csv(plan: Plan, result: Result) -> bytes:
    text = io.StringIO()
    cells = ([spreadsheet(cell) if isinstance(cell, str) else cell for cell in row] for row in score_rows(plan, result))
    csv.writer(text, lineterminator="\n").writerows(cells)
    return text.getvalue().encode()


def seal_record(record: Record, pages: dict[str, str], index: Index, folder: Path) -> str:
    """Complete a folder that holds the plan and the fits, and return its seal."""
    assert record.run_id
    if record.plan.dropped:
        (folder / DROPPED).write_bytes(to_json(record.plan.dropped))
    (folder / RESULT).write_bytes(to_json(as_plain(record.result)))
    (folder / SCORES).write_bytes(scores_csv(record.plan, record.result))
    (folder / INDEX).write_bytes(to_json(as_plain(index)))
    for name, page in pages.items():
        (folder / name).write_bytes(page.encode())
    return seal_folder(record.run_id, folder)


def seal_folder(run_id: str, folder: Path) -> str:
    names = sorted(path.name for path in folder.iterdir() if path.name != MANIFEST and PLAIN_NAME.fullmatch(path.name))
    hashes = {name: file_hash(folder / name) for name in names}
    (folder / MANIFEST).write_bytes(to_json({"format": FORMAT, "run_id": run_id, "files": hashes}))
    return file_hash(folder / MANIFEST)


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Files that someone may have edited can be wrong in any way at all."""
    try:
        yield
    except HarnessError:
        raise
    except Exception as error:
        cause = str(error).splitlines()[0] if str(error) else ""
        raise RecordError(f"{what} cannot be read ({type(error).__name__}: {cause}).") from error


def read_manifest(folder: Path) -> Manifest:
    with reading(MANIFEST):
        header = json.loads((folder / MANIFEST).read_bytes())
        require_known_format(header)
        manifest = from_plain(Manifest, header)
    for name in manifest.files:
        if not PLAIN_NAME.fullmatch(name):
            raise RecordError(f"{MANIFEST} lists {quoted(name)}, which is not a file of the record's own folder.")
    return manifest


def damaged_files(manifest: Manifest, folder: Path) -> list[str]:
    return [
        f"The file {name} {'was changed' if (folder / name).is_file() else 'is missing'}."
        for name, expected in manifest.files.items()
        if not (folder / name).is_file() or file_hash(folder / name) != expected
    ]


def read_index(folder: Path) -> Index | None:
    if format_1.is_format_1(read_manifest(folder).format):
        return None
    with reading(INDEX):
        return read_json(Index, folder / INDEX)


def read_record(folder: Path) -> Record:
    """Does not check the hashes."""
    manifest = read_manifest(folder)
    with reading("The record"):
        plan = read_plan(folder)
        if DROPPED in manifest.files:
            plan = replace(plan, dropped=read_json(dict[str, int], folder / DROPPED))
        result = read_json(Result, folder / RESULT)
        return Record(plan, read_fits(plan, folder), result, manifest.run_id, file_hash(folder / MANIFEST))
