"""One call in a process of its own, which can be stopped, and whose libraries stay out of ours.

It is no loky worker: those are shared with the program's builds, and one that is killed leaves warnings about
its own workers. Nor is it multiprocessing's: a Dask worker is a daemon, and may not have such children.
"""

import os
import pickle
import pkgutil
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from typing import Any

from lookalike.errors import LookalikeError


class Child:
    """It starts at once, prints nothing, and ends with this process at the latest.

    purpose: what it does, for the message if it fails.
    function: `package.module:name`, so that only the child imports it.
    """

    def __init__(self, purpose: str, function: str, *arguments: object) -> None:
        self._purpose = purpose
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 (`result` closes it)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, function],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._output,
        )
        assert self._process.stdin
        with suppress(OSError):  # a broken pipe: `result` says why it has ended
            os.write(self._process.stdin.fileno(), pickle.dumps(arguments))

    def result(self) -> Any:
        """Wait for what the function returns. A `LookalikeError` of its own is raised here."""
        with self._output, self._process as process:
            assert process.stdout
            try:
                reply = pickle.load(process.stdout)
            except (EOFError, pickle.UnpicklingError):
                raise self._failure(process.wait()) from None
        if isinstance(reply, LookalikeError):
            raise reply
        return reply

    def stop(self) -> None:
        self._process.kill()  # its workers follow

    def _failure(self, exit_code: int) -> LookalikeError:
        self._output.seek(0)
        output = self._output.read().decode(errors="replace").strip()
        died = f"its process died with exit code {exit_code}, perhaps for lack of memory"
        cause = output.rpartition("\n")[2] if exit_code == 1 and output else died
        error = LookalikeError(f"{self._purpose} failed: {cause}")
        error.add_note(output)
        return error


def _answer(function: str) -> None:
    # The pipes move aside, so that no prompt reads from one and no stray print spoils the reply. On Windows,
    # a library or a worker that so much as looks at standard input would also wait behind our own read.
    requests, replies = os.dup(0), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    with open(requests, "rb", closefd=False) as stream:
        arguments = pickle.load(stream)
    threading.Thread(target=_exit_with_parent, args=[requests], daemon=True).start()
    try:
        reply = pkgutil.resolve_name(function)(*arguments)
    except LookalikeError as error:
        reply = error
    with replies:
        pickle.dump(reply, replies)


def _exit_with_parent(pipe: int) -> None:
    os.read(pipe, 1)  # returns when the pipe closes
    os._exit(1)


if __name__ == "__main__":
    _answer(sys.argv[1])
