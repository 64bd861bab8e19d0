"""SSH signatures on files, made and checked by ssh-keygen as git has it do. Nothing here needs a network."""

import subprocess
import tempfile
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

from bs4 import UnicodeDammit

from tracked_harness.errors import InputError
from tracked_harness.text import printable, quoted, shorten

NAMESPACE = "tracked-harness"  # so that a signature on a commit never passes for one on a decision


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
class Signers:
    """Whose signatures count, in git's allowed-signers format, and how many of them are needed."""

    allowed: str
    at_least: int = 1

    @classmethod
    def read(cls, path: str | Path | None, at_least: int | None = None) -> Self | None:
        if at_least is not None and (path is None or at_least < 1):
            raise InputError("--min-signers is a number from 1 up, and needs the file of --signers too.")
        if path is None:
            return None
        try:
            text = UnicodeDammit(Path(path).expanduser().read_bytes(), user_encodings=["utf-8"]).unicode_markup or ""
        except OSError as error:
            raise InputError(f"Cannot read the signers in {quoted(path)}: {error.strerror}. Check the path.") from None
        lines = [line.strip() for line in text.splitlines()]
        if not any(" AAAA" in " ".join(line.split()[1:]) for line in lines if not line.startswith("#")):
            raise InputError(
                f"{quoted(path)} lists no signer. Each line is a name and then a public key, as in: "
                "name@example.com ssh-ed25519 AAAAC3…"
            )
        return cls("\n".join([*lines, ""]), at_least or 1)

    def signer_of(self, path: Path, time: datetime) -> str:
        """Raises NotAccepted. A key's dates of validity are held against `time`."""
        signature, message = signature_of(path), path.read_bytes()
        if _ssh_keygen("check-novalidate", "-n", NAMESPACE, "-s", signature, message=message).returncode:
            raise NotAccepted("does not fit the decision", is_forged=True)
        with tempfile.TemporaryDirectory() as scratch:
            allowed = Path(scratch, "signers")
            allowed.write_bytes(self.allowed.encode())
            options: list[str | Path] = ["-f", allowed, "-s", signature]
            options.append(f"-Overify-time={time.astimezone():%Y%m%d%H%M%S}")
            done = _ssh_keygen("find-principals", *options)
            for name in done.stdout.decode(errors="replace").splitlines():
                done = _ssh_keygen("verify", "-n", NAMESPACE, "-I", name, *options, message=message)
                if not done.returncode:
                    return printable(name)
        said = _complaint(done).replace(str(allowed), "line")
        raise NotAccepted(f"is by a key that the signers' file does not allow ({said})")
