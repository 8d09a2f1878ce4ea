"""A path as its disk spells it. Windows and macOS ignore letter case, and macOS how accents are coded."""

import os
import unicodedata
from functools import lru_cache

from lookalike.sources.keys import is_url


def as_on_disk(path: str, below: str | None = None) -> str:
    """The path is absolute. Its links stay, as do the part up to `below` and whatever does not exist."""
    folder, name = os.path.split(path)
    if path == below or not (folder and name) or is_url(path):
        return path
    separator, folder = path[len(folder) : -len(name)], as_on_disk(folder, below)
    return folder + separator + _stored_name(folder, name)


def _stored_name(folder: str, name: str) -> str:
    respelled = {name.swapcase(), name.lower(), *(unicodedata.normalize(to, name) for to in ("NFC", "NFD"))}
    # Where no other spelling opens anything, as on Linux, that spares the listing.
    if not any(os.path.lexists(os.path.join(folder, other)) for other in respelled - {name}):
        return name
    try:
        os.lstat(os.path.join(folder, name))
        status = os.stat(folder)
        alike = _listing(folder, status.st_mtime_ns, status.st_ctime_ns).get(_folded(name), [])
    except OSError:
        return name
    return alike[0] if len(alike) == 1 else name


@lru_cache(maxsize=32)  # a shell may name every file of a large folder
def _listing(folder: str, *_version: int) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name in os.listdir(folder):
        names.setdefault(_folded(name), []).append(name)
    return names


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold())
