"""The folders that an index follows, local and remote, and the rows below them."""

from __future__ import annotations

import os
from bisect import bisect_right
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NotRequired, TypeAlias, TypedDict

import numpy as np
import xxhash

from lookalike.sources.keys import (
    as_folder,
    lineage,
    parent_of,
    path_key,
    repointed,
    separator_of,
    with_member_slashes,
)
from lookalike.sources.local.links import in_resolved_folder, resolved
from lookalike.sources.local.spelling import as_on_disk
from lookalike_indexes import Mask

if TYPE_CHECKING:
    from lookalike_indexes.store.manifest import Manifest
    from lookalike_indexes.store.tables import Tables


Witness: TypeAlias = list[Any]  # a file's path inside a place ("" for the place itself), size, mtime, inode


class Place(TypedDict):
    """A folder or a file that an exclusion is about, and what to know it by once it is renamed."""

    witnesses: list[Witness]
    followed: bool  # it has been renamed, and no glob matches it now


class Folder(TypedDict):
    exclude: list[str]
    real: str  # with links resolved, so that other spellings of its paths can be recognised
    places: NotRequired[dict[str, Place]]
    containers: NotRequired[list[str | None]]  # they are opened: a table's image column and key column
    former: NotRequired[list[str]]  # the `path_hash` of each path that it had, so that `restore` can follow


def path_hash(path: str) -> str:
    """Recognises a path, and gives `compact` no name to erase."""
    return xxhash.xxh3_128_hexdigest(os.fsencode(path))


class FolderSet:
    """Some folders, with all that is below them. It keeps only the outermost, in order."""

    def __init__(self, folders: Iterable[str]) -> None:
        self._prefixes: list[str] = []
        for prefix in sorted(map(as_folder, folders)):
            if not (self._prefixes and prefix.startswith(self._prefixes[-1])):
                self._prefixes.append(prefix)

    def __iter__(self) -> Iterator[str]:
        return map(parent_of, self._prefixes)

    def __contains__(self, path: str) -> bool:
        return self.enclosing(path) is not None

    def enclosing(self, path: str) -> str | None:
        path += separator_of(path)
        at = bisect_right(self._prefixes, path) - 1
        return parent_of(self._prefixes[at]) if at >= 0 and path.startswith(self._prefixes[at]) else None


def known_folders(manifest: Manifest) -> dict[str, Folder]:
    """One lies inside another only if it has rules of its own, or a walk would pass it over."""
    folders: dict[str, Folder] = manifest.settings["folders"]
    return folders


def has_own_rules(folder: Folder) -> bool:
    return bool(folder["exclude"]) or "containers" in folder


def followed(folder: Folder) -> list[str]:
    """What is excluded because of the name that it had before."""
    return [path for path, place in folder.get("places", {}).items() if place["followed"]]


def known_mounts(manifest: Manifest) -> list[str]:
    """The mount points that scans have come across."""
    mounts: list[str] = manifest.settings["mounts"]
    return mounts


def is_nested(path: str, folders: Container[str]) -> bool:
    """Whether one of the folders lies above the path."""
    return any(parent != path and parent in folders for parent in lineage(path))


class Aliases:
    """A known folder may be reached through links, or in other letter case. Its files keep one spelling."""

    def __init__(self, known: dict[str, Folder]) -> None:
        self._known = known
        self._by_real_path = {folder["real"]: path for path, folder in known.items()}

    def of(self, given: str | os.PathLike[str]) -> str:
        if (typed := os.fspath(given)) in self._known:  # perhaps a path of the system that built the index
            return typed
        path = path_key(given)
        if "\0" not in path:
            path = self._spelled(path)
        return path if (key := with_member_slashes(path)) == path or os.path.lexists(path) else key

    def _spelled(self, path: str) -> str:
        path = as_on_disk(path, below=self._nearest(path))
        if not self._known or self._nearest(path):
            return path
        real = in_resolved_folder(path)
        for parent in lineage(real):
            if parent in self._by_real_path:
                return repointed(real, parent, self._by_real_path[parent])
        return path

    def _nearest(self, path: str) -> str | None:
        return next(filter(self._known.__contains__, lineage(path)), None)

    def add(self, path: str, exclude: list[str]) -> None:
        self._known[path] = {"exclude": exclude, "real": resolved(path)}
        self._by_real_path[self._known[path]["real"]] = path


def files_under(tables: Tables, folders: Iterable[str]) -> Mask:
    """By id: the files at any depth below these folders."""
    wanted = FolderSet(folders)
    codes = [code for code, folder in _folder_codes(tables) if folder in wanted] if any(wanted) else []
    if not codes:
        return np.zeros(tables.manifest.next_id, bool)
    stored, found = tables.whole_field("folder")
    return found & np.isin(stored, np.array(codes, np.uint64))


def count_files(tables: Tables, folders: Iterable[str]) -> dict[str, int]:
    """How many files are at any depth below each of these folders."""
    wanted = list(folders)
    sizes = folder_sizes(tables) if wanted else Counter()
    return {folder: sizes[folder] for folder in wanted}


def folder_sizes(tables: Tables) -> Counter[str]:
    """Every folder with files at some depth below it, and how many."""
    stored, found = tables.whole_field("folder")
    codes, counts = np.unique(stored[found], return_counts=True)
    own, sizes = dict(zip(codes.tolist(), counts.tolist(), strict=True)), Counter[str]()
    for code, folder in _folder_codes(tables):
        if code in own:
            sizes.update(dict.fromkeys(lineage(parent_of(folder)), own[code]))
    return sizes


def _folder_codes(tables: Tables) -> Iterable[tuple[int, str]]:
    return tables.texts("folder") if "folder" in tables.manifest.fields else ()
