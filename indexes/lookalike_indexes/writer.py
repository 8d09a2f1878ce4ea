"""The one writer: commits, and the upkeep of segments and disk space between them."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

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


class Writer:
    """Made by `Database.writer`, which holds the lock."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._segments = folder / "segments"
        self._store = newest_store(folder)
        self.remove_leftovers()
        self._erase()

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
        self._erase()
        with self.reading() as tables:
            names, sparse = list(tables.manifest.spaces), tables.packs.sparse()
        if sparse:
            with self.transaction() as transaction:
                transaction.packs.repack(sparse)
        for name in names:
            self._merge(name)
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

    def rebuild_store(self) -> None:
        """Replace the store with one that has its entries, and no trace of earlier ones."""
        with explained_write_errors(self._folder), self._store.env.begin() as txn:
            write_next_store(self._folder, txn.cursor())
        self._store = newest_store(self._folder)
        self.remove_leftovers()

    def rewrite(self, name: str, replaced: list[SegmentInfo], ids: Ids) -> None:
        """Put a segment of these ids in the place of others. The manifest changes last."""
        with self.reading() as tables, explained_write_errors(self._folder):
            largest = _largest_segment(tables.manifest.spaces[name])
            shares = np.array_split(ids, math.ceil(len(ids) / largest)) if len(ids) else []
            written = [write_segment(self._segments, tables, name, share) for share in shares]
        with self.transaction() as transaction:
            space = transaction.manifest.spaces[name]
            gone = {info.file for info in replaced}
            kept = [info for info in space.segments if info.file not in gone]
            space.segments = sorted(kept + written, key=lambda info: -info.rows)
            transaction.unsealed_bits(space).set(ids, False)

    @contextmanager
    def reading(self) -> Iterator[Tables]:
        """The last commit, without its segments, which may be damaged."""
        store = self._store  # keeps the handle open
        with store.env.begin() as txn:
            yield Tables(txn, Manifest.decode(txn.get(layout.MANIFEST), self._folder), self._folder)

    def _erase(self) -> None:
        with self.reading() as tables:
            due = tables.packs.has_released()
        if due:
            with self.transaction() as transaction:
                transaction.packs.erase_released()
            self.remove_leftovers()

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
            space = tables.manifest.spaces[name]
            unsealed, filled = tables.unsealed_bits(space).ids(), tables.filled_bits(space)
            sealed = sum(info.rows for info in space.segments)
            many_dead = sealed + len(unsealed) - len(filled) > _DEAD_SHARE * sealed
            merged = space.segments if many_dead else _mergeable(space, len(unsealed))
            enough_new = len(unsealed) >= (_SEAL_AT_REST if space.segments else 1)
            if not (many_dead or enough_new or len(merged) > 1):
                return
            ids = filled.ids()
            if len(merged) < len(space.segments):
                parts = [unsealed, *(verified_ids(self._segments, info) for info in merged)]
                ids = np.intersect1d(ids, np.concatenate(parts), assume_unique=True)
        self.rewrite(name, merged, ids)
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
                    if path.name not in used:
                        discard(path)
                tables.packs.remove_leftovers()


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
