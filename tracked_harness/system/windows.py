"""Windows. A job object does the work of a process group."""

import errno
import io
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

assert sys.platform == "win32"

from multiprocessing.connection import PipeConnection  # noqa: E402

import mslex  # noqa: E402
import psutil  # noqa: E402
import win32api  # noqa: E402
import win32con  # noqa: E402
import win32job  # noqa: E402

TERMINATE = HANG_UP = signal.SIGBREAK  # Ctrl-Break, or the console's window is closed
MOST_WORKERS = 60  # one call can wait for no more pipes

inherited_connection = PipeConnection


class ProcessTree:
    """A process that ends with all that it started, orphans too. Ctrl-C at the terminal does not reach it."""

    def __init__(self, command: Sequence[str], inherits: Sequence[int] = (), **options: Any) -> None:
        self._job = _new_job()
        for handle in inherits:
            os.set_handle_inheritable(handle, True)
        # It waits until it is in the job: a virtual environment's python.exe at once starts the real one.
        self.process = subprocess.Popen(
            command,
            startupinfo=subprocess.STARTUPINFO(lpAttributeList={"handle_list": list(inherits)}),
            creationflags=win32con.CREATE_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP,
            **options,
        )
        access = win32con.PROCESS_SET_QUOTA | win32con.PROCESS_TERMINATE
        win32job.AssignProcessToJobObject(self._job, win32api.OpenProcess(access, False, self.process.pid))
        psutil.Process(self.process.pid).resume()

    def end(self, gently: bool = False) -> int:
        win32job.TerminateJobObject(self._job, 1)
        return self.process.wait()


def _new_job() -> Any:
    """Its processes end when this one does, and a crash in one opens no dialog that waits for a click."""
    job, kind = win32job.CreateJobObject(None, ""), win32job.JobObjectExtendedLimitInformation
    limits = win32job.QueryInformationJobObject(job, kind)
    limits["BasicLimitInformation"]["LimitFlags"] = (
        win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | win32job.JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION
    )
    win32job.SetInformationJobObject(job, kind, limits)
    return job


def end_with(parent: int) -> None:
    """The parent's job object sees to it."""


def describe_exit(status: int) -> str:
    return f"exit status {status}" if status < 256 else f"exit status 0x{status:X}"  # as crashes are documented


def path_of_file_uri(uri: str) -> Path:
    parts = urlparse(uri)
    server = "" if parts.netloc in ("", "localhost") else f"//{parts.netloc}"
    return Path(server + url2pathname(parts.path))


def account() -> str:
    return str(win32api.GetUserName())


def join_command(words: Sequence[str]) -> str:
    return " ".join(map(mslex.quote, words))


def arguments() -> list[str]:
    """`mlflow run` quotes its command twice here, so that "my file" arrives as two words with the quotes left on."""
    words = sys.argv[1:]
    if "MLFLOW_RUN_ID" in os.environ and all(word and " " not in word for word in words):
        return list(mslex.split(" ".join(words), like_cmd=False, check=False))
    return words


def encode_pipes_fully() -> None:
    """For a pipe or a file, Python chooses a code page that lacks most characters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and "PYTHONIOENCODING" not in os.environ:
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def is_closed_pipe(error: OSError) -> bool:
    return error.errno == errno.EPIPE or (error.errno == errno.EINVAL and not error.filename and not error.winerror)
