"""One committed state of a database, as a query sees it."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Self, TypeVar

import lmdb
import numpy as np
from numpy.typing import NDArray

from lookalike_indexes.arrays import Ids, Mask, Matrix, Record
from lookalike_indexes.errors import REPAIR, IndexDamagedError
from lookalike_indexes.records import WORDS, SpaceKind
from lookalike_indexes.segments.inverted import InvertedSegment
from lookalike_indexes.segments.segment import Segment
from lookalike_indexes.store.environment import Store
from lookalike_indexes.store.manifest import Manifest
from lookalike_indexes.store.tables import Tables

Derived = TypeVar("Derived")
_RECENT_LIMIT = 24


class State:
    """What has been read or worked out for one commit. All snapshots of that commit share it."""

    def __init__(
        self, commit: Hashable, manifest: Manifest, segments: dict[str, Segment | InvertedSegment]
    ) -> None:
        self.commit = commit
        self.manifest = manifest
        self.segments = segments  # by file name
        self.kept: dict[Hashable, Any] = {}
        self.recent: OrderedDict[Hashable, Any] = OrderedDict()
        self.lock = threading.Lock()


class Snapshot(Tables):
    """Use it in a `with` block, and briefly: while it is open, LMDB cannot reuse the pages that it sees."""

    def __init__(self, txn: lmdb.Transaction, state: State, store: Store) -> None:
        super().__init__(txn, state.manifest, store.folder)
        self._state = state
        self._store = store  # keeps the handle open

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        commit = self.txn.id()
        self.txn.abort()
        del self.txn  # it holds one of LMDB's reader slots until it is freed, and results may outlive it
        self._store.check_unchanged(commit)

    @property
    def commit(self) -> Hashable:
        return self._state.commit

    # Over shards, these three run a module's function where the data is, in one round trip.

    def each(self, read: Callable[..., Derived], *arguments: Any) -> list[Derived]:
        """`read(snapshot, *arguments)` of every shard. One index is its own only shard."""
        return [read(self, *arguments)]

    def by_id(self, read: Callable[..., Sequence[Derived]], ids: Ids, *arguments: Any) -> list[Derived]:
        """`read(snapshot, ids, *arguments)`, which gives one value for each id."""
        return list(read(self, ids, *arguments))

    def ids_from(self, find: Callable[..., Ids], *arguments: Any) -> Ids:
        """`find(snapshot, *arguments)`, which gives ids."""
        return find(self, *arguments)

    def keep(self, name: Hashable, derive: Callable[[], Derived]) -> Derived:
        """Work something out once per commit. It must not refer to this snapshot, which will close."""
        kept = self._state.kept
        result: Derived = kept[name] if name in kept else kept.setdefault(name, derive())
        return result

    def keep_recent(self, name: Hashable, derive: Callable[[], Derived]) -> Derived:
        """Like `keep`, for things such as filters, of which there is no end."""
        recent = self._state.recent
        result: Derived | None = recent.get(name)
        if result is None:
            result = derive()
        with self._state.lock:
            recent[name] = result
            recent.move_to_end(name)
            if len(recent) > _RECENT_LIMIT:
                recent.popitem(last=False)
        return result

    @property
    def live(self) -> Mask:
        """By id: the files that exist."""
        return self.keep("live", lambda: self.live_bits().mask(self.manifest.next_id))

    @property
    def file_by_id(self) -> Ids:
        return self.keep("files", self.all_files)

    def files_of(self, ids: Ids) -> Ids:
        return self.file_by_id[ids] if self.manifest.parts else ids

    def field(self, name: str) -> tuple[NDArray[Any], Mask]:
        """`whole_field`, read once."""
        return self.keep(("field", name), lambda: self.whole_field(name))

    def inverted_segments(self, name: str) -> list[InvertedSegment]:
        """`segments`, of a space of postings."""
        return self.keep(("segments", name), lambda: self._segments(name))

    def segments(self, name: str) -> list[Segment]:
        """The sealed segments of a space, and one in memory for the rows that are in none."""
        return self.keep(("segments", name), lambda: self._segments(name))

    def estimated_recall(self, name: str) -> float | None:
        """The recall@10 to expect of a search that is not exact. None if every search of this space is."""
        segments = self.manifest.spaces[name].segments
        return min((info.effort.recall for info in segments if info.effort), default=None)

    def vectors(self, name: str, ids: Ids) -> tuple[Matrix, Mask]:
        """The vectors of these ids, and which of them have one."""
        vectors = np.zeros((len(ids), self.manifest.spaces[name].width or 0), np.float32)
        found = np.zeros(len(ids), bool)
        for segment in self.segments(name):
            rows, here = segment.locate(ids)
            vectors[here] = segment.rows[rows[here]]
            found |= here
        if not np.isfinite(vectors).all():
            raise IndexDamagedError(f"a segment has changed since it was written. {REPAIR}")
        return vectors, found

    def records(self, space: str, ids: Ids) -> list[Record]:
        with self._state.lock:  # methods rank on several threads, and a transaction serves one at a time
            return super().records(space, ids)

    def stored(self, name: str, ids: Ids) -> list[NDArray[Any] | None]:
        """Each row's vector or record, if it has one."""
        space = self.manifest.spaces[name]
        if space.kind is not SpaceKind.VECTORS:
            return list(self.record_column(space).get(ids))
        vectors, found = self.vectors(name, ids)
        return [vector if present else None for vector, present in zip(vectors, found.tolist(), strict=True)]

    def list_sizes(self, name: str) -> Ids:
        """By word: how many postings it has. Those of removed rows count until a merge."""
        sizes = (segment.sizes for segment in self.inverted_segments(name))
        return self.keep(("list sizes", name), lambda: sum(sizes, np.zeros(WORDS, np.int64)))

    def _segments(self, name: str) -> list[Any]:
        space = self.manifest.spaces[name]
        segments = [self._state.segments[info.file] for info in space.segments]
        if not len(ids := self.unsealed_bits(space).ids()):
            return segments
        if space.kind is SpaceKind.POSTINGS:
            return [*segments, InvertedSegment.in_memory(ids, self.records(name, ids))]
        return [*segments, Segment.in_memory(space.metric, ids, self.stored_vectors(name, ids)[0])]
