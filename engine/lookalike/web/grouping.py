"""Finding the groups of duplicates in a process of its own.

In a thread it would hold the interpreter's lock, and could not be stopped. The process is no loky worker:
those are shared with the program's builds, and one that is killed leaves warnings about its own workers.
"""

import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path

from lookalike.collection import Collection
from lookalike.duplicates import Duplicates
from lookalike.errors import LookalikeError


class Grouping:
    """It starts at once."""

    def __init__(self, index: Path) -> None:
        command = [sys.executable, "-P", "-c", f"from {__name__} import _answer; _answer()", str(index)]
        self._child = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )

    def result(self) -> Duplicates:
        with self._child as child:
            assert child.stdout
            try:
                reply: Duplicates | str = pickle.load(child.stdout)
            except (EOFError, pickle.UnpicklingError):
                reply = "its process died, perhaps for lack of memory"
        if isinstance(reply, str):
            raise LookalikeError(reply)
        return reply

    def stop(self) -> None:
        self._child.kill()  # its workers follow


def _answer() -> None:
    threading.Thread(target=_exit_with_server, daemon=True).start()
    server = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that no stray print spoils the reply
    reply: Duplicates | str
    try:
        with Collection.open(sys.argv[1]) as collection:
            reply = collection.duplicates(extract=False, progress=False)
    except Exception as error:
        reply = str(error) if isinstance(error, LookalikeError) else repr(error)
    with server:
        pickle.dump(reply, server)


def _exit_with_server() -> None:
    os.read(0, 1)  # returns when the pipe closes
    os._exit(1)
