"""Runs MLflow's own UI for a store that has none."""

import hashlib
import os
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import requests
from filelock import FileLock, Timeout

from tracked_harness.errors import InputError, StoreError
from tracked_harness.record.storage.files import write_whole
from tracked_harness.record.storage.journal import state_folder
from tracked_harness.system import system
from tracked_harness.tracking.store.connection import Store

_HOST, _START_SECONDS = "127.0.0.1", 120
USUAL_PORT = 5000


def address_at(port: int) -> str:
    return f"http://{_HOST}:{port}"


def is_usual_port_taken() -> bool:
    with suppress(OSError), socket.create_server((_HOST, USUAL_PORT)):
        return False
    return True


def _announcement(store: Store) -> tuple[Path, FileLock]:
    path = state_folder() / f"ui-{hashlib.sha256(store.uri.encode()).hexdigest()[:32]}"
    return path, FileLock(f"{path}.lock")


@contextmanager
def announced(store: Store, address: str) -> Iterator[None]:
    """Tells this user's other commands where the store's UI is. The lock ends with the process, however that ends."""
    path, lock = _announcement(store)
    with ExitStack() as stack:
        with suppress(OSError):  # another UI has it, or there is nowhere to write
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            stack.enter_context(lock.acquire(timeout=1))
            stack.callback(path.unlink, missing_ok=True)
            write_whole(path, address.encode())
        yield


def running_ui(store: Store) -> str | None:
    path, lock = _announcement(store)
    with suppress(OSError):
        address = path.read_text()
        try:
            lock.acquire(timeout=0)
        except Timeout:
            return address
        lock.release()
    return None


def _free_port(port: int | None) -> int:
    for candidate in [port] if port else [USUAL_PORT, 0]:
        with suppress(OSError), socket.create_server((_HOST, candidate)) as listener:
            return int(listener.getsockname()[1])
    raise InputError(f"Port {port} is in use. Pass another --port.")


def _answers(address: str) -> bool:
    with requests.Session() as session, suppress(requests.RequestException):
        session.trust_env = False  # a proxy cannot reach this machine's loopback
        return session.get(f"{address}/health", timeout=2).ok
    return False


def _wait_for(server: system.ProcessTree) -> None:
    while server.process.poll() is None:  # on Windows, Ctrl-C cannot break into `wait`
        time.sleep(0.2)


@contextmanager
def serving(store: Store, port: int | None) -> Iterator[tuple[str, Callable[[], object] | None]]:
    """The UI's address and, if it had to be started, a function that waits for it to end."""
    if store.uri.startswith("http"):
        yield store.name, None
        return
    if store.is_managed:
        raise InputError(f"{store.name} has a UI of its own. Open the study there, by its id.")
    if (running := running_ui(store)) and (port is None or running == address_at(port)):
        yield running, None
        return
    port = _free_port(port)
    store.prepare_to_write()  # the UI reads files from where the database says that they are
    address = address_at(port)
    # The URI goes through the environment, where other users cannot read its password.
    settings = {"MLFLOW_BACKEND_STORE_URI": store.uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    command = [sys.executable, "-m", "mlflow", "server", "--host", _HOST, "--port", str(port), "--workers", "1"]
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        server = system.ProcessTree(command, env=os.environ | settings, stdout=log, stderr=log)
        for number in (system.TERMINATE, system.HANG_UP):
            signal.signal(number, signal.default_int_handler)
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _answers(address):
                if server.process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise StoreError(f"MLflow's UI did not start. It said: {log.read()[-500:]}")
                time.sleep(0.2)
            with announced(store, address):
                yield address, lambda: _wait_for(server)
        finally:
            server.end(gently=True)
