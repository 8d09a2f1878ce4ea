"""Shards on Dask workers.

Each is an actor, which Dask places on one of the workers that have its folder. Calls go straight to that
worker: a task would pass through the scheduler twice, and wait behind others.
"""

import asyncio
import pickle
import threading
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from lookalike.errors import LookalikeError, UnreachableShardError
from lookalike.runtime.cluster import connect, first_with_index
from lookalike.shards.actor import ShardActor
from lookalike.sources.keys import path_key
from lookalike_indexes.shards.shard import Call

Result = TypeVar("Result")

SILENT_SECONDS = 8.0  # a worker or a scheduler that says nothing for this long is taken for lost
_OPENING_SECONDS = 120.0  # a worker imports the package then, and may have to finish a task first
_CHECK_SECONDS = 0.25
_RELEASE_SECONDS = 1.0


@dataclass
class _Placed:
    actor: Any
    future: Any  # Dask drops the actor with it
    worker: str
    leases: set[int] = field(default_factory=set)
    released: list[int] = field(default_factory=list)  # they go with the next call, to spare a message


class OnWorkers:
    """The coroutines run on the client's event loop, which is all the locking that they need."""

    is_remote = True

    def __init__(self, address: str, paths: Sequence[str]) -> None:
        self.names: Sequence[str] = list(paths)
        self._spellings = [(path_key(path), path) for path in paths]  # from this folder, or from the worker's
        self._address = address
        self._connecting = threading.Lock()
        self._is_closed = False
        self._failed_at = 0.0
        self._connect()

    def call(self, calls: Mapping[int, Call]) -> list[Any]:
        asked_at = time.monotonic()
        with self._connecting:
            if self._is_closed:
                raise LookalikeError("the shards are closed")
            if self._client.status != "running":  # it has lost a scheduler that may be back
                self._reconnect(list(calls), asked_at)
            asked = asyncio.run_coroutine_threadsafe(self._ask_all(calls), self._client.loop.asyncio_loop)
        try:
            replies = list(map(pickle.loads, asked.result()))
        except CancelledError:
            raise self._unreachable(dict.fromkeys(calls, "the connection has been closed")) from None
        if error := next((error for _, error in replies if error), None):
            raise error
        return [result for result, _ in replies]

    def release(self, lease: int) -> None:
        with suppress(RuntimeError):  # the loop has closed, and the actors have gone
            self._client.loop.add_callback(self._release, lease)

    def close(self) -> None:
        with self._connecting:
            self._is_closed = True
            self._client.close()

    def _connect(self) -> None:
        self._client = connect(self._address, "a search on a cluster", SILENT_SECONDS, direct_to_workers=True)
        self._placed: dict[int, _Placed] = {}
        self._placing: dict[int, asyncio.Task[_Placed]] = {}
        self._flushing: asyncio.Task[None] | None = None

    def _reconnect(self, positions: list[int], asked_at: float) -> None:
        """Calls that have waited for an attempt share its failure, or each would take as long again."""
        if asked_at >= self._failed_at:
            self._client.close()
            with suppress(LookalikeError):
                return self._connect()
            self._failed_at = time.monotonic()
        raise self._unreachable(dict.fromkeys(positions, f"no Dask scheduler answers at {self._address}"))

    async def _ask_all(self, calls: Mapping[int, Call]) -> list[Any]:
        with self._client.as_current():  # how an actor finds its client
            replies = await asyncio.gather(*map(self._ask, calls, calls.values()), return_exceptions=True)
        errors = {at: reply for at, reply in zip(calls, replies, strict=True) if not isinstance(reply, bytes)}
        for error in errors.values():
            if isinstance(error, LookalikeError):  # from opening a shard
                raise error
        if errors:
            raise self._unreachable({at: _cause(error) for at, error in errors.items()})
        return replies

    async def _ask(self, position: int, call: Call) -> bytes:
        """A shard whose worker is lost gets one new place. A call names its commit, so any copy can serve."""
        if placed := self._placed.get(position):
            try:
                return await self._send(placed, call)
            except Exception:
                if self._placed.get(position) is placed:
                    del self._placed[position]
        if position not in self._placing:  # calls that arrive meanwhile share the attempt
            self._placing[position] = asyncio.create_task(self._place(position))
            self._placing[position].add_done_callback(lambda _: self._placing.pop(position, None))
        return await self._send(await self._placing[position], call)

    async def _send(self, placed: _Placed, call: Call | None) -> bytes:
        released, placed.released = placed.released, []
        placed.leases.update([call.lease] if call else [])

        async def check() -> None:
            await self._require_any([placed.worker])
            await placed.actor.ping()

        reply: bytes = await _watched(placed.actor.answer(pickle.dumps((call, released))), check)
        return reply

    async def _place(self, position: int) -> _Placed:
        workers = await asyncio.wait_for(self._client.nthreads(), SILENT_SECONDS)
        found = await asyncio.gather(*(self._folder_on(worker, position) for worker in workers))
        if (folder := next(filter(None, found), None)) is None:
            raise ConnectionError("no worker that answers has an index there")
        holders = [worker for worker, own in zip(workers, found, strict=True) if own == folder]
        future = self._client.submit(ShardActor, folder, actor=True, workers=holders, pure=False)
        actor = await asyncio.wait_for(_watched(future, lambda: self._require_any(holders)), _OPENING_SECONDS)
        ((worker,),) = (await asyncio.wait_for(self._client.who_has([future]), SILENT_SECONDS)).values()
        placed = self._placed[position] = _Placed(actor, future, worker)
        return placed

    async def _folder_on(self, worker: str, position: int) -> str | None:
        with suppress(OSError):  # timeouts too
            asked = self._client.run(first_with_index, self._spellings[position], workers=[worker])
            folder: str | None = (await asyncio.wait_for(asked, SILENT_SECONDS)).get(worker)
            return folder
        return None

    async def _require_any(self, workers: list[str]) -> None:
        if not await self._client.nthreads(workers):
            raise ConnectionError("its worker has left the cluster")

    def _release(self, lease: int) -> None:
        for placed in self._placed.values():
            if lease in placed.leases:
                placed.leases.remove(lease)
                placed.released.append(lease)
        self._flushing = self._flushing or asyncio.create_task(self._flush())

    async def _flush(self) -> None:
        """After the last search, no snapshot may stay open: it would keep a build from reusing pages."""
        await asyncio.sleep(_RELEASE_SECONDS)
        self._flushing = None
        waiting = [self._send(placed, None) for placed in self._placed.values() if placed.released]
        await asyncio.gather(*waiting, return_exceptions=True)

    def _unreachable(self, causes: Mapping[int, str]) -> UnreachableShardError:
        names = ", ".join(self.names[position] for position in causes)
        shards = "shard" if len(causes) == 1 else "shards"
        return UnreachableShardError(f"cannot reach the {shards} {names}: {next(iter(causes.values()))}")


async def _watched(awaited: Awaitable[Result], check: Callable[[], Awaitable[None]]) -> Result:
    """Wait for as long as `check` passes promptly. Dask alone would wait minutes for a silent worker."""

    async def watch() -> None:
        while not work.done():
            async with asyncio.timeout(SILENT_SECONDS):
                await check()
            await asyncio.sleep(_CHECK_SECONDS)

    work = asyncio.ensure_future(awaited)
    await asyncio.wait([work], timeout=_CHECK_SECONDS)
    if not work.done():
        watcher = asyncio.create_task(watch())
        try:
            await asyncio.wait([work, watcher], return_when=asyncio.FIRST_COMPLETED)
            if not work.done():
                watcher.result()
        finally:
            watcher.cancel()
            work.cancel()
    return work.result()


def _cause(error: BaseException) -> str:
    if isinstance(error, TimeoutError):
        return "its worker or the scheduler does not answer"
    if isinstance(error, ImportError | AttributeError):
        return f"the workers need this version of lookalike ({error})"
    return (str(error) or type(error).__name__).splitlines()[0]
