"""Folders as a search sees them, in one index or over shards."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from lookalike.catalog.folders import files_under, folder_sizes
from lookalike_indexes import Ids
from lookalike_indexes.query.snapshot import Snapshot


def sizes_of_folders(snapshot: Snapshot) -> Counter[str]:
    """Every folder with files at some depth below it, and how many."""
    return snapshot.keep("every folder", lambda: sum(snapshot.each(folder_sizes), Counter[str]()))


def has_files_under(snapshot: Snapshot, folder: str) -> bool:
    return any(snapshot.each(_has_files_under, folder))


def ids_under(snapshot: Snapshot, folders: Sequence[str]) -> Ids:
    return snapshot.ids_from(_ids_under, folders)


def _has_files_under(snapshot: Snapshot, folder: str) -> bool:
    return bool(files_under(snapshot, [folder]).any())


def _ids_under(snapshot: Snapshot, folders: Sequence[str]) -> Ids:
    return np.flatnonzero(files_under(snapshot, folders))
