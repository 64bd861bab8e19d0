"""SSH signatures on files, made and checked by ssh-keygen as git has it do. Nothing here needs a network."""

import base64
import hashlib
import re
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

from bs4 import UnicodeDammit

from tracked_harness.errors import InputError
from tracked_harness.text import printable, quoted, shorten

NAMESPACE = "tracked-harness"  # so that a signature on a commit never passes for one on a decision
_KEY = re.compile(r"(?:^|\s)((?:ssh|ecdsa|sk)-\S+)\s+(AAAA[A-Za-z0-9+/]+)")
_KRL = b"SSHKRL\n"  # how a list that `ssh-keygen -k` made begins


class NotAccepted(Exception):
    """Says why a signature is not accepted."""

    def __init__(self, reason: str, is_forged: bool = False) -> None:
        super().__init__(reason)
        self.is_forged = is_forged


def signature_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.sig")


def _ssh_keygen(*arguments: str | Path, message: bytes | None = None) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["ssh-keygen", "-Y", *map(str, arguments)], input=message, capture_output=True)
    except FileNotFoundError:
        raise InputError("Signatures need ssh-keygen. Install OpenSSH 8.9 or later.") from None


def _complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    words = done.stderr.decode(errors="replace").replace("@@", "").split()
    return shorten(printable(" ".join(words)), 400).rstrip(".")


def sign(path: Path, key: str | Path) -> Path:
    """`key` is a private key, or a public one whose private half an agent holds. ssh-keygen asks for any passphrase."""
    done = _ssh_keygen("sign", "-q", "-n", NAMESPACE, "-f", Path(key).expanduser(), path)
    if done.returncode:
        raise InputError(
            f"Cannot sign with {quoted(key)}, so nothing was recorded ({_complaint(done)}). "
            "Give a private SSH key, such as ~/.ssh/id_ed25519."
        )
    return signature_of(path)


@dataclass(frozen=True)
class Signer:
    name: str
    marks: frozenset[str]  # the fingerprint of the key, and every name that it may sign under


@dataclass(frozen=True)
class Signers:
    """Whose signatures count, in git's allowed-signers format, and how many people are needed."""

    allowed: str
    at_least: int = 1
    revoked: bytes | None = None

    @classmethod
    def read(
        cls, path: str | Path | None, at_least: int | None = None, revoked: str | Path | None = None
    ) -> Self | None:
        if at_least is not None and (path is None or at_least < 1):
            raise InputError("--min-signers is a number from 1 up, and needs the file of --signers too.")
        if revoked is not None and path is None:
            raise InputError("--revoked takes keys away from those of --signers, so it needs that file too.")
        if path is None:
            return None
        lines = _lines(_content(path, "signers"))
        if not any(" AAAA" in " ".join(line.split()[1:]) for line in lines if not line.startswith("#")):
            raise InputError(
                f"{quoted(path)} lists no signer. Each line is a name and then a public key, as in: "
                "name@example.com ssh-ed25519 AAAAC3…"
            )
        return cls("\n".join([*lines, ""]), at_least or 1, None if revoked is None else _revoked_keys(revoked))

    def signer_of(self, path: Path, time: datetime) -> Signer:
        """Raises NotAccepted. A key's dates of validity are held against `time`; a revoked key never counts."""
        signature, message = signature_of(path), path.read_bytes()
        fit = _ssh_keygen("check-novalidate", "-n", NAMESPACE, "-s", signature, message=message)
        if fit.returncode:
            raise NotAccepted("does not fit the decision", is_forged=True)
        with tempfile.TemporaryDirectory() as scratch:
            allowed, revoked = Path(scratch, "signers"), Path(scratch, "revoked")
            allowed.write_bytes(self.allowed.encode())
            options: list[str | Path] = ["-f", allowed, "-s", signature]
            options.append(f"-Overify-time={time.astimezone():%Y%m%d%H%M%S}")
            done = _ssh_keygen("find-principals", *options)
            for name in (names := done.stdout.decode(errors="replace").splitlines()):
                check = ["verify", "-n", NAMESPACE, "-I", name, *options]
                if (done := _ssh_keygen(*check, message=message)).returncode:
                    continue
                if self.revoked:
                    revoked.write_bytes(self.revoked)
                    if _ssh_keygen(*check, "-r", revoked, message=message).returncode:
                        raise NotAccepted(f"is by a key of {printable(name)} that is revoked")
                fingerprint = fit.stdout.split()[-1].decode()
                return Signer(printable(name), frozenset([fingerprint, *map(str.casefold, names)]))
        said = _complaint(done).replace(str(allowed), "line")
        raise NotAccepted(f"is by a key that the signers' file does not allow ({said})")

    def people(self, signers: Iterable[Signer]) -> dict[Signer, frozenset[str]]:
        """Keys that share a name are one person's, and so are names that share a key, whatever their dates."""
        signers, groups = list(signers), list[frozenset[str]]()
        for marks in (*map(_marks_on, self.allowed.splitlines()), *(signer.marks for signer in signers)):
            joined = marks.union(*(group for group in groups if group & marks))
            groups = [*(group for group in groups if not group & marks), joined]
        return {signer: next(group for group in groups if group & signer.marks) for signer in signers}


def _marks_on(line: str) -> frozenset[str]:
    """An authority's line is no person's: each certificate names its own."""
    parts = re.match(r'("[^"]*"|[^#\s]\S*)(.*?)' + _KEY.pattern, line)
    if not parts or "cert-authority" in parts[2].casefold() or len(parts[4]) % 4 == 1:
        return frozenset()
    digest = hashlib.sha256(base64.b64decode(parts[4] + "==")).digest()
    names = [name for name in parts[1].strip('"').casefold().split(",") if name and not name.startswith("!")]
    return frozenset([f"SHA256:{base64.b64encode(digest).decode().rstrip('=')}", *names])


def _content(path: str | Path, noun: str) -> bytes:
    try:
        return Path(path).expanduser().read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the {noun} in {quoted(path)}: {error.strerror}. Check the path.") from None


def _lines(content: bytes) -> list[str]:
    text = UnicodeDammit(content, user_encodings=["utf-8"]).unicode_markup if content else ""
    return [line.strip() for line in (text or "").splitlines()]


def _revoked_keys(path: str | Path) -> bytes:
    """A line may have been moved here from the signers' file, with its name. One without a key would revoke nothing."""
    if (content := _content(path, "revoked keys")).startswith(_KRL):
        return content
    keys = [_KEY.search(line) for line in _lines(content) if line and not line.startswith("#")]
    if not all(keys):
        raise InputError(
            f"{quoted(path)} has a line without a public key. Give one key a line, as in its .pub file, or a list "
            "that 'ssh-keygen -k' made."
        )
    return "".join(f"{key[1]} {key[2]}{'=' * (-len(key[2]) % 4)}\n" for key in keys if key).encode()
