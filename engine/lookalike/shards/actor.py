"""A shard as a Dask actor: the side that runs on a worker."""

import asyncio
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lookalike.runtime.blas import SINGLE_THREADED
from lookalike_indexes.shards.shard import Shard


class ShardActor:
    """Its methods are coroutines. Dask would give plain ones a single thread for all of a worker's actors."""

    def __init__(self, folder: str) -> None:
        self._shard = Shard(Path(folder))
        self._threads = ThreadPoolExecutor(thread_name_prefix="lookalike-shard")

    async def answer(self, message: bytes) -> bytes:
        return await asyncio.get_running_loop().run_in_executor(self._threads, self._answer, message)

    async def ping(self) -> None:
        """It answers while a long call runs, and so tells a busy worker from a silent one."""

    def _answer(self, message: bytes) -> bytes:
        """A result and an error, of which one is None. What Dask itself raises is then a lost worker."""
        SINGLE_THREADED.acquire()
        try:
            call, released = pickle.loads(message)
            self._shard.release(released)
            return pickle.dumps((call and self._shard.answer(call), None))
        except Exception as error:
            return pickle.dumps((None, error))
        finally:
            SINGLE_THREADED.release()
