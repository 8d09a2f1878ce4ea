"""One BLAS thread for as long as any query runs.

A query's matrices are too small to share out. BLAS's idle threads would spin on the cores that other queries
need, and its sums would round differently from those of the workers that built the index.
"""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


class SingleThreadedBlas:
    """The setting belongs to the whole process, so the first query makes it and the last undoes it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._queries = 0
        self._usual: list[int] = []

    def acquire(self) -> None:
        with self._lock:
            self._queries += 1
            if self._queries == 1:
                self._usual = [library.get_num_threads() for library in self._libraries]
                for library in self._libraries:
                    library.set_num_threads(1)

    def release(self) -> None:
        with self._lock:
            self._queries -= 1
            if not self._queries:
                for library, threads in zip(self._libraries, self._usual, strict=True):
                    library.set_num_threads(threads)

    @cached_property
    def _libraries(self) -> list[Any]:
        # FAISS's own BLAS follows OpenMP's setting, which the database looks after.
        found = ThreadpoolController().select(user_api="blas").lib_controllers
        return [library for library in found if getattr(library, "threading_layer", None) != "openmp"]


SINGLE_THREADED = SingleThreadedBlas()


def side_by_side(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`map` on threads, for matrix work. Threads that shared BLAS's own would spin as they wait for them."""
    SINGLE_THREADED.acquire()
    try:
        with ThreadPoolExecutor() as threads:
            return list(threads.map(function, items))
    finally:
        SINGLE_THREADED.release()
