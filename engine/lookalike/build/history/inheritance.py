"""How metadata reaches a file that has a row of its own, from the one that it was moved or copied from.

It passes only between files with the same content, or the same path and time taken.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lookalike.build.extract.loading import Entry
from lookalike.build.history import vanished
from lookalike.build.history.vanished import Vanished
from lookalike.build.ingest.metadata import fill_in
from lookalike.catalog.fields import metadata_fields
from lookalike.catalog.items import BUILD, Item, read_items, stored_numbers
from lookalike.sources.files import identity_at
from lookalike.sources.local.links import is_link
from lookalike.sources.local.pairing import is_same_file, pair_up
from lookalike.sources.local.scan import has_size
from lookalike.sources.source import SourceKind
from lookalike_indexes import Ids
from lookalike_indexes.store.tables import Tables
from lookalike_indexes.store.transaction import Transaction


def inherited(
    transaction: Transaction, entries: Sequence[Entry], facts: Sequence[Mapping[str, Any]], first_id: int
) -> dict[int, Mapping[str, Any]]:
    """By position, the metadata of files that are about to be added, where it is not that of their paths.

    Rows from `first_id` on belong to the same build.
    """
    if not metadata_fields(transaction.manifest):
        return {}
    by_digest: dict[bytes, list[int]] = {}
    for position, entry in enumerate(entries):
        if entry.is_file:
            by_digest.setdefault(facts[position]["digest"], []).append(position)
    keys = [entry.key for entry in entries]
    replaced = {item.key: item for item in read_items(transaction, transaction.ids_of(keys))}
    twins = _twins(transaction, by_digest, first_id)
    found: dict[int, Mapping[str, Any]] = {}
    for digest, positions in by_digest.items():
        before = _predecessors(transaction, digest, twins[digest], [entries[at] for at in positions])
        for at, old in zip(positions, before, strict=True):
            current = replaced.get(keys[at])
            old = old or (
                None if current else vanished.same_shot_at(transaction, keys[at], facts[at]["taken"])
            )
            if old is None:
                continue
            if isinstance(old, Vanished) and (old.key == keys[at] or is_same_file(old, entries[at])):
                vanished.drop(transaction, old)
            elif isinstance(old, Vanished):
                vanished.put(transaction, old._replace(has_heir=True))
            is_undone_edit = (
                current
                and current.metadata
                and isinstance(old, Vanished)
                and old.edited
                and old.key == keys[at]
            )
            if (old.metadata or is_same_file(old, entries[at])) and not is_undone_edit:
                found[at] = old.metadata
    overwritten = [replaced.pop(keys[at]).id for at in found if keys[at] in replaced]
    bequeath(transaction, np.array(overwritten, np.int64))
    vanished.remember(transaction, replaced.values(), edited=True)  # or so it seems: it may have moved
    return found


def bequeath(transaction: Transaction, ids: Ids) -> int:
    """Before these rows are removed: their metadata goes to copies made since, and is kept for a time.

    Returns how many of them had some.
    """
    if not metadata_fields(transaction.manifest):
        return 0
    items, leaving = read_items(transaction, ids), set(ids.tolist())
    by_digest: dict[bytes, list[Item]] = {}
    for item in items:
        by_digest.setdefault(item.digest or b"", []).append(item)
    by_digest = {digest: olds for digest, olds in by_digest.items() if any(old.metadata for old in olds)}
    twins = _twins(transaction, by_digest, transaction.manifest.next_id)
    gifts: dict[int, dict[str, Any]] = {}
    for digest, olds in by_digest.items():
        staying = [twin for twin in twins[digest] if twin.id not in leaving]
        builds = stored_numbers(transaction, BUILD, np.array([twin.id for twin in staying], np.int64))
        first, inodes = min(old.id for old in olds), {old.inode for old in olds if old.inode}
        # A twin that was there all along is an image of its own.
        heirs = [
            twin
            for twin, build in zip(staying, builds.tolist(), strict=True)
            if (build - 1 if build else twin.id) > first or twin.inode in inodes
        ]
        gifts |= {heirs[new].id: olds[old].metadata for new, old in pair_up(olds, heirs).items()}
    fill_in(transaction, gifts)
    vanished.remember(transaction, items)
    return sum(bool(item.metadata) for item in items)


def before_moving(transaction: Transaction, moves: Mapping[int, Entry], contested: set[int]) -> None:
    """A move that the inode does not prove may be a copy, and a `contested` path holds a file again."""
    if not metadata_fields(transaction.manifest):
        return
    items = read_items(transaction, np.fromiter(moves, np.int64))
    moved = [item for item in items if moves[item.id].key != item.key]
    unsure = [item for item in moved if item.id in contested or not is_same_file(item, moves[item.id])]
    vanished.remember(transaction, unsure, has_heir=True)
    links = [item for item in items if item.metadata and moves[item.id].inode and is_link(moves[item.id].key)]
    twins = _twins(transaction, [item.digest or b"" for item in links], transaction.manifest.next_id)
    fill_in(
        transaction,
        {
            twin.id: item.metadata
            for item in links
            for twin in twins[item.digest or b""]
            if is_same_file(twin, moves[item.id])
        },
    )


def _predecessors(
    tables: Tables, digest: bytes, twins: list[Item], files: list[Entry]
) -> list[Vanished | Item | None]:
    """For each file, a vanished one, or an indexed one that is missing now or is a link to it."""
    records = sorted(vanished.with_content(tables, digest), key=lambda record: -record.since)
    olds: list[Vanished | Item] = [*records]
    proven_only = {position for position, record in enumerate(records) if record.has_heir}
    if not any(old.metadata for old in (*olds, *twins)):
        return [None] * len(files)
    by_inode = {file.inode: file for file in files if file.inode}
    keys = {file.key for file in files}
    for twin in (twin for twin in twins if twin.key not in keys and twin.source is SourceKind.LOCAL):
        if (inode := identity_at(twin.key)) in by_inode:
            proven_only.add(len(olds))
            olds.append(replace(twin, inode=inode, mtime=by_inode[inode].mtime))
        elif not has_size(twin.key, twin.size) or (twin.inode != inode and twin.inode in by_inode):
            olds.append(twin)
    pairs = pair_up(olds, files, proven_only)
    return [olds[pairs[position]] if position in pairs else None for position in range(len(files))]


def _twins(tables: Tables, digests: Iterable[bytes], below: int) -> dict[bytes, list[Item]]:
    """The indexed files with each content, among the ids below a bound."""
    twins: dict[bytes, list[Item]] = {digest: [] for digest in digests}
    ids = np.concatenate([np.zeros(0, np.int64), *map(tables.ids_with_digest, filter(None, twins))])
    for item in read_items(tables, ids[ids < below]):
        if item.folder and item.digest:
            twins[item.digest].append(item)
    return twins
