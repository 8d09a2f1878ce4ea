"""The commands that the server suggests, made to act on the index that it serves."""

import os
import re
import shlex
from pathlib import Path

from lookalike.render.text import printable

VERBS = ("backup", "check", "compact", "duplicates", "index", "info", "relocate", "remove", "retrain")
# Whole words only, so that the name of a file stays as it is.
_COMMAND = re.compile(rf"(?<![^\s`])lookalike (?:{'|'.join(VERBS)})(?![\w/\\-]|\.\w| --index )")


def index_option(index: Path) -> str:
    return f"--index {_quoted(str(index.absolute()))}"


def on_index(message: str, index: Path) -> str:
    return _COMMAND.sub(lambda command: f"{command[0]} {index_option(index)}", message)


def _quoted(path: str) -> str:
    if os.name == "nt":
        return f'"{path}"'
    if printable(path) == path:
        return shlex.quote(path)
    # What cannot be shown cannot be copied either, so the shell is given its bytes.
    spelled = re.sub(rb"[^\w /.-]", lambda byte: b"\\x%02x" % ord(byte[0]), os.fsencode(path))
    return f"$'{spelled.decode()}'"
