"""A record, with what was added after its seal, as one zip file."""

import json
import re
import shutil
import zipfile
from pathlib import Path

from tracked_harness.errors import InputError, RecordError
from tracked_harness.record.additions.decisions import DECISIONS
from tracked_harness.record.additions.model_records import MODELS, Hashes, folder_hashes
from tracked_harness.record.formats import format_1
from tracked_harness.record.record import MANIFEST, PLAIN_NAME, file_hash, read_manifest, reading
from tracked_harness.record.storage.files import from_plain, to_json, writing
from tracked_harness.text import quoted

HISTORY = "other_studies.json"
CONTENTS = "export.json"  # the hash of every other file, so its own hash stands for the whole export
_MEMBER = re.compile(f"(({DECISIONS}|{MODELS})/)?{PLAIN_NAME.pattern}")
_MOST_BYTES = 20_000_000_000


def write_archive(folder: Path, target: Path) -> str:
    """Returns the export's hash."""
    files = {name: sha256 for name, sha256 in _members(folder).items() if _MEMBER.fullmatch(name)}
    (folder / CONTENTS).write_bytes(to_json({"files": files}))
    with writing(target):
        file = target.open("xb")
    try:
        with file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name in (*files, CONTENTS):
                archive.write(folder / name, name)
    except BaseException:
        target.unlink()
        raise
    return file_hash(folder / CONTENTS)


def _members(folder: Path) -> Hashes:
    return {name: sha256 for name, sha256 in folder_hashes(folder).items() if name != CONTENTS}


def export_problems(folder: Path) -> list[str]:
    """How an unpacked export differs from its list of contents, apart from the files that the seal covers."""
    manifest, found = read_manifest(folder), _members(folder)
    if (folder / CONTENTS).exists():
        with reading(CONTENTS):
            listed = from_plain(Hashes, json.loads((folder / CONTENTS).read_bytes())["files"])
    elif format_1.is_format_1(manifest.format):
        listed = {name: found[name] for name in found if format_1.may_be_exported(name)}
    else:
        return [f"The file {CONTENTS} is missing from the export."]
    problems = []
    for name in sorted((found.keys() | listed.keys()) - manifest.files.keys()):
        if name not in found:
            problems.append(f"The file {name} is missing from the export.")
        elif found[name] != listed.get(name):
            problems.append(f"The file {name} was {'changed in' if name in listed else 'added to'} the export.")
    return problems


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
