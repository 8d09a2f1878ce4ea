"""How a search uses the cores: on Python's threads, as many as FAISS is allowed (`OMP_NUM_THREADS`).

FAISS's own threads spin between calls, and hang in a process that was forked after they have run.
"""

import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import faiss

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8  # more would only wait for the interpreter


class _Setting:
    depth = 0  # of the `OneThread`s that have changed it
    before = 1


class _EachThreadsSetting(_Setting, threading.local):
    pass


# Microsoft's OpenMP has one setting for the whole process, so there the last to leave restores it.
_setting = _Setting() if sys.platform == "win32" else _EachThreadsSetting()
_changing = threading.Lock()


class OneThread:
    """Keeps FAISS on the calling thread."""

    def __enter__(self) -> None:
        with _changing:
            if not _setting.depth:
                _setting.before = faiss.omp_get_max_threads()
                faiss.omp_set_num_threads(1)
            _setting.depth += 1

    def __exit__(self, *_: object) -> None:
        with _changing:
            _setting.depth -= 1
            if not _setting.depth:
                faiss.omp_set_num_threads(_setting.before)


def thread_count() -> int:
    return min(int(faiss.omp_get_max_threads()), _MOST_THREADS)


def in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`map`, for work that releases the interpreter. Work inside it starts no threads of its own."""
    count = min(thread_count(), len(items))
    if count < 2:
        return list(map(function, items))

    def share(number: int) -> list[Result]:
        with OneThread():
            return list(
                map(function, items[len(items) * number // count : len(items) * (number + 1) // count])
            )

    with ThreadPoolExecutor(count - 1) as executor:
        others = executor.map(share, range(1, count))
        return [result for results in (share(0), *others) for result in results]
