"""Folders that hold spare files which were set aside. No index takes anything from them."""

import os

from lookalike.sources.keys import is_url, lineage

JOURNAL = "lookalike-set-aside.jsonl"  # also what marks such a folder
PRIVATE_PREFIX = ".lookalike-moving-"  # of the name that a file has for a moment, while it is moved


def aside_folder_around(path: str) -> str | None:
    """The one that a path is, lies in, or leads into through links."""
    folders = () if is_url(path) else lineage(os.path.realpath(path))
    return next((folder for folder in folders if os.path.lexists(os.path.join(folder, JOURNAL))), None)
