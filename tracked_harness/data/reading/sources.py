"""A path or a URL → bytes → text."""

import gzip
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from bs4 import UnicodeDammit

from tracked_harness import limits
from tracked_harness.errors import InputError, suggestion
from tracked_harness.text import listing, printable, without_secrets

_CHUNK_BYTES = 1 << 20
_TIMEOUT_SECONDS = 60
_OTHER_FORMATS = {"SAS": rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB", "SPSS": rb"\$FL[23]@", "Arrow": b"ARROW1\0"}


def identify(source: str | Path) -> tuple[str, str]:
    """The source as the record gives it, and as messages do."""
    if isinstance(source, str) and source.lower().startswith(("http://", "https://", "s3://")):
        # A space or a quote would end the address for without_secrets, and leave the rest of its query.
        address = without_secrets(re.sub(r"[\s'\"]", lambda found: quote(found[0]), str(source)))
        return address, printable(address)
    if "://" in str(source):
        raise InputError(f"{printable(source)} is no path, http(s) or s3 address. If it is a database, add --query.")
    try:
        path = Path(source).expanduser().resolve()
    except (OSError, RuntimeError, ValueError):
        raise InputError(f"{printable(source)} is not a usable path. Check its spelling.") from None
    return str(path), printable(path.name)


def enforce_bytes(count: int, name: str) -> None:
    limits.enforce(count, limits.FILE_BYTES, f"bytes in {name}", "Use a sample of the rows, or fewer columns.")


@contextmanager
def unless_damaged(name: str, form: str, remedy: str = "Download or save it again.") -> Iterator[None]:
    """Each library has its own errors for a file that it cannot read, and few of them say which."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{name} is a damaged or incomplete {form} file, or an unusual one. {remedy}") from error


def fetch(source: str | Path, location: str, name: str) -> tuple[bytes, list[str]]:
    """With the charset, if a server names one."""
    return _download(str(source), name) if "://" in location else (_read(Path(location), Path(source), name), [])


def unpack(content: bytes, name: str, notes: list[str]) -> bytes:
    if content.startswith(b"\x1f\x8b"):
        notes.append("Unpacked with gzip.")
        with unless_damaged(name, "gzip"), gzip.open(io.BytesIO(content)) as packed:
            content = _gather(packed.read, f"{name}, once unpacked,")
    if not content.startswith(b"PK\x03\x04"):
        return content
    with unless_damaged(name, "zip or xlsx", "Save it again, without a password."):
        archive = zipfile.ZipFile(io.BytesIO(content))
        files = [path for path in archive.namelist() if not re.search(r"/$|(^|/)(__MACOSX/|\.[^./])", path)]
        if any(path.lower().startswith(("xl/", "content.xml")) for path in files):
            return content  # a workbook
        if len(files) != 1:
            raise InputError(f"{name} holds {listing(files) or 'no file'}. Unpack it, and give the path of one table.")
        notes.append("Unpacked with zip.")
        with archive.open(files[0]) as member:
            return _gather(member.read, f"{name}, once unpacked,")


def decode(content: bytes, charsets: list[str], name: str, notes: list[str]) -> str:
    """The text, with every kind of line end as a line feed."""
    if not content:
        raise InputError(f"{name} is empty. Export the table again.")
    if other := next((form for form, start in _OTHER_FORMATS.items() if re.match(start, content)), None):
        raise InputError(f"{name} is in the format of {other}, which is not read. Save it as CSV, xlsx or Parquet.")
    # UTF-8 comes first, since servers name a default charset for any file, and other text is not UTF-8 by chance.
    decoded = UnicodeDammit(content, user_encodings=["utf-8", *charsets, "cp1252"])
    text = decoded.unicode_markup or ""
    if "\0" in text or decoded.contains_replacement_characters:
        line = re.split("[\0\ufffd]", text, maxsplit=1)[0].count("\n") + 1
        raise InputError(
            f"Line {line} of {name} holds NUL or other bytes that are not text. Save the table as CSV in UTF-8, "
            "xlsx or Parquet."
        )
    if decoded.original_encoding != "utf-8":
        notes.append(f"The encoding is {decoded.original_encoding}.")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _gather(read: Callable[[int], bytes], name: str) -> bytes:
    content = io.BytesIO()
    while chunk := read(_CHUNK_BYTES):
        enforce_bytes(content.tell() + len(chunk), name)
        content.write(chunk)
    return content.getvalue()


def _read(resolved: Path, given: Path, name: str) -> bytes:
    # A pipe such as /dev/stdin can only be opened under the name that was given.
    path = given.expanduser()
    try:
        enforce_bytes(path.stat().st_size, name)
        with path.open("rb") as file:
            return _gather(file.read, name)
    except FileNotFoundError:
        nearby = suggestion(resolved.name, (entry.name for entry in resolved.parent.glob("*")))
        hint = nearby if nearby.startswith("Did you mean") else "Check the path."
        raise InputError(f"There is no file {printable(resolved)}. {hint}") from None
    except OSError as error:
        raise InputError(f"{printable(resolved)} cannot be read: {error.strerror}. Check the path.") from None


def _download(url: str, name: str) -> tuple[bytes, list[str]]:
    import requests

    try:
        with requests.get(url, stream=True, timeout=_TIMEOUT_SECONDS, headers={"Accept-Encoding": None}) as response:
            if not response.ok:
                raise InputError(f"{name} answered with HTTP status {response.status_code}. Check the address.")
            length = response.headers.get("Content-Length", "")
            enforce_bytes(int(length) if length.isdecimal() else 0, name)
            charsets = re.findall(r'(?i)charset="?(?!iso-8859-1\b)([-\w]+)', response.headers.get("Content-Type", ""))
            return _gather(response.raw.read, name), charsets  # raw, since requests unpacks a cut-off gzip silently
    except (InputError, MemoryError):
        raise
    except Exception as error:
        # Only the kind of error is shown, because its text repeats the query.
        raise InputError(
            f"{name} could not be fetched ({type(error).__name__}). Check the address, or download the file first."
        ) from None
