"""Real servers on 127.0.0.1, started and ended by the tests."""

import contextlib
import itertools
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import requests


def required(program, what):
    """Optional on a laptop. In CI, a missing program is a failure."""
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
    return program


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


def answers(url):
    with contextlib.suppress(requests.RequestException):
        return requests.get(url, timeout=5).ok


def end(process):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextlib.contextmanager
def background(*command, **options):
    process = subprocess.Popen(list(map(str, command)), start_new_session=True, text=True, **options)
    try:
        yield process
    finally:
        end(process)


@contextlib.contextmanager
def running_postgres():
    """Yields a function that makes a new database and returns its URI."""
    initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None) or shutil.which("initdb")
    programs, port, numbers = Path(required(initdb, "PostgreSQL")).resolve().parent, free_port(), itertools.count()
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            subprocess.run(
                [programs / program, *arguments], user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL
            )

        def new_database():
            name = f"mlflow{next(numbers)}"
            run("createdb", "-h", "127.0.0.1", "-p", str(port), "-U", "mlflow", name)
            return f"postgresql+psycopg2://mlflow@127.0.0.1:{port}/{name}"

        run("initdb", "-D", "data", "-U", "mlflow", "-A", "trust", "-E", "UTF8", "--no-sync")
        run("pg_ctl", "-D", "data", "-w", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder}", "start")
        try:
            yield new_database
        finally:
            run("pg_ctl", "-D", "data", "-m", "immediate", "stop")


class MlflowServer:
    def __init__(self, backend, folder, *options, python=sys.executable, **environment):
        self.folder, port = folder, free_port()
        self.url = f"http://127.0.0.1:{port}"
        self._command = [python, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
        self._command += ["--workers", "1", "--backend-store-uri", backend, *options]
        self._command += ["--artifacts-destination", str(folder / "artifacts")]
        self._environment = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", **environment}

    def start(self):
        log = self.folder / "server.log"
        with log.open("a") as output:
            self._process = subprocess.Popen(
                self._command,
                cwd=self.folder,
                env=os.environ | self._environment,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        wait_until(lambda: self._process.poll() is not None or answers(f"{self.url}/health"))
        assert self._process.poll() is None, log.read_text()
        return self

    def kill(self, *raised):
        end(self._process)

    __enter__, __exit__ = start, kill


@contextlib.contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def proxy(upstream, answer):
    """`answer(path, body, forward)` gives a status and a body, as does `forward(path, body)` from the server."""

    class Handler(BaseHTTPRequestHandler):
        def forward(self, path, body):
            headers = {"Content-Type": self.headers.get("Content-Type", "application/json")}
            response = requests.request(self.command, upstream + path, data=body, headers=headers, timeout=60)
            return response.status_code, response.content

        def relay(self):
            status, content = answer(
                self.path, self.rfile.read(int(self.headers.get("Content-Length", 0))), self.forward
            )
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

        def log_message(self, *message):
            pass

    return serving(Handler)


def faulty_proxy(upstream, fault):
    """`fault(path)` says "refuse" for a 503, "lose" for a 500 after the server has acted, or None to pass it on."""

    def answer(path, body, forward):
        if (kind := fault(path)) == "refuse":
            return 503, b"unavailable"
        response = forward(path, body)
        return (500, b"lost") if kind == "lose" else response

    return proxy(upstream, answer)


def old_python(variable, what):
    """The interpreter of an environment with an older MLflow, which .ci/run makes."""
    return required(os.environ.get(variable), f"{what} ({variable})")
