"""Symbolic links and mount points. Each function takes a URL too, which is neither."""

import os
from itertools import islice

from lookalike.sources.keys import is_url, lineage
from lookalike.sources.local.spelling import as_on_disk


def resolved(path: str) -> str:
    return path if is_url(path) else as_on_disk(os.path.realpath(path))


def in_resolved_folder(path: str) -> str:
    """Through links to folders only: a link to a file is an image of its own."""
    if is_url(path) or os.path.isdir(path):
        return resolved(path)
    folder, name = os.path.split(path)
    return as_on_disk(os.path.join(os.path.realpath(folder), name))


def is_link(path: str) -> bool:
    return not is_url(path) and os.path.islink(path)


def is_missing(path: str) -> bool:
    """Not even a dangling link is left. Only a listing can tell that of a URL."""
    return not (is_url(path) or os.path.lexists(path))


def is_directory(path: str) -> bool:
    return not is_url(path) and os.path.isdir(path)


def is_mounted(mount: str) -> bool:
    return os.path.ismount(os.path.realpath(mount))


def mount_of(folder: str) -> list[str]:
    """The nearest mount point at or above it, unless that is the root."""
    return list(islice(filter(os.path.ismount, list(lineage(folder))[:-1]), 1))
