"""The one writer: commits, and the upkeep of segments and disk space between them."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lookalike_indexes.arrays import Ids
from lookalike_indexes.records import SpaceKind
from lookalike_indexes.segments.file import verified_ids
from lookalike_indexes.segments.sealing import write_segment
from lookalike_indexes.store import layout
from lookalike_indexes.store.environment import (
    FIXED_LENGTH,
    discard,
    explained_write_errors,
    newest_store,
    remove_older_stores,
    store_files,
    write_next_store,
)
from lookalike_indexes.store.manifest import Manifest, SegmentInfo, SpaceInfo
from lookalike_indexes.store.tables import Tables
from lookalike_indexes.store.transaction import Transaction

_SEAL_WHILE_BUSY = 32_768  # rows; every reader holds the unsealed ones in memory
_SEAL_AT_REST = 1024
_MERGE_RATIO = 4  # a segment is merged once the smaller ones reach a quarter of its rows
_LARGEST_SEGMENT = 1 << 24  # rows; it bounds the memory and the spare disk that a merge takes
_POSTINGS_WEIGHT = 16  # a row of postings takes about as much memory as so many vectors
_DEAD_SHARE = 0.25
_WASTE_WORTH_A_COPY = 1 << 20


class Draft(NamedTuple):
    """Segment files that have been written to take the place of others, and that no commit names yet."""

    name: str
    space: SpaceInfo  # as it was then
    replaced: list[SegmentInfo]
    written: list[SegmentInfo]
    ids: Ids
    store: Path


class Writer:
    """Made by `Database.writer`, which holds the lock."""

    def __init__(self, folder: Path, *, keep_drafts: bool = False) -> None:
        self._folder = folder
        self._keep_drafts = keep_drafts
        self._segments = folder / "segments"
        self.has_compacted = False
        self._store = newest_store(folder)
        self.remove_leftovers()
        self.erase()

    def close(self) -> None:
        """Let go of the store now, and not when a cycle that holds this writer is collected."""
        del self._store

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        try:
            with explained_write_errors(self._folder), self._store.writing() as txn:
                manifest = Manifest.decode(txn.get(layout.MANIFEST), self._folder)
                transaction = Transaction(txn, manifest, self._folder)
                with closing(transaction.packs):
                    yield transaction
                    transaction.packs.sync()
                txn.put(layout.MANIFEST, transaction.manifest.encode())
        finally:
            if FIXED_LENGTH and self._store.is_replaced():  # by a longer one
                self._store = newest_store(self._folder)
                remove_older_stores(self._store)

    def seal_if_crowded(self, rows: int = _SEAL_WHILE_BUSY) -> None:
        """Call between the commits of a long build: it seals once that many rows are waiting."""
        self._store.env.reader_check()  # a killed reader would pin old pages for good
        with self.reading() as tables:
            spaces = tables.manifest.spaces
            unsealed = {name: tables.unsealed_bits(space).ids() for name, space in spaces.items()}
        for name, ids in unsealed.items():
            if len(ids) * _weight(spaces[name]) >= rows:
                self.rewrite(name, [], ids)

    def tidy(self) -> None:
        """Call after a series of commits: erase, seal, merge, and give back the space of deleted rows."""
        self.erase()
        with self.reading() as tables:
            names = list(tables.manifest.spaces)
        for name in names:
            self._merge(name)
        self.give_back_space()

    def give_back_space(self) -> None:
        """Copy the packs and the store, if most of them is unused."""
        self.erase()
        with self.reading() as tables:
            sparse = tables.packs.sparse()
        if sparse:
            with self.transaction() as transaction:
                transaction.packs.repack(sparse)
        self.remove_leftovers()
        if self._store.spare_bytes() > self._store.used_bytes() + _WASTE_WORTH_A_COPY:
            self._shrink_store()

    def compact(self) -> None:
        """Rewrite every file that may still hold something of a removed row, or an overwritten value."""
        self.tidy()
        with self.reading() as tables:
            names = list(tables.manifest.spaces)
        for name in names:
            self._purge(name)
        with self.transaction() as transaction:
            transaction.drop_unused_texts()
        self.rebuild_store()
        self.has_compacted = True

    def rebuild_store(self) -> None:
        """Replace the store with one that has its entries, and no trace of earlier ones."""
        with explained_write_errors(self._folder), self._store.env.begin() as txn:
            write_next_store(self._folder, txn.cursor())
        self._store = newest_store(self._folder)
        self.remove_leftovers()

    def rewrite(self, name: str, replaced: list[SegmentInfo], ids: Ids) -> None:
        """Put a segment of these ids in the place of others. The manifest changes last."""
        with self.reading() as tables:
            draft = _draft(tables, name, replaced, ids)
        self._swap(draft)

    def publish(self, draft: Draft) -> None:
        """Swap in what was drafted without the lock, unless another writer has been at the segments since.

        Rows that have come meanwhile stay unsealed, and those that have gone are behind their live bits.
        """
        with self.reading() as tables:
            space = tables.manifest.spaces.get(draft.name)
        is_current = (
            space is not None
            and (space.number, space.segments) == (draft.space.number, draft.space.segments)
            and self._store.path == draft.store  # or it could bring back what `compact` has erased
            and all((self._segments / info.file).exists() for info in draft.written)
        )
        if is_current:
            self._swap(draft)
        for info in draft.replaced if is_current else draft.written:
            discard(self._segments / info.file)

    @contextmanager
    def reading(self) -> Iterator[Tables]:
        """The last commit, without its segments, which may be damaged."""
        store = self._store  # keeps the handle open
        with store.env.begin() as txn:
            yield Tables(txn, Manifest.decode(txn.get(layout.MANIFEST), self._folder), self._folder)

    def erase(self) -> None:
        """Overwrite the attachments of removed rows."""
        with self.reading() as tables:
            due = tables.packs.has_released()
        if due:
            with self.transaction() as transaction:
                transaction.packs.erase_released()
            self.remove_leftovers()

    def _swap(self, draft: Draft) -> None:
        with self.transaction() as transaction:
            space = transaction.manifest.spaces[draft.name]
            gone = {info.file for info in draft.replaced}
            kept = [info for info in space.segments if info.file not in gone]
            space.segments = sorted(kept + draft.written, key=lambda info: -info.rows)
            transaction.unsealed_bits(space).set(draft.ids, False)

    def _purge(self, name: str) -> None:
        """Rewrite the segments that hold a removed row."""
        with self.reading() as tables:
            space = tables.manifest.spaces[name]
            filled = tables.filled_bits(space).mask(tables.manifest.next_id)
        for info in space.segments:
            ids = np.array(verified_ids(self._segments, info))
            if not filled[ids].all():
                self.rewrite(name, [info], ids[filled[ids]])

    def _merge(self, name: str) -> None:
        with self.reading() as tables:
            draft = draft_merge(tables, name)
            many_dead = _has_many_dead(tables, tables.manifest.spaces[name])
        if draft:
            self._swap(draft)
        if many_dead:
            with self.transaction() as transaction:
                transaction.drop_unused_texts()

    def _shrink_store(self) -> None:
        """LMDB reuses free pages but never shrinks its file, so replace it with a copy."""
        with explained_write_errors(self._folder):
            self._store = self._store.copy_to_next()
        self.remove_leftovers()

    def remove_leftovers(self) -> None:
        with explained_write_errors(self._folder):
            self._store.env.reader_check()
            remove_older_stores(self._store)
            with self.reading() as tables:
                used = {info.file for space in tables.manifest.spaces.values() for info in space.segments}
                for path in self._segments.glob("*.segment"):
                    if path.name not in used and not self._keep_drafts:
                        discard(path)
                tables.packs.remove_leftovers()


def draft_merge(tables: Tables, name: str) -> Draft | None:
    """Write the segment that a space is due, if any. It needs no lock."""
    if (space := tables.manifest.spaces.get(name)) is None:
        return None
    unsealed, many_dead = tables.unsealed_bits(space).ids(), _has_many_dead(tables, space)
    merged = space.segments if many_dead else _mergeable(space, len(unsealed))
    enough_new = len(unsealed) >= (_SEAL_AT_REST if space.segments else 1)
    if not (many_dead or enough_new or len(merged) > 1):
        return None
    ids = tables.filled_bits(space).ids()
    if len(merged) < len(space.segments):
        parts = [unsealed, *(verified_ids(tables.folder / "segments", info) for info in merged)]
        ids = np.intersect1d(ids, np.concatenate(parts), assume_unique=True)
    return _draft(tables, name, merged, ids)


def _draft(tables: Tables, name: str, replaced: list[SegmentInfo], ids: Ids) -> Draft:
    space, store = tables.manifest.spaces[name], store_files(tables.folder)[-1]
    shares = np.array_split(ids, math.ceil(len(ids) / _largest_segment(space))) if len(ids) else []
    with explained_write_errors(tables.folder):
        written = [write_segment(tables.folder / "segments", tables, name, share) for share in shares]
    return Draft(name, space, replaced, written, ids, store)


def _has_many_dead(tables: Tables, space: SpaceInfo) -> bool:
    sealed = sum(info.rows for info in space.segments)
    return sealed + len(tables.unsealed_bits(space)) - len(tables.filled_bits(space)) > _DEAD_SHARE * sealed


def _weight(space: SpaceInfo) -> int:
    return _POSTINGS_WEIGHT if space.kind is SpaceKind.POSTINGS else 1


def _largest_segment(space: SpaceInfo) -> int:
    return _LARGEST_SEGMENT // _weight(space)


def _mergeable(space: SpaceInfo, rows: int) -> list[SegmentInfo]:
    """The smallest segments, to merge with so many new rows. Sizes then keep falling geometrically."""
    segments, start = space.segments, len(space.segments)
    for position, info in reversed(list(enumerate(segments))):
        if rows * _MERGE_RATIO >= info.rows and rows + info.rows <= _largest_segment(space):
            start = position
        rows += info.rows
    return segments[start:]
