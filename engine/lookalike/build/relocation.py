"""Pointing the rows of a folder or a container at a new place, in the same source or another."""

import logging
from collections.abc import Mapping
from itertools import compress

import numpy as np

from lookalike.build.edits import forget_places
from lookalike.build.extract.loading import Entry, digests_of
from lookalike.build.history import vanished
from lookalike.build.history.notes import notes_under
from lookalike.build.ingest.metadata import fill_in
from lookalike.build.ingest.places import put_places
from lookalike.build.scan.containers import as_of
from lookalike.build.scan.exclusions import carried
from lookalike.catalog.containers import KnownContainer, known_containers, put_container
from lookalike.catalog.folders import (
    Folder,
    FolderSet,
    files_under,
    has_own_rules,
    is_nested,
    known_folders,
)
from lookalike.catalog.items import (
    CTIME,
    VERSION,
    Item,
    read_items,
    stored_numbers,
)
from lookalike.errors import InvalidInputError
from lookalike.render.text import counted
from lookalike.sources.containers.container import Columns, ContainerError
from lookalike.sources.containers.formats import open_container
from lookalike.sources.keys import (
    as_folder,
    container_around,
    inside,
    is_container,
    is_url,
    lineage,
    repointed,
    separator_of,
)
from lookalike.sources.local.links import is_directory, resolved
from lookalike.sources.local.scan import has_size, is_passed_over
from lookalike.sources.local.spelling import as_on_disk
from lookalike.sources.source import Member, SourceKind, cause_of
from lookalike_indexes import Ids
from lookalike_indexes.store.transaction import Transaction

_SIZE_CHECKS = 200
_CONTENT_CHECKS = 16  # where a size cannot be had for less than the content
log = logging.getLogger(__name__)


def relocate(transaction: Transaction, old: str, new: str) -> int:
    new = as_on_disk(new)
    if is_container(new) and not is_directory(new):
        new = inside(new)
    known, source = known_folders(transaction.manifest), FolderSet([old])
    ids = np.flatnonzero(files_under(transaction, source))
    moved = {
        (to := repointed(path, old, new)): carried(folder, path, to)
        for path, folder in known.items()
        if path in source
    }
    containers = {
        key: record for key, record in known_containers(transaction).items() if inside(key) in source
    }
    if not len(ids) and not moved:
        raise InvalidInputError(f"the index has nothing under {old}. `lookalike info` lists its folders")
    items = read_items(transaction, ids, metadata=False)
    stamps = zip(*(stored_numbers(transaction, name, ids).tolist() for name in (CTIME, VERSION)), strict=True)
    entries = [
        _repointed_entry(item, ctime, version, old, new)
        for item, (ctime, version) in zip(items, stamps, strict=True)
    ]
    own = containers.pop(
        container_around(old) or "", KnownContainer(exclude=known[old]["exclude"] if old in known else ())
    )
    records = {repointed(key, old, new): _vouched_for(record, old, new) for key, record in containers.items()}
    if target := container_around(new):
        entries, records = _in_container(target, own, entries, known) if not containers else ([], {})
    elif any(item.member and item.member.column for item in items) and container_around(old):
        raise InvalidInputError("the rows of a Parquet file can only move to another Parquet file")
    # With a wrong folder, the next rescan would take every image for deleted.
    if len(entries) < len(items) or not _holds(new, entries):
        shown = target or new, container_around(old) or old
        raise InvalidInputError(f"{shown[0]} does not hold the files of {shown[1]}, so nothing was changed")
    if (inherited := _globs_from_above(known, old)) or not moved or is_nested(old, known):
        inherited += own.exclude if old not in known else ()
        _merge_folder(moved, new, {"exclude": inherited, "real": resolved(new)})
    _move_rows(transaction, ids, entries)
    notes = {repointed(path, old, new): transaction.note(path) for path in notes_under(transaction, [old])}
    forget_places(transaction, source)
    for path, note in notes.items():
        transaction.put_note(path, note if transaction.id_of(path) is None else None)
    for key, record in records.items():
        put_container(transaction, key, record)
    for path, folder in sorted(moved.items()) if not target else ():
        if has_own_rules(folder) or is_passed_over(path) or not is_nested(path, known):
            _merge_folder(known, path, folder)
    return len(ids)


def _repointed_entry(item: Item, ctime: float, version: float, old: str, new: str) -> Entry:
    """Without the stamp of its folder or an object's version: the user vouches for the new place."""
    member, is_keyed = item.member, item.member and not item.key.startswith(inside(item.member.container))
    if member and inside(member.container) != old and inside(member.container) in FolderSet([old]):
        member = member._replace(container=repointed(member.container, old, new))
    elif not is_keyed:
        member = None
    key = item.key if is_keyed else repointed(item.key, old, new)
    entry = Entry(key, item.size or 0, item.mtime, member=member, digest=item.digest)
    if entry.source is SourceKind.LOCAL:
        return entry._replace(inode=item.inode or 0, ctime=ctime)
    return entry._replace(version=int(version)) if member else entry


def _vouched_for(record: KnownContainer, old: str, new: str) -> KnownContainer:
    """Versions from two sources do not compare."""
    return record._replace(file_version=None) if is_url(old) or is_url(new) else record


def _in_container(
    key: str, record: KnownContainer, entries: list[Entry], known: Mapping[str, Folder]
) -> tuple[list[Entry], dict[str, KnownContainer]]:
    """The entries as members of this container, and its record. Those that it lacks go at the next rescan."""
    try:
        container = open_container(key, Columns(record.image_column, record.key_column))
        record = as_of(container.files.stat(key), record._replace(is_named=True, file_version=0), known)
        members = {listed.key: listed for listed in container.entries() if listed.member}
    except (OSError, ContainerError) as error:
        raise InvalidInputError(f"cannot read {key}: {cause_of(error)}. Nothing was changed") from error

    def placed(entry: Entry) -> Entry:
        listed = members.get(entry.key)
        if not (listed and listed.member):
            return entry._replace(member=Member(key, 0, 1), version=0, inode=0, ctime=0)
        is_same = listed.member.column or listed.size == entry.size
        return entry._replace(
            member=listed.member, version=record.version if is_same else 0, inode=0, ctime=0
        )

    return list(map(placed, entries)), {key: record}


def _holds(folder: str, entries: list[Entry]) -> bool:
    if not (is_url(folder) or container_around(folder) or is_directory(folder)):
        return False
    if is_url(folder) or any(entry.member for entry in entries):
        sample = sorted(
            entries[:: max(1, len(entries) // _CONTENT_CHECKS)], key=lambda entry: entry.member or ()
        )
        there = [digest == entry.digest for entry, digest in zip(sample, digests_of(sample), strict=True)]
    else:
        there = [
            has_size(entry.key, entry.size) for entry in entries[:: max(1, len(entries) // _SIZE_CHECKS)]
        ]
    return 2 * sum(there) >= len(there)


def _move_rows(transaction: Transaction, ids: Ids, entries: list[Entry]) -> None:
    """Where the index has a file at the new place already, that row stays and takes on the metadata."""
    own, keys = set(ids.tolist()), [entry.key for entry in entries]
    targets = [None if (id_ := transaction.id_of(key)) in own else id_ for key in keys]
    merging = np.array([target is not None for target in targets], bool)
    olds = read_items(transaction, ids[merging])
    news = read_items(transaction, np.array([id_ for id_ in targets if id_ is not None], np.int64))
    pairs = list(zip(olds, news, strict=True))
    fill_in(transaction, {new.id: old.metadata for old, new in pairs})
    if overruled := [old for old, new in pairs if old.metadata | new.metadata != new.metadata | old.metadata]:
        vanished.remember(transaction, overruled, has_heir=True)
        log.warning(f"{counted(len(overruled), 'image')} had other values at the new place, and those count")
    transaction.remove(ids[merging])
    ids, entries = ids[~merging], list(compress(entries, (~merging).tolist()))
    transaction.rename(ids, [entry.key for entry in entries])
    put_places(transaction, ids, entries)


def _globs_from_above(known: Mapping[str, Folder], folder: str) -> list[str]:
    """The exclusions that known folders impose on one inside them, as globs of its own."""
    globs = []
    for parent in filter(known.__contains__, list(lineage(folder))[1:]):
        parts = folder.removeprefix(as_folder(parent)).split(separator_of(folder))
        for glob in known[parent]["exclude"]:
            tied = glob.startswith("./")
            globs += [] if tied else [glob]
            for start in range(1 if tied else len(parts)):
                if glob.removeprefix("./").lower().startswith(way := f"{'/'.join(parts[start:])}/".lower()):
                    globs.append(f"./{glob.removeprefix('./')[len(way) :]}")
    return globs


def _merge_folder(known: dict[str, Folder], path: str, folder: Folder) -> None:
    there = known.get(path, folder)
    known[path] = (
        folder
        | there
        | {
            "exclude": list(dict.fromkeys(there["exclude"] + folder["exclude"])),
            "real": folder["real"],
            "places": there.get("places", {}) | folder.get("places", {}),
        }
    )
