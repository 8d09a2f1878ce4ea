"""What hits read from their index only when asked: most searches need neither metadata nor pixels."""

import threading
from contextlib import suppress
from typing import Any, Protocol
from weakref import WeakSet

import numpy as np

from lookalike.catalog.fields import metadata_fields
from lookalike.catalog.items import holds_own_vectors
from lookalike.errors import LookalikeError
from lookalike.images.decode import Region
from lookalike.images.picture import Picture
from lookalike.search.queries import Example, picture_of
from lookalike_indexes import Ids
from lookalike_indexes.query.snapshot import Snapshot
from lookalike_indexes.store.parts import Part


class Readable(Protocol):
    """A database, or shards."""

    def snapshot(self) -> Snapshot: ...


class Details:
    """All of a collection's hits share one. It holds no transaction, so hits may be kept for any time."""

    def __init__(self, database: Readable) -> None:
        self._database = database
        self._unread: WeakSet[LazyMetadata] = WeakSet()

    def metadata(self, ids: Ids) -> "LazyMetadata":
        self._unread.add(metadata := LazyMetadata(self._database, ids))
        return metadata

    def settle(self) -> None:
        """Read what hits still lack. Call it before a change, so that they keep what their search saw."""
        with suppress(KeyError):
            while True:  # other threads may be adding to it
                metadata = self._unread.pop()
                with suppress(LookalikeError):  # a damaged index must still close, and be repaired
                    metadata.by_id()

    def has_pictures(self) -> bool:
        with self._database.snapshot() as snapshot:
            return not holds_own_vectors(snapshot.manifest)

    def picture(
        self, example: Example, region: Region | None = None, part: Part | None = None
    ) -> Picture | None:
        """None if it cannot be read now."""
        with suppress(LookalikeError), self._database.snapshot() as snapshot:
            return picture_of(snapshot, example, region, part)
        return None


class LazyMetadata:
    """That of one search's hits, read together on first use."""

    _loading = threading.Lock()

    def __init__(self, database: Readable, ids: Ids) -> None:
        self._database: Readable | None = database
        self._ids = ids.copy()  # it may be a view of something far larger
        self._rows: dict[int, dict[str, Any]] = {}

    def by_id(self) -> dict[int, dict[str, Any]]:
        with self._loading:
            if self._database is not None:
                with self._database.snapshot() as snapshot:
                    self.read(snapshot)
        return self._rows

    def read(self, snapshot: Snapshot) -> None:
        rows = dict(zip(self._ids.tolist(), snapshot.by_id(_metadata, self._ids), strict=True))
        self._rows, self._database = rows, None

    def __getstate__(self) -> dict[str, Any]:
        self.by_id()
        return vars(self)


def _metadata(snapshot: Snapshot, wanted: Ids) -> list[dict[str, Any]]:
    rows: dict[int, dict[str, Any]] = {id_: {} for id_ in wanted.tolist()}
    ids = np.array(list(filter(snapshot.exists, rows)), np.int64)
    for name in metadata_fields(snapshot.manifest):
        for id_, value in zip(ids.tolist(), snapshot.values(name, ids), strict=True):
            if value is not None:
                rows[id_][name] = value
    return [rows[id_] for id_ in wanted.tolist()]
