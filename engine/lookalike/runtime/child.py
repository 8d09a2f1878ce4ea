"""Call a function of this package in a new process, which keeps PyTorch and its chatter out of ours."""

import importlib
import json
import subprocess
import sys
from typing import Any

from lookalike.errors import LookalikeError, MethodError


def ask_child(function: str, *arguments: object) -> Any:
    """The result of `module.function(*arguments)`. Both travel as JSON."""
    # Not multiprocessing: a Dask worker is a daemon, and may not have such children.
    command = [sys.executable, "-P", "-m", __name__, function, json.dumps(arguments)]
    child = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if child.returncode:
        cause = child.stderr.strip().rpartition("\n")[2] if child.returncode == 1 else "out of memory?"
        error = MethodError(f"preparing the model failed with exit code {child.returncode}: {cause}")
        error.add_note(child.stderr)
        raise error
    reply = json.loads(child.stdout.splitlines()[-1])
    if "error" in reply:
        raise MethodError(reply["error"])
    return reply["result"]


def _answer(function: str, arguments: str) -> dict[str, object]:
    module, name = function.split(".")
    try:
        return {
            "result": getattr(importlib.import_module(f"lookalike.features.neural.{module}"), name)(
                *json.loads(arguments)
            )
        }
    except LookalikeError as error:
        return {"error": str(error)}


if __name__ == "__main__":
    print("", json.dumps(_answer(*sys.argv[1:])), sep="\n")
