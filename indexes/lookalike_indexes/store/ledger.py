"""A second, small store beside an index, from bytes to bytes. Writing to it needs no writer's lock."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from lookalike_indexes.errors import StorageError
from lookalike_indexes.store import layout
from lookalike_indexes.store.environment import Store, explained_write_errors


class Ledger:
    """Its file is made by the first write. Any number of processes may write: LMDB makes them take turns."""

    def __init__(self, index_folder: Path) -> None:
        self._path = index_folder / "ledger" / "ledger.mdb"
        self._store: Store | None = None

    @property
    def writable(self) -> bool:
        nearest = next(path for path in (self._path, *self._path.parents) if path.exists())
        return os.access(nearest, os.W_OK)

    def read(self, prefix: bytes) -> dict[bytes, bytes]:
        """The entries under a prefix, by the rest of their keys."""
        if not self._path.exists():
            return {}
        with self._opened().env.begin() as txn:
            return {
                key[len(prefix) :]: layout.verified(raw, f"an entry of {self._path}")
                for key, raw in layout.entries(txn, prefix)
            }

    def write(self, entries: Mapping[bytes, bytes], *, clear: Iterable[bytes] = ()) -> None:
        """In one commit, remove all that is under the prefixes in `clear`, then put the entries."""
        if not self.writable:
            raise StorageError(
                f"{self._path.parent.parent} is read-only: it can be searched, but not changed"
            )
        with explained_write_errors(self._path.parent):
            self._path.parent.mkdir(exist_ok=True)
            with self._opened().writing() as txn:
                for prefix in clear:
                    layout.delete_entries(txn, prefix)
                for key, value in entries.items():
                    layout.replace(txn, key, value)

    def _opened(self) -> Store:
        self._store = self._store or Store(self._path)
        return self._store
