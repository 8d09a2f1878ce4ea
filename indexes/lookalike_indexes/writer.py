"""The one writer: commits, and the upkeep of segments and disk space between them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from lookalike_indexes import layout
from lookalike_indexes.arrays import Ids
from lookalike_indexes.manifest import Manifest, SegmentInfo
from lookalike_indexes.sealing import write_segment
from lookalike_indexes.segment_file import map_sections
from lookalike_indexes.store import (
    Store,
    discard,
    explained_write_errors,
    newest_store,
    next_store_file,
    store_files,
)
from lookalike_indexes.tables import Tables
from lookalike_indexes.transaction import Transaction

_SEAL_WHILE_BUSY = 32_768  # rows; every reader holds the unsealed ones in memory
_SEAL_AT_REST = 1024
_MERGE_RATIO = 4  # a segment is merged once the smaller ones reach a quarter of its rows
_DEAD_SHARE = 0.25
_WASTE_WORTH_A_COPY = 1 << 20


class Writer:
    """Made by `Database.writer`, which holds the lock."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._segments = folder / "segments"
        self._store = newest_store(folder)
        self._remove_leftovers()

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        with _writing(self._store) as transaction:
            yield transaction

    def seal_if_crowded(self) -> None:
        """Call between the commits of a long build."""
        self._store.env.reader_check()  # a killed reader would pin old pages for good
        with self.reading() as tables:
            unsealed = {
                name: tables.unsealed_bits(space).ids() for name, space in tables.manifest.spaces.items()
            }
        for name, ids in unsealed.items():
            if len(ids) >= _SEAL_WHILE_BUSY:
                self.rewrite(name, [], ids)

    def tidy(self) -> None:
        """Call after a series of commits: seal, merge, and give back the space of deleted rows."""
        with self.reading() as tables:
            names = list(tables.manifest.spaces)
        for name in names:
            self._merge(name)
        self._remove_leftovers()
        if self._store.allocated_bytes() > 2 * self._store.used_bytes() + _WASTE_WORTH_A_COPY:
            self._compact()

    def rewrite(self, name: str, replaced: list[SegmentInfo], ids: Ids) -> None:
        """Put one segment of these ids in the place of others. The manifest changes last."""
        written = []
        with self.reading() as tables, explained_write_errors(self._folder):
            space = tables.manifest.spaces[name]
            if len(ids) and space.width:
                column = tables.vector_column(space)
                written.append(
                    write_segment(
                        self._segments, space.metric, space.width, ids, lambda some: column.get(some)[0]
                    )
                )
        with self.transaction() as transaction:
            space = transaction.manifest.spaces[name]
            gone = {info.file for info in replaced}
            kept = [info for info in space.segments if info.file not in gone]
            space.segments = sorted(kept + written, key=lambda info: -info.rows)
            transaction.unsealed_bits(space).set(ids, False)

    @contextmanager
    def reading(self) -> Iterator[Tables]:
        """The last commit, without its segments, which may be damaged."""
        with self._store.env.begin() as txn:
            yield Tables(txn, Manifest.decode(txn.get(layout.MANIFEST), self._folder))

    def _merge(self, name: str) -> None:
        with self.reading() as tables:
            space = tables.manifest.spaces[name]
            unsealed = tables.unsealed_bits(space).ids()
            sealed_rows = sum(info.rows for info in space.segments)
            many_dead = sealed_rows + len(unsealed) - len(tables) > _DEAD_SHARE * sealed_rows
            if (
                not many_dead
                and len(unsealed) < (_SEAL_AT_REST if space.segments else 1)
                and len(space.segments) < 2
            ):
                return
            count = len(space.segments) if many_dead else _mergeable(space.segments, len(unsealed))
            if not many_dead and count < 2 and space.segments and len(unsealed) < _SEAL_AT_REST:
                return
            merged = space.segments[len(space.segments) - count :]
            ids = np.concatenate(
                [unsealed, *(map_sections(self._segments, info)["ids"].view(np.int64) for info in merged)]
            )
            ids = np.sort(ids[tables.live_bits().mask(tables.manifest.next_id)[ids]])
        self.rewrite(name, merged, ids)

    def _compact(self) -> None:
        """LMDB reuses free pages but never shrinks its file, so replace it with a copy."""
        with (
            explained_write_errors(self._folder),
            next_store_file(self._folder) as scratch,
            scratch.open("wb") as file,
        ):
            self._store.env.copyfd(file.fileno(), compact=True)
        self._store = newest_store(self._folder)
        self._remove_leftovers()

    def _remove_leftovers(self) -> None:
        self._store.env.reader_check()
        for old in store_files(self._folder)[:-1]:
            with _writing(Store.open(old)) as transaction:
                transaction.manifest.retired = True  # tells its readers to move on
            discard(old)
        with self.reading() as tables:
            used = {info.file for space in tables.manifest.spaces.values() for info in space.segments}
        for path in self._segments.glob("*.segment"):
            if path.name not in used:
                discard(path)
        for path in self._folder.glob("store-*"):
            if not path.name.startswith(self._store.path.name):
                discard(path)


def _mergeable(segments: list[SegmentInfo], rows: int) -> int:
    """How many of the smallest segments to merge with new rows, so that sizes keep falling geometrically."""
    count = 0
    for position, info in enumerate(reversed(segments), 1):
        if rows * _MERGE_RATIO >= info.rows:
            count = position
        rows += info.rows
    return count


@contextmanager
def _writing(store: Store) -> Iterator[Transaction]:
    folder = store.path.parent
    with explained_write_errors(folder), store.env.begin(write=True) as txn:
        transaction = Transaction(txn, Manifest.decode(txn.get(layout.MANIFEST), folder))
        yield transaction
        txn.put(layout.MANIFEST, transaction.manifest.encode())
