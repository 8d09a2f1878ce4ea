"""The commands that the server suggests, made to act on the index that it serves."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from lookalike.render.text import printable

VERBS = ("backup", "check", "compact", "duplicates", "index", "info", "relocate", "remove", "retrain")
# Whole words only, so that the name of a file stays as it is.
_COMMAND = re.compile(rf"(?<![^\s`])lookalike (?:{'|'.join(VERBS)})(?![\w/\\-]|\.\w| --index )")


def index_option(indexes: Sequence[Path]) -> str:
    """These commands take one index, so over shards the user has to fill it in."""
    return f"--index {_quoted(str(indexes[0].absolute())) if len(indexes) == 1 else 'SHARD'}"


def on_index(message: str, indexes: Sequence[Path]) -> str:
    return _COMMAND.sub(lambda command: f"{command[0]} {index_option(indexes)}", message)


def _quoted(path: str) -> str:
    if os.name == "nt":
        return f'"{path}"'
    if printable(path) == path:
        return shlex.quote(path)
    # What cannot be shown cannot be copied either, so the shell is given its bytes.
    spelled = re.sub(rb"[^\w /.-]", lambda byte: b"\\x%02x" % ord(byte[0]), os.fsencode(path))
    return f"$'{spelled.decode()}'"
