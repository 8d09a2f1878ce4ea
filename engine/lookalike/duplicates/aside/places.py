"""Which folders may take spare files, and which paths a journal may name."""

import os
from collections.abc import Iterable
from functools import cache
from itertools import filterfalse

from lookalike.catalog.folders import FolderSet, files_under, known_folders, known_mounts, path_hash
from lookalike.catalog.items import PathLike, spelling_of
from lookalike.duplicates.aside.journal import Entry, is_the_systems_own
from lookalike.duplicates.candidates.catalog import require_images
from lookalike.duplicates.files import Surroundings
from lookalike.duplicates.searches import Commit
from lookalike.errors import InvalidInputError
from lookalike.sources.keys import checked_place, is_url, lineage, path_key, repointed
from lookalike.sources.local.aside import JOURNAL, aside_folder_around
from lookalike_indexes import LOCK_FILE
from lookalike_indexes.store.tables import Tables
from lookalike_indexes.store.transaction import Transaction

_NOTE = "set aside:"  # then the hash of a path


def _folder_to_fill(tables: Tables, given: PathLike) -> str:
    """No index ever scans it, so it must not hold, or stand for, a place where the user has files."""
    folder = _local(given)
    around = aside_folder_around(folder)
    if around == (real := os.path.realpath(folder)):
        return folder
    indexed = filterfalse(is_url, known_folders(tables.manifest))
    if around:
        cause = f"it lies in {around}, which already holds such files"
    elif any(os.path.lexists(os.path.join(parent, LOCK_FILE)) for parent in lineage(real)):
        cause = "it lies in an index"
    elif os.path.lexists(folder) and not os.path.isdir(folder):
        cause = "it is not a folder"
    elif os.path.isdir(folder) and not all(map(is_the_systems_own, os.listdir(folder))):
        cause = "it holds other files, which no index would see any more"
    elif files_under(tables, [spelling_of(tables, folder)]).any() or any(
        real in lineage(os.path.realpath(path)) for path in indexed
    ):
        cause = "the index expects images there"
    else:
        return folder
    raise InvalidInputError(f"cannot set files aside in {folder}: {cause}. Name a new folder")


def check_aside_folder(reading: Commit, folder: PathLike) -> str:
    """Refuse now what `Collection.set_aside` would. It gives the absolute path, and makes nothing."""
    require_images(reading.snapshot)
    return _folder_to_fill(reading.snapshot, folder)


def has_journal(folder: str) -> bool:
    return os.path.lexists(os.path.join(folder, JOURNAL))


def filled_folder(given: PathLike) -> str:
    if not has_journal(folder := _local(given)):
        hint = f". Name {around}" if (around := aside_folder_around(folder)) else ""
        raise InvalidInputError(f"nothing was set aside in {folder}: it has no {JOURNAL}{hint}")
    return folder


def follow_relocations(tables: Tables, entries: Iterable[Entry]) -> None:
    """The files of a folder that has moved belong in its new place, unless the old one is indexed again."""
    known, mounts = known_folders(tables.manifest), FolderSet(known_mounts(tables.manifest))
    successors = {old: path for path in filterfalse(is_url, known) for old in known[path].get("former", ())}
    folders = FolderSet(known)
    for entry in entries:
        for old in () if entry.path in folders else lineage(entry.path):
            if new := successors.get(path_hash(old)):
                entry.path, entry.root = repointed(entry.path, old, new), new
                entry.mount = mounts.enclosing(entry.path) or ""
                if entry.kept in FolderSet([old]):
                    entry.kept = repointed(entry.kept, old, new)
                break


def answered_for(tables: Tables, entries: list[Entry]) -> list[Entry]:
    """Those whose paths belong to the index. Whatever a journal says, no file is touched anywhere else."""
    folders = FolderSet(known_folders(tables.manifest))
    is_aside = cache(aside_folder_around)

    def is_home(path: str) -> bool:
        is_known = path in folders or tables.note(_note_on(path)) is not None
        return is_known and not is_aside(os.path.dirname(path))

    return [entry for entry in entries if is_home(entry.path)]


def remember_homes(transaction: Transaction, paths: Iterable[str]) -> None:
    """For files that were indexed one by one, and so lie in no folder that the index follows."""
    folders, surroundings = FolderSet(known_folders(transaction.manifest)), Surroundings()
    for path in filterfalse(folders.__contains__, paths):
        if os.path.isabs(path):
            for each in (path, *surroundings.named_after(path)):
                transaction.put_note(_note_on(each), True)


def _note_on(path: str) -> str:
    return _NOTE + path_hash(path)


def _local(given: PathLike) -> str:
    if is_url(folder := path_key(checked_place(given))):
        raise InvalidInputError(f"files are set aside in a local folder, and {folder} is a URL")
    return folder
