"""A write transaction that outlasts a full map, by starting again in a larger store."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, TypeAlias

import lmdb

Change: TypeAlias = Callable[[lmdb.Transaction], object]


class ReplayedTransaction:
    """It stands in for `lmdb.Transaction`, and remembers its changes so that it can make them again.

    begin_larger: starts a transaction in a copy of the last commit that has more room.
    """

    def __init__(self, txn: lmdb.Transaction, begin_larger: Callable[[], lmdb.Transaction]) -> None:
        self.current = txn
        self._begin_larger = begin_larger
        self._changes: list[Change] = []

    def __enter__(self) -> "ReplayedTransaction":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if failure is None:
                self.change(lambda txn: txn.commit())
        finally:
            self._changes.clear()
            self.current.abort()

    def get(self, key: bytes) -> Any:
        return self.current.get(key)

    def put(self, key: bytes, value: bytes) -> None:
        self.change(lambda txn: txn.put(key, value))

    def delete(self, key: bytes) -> None:
        self.change(lambda txn: txn.delete(key))

    def cursor(self) -> "_Cursor":
        return _Cursor(self)

    def change(self, change: Change) -> None:
        self._changes.append(change)
        due = [change]
        while True:
            with suppress(lmdb.MapFullError):
                for each in due:
                    each(self.current)
                return
            self.current.abort()
            self.current, due = self._begin_larger(), self._changes


class _Cursor:
    """It keeps its place as a key, because LMDB's own cursors end with their transaction."""

    def __init__(self, txn: ReplayedTransaction) -> None:
        self._txn = txn
        self._entry = (b"", b"")

    def __iter__(self) -> Iterator[tuple[bytes, bytes]]:
        while self.key():
            yield self._entry
            self.set_range(self.key() + b"\0")

    def set_range(self, key: bytes) -> bool:
        cursor = self._txn.current.cursor()
        found: bool = cursor.set_range(key)
        self._entry = cursor.item()
        return found

    def key(self) -> bytes:
        return self._entry[0]

    def delete(self) -> None:
        self._txn.delete(self.key())
        self.set_range(self.key())

    def getmulti(self, keys: list[bytes]) -> Any:
        return self._txn.current.cursor().getmulti(keys)

    def putmulti(self, entries: Iterable[tuple[bytes, bytes]]) -> None:
        kept = list(entries)
        self._txn.change(lambda txn: txn.cursor().putmulti(kept))
