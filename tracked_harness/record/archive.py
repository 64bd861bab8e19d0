"""A record and its decisions as one zip file."""

import re
import shutil
import zipfile
from pathlib import Path

from tracked_harness.errors import InputError, RecordError
from tracked_harness.record.decisions import DECISIONS
from tracked_harness.record.record import MANIFEST, PLAIN_NAME, reading
from tracked_harness.text import quoted

HISTORY = "other_studies.json"
_MEMBER = re.compile(f"({DECISIONS}/)?{PLAIN_NAME.pattern}")
_MOST_BYTES = 20_000_000_000


def write_archive(folder: Path, target: Path) -> None:
    try:
        file = target.open("xb")
    except OSError as error:
        raise InputError(f"Cannot write {quoted(target)}: {error.strerror}. Name another file with --output.") from None
    try:
        with file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for path in sorted(filter(Path.is_file, folder.rglob("*"))):
                archive.write(path, path.relative_to(folder).as_posix())
    except BaseException:
        target.unlink()
        raise


def extract_archive(source: Path, folder: Path) -> None:
    if not zipfile.is_zipfile(source):
        raise InputError(f"{quoted(source)} is not an exported study. Give a study's id, or the file from 'export'.")
    with reading(source.name), zipfile.ZipFile(source) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        if MANIFEST not in archive.namelist():
            raise RecordError(f"{source.name} has no {MANIFEST}, so it is not a whole exported study.")
        if sum(member.file_size for member in members) > min(_MOST_BYTES, shutil.disk_usage(folder).free):
            raise InputError(f"{source.name} unpacks to more than 20 GB, or more than the free disk space.")
        for member in members:
            if not _MEMBER.fullmatch(member.filename):
                raise RecordError(f"{source.name} holds {quoted(member.filename)}, which is not a file of a record.")
            archive.extract(member, folder)
