"""The source of local files."""

import errno
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from typing import IO

from lookalike.images.decode import read_image_file
from lookalike.images.encoded import Encoded
from lookalike.sources.local.placeholders import ONLINE_ONLY, is_placeholder, refuse_placeholder
from lookalike.sources.local.scan import Found, Walk, found, is_online
from lookalike.sources.source import (
    EXACT_IN_A_FLOAT,
    Address,
    Fetched,
    FileSource,
    Listed,
    Span,
    attempt,
    version_token,
)


class LocalFiles(FileSource):
    def entries(self, folder: str) -> Iterator[Listed]:
        walk = Walk(folder)
        yield from map(listed, walk.files())
        for cause in walk.unreadable.values():
            raise OSError(errno.EIO, cause)

    def stat(self, key: str) -> Listed:
        if stat.S_ISDIR((status := os.stat(key)).st_mode):
            raise IsADirectoryError(errno.EISDIR, "it is a folder")
        return listed(found(key, status))._replace(problem=ONLINE_ONLY if is_placeholder(status) else None)

    def identity(self, key: str) -> int | None:
        try:
            return os.stat(key).st_ino % EXACT_IN_A_FLOAT
        except OSError:
            return None

    def names(self, folder: str) -> list[str]:
        with os.scandir(folder) as listing:
            return [entry.name for entry in listing if not entry.is_dir()]

    def read(self, addresses: Sequence[Address]) -> Iterator[Fetched]:
        return (attempt(_read, address.key) for address in addresses)

    def open(self, key: str) -> IO[bytes]:
        refuse_placeholder(status := os.stat(key))
        if not stat.S_ISREG(status.st_mode):  # a named pipe would wait for a writer
            raise OSError(errno.EIO, "not a regular file")
        return open(key, "rb")

    def read_spans(self, key: str, spans: Sequence[Span]) -> Iterator[bytes]:
        with self.open(key) as file:
            for offset, length in spans:
                file.seek(offset)
                yield file.read(length)

    def is_online(self, folder: str) -> bool:
        return is_online(folder)


def _read(path: str) -> Encoded:
    refuse_placeholder(os.stat(path))
    return read_image_file(path)


def listed(file: Found) -> Listed:
    path, size, mtime, inode, ctime, _ = file
    # Windows' ctime is the time of creation, which a file inherits from the one that it replaces.
    return Listed(path, size, mtime, version_token(size, mtime, inode if sys.platform == "win32" else ctime))
