"""The files that a search for duplicates is about, and those of them that must not be spare."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import TypedDict, cast

import numpy as np

from lookalike.catalog.folders import FolderSet, files_under, folder_sizes
from lookalike.catalog.items import Item, PathLike, spelling_of
from lookalike.errors import InvalidInputError
from lookalike.search.filters import Filter
from lookalike.search.pool import pool_of
from lookalike.sources.keys import checked_place, is_url, lineage
from lookalike.sources.local.links import is_directory
from lookalike.sources.source import SourceKind
from lookalike_indexes.query.snapshot import Snapshot


class Narrowing(TypedDict, total=False):
    under: PathLike | None
    where: str | Iterable[Filter] | None
    keep_in: PathLike | Iterable[PathLike] | None


def narrowing_to_reuse(narrowing: Narrowing) -> Narrowing:
    """An iterator would protect its folders only the first time that it is read."""
    reusable = {
        name: list(given) if isinstance(given, Iterator) else given for name, given in narrowing.items()
    }
    return cast(Narrowing, reusable)


class Selection:
    """Protected folders take part whatever `under` and `where` say: their files can make others spare."""

    def __init__(self, snapshot: Snapshot, narrowing: Narrowing) -> None:
        given = narrowing.get("keep_in")
        named = [given] if isinstance(given, str | os.PathLike) else given or ()
        folders = [spelling_of(snapshot, checked_place(folder)) for folder in named]
        for folder in folders:  # a slip of the hand must not leave a folder unprotected
            if not _holds_images(snapshot, folder):
                cause = "the index has no image in it" if is_directory(folder) else "there is no such folder"
                raise InvalidInputError(f"cannot protect {folder}: {cause}")
        self._folders = FolderSet(folders)
        self._identities = set(filter(None, map(_identity, filter(is_directory, folders))))
        self._lies_in_one = cache(
            lambda folder: not self._identities.isdisjoint(map(_identity, lineage(folder)))
        )
        self._is_selected = np.zeros(snapshot.manifest.next_id, bool)
        self._is_selected[pool_of(snapshot, narrowing.get("where"), narrowing.get("under")).ids] = True
        self._is_selected |= files_under(snapshot, folders)

    def has(self, item: Item) -> bool:
        return bool(self._is_selected[item.id])

    def protects(self, item: Item) -> bool:
        """Under any spelling: through links, or in other letters on a disk that ignores their case."""
        if item.key in self._folders:
            return True
        if item.source is not SourceKind.LOCAL or not self._identities:
            return False
        folder = os.path.dirname(item.key)
        return self._lies_in_one(folder) or self._lies_in_one(os.path.realpath(folder))


def _holds_images(snapshot: Snapshot, folder: str) -> bool:
    """Under any spelling, as `Selection.protects` sees it."""
    if files_under(snapshot, [folder]).any():
        return True
    real = (os.path.realpath(each) for each in folder_sizes(snapshot) if not is_url(each))
    return is_directory(folder) and _identity(folder) in map(_identity, {p for r in real for p in lineage(r)})


def _identity(folder: str) -> tuple[int, int] | None:
    with suppress(OSError):
        return (status := os.stat(folder)).st_dev, status.st_ino
    return None
