"""Online-only files of OneDrive, iCloud and the like. Reading one would download it, so nothing does."""

import errno
import os
import re

ONLINE_ONLY = "it is online-only, and lookalike downloads nothing"

_OFFLINE, _RECALL_ON_OPEN, _RECALL_ON_DATA_ACCESS = 0x1000, 0x4_0000, 0x40_0000  # Windows' file attributes
_DATALESS = 0x4000_0000  # macOS's file flag
_STUB = re.compile(r"\.(.+)\.icloud", re.DOTALL)


def is_placeholder(status: os.stat_result) -> bool:
    attributes = getattr(status, "st_file_attributes", 0)
    return bool(
        attributes & (_OFFLINE | _RECALL_ON_OPEN | _RECALL_ON_DATA_ACCESS)
        or getattr(status, "st_flags", 0) & _DATALESS
    )


def is_fetched_by_stat(listed: os.stat_result) -> bool:
    """Only a folder's listing describes such a file without opening it."""
    return bool(getattr(listed, "st_file_attributes", 0) & _RECALL_ON_OPEN)


def refuse_placeholder(status: os.stat_result) -> None:
    if is_placeholder(status):
        raise OSError(errno.EIO, ONLINE_ONLY)


def stands_for(name: str) -> str | None:
    """Before macOS 14, iCloud put a stub called `.a.jpg.icloud` in the place of `a.jpg`."""
    return stub[1] if name[0] == "." and (stub := _STUB.fullmatch(name)) else None


def has_stub(path: str) -> bool:
    folder, name = os.path.split(path)
    return os.path.exists(os.path.join(folder, f".{name}.icloud"))
