"""The life of one worker process. It never touches the store."""

import gc
import io
import os
import pickle
import sys
import warnings
from multiprocessing.connection import Connection

from tracked_harness.execution.trainer import Assignment, Trainer
from tracked_harness.system import system

IDLE_SECONDS = 300


def serve(connection: Connection) -> None:
    """Takes a trainer, then its assignments, and answers each of their algorithms with a fit. None unloads it."""
    trainer = fold = None
    while connection.poll(IDLE_SECONDS):
        message = connection.recv()
        if isinstance(message, Assignment):
            assert trainer is not None
            if fold is None or fold.index != message.split.index:
                fold = None  # frees the last split's columns before the next are made
                fold = trainer.fold(message.split)
            fold.accept(message.given)
            for name in message.algorithms:
                connection.send(trainer.fit(fold, name))
        else:
            trainer = fold = None
            if message is not None:
                trainer = _load_trainer(connection, *message)


def _load_trainer(
    connection: Connection, path: list[str], folder: str, payload: bytes, sizes: list[int]
) -> Trainer | None:
    buffers = [bytearray(size) for size in sizes]
    for buffer in buffers:
        filled = 0
        while filled < len(buffer):
            filled += connection.recv_bytes_into(buffer, filled)
    try:
        if folder:
            os.chdir(folder)
            sys.path[:] = path
        trainer: Trainer = pickle.loads(payload, buffers=buffers)
    except Exception as error:
        connection.send(f"{type(error).__name__}: {error}")
        return None
    warnings.resetwarnings()  # scikit-learn installs every filter anew for each tree of a forest
    connection.send(None)
    return trainer


if __name__ == "__main__":
    gc.freeze()  # or every full collection during a fit walks through all that was imported
    system.end_with(int(sys.argv[2]))
    system.encode_pipes_fully()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a character that cannot be printed must not fail a fit
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        serve(system.inherited_connection(int(sys.argv[1])))
    except (EOFError, ConnectionError):
        os._exit(0)
