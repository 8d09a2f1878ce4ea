"""Streams that stay open between reads, so that reading a container in order takes one pass over it."""

import atexit
import io
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import IO, Any, Protocol, TypeVar, cast

from lookalike.sources.keys import is_url
from lookalike.sources.source import FileSource

_MOST_IDLE = 4


class Closable(Protocol):
    def close(self) -> None: ...


Cursor = TypeVar("Cursor", bound=Closable)
_idle: list[tuple[Hashable, Any, IO[bytes]]] = []
_lock = threading.Lock()


class _Resting(io.RawIOBase):
    """A local file that is open only while it is read. Windows lets nobody move or delete an open one."""

    def __init__(self, files: FileSource, key: str) -> None:
        self._files, self._key = files, key
        self._file: IO[bytes] | None = None
        self._position = 0

    def rest(self) -> None:
        if self._file:
            self._position = self._file.tell()
            self._file.close()
            self._file = None

    def close(self) -> None:
        self.rest()
        super().close()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def read(self, size: int | None = -1) -> bytes:
        return self._opened().read(-1 if size is None else size)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._opened().seek(offset, whence)

    def _opened(self) -> IO[bytes]:
        if self._file is None:
            self._file = self._files.open(self._key)
            self._file.seek(self._position)
        return self._file


@contextmanager
def borrowed(files: FileSource, key: str, make: Callable[[IO[bytes]], Cursor]) -> Iterator[Cursor]:
    """A cursor on the file as it is now, for this thread alone. One that fails is dropped."""
    name = key, files.version(key)
    with _lock:
        at = next((at for at in reversed(range(len(_idle))) if _idle[at][0] == name), None)
        idle = None if at is None else _idle.pop(at)
    if idle:
        _, cursor, file = idle
    else:
        file = files.open(key) if is_url(key) else cast(IO[bytes], _Resting(files, key))
        cursor = make(file)
    try:
        yield cursor
    except BaseException:
        cursor.close()
        raise
    if isinstance(file, _Resting):
        file.rest()
    with _lock:
        _idle.append((name, cursor, file))
    close_idle(_MOST_IDLE)


@atexit.register
def close_idle(but: int = 0) -> None:
    with _lock:
        while len(_idle) > but:
            _idle.pop(0)[1].close()
