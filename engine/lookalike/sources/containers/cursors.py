"""Streams that stay open between reads, so that reading a container in order takes one pass over it."""

import atexit
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

_MOST_IDLE = 4


class Closable(Protocol):
    def close(self) -> None: ...


Cursor = TypeVar("Cursor", bound=Closable)
_idle: list[tuple[Hashable, Any]] = []
_lock = threading.Lock()


@contextmanager
def borrowed(name: Hashable, make: Callable[[], Cursor]) -> Iterator[Cursor]:
    """A cursor for this thread alone. Its name must cover the file's version. One that fails is dropped."""
    with _lock:
        at = next((at for at in reversed(range(len(_idle))) if _idle[at][0] == name), None)
        cursor = None if at is None else _idle.pop(at)[1]
    cursor = cursor or make()
    try:
        yield cursor
    except BaseException:
        cursor.close()
        raise
    with _lock:
        _idle.append((name, cursor))
    close_idle(_MOST_IDLE)


@atexit.register
def close_idle(but: int = 0) -> None:
    with _lock:
        while len(_idle) > but:
            _idle.pop(0)[1].close()
