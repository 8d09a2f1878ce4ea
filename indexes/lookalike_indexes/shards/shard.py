"""One shard as it answers calls, in the process that has its files."""

import threading
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from lookalike_indexes.arrays import Ids
from lookalike_indexes.database import Database
from lookalike_indexes.errors import StorageError
from lookalike_indexes.query.snapshot import Snapshot


class OutdatedError(StorageError):
    """A shard no longer has the commit that a call was meant for."""


class Numbering(NamedTuple):
    """Shards take turns at the ids, so that those of the whole are unique, and about as dense."""

    number: int
    shards: int

    def in_whole(self, ids: Ids) -> Ids:
        return ids * self.shards + self.number

    def in_shard(self, ids: Ids) -> Ids:
        """Of those that are this shard's."""
        return np.asarray(ids[ids % self.shards == self.number] // self.shards)


class Call(NamedTuple):
    lease: int  # calls with the same lease see the same snapshot
    commit: Hashable | None  # what that must be a snapshot of; None takes the latest
    read: Callable[..., Any]  # it gets the snapshot, and then the arguments
    arguments: Sequence[Any]


class Transport(Protocol):
    """The way to some shards, which it knows by their positions in `names`."""

    names: Sequence[str]
    is_remote: bool  # whether a call costs a round trip

    def call(self, calls: Mapping[int, Call]) -> list[Any]:
        """Every answer, in the order of the calls, or an error."""

    def release(self, lease: int) -> None: ...

    def close(self) -> None: ...


class Shard:
    def __init__(self, folder: Path) -> None:
        self._database = Database(folder)
        self._leases: dict[int, tuple[Snapshot, threading.Lock]] = {}

    def answer(self, call: Call) -> Any:
        snapshot, lock = self._leases.get(call.lease) or self._lease(call)
        with lock:  # a transaction serves one thread at a time
            return call.read(snapshot, *call.arguments)

    def release(self, leases: Iterable[int]) -> None:
        for snapshot, lock in filter(None, [self._leases.pop(lease, None) for lease in leases]):
            with lock:
                snapshot.__exit__()

    def _lease(self, call: Call) -> tuple[Snapshot, threading.Lock]:
        snapshot = self._database.snapshot()
        if call.commit not in (None, snapshot.commit):
            snapshot.__exit__()
            raise OutdatedError(f"{snapshot.folder} has changed during the search. Try again")
        return self._leases.setdefault(call.lease, (snapshot, threading.Lock()))


class InProcess:
    """The transport for shards that this process opens itself."""

    is_remote = False

    def __init__(self, folders: Sequence[Path]) -> None:
        self.names: Sequence[str] = list(map(str, folders))
        self._shards = list(map(Shard, folders))

    def call(self, calls: Mapping[int, Call]) -> list[Any]:
        return [self._shards[position].answer(call) for position, call in calls.items()]

    def release(self, lease: int) -> None:
        for shard in self._shards:
            shard.release([lease])

    def close(self) -> None:
        """The files close with the last hit that may still read from them."""


def issued(snapshot: Snapshot, ids: Ids) -> Ids:
    """Shards differ in size, so an id of the whole may lie beyond the last of its shard."""
    return np.asarray(ids[ids < snapshot.manifest.next_id])
