"""Linux and macOS."""

import os
import shlex
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

TERMINATE, HANG_UP = signal.SIGTERM, signal.SIGHUP
MOST_WORKERS = sys.maxsize

inherited_connection = Connection
join_command = shlex.join


class ProcessTree:
    """A process that ends with all that it started, orphans too. Ctrl-C at the terminal does not reach it."""

    def __init__(self, command: Sequence[str], inherits: Sequence[int] = (), **options: Any) -> None:
        self.process = subprocess.Popen(command, pass_fds=inherits, start_new_session=True, **options)
        self._has_ended = False

    def end(self, gently: bool = False) -> int:
        if not self._has_ended:  # the group's number may be another's by now
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGTERM if gently else signal.SIGKILL)
            self._has_ended = True
        return self.process.wait()


def end_with(parent: int) -> None:
    """Called in a ProcessTree's process, so that the tree does not outlive a parent that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


def describe_exit(status: int) -> str:
    return f"exit status {status}" if status >= 0 else signal.strsignal(-status) or f"signal {-status}"


def path_of_file_uri(uri: str) -> Path:
    return Path(unquote(urlparse(uri).path))


def account() -> str:
    return f"uid {os.getuid()}"


def arguments() -> list[str]:
    return sys.argv[1:]


def encode_pipes_fully() -> None:
    """The locale sees to it."""


def is_closed_pipe(error: OSError) -> bool:
    return isinstance(error, BrokenPipeError)
