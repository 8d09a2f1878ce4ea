"""A second, small store beside an index, from bytes to bytes. Writing to it needs no writer's lock."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import lmdb

from lookalike_indexes.errors import StorageError
from lookalike_indexes.store import layout
from lookalike_indexes.store.environment import (
    FIRST_LEDGER,
    Store,
    explained_write_errors,
    newest_store,
    remove_older_stores,
    store_files,
    write_next_store,
)

_POLL_SECONDS = 0.005


class Ledger:
    """Its file is made by the first write. Any number of processes may write, and they take turns."""

    def __init__(self, index_folder: Path) -> None:
        self._folder = index_folder / "ledger"
        self._store: Store | None = None

    @property
    def writable(self) -> bool:
        path = self._path()
        return os.access(next(each for each in (path, *path.parents) if each.exists()), os.W_OK)

    def read(self, prefix: bytes) -> dict[bytes, bytes]:
        """The entries under a prefix, by the rest of their keys."""
        if not self._path().exists():
            return {}
        store = self._opened()  # another thread may replace ours
        with store.env.begin() as txn:
            return {key[len(prefix) :]: value for key, value in self._entries(txn, prefix)}

    def write(self, entries: Mapping[bytes, bytes], *, clear: Iterable[bytes] = ()) -> None:
        """In one commit, remove all that is under the prefixes in `clear`, then put the entries."""
        with self._turn() as store, store.writing() as txn:
            for prefix in clear:
                layout.delete_entries(txn, prefix)
            for key, value in entries.items():
                layout.replace(txn, key, value)

    def rebuild(self, revised: Callable[[bytes, bytes], bytes | None]) -> None:
        """Replace its file with one that has these values, and no trace of others. None drops an entry.

        Call it under the index's lock.
        """
        if not self._path().exists():
            return
        with self._turn() as store, store.env.begin() as txn:
            entries = ((key, revised(key, value)) for key, value in self._entries(txn, b""))
            kept = ((key, layout.with_checksum(value)) for key, value in entries if value is not None)
            write_next_store(self._folder, kept)
        del store  # Windows removes no file that is open
        with self._turn():
            pass

    @contextmanager
    def _turn(self) -> Iterator[Store]:
        """The newest file, with the others removed. LMDB's lock would not cover its successor."""
        import filelock  # it loads asyncio, which a search need not wait for

        if not self.writable:
            raise StorageError(f"{self._folder.parent} is read-only: it can be searched, but not changed")
        with explained_write_errors(self._folder):
            self._folder.mkdir(exist_ok=True)
            lock = filelock.FileLock(self._folder / "turn.lock", preserve_lock_file=True)
            with lock.acquire(poll_interval=_POLL_SECONDS):
                if not self._path().exists():
                    write_next_store(self._folder, [])
                remove_older_stores(self._opened())
                yield self._opened()

    def _entries(self, txn: lmdb.Transaction, prefix: bytes) -> Iterator[tuple[bytes, bytes]]:
        for key, raw in layout.entries(txn, prefix):
            yield key, layout.verified(raw, f"an entry of {self._folder}")

    def _path(self) -> Path:
        return [self._folder / FIRST_LEDGER, *store_files(self._folder)][-1]

    def _opened(self) -> Store:
        store = self._store
        while store is None or store.path != self._path():
            path = self._path()
            store = self._store = Store(path) if path.name == FIRST_LEDGER else newest_store(self._folder)
        return store
